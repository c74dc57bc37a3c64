//! Prediction intervals, by split conformal prediction with errors scaled to the level of the prediction.

use sensift_kernels::moments::Moments;
use sensift_kernels::scores::Errors;
use serde::{Deserialize, Serialize};

use super::problem::pick;

/// Into how many bands the training predictions are cut, to see how the errors grow with them.
const BANDS: usize = 8;
const LEAST_BAND_ROWS: usize = 50;
/// Each band's error is raised by this share of the mean error, since a model fits some training rows too well.
const SHRINKAGE: f64 = 0.25;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Interval {
    /// The share of rows that it is meant to cover.
    pub level: f64,
    /// Rising predictions, each with how far its interval reaches either way. The reach is linear between them, and
    /// constant beyond.
    reaches: Vec<(f64, f64)>,
    /// For a label, its range in training.
    limits: Option<(f64, f64)>,
}

/// What a model said of some rows, and the truth.
pub struct Outcomes<'a> {
    pub predicted: &'a [f64],
    pub actual: &'a [f64],
}

impl Outcomes<'_> {
    fn misses(&self) -> Vec<f64> {
        self.predicted.iter().zip(self.actual).map(|(predicted, actual)| (predicted - actual).abs()).collect()
    }

    /// The typical miss at several predictions, over the mean miss.
    fn shape(&self) -> Vec<(f64, f64)> {
        let (misses, mut order) = (self.misses(), (0..self.actual.len()).collect::<Vec<_>>());
        order.sort_by(|&a, &b| self.predicted[a].total_cmp(&self.predicted[b]));
        let (overall, bands) = (Moments::of(&misses).mean, BANDS.min(order.len() / LEAST_BAND_ROWS));
        if bands < 2 || !overall.is_normal() || Moments::of(self.predicted).is_constant() {
            return vec![(0.0, 1.0)];
        }
        let band = |rows: &[usize]| {
            let [middle, miss] = [self.predicted, &misses].map(|values| Moments::of(&pick(values, rows)).mean);
            (middle, miss / overall + SHRINKAGE)
        };
        (0..bands).map(|at| band(&order[at * order.len() / bands..(at + 1) * order.len() / bands])).collect()
    }
}

fn interpolate(points: &[(f64, f64)], x: f64) -> f64 {
    let next = points.partition_point(|point| point.0 <= x);
    match (points.get(next.wrapping_sub(1)), points.get(next)) {
        (Some(&(x0, y0)), Some(&(x1, y1))) => y0 + (y1 - y0) * ((x - x0) / (x1 - x0)),
        (before, after) => before.or(after).map_or(f64::NAN, |point| point.1),
    }
}

impl Interval {
    /// Which of `rows` sorted errors, from 1, a new error stays within with probability `level`, if any does.
    pub fn rank(level: f64, rows: usize) -> Option<usize> {
        // The nudge keeps 0.9 x 10 from rounding up to 10.
        Some(((rows + 1) as f64 * level - 1e-9).ceil() as usize).filter(|rank| (1..=rows).contains(rank))
    }

    /// The `training` rows give only the shape. The size comes from the `calibration` rows, which had no part in the model.
    ///
    /// Those may be a calm spell. So where the RMSE on the rows that chose the model, `chosen_error`, was higher than on
    /// them, the intervals are widened in proportion, which can only raise their coverage.
    pub fn calibrate(
        level: f64,
        training: &Outcomes,
        calibration: &Outcomes,
        chosen_error: f64,
        is_label: bool,
    ) -> Option<Self> {
        let (rank, shape) = (Self::rank(level, calibration.actual.len())?, training.shape());
        let mut scaled = calibration.misses();
        scaled.iter_mut().zip(calibration.predicted).for_each(|(miss, &at)| *miss /= interpolate(&shape, at));
        let error = Errors::of(calibration.actual, calibration.predicted).rmse();
        let widening = if error > 0.0 { (chosen_error / error).max(1.0) } else { 1.0 };
        let size = *scaled.select_nth_unstable_by(rank - 1, f64::total_cmp).1 * widening;
        let reaches: Vec<(f64, f64)> = shape.into_iter().map(|(at, share)| (at, share * size)).collect();
        let limits = is_label.then(|| Moments::of(&[training.actual, calibration.actual].concat()));
        let limits = limits.map(|labels| (labels.min, labels.max));
        reaches.iter().all(|(at, reach)| (at + reach).is_finite()).then_some(Self { level, reaches, limits })
    }

    /// The lower and the upper ends.
    pub fn around(&self, predicted: &[f64]) -> [Vec<f64>; 2] {
        let (least, most) = self.limits.unwrap_or((f64::NEG_INFINITY, f64::INFINITY));
        let ends = |&value: &f64| {
            let reach = interpolate(&self.reaches, value);
            // A limit never puts the prediction outside its own interval.
            let (lower, upper) = ((value - reach).max(least.min(value)), (value + reach).min(most.max(value)));
            if value.is_nan() { (value, value) } else { (lower, upper) }
        };
        let (lower, upper) = predicted.iter().map(ends).unzip();
        [lower, upper]
    }
}
