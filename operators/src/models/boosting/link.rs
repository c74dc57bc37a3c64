//! How the trees' raw scores become predictions.

use anyhow::{Result, ensure};
use sensift_kernels::least_squares::Linear;
use sensift_kernels::moments::Moments;
use sensift_kernels::scores::Outputs;
use serde::{Deserialize, Serialize};

use super::base::{Base, last_value};
use crate::models::problem::{Problem, pick};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Link {
    /// `base + scale * raw`. LightGBM's labels are single precision, so it is given residuals of about unit size.
    Residual {
        base: Linear,
        leash: Option<Leash>,
        scale: f64,
        /// What predictions are kept within: for a label, its range in training.
        bounds: Option<(f64, f64)>,
    },
    /// The raw scores are log-odds of this many classes.
    Classes(usize),
}

/// Keeps a base as near to the target's last value as it ever stayed in training. When the process changes, a linear fit
/// can be wrong by any amount, and the last value is the safest place to fall back to.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Leash {
    last_value: usize,
    length: f64,
}

impl Link {
    /// The link for `problem`, and the labels that the trees then fit on `rows`.
    pub fn fit(problem: &Problem, rows: &[usize], base: Linear) -> Result<(Self, Vec<f32>)> {
        let Problem { inputs, x, y, classes, .. } = problem;
        if *classes > 0 {
            return Ok((Link::Classes(*classes), rows.iter().map(|&row| y[row] as f32).collect()));
        }
        let predicted = base.predict(x, y.len());
        let residuals: Vec<f64> = rows.iter().map(|&row| y[row] - predicted[row]).collect();
        let scale = Moments::of(&residuals).population_deviation();
        ensure!(scale.is_finite(), "the target has values too large to model");
        let label = |residual: &f64| if scale > 0.0 { (residual / scale) as f32 } else { 0.0 };
        let leash = last_value(inputs).filter(|_| !base.terms.is_empty()).map(|last_value| Leash {
            last_value,
            length: rows.iter().map(|&row| (predicted[row] - x[last_value][row]).abs()).fold(0.0, f64::max),
        });
        let bounds = problem.is_label.then(|| Moments::of(&pick(y, rows))).map(|labels| (labels.min, labels.max));
        Ok((Link::Residual { base, leash, scale, bounds }, residuals.iter().map(label).collect()))
    }

    /// As LightGBM's parameters.
    pub fn objective(&self) -> String {
        match self {
            Link::Residual { .. } => "objective=l2 boost_from_average=false".into(),
            Link::Classes(..=2) => "objective=binary".into(),
            Link::Classes(count) => format!("objective=multiclass num_class={count}"),
        }
    }

    pub fn raw_outputs(&self) -> usize {
        if let Link::Classes(count @ 3..) = self { *count } else { 1 }
    }

    /// The part of the predictions that needs no trees.
    pub fn start(&self, inputs: &[&[f64]], rows: usize) -> Vec<f64> {
        let Link::Residual { base, leash, .. } = self else { return Vec::new() };
        let mut start = base.predict(inputs, rows);
        if let Some(Leash { last_value, length }) = leash {
            start
                .iter_mut()
                .zip(inputs[*last_value])
                .for_each(|(start, last)| *start = start.min(last + length).max(last - length));
        }
        start
    }

    pub fn finish(&self, start: &[f64], raw: &[Vec<f64>]) -> Outputs {
        match self {
            Link::Residual { scale, bounds, .. } => {
                let (least, most) = bounds.unwrap_or((f64::NEG_INFINITY, f64::INFINITY));
                Outputs::Values(
                    start.iter().zip(&raw[0]).map(|(start, raw)| (start + scale * raw).clamp(least, most)).collect(),
                )
            }
            Link::Classes(_) => Outputs::softmax(raw.to_vec()),
        }
    }

    pub fn start_in_words(&self, base: Base) -> &'static str {
        if let Link::Classes(_) = self { "even odds" } else { base.in_words() }
    }
}
