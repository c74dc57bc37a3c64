//! Remaining life from a unit's whole history, by Bayesian inference on a wear curve.
//!
//! A few health indices `h`, linear in the sensors, follow `h(s) = b + a g(s)` plus unit noise at age `s`, where
//! `g(s) = expm1(k (s / T)^p) / expm1(k)` rises from 0 to 1 at failure. Failed units give a prior on
//! `(ln T, ln k, b, a)`. For a running unit, `b` and `a` integrate out exactly, and `T` and `k` are summed over a grid.

mod curves;
mod grid;
mod health;
mod posterior;
mod prior;

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::workers::Workers;
use health::Health;
use posterior::{Evidence, Posterior};

pub const LEAST_LIVES: usize = 5;
const INDICES: usize = 3;
/// Long lives are averaged into at most this many ticks, since each age has a table of its own.
const MOST_TICKS: usize = 600;
/// Keeps squares of the curve finite.
const MOST_EXPONENT: f64 = 300.0;
/// How many units share each reading of an age's table.
const UNITS_ABREAST: usize = 16;

type Indices = [f64; INDICES];

/// The log of a unit that failed.
pub struct Life {
    /// Each sensor's readings, from the unit's first row.
    pub sensors: Vec<Vec<f64>>,
    /// Rows from its last row to failure.
    pub rows_left: f64,
}

impl Life {
    fn rows(&self) -> usize {
        self.sensors[0].len()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WearModel {
    health: Health,
    tick_rows: usize,
    /// In rows.
    cap: f64,
    posterior: Posterior,
}

/// What is kept of one unit's rows.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Progress {
    latest: Vec<Option<f64>>,
    /// The indices summed over the rows of the unfinished tick.
    pending: Indices,
    rows: usize,
    evidence: Evidence,
    estimate: Option<f64>,
}

impl WearModel {
    /// From at least [`LEAST_LIVES`] lives, or none if they show no wear that can be fitted. `cap` is in rows.
    pub fn learn<W: Workers>(lives: &[Life], cap: f64, workers: &W) -> Result<Option<Self>, W::Error> {
        let Some(mut health) = Health::learn(lives) else { return Ok(None) };
        let length = |life: &Life| life.rows() as f64 + life.rows_left;
        let tick_rows = (lives.iter().map(length).fold(1.0, f64::max) / MOST_TICKS as f64).ceil() as usize;
        let in_ticks = |health: &Health| {
            let history = |life: &Life| curves::History {
                indices: health.ticks(life, tick_rows),
                life: length(life) / tick_rows as f64,
            };
            lives.iter().map(history).filter(|history| history.indices.len() > 2).collect::<Vec<_>>()
        };
        let histories = in_ticks(&health);
        if histories.len() < LEAST_LIVES {
            return Ok(None);
        }
        let (power, noise) = curves::best_power(&histories, workers)?;
        health.rescale(noise);
        let curves = workers.map(in_ticks(&health), |history| curves::fit(&history, power))?;
        let posterior = Posterior::new(&curves, power, cap / tick_rows as f64);
        Ok(posterior.map(|posterior| Self { health, tick_rows, cap, posterior }))
    }

    /// Takes in one row of readings, and returns the expected rows to failure, capped.
    pub fn push(&self, progress: &mut Progress, readings: impl Iterator<Item = f64>) -> f64 {
        let indices = self.health.indices(&mut progress.latest, readings);
        progress.pending =
            std::array::from_fn(|index| progress.pending[index] + indices[index] / self.tick_rows as f64);
        progress.rows += 1;
        if progress.rows.is_multiple_of(self.tick_rows) {
            let estimate = self.posterior.update(&mut progress.evidence, std::mem::take(&mut progress.pending));
            progress.estimate = estimate.or(progress.estimate);
        }
        (progress.estimate.unwrap_or(self.posterior.typical_life) * self.tick_rows as f64).min(self.cap)
    }

    /// The same as [`WearModel::push`] for every row of whole `units`. Taking several at each age keeps that age's table
    /// in the processor's cache.
    pub fn estimate<W: Workers>(
        &self,
        sensors: &[Vec<f64>],
        units: &[Range<usize>],
        workers: &W,
    ) -> Result<Vec<f64>, W::Error> {
        let abreast = |units: &[Range<usize>]| {
            let mut states = vec![(Progress::default(), Vec::new()); units.len()];
            for age in 0..units.iter().map(Range::len).max().unwrap_or(0) {
                for (rows, (progress, estimates)) in units.iter().zip(&mut states).filter(|(rows, _)| age < rows.len())
                {
                    estimates.push(self.push(progress, sensors.iter().map(|sensor| sensor[rows.start + age])));
                }
            }
            states.into_iter().flat_map(|(_, estimates)| estimates).collect::<Vec<f64>>()
        };
        Ok(workers.map(units.chunks(UNITS_ABREAST).collect(), abreast)?.concat())
    }
}
