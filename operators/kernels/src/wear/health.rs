//! The combinations of sensors that have the most signal for their noise.

use faer::{Mat, Side};
use serde::{Deserialize, Serialize};

use super::{INDICES, Indices, Life};
use crate::adf::steps;
use crate::history::fill_forward;
use crate::moments::Moments;
use crate::vectors::add_gram;

/// Added to each standardised sensor's noise variance, so that one with no noise cannot take over.
const LEAST_NOISE: f64 = 1e-6;
const CHUNK_LIVES: usize = 16;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Health {
    means: Vec<f64>,
    /// For each sensor. With fewer sensors than indices, the last indices are always 0.
    weights: Vec<Indices>,
}

impl Health {
    /// Solves `covariance w = eigenvalue * noise w`, with the noise taken from the steps between rows.
    pub fn learn(lives: &[Life]) -> Option<Self> {
        let width = lives[0].sensors.len();
        let moments: Vec<Moments> = (0..width)
            .map(|sensor| Moments::of(&lives.iter().flat_map(|life| life.sensors[sensor].clone()).collect::<Vec<_>>()))
            .collect();
        let standard = |life: &Life, sensor: usize| {
            let mut values = life.sensors[sensor].clone();
            fill_forward(&mut values, &mut None);
            moments[sensor].standardise(&values)
        };
        let mean_products = |series: &dyn Fn(&Life, usize) -> Vec<f64>| {
            let mut products = Mat::zeros(width, width);
            let mut rows = 0;
            for lives in lives.chunks(CHUNK_LIVES) {
                let columns: Vec<Vec<f64>> =
                    (0..width).map(|sensor| lives.iter().flat_map(|life| series(life, sensor)).collect()).collect();
                rows += columns[0].len();
                add_gram(
                    &mut products,
                    Mat::from_fn(columns[0].len(), width, |row, at| columns[at][row]).as_ref(),
                    1.0,
                );
            }
            Mat::from_fn(width, width, |a, b| products[(a.max(b), a.min(b))] / rows.max(1) as f64)
        };
        let (covariance, noise) =
            (mean_products(&standard), mean_products(&|life, sensor| steps(&standard(life, sensor))));
        let noise = noise.self_adjoint_eigen(Side::Lower).ok()?;
        let whiten = Mat::from_fn(width, width, |sensor, axis| {
            noise.U()[(sensor, axis)] / (noise.S()[axis].max(0.0) / 2.0 + LEAST_NOISE).sqrt()
        });
        let signal = (whiten.transpose() * &covariance * &whiten).self_adjoint_eigen(Side::Lower).ok()?;
        let axes = &whiten * signal.U();
        let weights = |sensor: usize| {
            std::array::from_fn(|index| {
                width
                    .checked_sub(index + 1)
                    .map_or(0.0, |axis| axes[(sensor, axis)] * moments[sensor].inverse_deviation())
            })
        };
        Some(Self {
            means: moments.iter().map(|moments| moments.mean).collect(),
            weights: (0..width).map(weights).collect(),
        })
    }

    /// Divides each index by its `noise`.
    pub fn rescale(&mut self, noise: Indices) {
        self.weights
            .iter_mut()
            .for_each(|weights| *weights = std::array::from_fn(|index| weights[index] / noise[index]));
    }

    /// A missing reading is its sensor's `latest`, or at first the fleet's mean.
    pub fn indices(&self, latest: &mut Vec<Option<f64>>, readings: impl Iterator<Item = f64>) -> Indices {
        latest.resize(self.means.len(), None);
        let mut indices = [0.0; INDICES];
        for (sensor, reading) in readings.enumerate() {
            latest[sensor] = Some(reading).filter(|reading| !reading.is_nan()).or(latest[sensor]);
            let offset = latest[sensor].map_or(0.0, |reading| reading - self.means[sensor]);
            indices = std::array::from_fn(|index| indices[index] + offset * self.weights[sensor][index]);
        }
        indices
    }

    /// The mean indices of each whole tick of `life`.
    pub fn ticks(&self, life: &Life, tick_rows: usize) -> Vec<Indices> {
        let mut latest = Vec::new();
        let rows: Vec<Indices> = (0..life.rows())
            .map(|row| self.indices(&mut latest, life.sensors.iter().map(|sensor| sensor[row])))
            .collect();
        rows.chunks_exact(tick_rows)
            .map(|rows| std::array::from_fn(|index| rows.iter().map(|row| row[index]).sum::<f64>() / tick_rows as f64))
            .collect()
    }
}
