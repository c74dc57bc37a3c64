//! Fits the wear curve to units that failed.

use std::sync::LazyLock;

use super::{INDICES, Indices, MOST_EXPONENT};
use crate::moments::Moments;
use crate::vectors::{dot, growth};
use crate::workers::Workers;

const POWERS: [f64; 3] = [1.0, 1.5, 2.0];
/// From nearly straight to a sudden end.
const BENDS: std::ops::Range<f64> = 0.5..16.0;
const BEND_STEPS: usize = 70;
const MOST_MEMORY: f64 = 0.99;

static LADDER: LazyLock<[f64; BEND_STEPS]> = LazyLock::new(|| {
    std::array::from_fn(|step| BENDS.start * (BENDS.end / BENDS.start).powf(step as f64 / (BEND_STEPS - 1) as f64))
});

/// A failed unit's indices at each tick, and its life in ticks.
pub struct History {
    pub indices: Vec<Indices>,
    pub life: f64,
}

pub struct Curve {
    pub life: f64,
    /// `k`.
    pub bend: f64,
    /// `b`.
    pub start: Indices,
    /// `a`.
    pub rise: Indices,
    residuals: [Vec<f64>; INDICES],
}

/// Least squares in `a` and `b`, at the best of a ladder of bends.
pub fn fit(History { indices, life }: &History, power: f64) -> Curve {
    let series: [Vec<f64>; INDICES] = std::array::from_fn(|index| indices.iter().map(|tick| tick[index]).collect());
    let ages: Vec<f64> = (1..=indices.len()).map(|age| (age as f64 / life).powf(power)).collect();
    let means = series.each_ref().map(|series| Moments::of(series).mean);
    let centred: [Vec<f64>; INDICES] =
        std::array::from_fn(|index| series[index].iter().map(|value| value - means[index]).collect());
    let ones = vec![1.0; ages.len()];
    // What a shape explains does not depend on its scale.
    let at_bend = |&bend: &f64| {
        let shape = growth(&ages, bend, MOST_EXPONENT);
        let squares = dot(&shape, &shape) - dot(&shape, &ones).powi(2) / ages.len() as f64;
        let slopes = centred.each_ref().map(|series| dot(series, &shape) / squares);
        (dot(&slopes, &slopes) * squares, bend, slopes)
    };
    let (_, bend, slopes) = LADDER[1..]
        .iter()
        .map(at_bend)
        .fold(at_bend(&LADDER[0]), |best, next| if next.0 > best.0 { next } else { best });
    let (rise, mut shape) = (slopes.map(|slope| slope * bend.exp_m1()), growth(&ages, bend, MOST_EXPONENT));
    let scale = bend.exp_m1().recip();
    shape.iter_mut().for_each(|value| *value *= scale);
    let start: Indices = std::array::from_fn(|index| means[index] - rise[index] * Moments::of(&shape).mean);
    let residuals = |index: usize| {
        series[index].iter().zip(&shape).map(|(value, shape)| value - start[index] - rise[index] * shape).collect()
    };
    Curve { life: *life, bend, start, rise, residuals: std::array::from_fn(residuals) }
}

/// The power that fits the fleet best, and each index's noise about those curves. Noise that persists from tick to
/// tick carries less evidence, so this is the long-run deviation of an AR(1) process.
pub fn best_power<W: Workers>(histories: &[History], workers: &W) -> Result<(f64, Indices), W::Error> {
    let ticks = histories.iter().map(|history| history.indices.len()).sum::<usize>() as f64;
    let mut fits = Vec::new();
    for power in POWERS {
        let curves = workers.map(histories.iter().collect(), |history| fit(history, power))?;
        let at_lag = |lag: usize| -> Indices {
            std::array::from_fn(|index| {
                curves.iter().map(|curve| dot(&curve.residuals[index], &curve.residuals[index][lag..])).sum::<f64>()
                    / ticks
            })
        };
        fits.push((power, at_lag(0), at_lag(1)));
    }
    fits.sort_by(|a, b| a.1.iter().sum::<f64>().total_cmp(&b.1.iter().sum()));
    let (power, variance, covariance) = fits[0];
    let noise = |index: usize| {
        let memory = (covariance[index] / variance[index]).clamp(0.0, MOST_MEMORY);
        Some((variance[index] * (1.0 + memory) / (1.0 - memory)).sqrt()).filter(|noise| *noise > 1e-3).unwrap_or(1e-3)
    };
    Ok((power, std::array::from_fn(noise)))
}
