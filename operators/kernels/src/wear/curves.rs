//! Fits the wear curve to units that failed.

use super::{INDICES, Indices};
use crate::moments::Moments;
use crate::vectors::dot;
use crate::workers::Workers;

const POWERS: [f64; 3] = [1.0, 1.5, 2.0];
/// From nearly straight to a sudden end.
const BENDS: std::ops::Range<f64> = 0.5..16.0;
const BEND_STEPS: usize = 70;
const MOST_MEMORY: f64 = 0.99;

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
    let at_bend = |bend: f64| {
        let shape: Vec<f64> = ages.iter().map(|age| (bend * age).exp_m1() / bend.exp_m1()).collect();
        let moments = Moments::of(&shape);
        let centred: Vec<f64> = shape.iter().map(|value| value - moments.mean).collect();
        let rise = series.each_ref().map(|series| dot(series, &centred) / moments.squares);
        (dot(&rise, &rise) * moments.squares, bend, rise, shape)
    };
    let bend = |step: usize| BENDS.start * (BENDS.end / BENDS.start).powf(step as f64 / (BEND_STEPS - 1) as f64);
    let (_, bend, rise, shape) = (1..BEND_STEPS)
        .map(bend)
        .map(at_bend)
        .fold(at_bend(BENDS.start), |best, next| if next.0 > best.0 { next } else { best });
    let start: Indices =
        std::array::from_fn(|index| Moments::of(&series[index]).mean - rise[index] * Moments::of(&shape).mean);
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
