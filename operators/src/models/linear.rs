//! Linear models. Penalties apply to standardised inputs, so they mean the same in any units.

use anyhow::Result;
use schemars::JsonSchema;
use sensift_kernels::classifiers::logistic_weights;
use sensift_kernels::least_squares::{Gram, Linear, Term};
use sensift_kernels::moments::Moments;
use sensift_runtime::{Context, Mistakes, OneOrMany};
use serde::{Deserialize, Serialize};

use super::grid::{Grid, Predicts, Scaler};
use super::predictor::Fit;
use super::problem::Problem;

/// The log-odds of a class that the training rows lack.
const NEVER: f64 = -1e3;

fn least_squares(problem: &Problem, rows: &[usize], penalty: f64) -> Result<Fit> {
    Ok(Fit::Linear(Gram::of(&problem.x, &problem.y, rows).fit(&(0..problem.x.len()).collect::<Vec<_>>(), penalty)))
}

/// The same line over the inputs as they are, given its `slopes` on their z-scores.
fn unscaled(scaler: &Scaler, intercept: f64, slopes: impl Iterator<Item = f64>) -> Linear {
    let term = |(input, (moments, slope)): (usize, (&Moments, f64))| Term {
        input,
        less: None,
        centre: moments.mean,
        slope: slope * moments.inverse_deviation(),
    };
    Linear { intercept, terms: scaler.0.iter().zip(slopes).enumerate().map(term).collect() }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LeastSquares {}

impl Grid for LeastSquares {
    type Point = ();

    fn predicts(&self) -> Predicts {
        Predicts::Quantities
    }

    fn check(&self, _: &mut Mistakes) {}

    fn points(&self) -> Vec<((), String)> {
        vec![((), "least squares".into())]
    }

    fn fit(&self, (): &(), problem: &Problem, rows: &[usize], _: &Context) -> Result<Fit> {
        least_squares(problem, rows, 0.0)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Ridge {
    /// Penalties to search over, as in scikit-learn.
    alpha: OneOrMany<f64>,
}

impl Default for Ridge {
    fn default() -> Self {
        Self { alpha: [1000.0, 100.0, 10.0, 1.0, 0.1].into() }
    }
}

impl Grid for Ridge {
    type Point = f64;

    fn predicts(&self) -> Predicts {
        Predicts::Quantities
    }

    fn check(&self, mistakes: &mut Mistakes) {
        mistakes.all_within("alpha", &self.alpha, 0.0..=1e12);
    }

    fn points(&self) -> Vec<(f64, String)> {
        self.alpha.iter().map(|&alpha| (alpha, format!("alpha {alpha}"))).collect()
    }

    fn fit(&self, &alpha: &f64, problem: &Problem, rows: &[usize], _: &Context) -> Result<Fit> {
        least_squares(problem, rows, alpha)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ElasticNet {
    /// Penalties to search over, as in scikit-learn with the target standardised too.
    alpha: OneOrMany<f64>,
    /// The shares of the penalty that are L1, to search over.
    l1_ratio: OneOrMany<f64>,
}

impl Default for ElasticNet {
    fn default() -> Self {
        Self { alpha: [0.1, 0.01, 0.001].into(), l1_ratio: [0.9, 0.5, 0.1].into() }
    }
}

impl Grid for ElasticNet {
    type Point = (f64, f64);
    const SEARCH_ROWS: Option<usize> = Some(8000);

    fn predicts(&self) -> Predicts {
        Predicts::Quantities
    }

    fn check(&self, mistakes: &mut Mistakes) {
        mistakes.all_within("alpha", &self.alpha, 1e-12..=1e12);
        mistakes.all_within("l1_ratio", &self.l1_ratio, 0.0..=1.0);
    }

    fn points(&self) -> Vec<((f64, f64), String)> {
        let point = |alpha: f64, ratio: f64| ((alpha, ratio), format!("alpha {alpha} with L1 ratio {ratio}"));
        self.alpha.iter().flat_map(|&alpha| self.l1_ratio.iter().map(move |&ratio| point(alpha, ratio))).collect()
    }

    fn fit(&self, &(alpha, ratio): &(f64, f64), problem: &Problem, rows: &[usize], _: &Context) -> Result<Fit> {
        let (gram, penalty) = (Gram::of(&problem.x, &problem.y, rows), alpha * rows.len() as f64);
        Ok(Fit::Linear(gram.fit_sparse(penalty * ratio, penalty * (1.0 - ratio))))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Logistic {
    /// Inverse L2 penalties to search over, as in scikit-learn.
    c: OneOrMany<f64>,
}

impl Default for Logistic {
    fn default() -> Self {
        Self { c: [0.01, 1.0, 100.0].into() }
    }
}

impl Grid for Logistic {
    type Point = f64;
    const SEARCH_ROWS: Option<usize> = Some(4000);

    fn predicts(&self) -> Predicts {
        Predicts::Classes
    }

    fn check(&self, mistakes: &mut Mistakes) {
        mistakes.all_within("c", &self.c, 1e-9..=1e9);
    }

    fn points(&self) -> Vec<(f64, String)> {
        self.c.iter().map(|&c| (c, format!("C {c}"))).collect()
    }

    fn fit(&self, c: &f64, problem: &Problem, rows: &[usize], context: &Context) -> Result<Fit> {
        let ((scaler, inputs), shares) = (Scaler::fit(problem, rows), problem.class_shares(rows));
        let present: Vec<usize> = (0..problem.classes).filter(|&class| shares[class] > 0.0).collect();
        let place = |label: usize| present.partition_point(|&class| class < label);
        let labels: Vec<usize> = problem.labels(rows).into_iter().map(place).collect();
        let weights = logistic_weights(&inputs, &labels, present.len(), c.recip(), || context.check_stop())?;
        let mut lines = vec![Linear { intercept: NEVER, terms: Vec::new() }; problem.classes];
        for (&class, weights) in present.iter().zip(weights) {
            lines[class] = unscaled(&scaler, weights[inputs.len()], weights.into_iter());
        }
        Ok(Fit::Logistic(lines))
    }
}
