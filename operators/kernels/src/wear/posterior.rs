//! The expected remaining life of a running unit, summed over a grid of wear rates and remaining lives.
//!
//! With the rate `k / T^p` fixed, the curve is `expm1(rate s^p)` up to a factor. So a unit's whole history reduces to
//! a few sums for each rate, and all that depends on age alone is worked out once for the fleet.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::curves::Curve;
use super::prior::{Group, PARAMETERS, groups};
use super::{INDICES, Indices, MOST_TICKS};
use crate::least_squares::Cholesky;
use crate::moments::Moments;
use crate::vectors::dot;

const RATES: usize = 14;
const HORIZONS: usize = 32;
/// `b` and `a`.
const LINEAR: usize = 2 * INDICES;
/// Keeps squares of the curve finite.
const MOST_EXPONENT: f64 = 300.0;
/// A grid point whose log weight trails the best by this much adds nothing.
const NEGLIGIBLE: f64 = 30.0;

/// A unit's sums of its indices, plain and weighted by the curve at each rate.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Evidence {
    age: usize,
    plain: Indices,
    weighted: [Indices; RATES],
}

/// One group, rate and remaining life at one age. Its log weight is `constant + |offset + whiten sums|^2 / 2`.
#[derive(Clone, Debug)]
struct Point {
    rate: usize,
    /// Capped.
    life_left: f64,
    constant: f64,
    offset: [f64; LINEAR],
    /// A column for each of the evidence's sums.
    whiten: [[f64; LINEAR]; LINEAR],
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Posterior {
    power: f64,
    rates: [f64; RATES],
    longest_life: f64,
    pub typical_life: f64,
    cap: f64,
    groups: Vec<Group>,
    /// For each age. A unit that outlives them keeps its last estimate.
    #[serde(skip, default = "empty_grids")]
    grids: Vec<OnceLock<Vec<Point>>>,
}

fn empty_grids() -> Vec<OnceLock<Vec<Point>>> {
    std::iter::repeat_with(OnceLock::new).take(2 * MOST_TICKS).collect()
}

vectorised! {
    fn log_weights(points: &[Point], evidence: &Evidence) -> Vec<f64> {
        let mut weights = Vec::with_capacity(points.len());
        for point in points {
            let mut whitened = point.offset;
            for (column, sum) in point.whiten.iter().zip(evidence.plain.iter().chain(&evidence.weighted[point.rate])) {
                whitened = std::array::from_fn(|at| whitened[at] + column[at] * sum);
            }
            weights.push(point.constant + whitened.iter().map(|value| value * value).sum::<f64>() / 2.0);
        }
        weights
    }
}

impl Posterior {
    pub fn new(curves: &[Curve], power: f64, cap: f64) -> Option<Self> {
        let log_rates =
            Moments::of(&curves.iter().map(|curve| curve.bend.ln() - power * curve.life.ln()).collect::<Vec<_>>());
        let (least, most) = (log_rates.min - 0.2, log_rates.max + 0.2);
        let lives = Moments::of(&curves.iter().map(|curve| curve.life).collect::<Vec<_>>());
        let rates = std::array::from_fn(|step| (least + (most - least) * step as f64 / (RATES - 1) as f64).exp());
        let groups = Some(groups(curves)).filter(|groups| groups.iter().all(|group| group.log_weight.is_finite()))?;
        Some(Self {
            power,
            rates,
            longest_life: lives.max,
            typical_life: lives.mean,
            cap,
            groups,
            grids: empty_grids(),
        })
    }

    fn curve(&self, rate: usize, age: f64) -> f64 {
        (self.rates[rate] * age.powf(self.power)).min(MOST_EXPONENT).exp_m1()
    }

    /// `sums` are those of 1, of the curve and of its square over the ages so far.
    fn point(&self, group: &Group, rate: usize, horizon: usize, sums: [f64; 3]) -> Point {
        // Remaining lives are spaced as squares, to be finest near failure.
        let share = (horizon as f64 + 0.5) / HORIZONS as f64;
        let life_left = 1.2 * self.longest_life * share * share;
        let life = sums[0] + life_left;
        let factor = self.curve(rate, life).recip();
        // The prior's exponent is a quadratic in all the parameters. Fix the first two, and it is one in b and a.
        let fixed = [life.ln(), self.rates[rate].ln() + self.power * life.ln()];
        let offsets: [f64; PARAMETERS] = std::array::from_fn(|at| fixed.get(at).unwrap_or(&0.0) - group.mean[at]);
        let pull: Vec<f64> = group.precision.iter().map(|row| -dot(row, &offsets)).collect();
        let design = |a: usize, b: usize| {
            let order = a / INDICES + b / INDICES;
            if a % INDICES == b % INDICES { sums[order] * factor.powi(order as i32) } else { 0.0 }
        };
        let joint = Cholesky::of(LINEAR, |a, b| group.precision[a + 2][b + 2] + design(a, b));
        let whitened = |vector: Vec<f64>| -> [f64; LINEAR] { std::array::from_fn(|at| vector[at]) };
        let column = |sum: usize| {
            whitened(joint.forward((0..LINEAR).map(|at| f64::from(at == sum) * factor.powi((sum / INDICES) as i32))))
        };
        Point {
            rate,
            life_left: life_left.min(self.cap),
            constant: group.log_weight + (share / life).ln() + (dot(&pull, &offsets) - joint.log_determinant()) / 2.0,
            offset: whitened(joint.forward(pull[2..].iter().copied())),
            whiten: std::array::from_fn(column),
        }
    }

    fn grid(&self, age: usize) -> Vec<Point> {
        let mut points = Vec::with_capacity(RATES * HORIZONS * self.groups.len());
        for rate in 0..RATES {
            let curve: Vec<f64> = (1..=age).map(|age| self.curve(rate, age as f64)).collect();
            let sums = [age as f64, curve.iter().sum(), dot(&curve, &curve)];
            points.extend(
                self.groups
                    .iter()
                    .flat_map(|group| (0..HORIZONS).map(move |horizon| self.point(group, rate, horizon, sums))),
            );
        }
        points.retain(|point| point.constant.is_finite());
        points
    }

    /// Adds a tick's `indices` to the evidence, and returns the expected ticks to failure, capped.
    pub fn update(&self, evidence: &mut Evidence, indices: Indices) -> Option<f64> {
        let grid = self.grids.get(evidence.age)?;
        evidence.age += 1;
        let add = |sums: &mut Indices, weight: f64| {
            *sums = std::array::from_fn(|index| sums[index] + weight * indices[index])
        };
        add(&mut evidence.plain, 1.0);
        evidence
            .weighted
            .iter_mut()
            .enumerate()
            .for_each(|(rate, sums)| add(sums, self.curve(rate, evidence.age as f64)));

        let points = grid.get_or_init(|| self.grid(evidence.age));
        let log_weights = log_weights(points, evidence);
        let best = log_weights.iter().copied().fold(f64::MIN, f64::max);
        let (mut total, mut expected) = (0.0, 0.0);
        for (point, log_weight) in
            points.iter().zip(log_weights).filter(|(_, log_weight)| *log_weight > best - NEGLIGIBLE)
        {
            let weight = (log_weight - best).exp();
            (total, expected) = (total + weight, expected + weight * point.life_left);
        }
        Some(expected / total).filter(|estimate| estimate.is_finite())
    }
}
