//! A simulated composite microsensor, in which the channels that drive the target are known.

use rand::Rng;
use rand_distr::{StandardNormal, StudentT};

use crate::moments::Moments;
use crate::sampling::generator;

/// The angular velocity about y, as in Wang, Li, She and Ma (2025).
pub const TARGET: usize = 4;
pub const ROWS_A_SECOND: f64 = 100.0;

const CARRY_OVER: f64 = 0.6;
const NOISE: f64 = 0.7;
const STEPS_A_DEVIATION: f64 = 16.0;
const DELAYS: [usize; 3] = [14, 3, 7];
const HOLDS: [usize; 3] = [6, 30, 3];
/// Decoys of any one kind.
const DECOYS: usize = 3;

/// How the drivers act, and what is there to mislead a selector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Planting {
    Linear,
    Delayed,
    Nonlinear,
    Interacting,
    Weak,
    NearCopies,
    Mixtures,
    RandomWalks,
    Held,
}

#[derive(Clone, Debug)]
pub struct Microsensor {
    pub rows: usize,
    /// At least 8, the target included.
    pub channels: usize,
    /// Strongest first.
    pub drivers: Vec<usize>,
    pub planting: Planting,
    pub seed: u64,
}

/// A channel's resting value, its deviation, and for how many rows it holds each reading.
fn physics(channel: usize) -> (f64, f64, usize) {
    match channel {
        0 | 1 => (0.0, 0.004, 1),
        2 => (1.0, 0.004, 1),
        3..=5 => (0.0, 0.125, 1),
        6 => (25.0, 0.25, 30),
        7 => (0.1013, 0.000_02, 6),
        _ => (0.0, 1.0, 1),
    }
}

fn standardised(values: Vec<f64>) -> Vec<f64> {
    Moments::of(&values).standardise(&values)
}

impl Microsensor {
    fn place_among_drivers(&self, channel: usize) -> Option<usize> {
        self.drivers.iter().position(|&driver| driver == channel)
    }

    fn decoys(&self) -> impl Iterator<Item = usize> {
        (0..self.channels)
            .filter(|&channel| channel != TARGET && !self.drivers.contains(&channel) && physics(channel).2 == 1)
            .take(DECOYS)
    }

    /// A channel's own heavy-tailed AR(1) signal, with mean 0 and deviation 1.
    pub fn signal(&self, channel: usize) -> Vec<f64> {
        let mut random = generator(self.seed, channel as u64);
        let is_walk = self.planting == Planting::RandomWalks && self.decoys().any(|decoy| decoy == channel);
        let memory = if is_walk { 1.0 } else { random.random_range(0.5..0.95) };
        let hold = match self.place_among_drivers(channel) {
            Some(place) if self.planting == Planting::Held => HOLDS[place % HOLDS.len()],
            _ => physics(channel).2,
        };
        let (shocks, mut value) = (StudentT::new(5.0).ok(), 0.0);
        let reading = |row: usize| {
            if let Some(shocks) = shocks.filter(|_| row.is_multiple_of(hold)) {
                value = memory * value + random.sample::<f64, _>(shocks);
            }
            value
        };
        standardised((0..self.rows).map(reading).collect())
    }

    /// What the driver in `place` adds to the target, with deviation 1.
    fn effect(&self, place: usize, signals: &[Vec<f64>]) -> Vec<f64> {
        let (own, first) = (&signals[self.drivers[place]], &signals[self.drivers[0]]);
        let at_row = |row: usize| match (self.planting, place % 3) {
            (Planting::Delayed, shape) => own[row.saturating_sub(DELAYS[shape])],
            (Planting::Nonlinear, 0) => (2.0 * own[row]).tanh(),
            (Planting::Nonlinear, 1) => own[row].abs(),
            (Planting::Nonlinear, _) => (2.0 * own[row]).sin(),
            (Planting::Interacting, 0 | 1) if self.drivers.len() > 1 => first[row] * signals[self.drivers[1]][row],
            _ => own[row],
        };
        standardised((0..self.rows).map(at_row).collect())
    }

    fn target(&self, signals: &[Vec<f64>]) -> Vec<f64> {
        let weights = if self.planting == Planting::Weak { [0.2, 0.12, 0.08] } else { [1.0, 0.7, 0.4] };
        let mut random = generator(self.seed, u64::MAX);
        let mut target: Vec<f64> = (0..self.rows).map(|_| NOISE * random.sample::<f64, _>(StandardNormal)).collect();
        for place in 0..self.drivers.len() {
            let weight = weights[place.min(weights.len() - 1)];
            target.iter_mut().zip(self.effect(place, signals)).for_each(|(sum, effect)| *sum += weight * effect);
        }
        (1..self.rows).for_each(|row| target[row] += CARRY_OVER * target[row - 1]);
        target
    }

    /// Turns every channel's [`signal`](Self::signal) into its quantised readings, with target and decoys planted.
    pub fn readings(&self, mut signals: Vec<Vec<f64>>) -> Vec<Vec<f64>> {
        signals[TARGET] = self.target(&signals);
        for (place, decoy) in self.decoys().enumerate().filter(|_| !self.drivers.is_empty()) {
            let driver = |place: usize| &signals[self.drivers[place % self.drivers.len()]];
            let at_row = |row: usize| match self.planting {
                Planting::NearCopies => driver(0)[row] + 0.2 * signals[decoy][row],
                Planting::Mixtures => 0.6 * (driver(place)[row] + driver(place + 1)[row]) + 0.5 * signals[decoy][row],
                _ => signals[decoy][row],
            };
            signals[decoy] = (0..self.rows).map(at_row).collect();
        }
        for (channel, signal) in signals.iter_mut().enumerate() {
            let (rest, deviation, _) = physics(channel);
            signal
                .iter_mut()
                .for_each(|value| *value = rest + deviation * (*value * STEPS_A_DEVIATION).round() / STEPS_A_DEVIATION);
        }
        signals
    }
}
