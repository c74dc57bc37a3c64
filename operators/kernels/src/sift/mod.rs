//! `sift`: forward selection by what each sensor adds, given those already taken.
//!
//! Each round screens every sensor against the residual, puts the most promising to a test on held-out blocks, and
//! takes the best that passes. Picks that later ones made unnecessary are then dropped.

mod fit;
mod prune;
mod sample;
mod screen;
mod trial;

pub use sample::{LEAST_ROWS, Layout, Sample, Sensor};

use crate::workers::Workers;
use fit::Fit;
use screen::Screening;
use trial::Trial;

const MOST_PICKS: usize = 64;
/// Candidates are tried this many at a time, and the search ends when this many times in a row none passes.
const SHORTLIST: usize = 6;
const MOST_SHORTLISTS: usize = 3;
/// A smaller share of the target's variance is rounding.
const LEAST_RESIDUAL: f64 = 1e-12;

/// A sensor as it was `delay` rows ago.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Reading {
    sensor: usize,
    delay: usize,
}

/// A reading alone, or crossed with another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Term {
    reading: Reading,
    crossed: Option<Reading>,
}

impl Term {
    fn readings(self) -> impl Iterator<Item = Reading> + Clone {
        [self.reading].into_iter().chain(self.crossed)
    }

    fn uses(self, sensor: usize) -> bool {
        self.readings().any(|reading| reading.sensor == sensor)
    }
}

/// A term that was taken.
struct Pick {
    term: Term,
    /// The sum of squares that it saved on held-out blocks.
    gain: f64,
    /// What it added to the fit.
    columns: Vec<Vec<f64>>,
}

/// What was found of one sensor.
#[derive(Clone, Copy, Debug, Default)]
pub struct Finding {
    /// The share of the target's variance, beyond its own lags, that the sensor adds.
    pub weight: f64,
    pub delay: usize,
    /// The share that it seemed to explain alone, before any was taken.
    pub strength: f64,
    /// The share of its own variance that the sensors taken before it explain.
    pub redundancy: f64,
    /// How promising it looked at the end, which orders the sensors that weigh nothing.
    pub promise: f64,
}

/// The best of `trials`, with the earlier of equals.
fn best(trials: impl Iterator<Item = Trial>) -> Option<Trial> {
    trials.reduce(|best, trial| if trial.gain > best.gain { trial } else { best })
}

fn next_trial<W: Workers>(fit: &Fit, terms: &[Term], workers: &W) -> Result<Option<Trial>, W::Error> {
    for shortlist in terms.chunks(SHORTLIST).take(MOST_SHORTLISTS) {
        let trials = workers.map(shortlist.to_vec(), |term| Trial::of(term, fit))?;
        if let Some(trial) = best(trials.into_iter().filter(|trial| trial.holds)) {
            return Ok(Some(trial));
        }
    }
    Ok(None)
}

/// Takes `terms` again from the start, best first, since dropped picks had taken some of their gains.
fn retake<W: Workers>(mut fit: Fit, mut terms: Vec<Term>, workers: &W) -> Result<Vec<Pick>, W::Error> {
    let mut picks = Vec::new();
    while let Some(trial) = best(workers.map(terms.clone(), |term| Trial::of(term, &fit))?.into_iter()) {
        terms.retain(|term| *term != trial.term);
        picks.push(trial.take(&mut fit));
    }
    Ok(picks)
}

/// A finding for each sensor. `target` has a value for each row of the sample's layout.
pub fn sift<W: Workers>(sample: &Sample, target: &[f64], workers: &W) -> Result<Vec<Finding>, W::Error> {
    let start = Fit::new(sample, target);
    let (total, mut findings) = (start.squares(), vec![Finding::default(); sample.sensors.len()]);
    let (mut fit, mut picks) = (start.clone(), Vec::<Pick>::new());
    let mut screening = Screening::new(sample);
    while picks.len() < MOST_PICKS && fit.squares() > LEAST_RESIDUAL * sample.layout.counted as f64 {
        let terms = screening.candidates(&fit, &picks, workers)?;
        for (sensor, promise, redundancy) in screening.latest() {
            let finding = &mut findings[sensor];
            let strength = if picks.is_empty() { promise / total } else { finding.strength };
            *finding = Finding { promise: promise / total, strength, redundancy, ..*finding };
        }
        let Some(trial) = next_trial(&fit, &terms, workers)? else { break };
        picks.push(trial.take(&mut fit));
    }
    if let Some(kept) = prune::necessary(sample, &start, &fit, &picks) {
        picks = retake(start, kept, workers)?;
    }
    for Pick { term, gain, .. } in picks {
        let new: Vec<Reading> = term.readings().filter(|reading| findings[reading.sensor].weight == 0.0).collect();
        new.iter().for_each(|reading| findings[reading.sensor].delay = reading.delay);
        let credited = if new.is_empty() { term.readings().collect() } else { new };
        credited.iter().for_each(|reading| findings[reading.sensor].weight += gain / total / credited.len() as f64);
    }
    Ok(findings)
}
