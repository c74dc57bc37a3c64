//! The expected remaining life of a running unit, summed over a grid of wear rates and remaining lives.
//!
//! With the rate `k / T^p` fixed, the curve is `expm1(rate s^p)` up to a factor. So a unit's whole history reduces to
//! a few sums for each rate, and all that depends on age alone is worked out once for the fleet.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::curves::Curve;
use super::grid::{Endings, HORIZONS, Lanes, Points, lanes, points};
use super::prior::{Group, groups};
use super::{INDICES, Indices, MOST_EXPONENT, MOST_TICKS};
use crate::moments::{Moments, largest};
use crate::vectors::{dot, exp, growth};

const RATES: usize = 14;
/// A grid point whose log weight trails the best by this much adds nothing.
const NEGLIGIBLE: f64 = 30.0;

/// A unit's sums of its indices, plain and weighted by the curve at each rate.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Evidence {
    age: usize,
    plain: Indices,
    weighted: [Indices; RATES],
}

/// All that depends on age alone.
#[derive(Clone, Debug)]
struct Grid {
    /// At each rate.
    curve: [f64; RATES],
    /// For each rate, and in it for each group.
    points: Vec<Points>,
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
    grids: Vec<OnceLock<Grid>>,
}

fn empty_grids() -> Vec<OnceLock<Grid>> {
    std::iter::repeat_with(OnceLock::new).take(2 * MOST_TICKS).collect()
}

vectorised! {
    /// The weight of each remaining life, up to a factor.
    fn weights(grid: &Grid, evidence: &Evidence) -> Lanes {
        let (mut log_weights, mut best) = (Vec::with_capacity(grid.points.len()), [f64::MIN; HORIZONS]);
        for (groups, weighted) in grid.points.chunks(grid.points.len() / RATES).zip(&evidence.weighted) {
            let sums = std::array::from_fn(|at| if at < INDICES { evidence.plain[at] } else { weighted[at - INDICES] });
            for points in groups {
                let own = points.log_weights(&sums);
                best = lanes(|lane| if own[lane] > best[lane] { own[lane] } else { best[lane] });
                log_weights.push(own);
            }
        }
        let (best, mut totals) = (largest(&best), [0.0; HORIZONS]);
        let counts = |log_weight: f64| log_weight > best - NEGLIGIBLE;
        for own in &log_weights {
            if own.iter().fold(false, |any, &log_weight| any | counts(log_weight)) {
                let weights = lanes(|lane| exp(own[lane] - best));
                totals = lanes(|lane| totals[lane] + if counts(own[lane]) { weights[lane] } else { 0.0 });
            }
        }
        totals
    }
}

/// Remaining lives are spaced as the squares of these, to be finest near failure.
fn share(horizon: usize) -> f64 {
    (horizon as f64 + 0.5) / HORIZONS as f64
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

    fn life_left(&self, horizon: usize) -> f64 {
        1.2 * self.longest_life * share(horizon) * share(horizon)
    }

    fn grid(&self, age: usize) -> Grid {
        let ages: Vec<f64> = (1..=age).map(|age| (age as f64).powf(self.power)).collect();
        let lives = lanes(|horizon| age as f64 + self.life_left(horizon));
        let (log_lives, ends) = (lives.map(f64::ln), lives.map(|life| life.powf(self.power)));
        let log_width = lanes(|horizon| (share(horizon) / lives[horizon]).ln());
        let mut grid = Grid { curve: [0.0; RATES], points: Vec::with_capacity(RATES * self.groups.len()) };
        for (&rate, latest) in self.rates.iter().zip(&mut grid.curve) {
            let [curve, ends] = [&ages[..], &ends].map(|ages| growth(ages, rate, MOST_EXPONENT));
            *latest = curve[age - 1];
            let endings = Endings {
                fixed: [log_lives, log_lives.map(|log_life| rate.ln() + self.power * log_life)],
                factor: lanes(|horizon| ends[horizon].recip()),
                log_width,
                sums: [age as f64, curve.iter().sum(), dot(&curve, &curve)],
            };
            grid.points.extend(self.groups.iter().map(|group| points(group, &endings)));
        }
        grid
    }

    /// Adds a tick's `indices` to the evidence, and returns the expected ticks to failure, capped.
    pub fn update(&self, evidence: &mut Evidence, indices: Indices) -> Option<f64> {
        let grid = self.grids.get(evidence.age)?.get_or_init(|| self.grid(evidence.age + 1));
        evidence.age += 1;
        let add = |sums: &mut Indices, weight: f64| {
            *sums = std::array::from_fn(|index| sums[index] + weight * indices[index])
        };
        add(&mut evidence.plain, 1.0);
        evidence.weighted.iter_mut().zip(grid.curve).for_each(|(sums, curve)| add(sums, curve));
        let weights = weights(grid, evidence);
        let expected = dot(&weights, &lanes(|horizon| self.life_left(horizon).min(self.cap)));
        Some(expected / weights.iter().sum::<f64>()).filter(|estimate| estimate.is_finite())
    }
}
