//! How well a model's prediction intervals held.

use sensift_schemas::{COVERAGE, INTERVAL_LEVEL, INTERVAL_WIDTH, Metric, Split};
use serde::Serialize;

use super::figure;

/// Intervals are poor if they miss over this many times as often as they should.
const TOLERATED_MISSES: f64 = 1.5;

/// On the test rows. The others trained the model or calibrated its intervals, so they prove nothing.
#[derive(Clone, Copy, Serialize)]
pub struct Coverage {
    /// The share of rows that they should cover.
    pub level: f64,
    pub covered: f64,
    pub mean_width: f64,
    pub is_poor: bool,
}

impl Coverage {
    /// From the metrics of one model, selector and split.
    pub fn of(metrics: &[Metric]) -> Option<Self> {
        let value = |name: &str| {
            metrics.iter().find(|row| row.metric == name && row.split == Split::Test.name()).map(|row| row.value)
        };
        let (level, covered) = (value(INTERVAL_LEVEL)?, value(COVERAGE)?);
        // The allowance keeps a share right at the limit from passing it by rounding.
        let is_poor = 1.0 - covered > TOLERATED_MISSES * (1.0 - level) + 1e-9;
        Some(Self { level, covered, mean_width: value(INTERVAL_WIDTH)?, is_poor })
    }

    /// A sentence or, if they are poor, a warning. `model` says whose they are.
    pub fn in_words(&self, model: &str) -> String {
        let (level, covered, width) =
            ((1e4 * self.level).round() / 100.0, 100.0 * self.covered, figure(self.mean_width));
        let intervals = format!("{level}% prediction intervals of {model}");
        if self.is_poor {
            format!(
                "Warning: the {intervals} cover only {covered:.1}% of the test rows, so do not rely on them. Those rows \
                 differ from the ones that calibrated them; if the data drifts, try target lags or a training window."
            )
        } else {
            format!("The {intervals} cover {covered:.1}% of the test rows, and are {width} wide on average.")
        }
    }
}
