//! The classifiers of our own kernels.

use anyhow::Result;
use schemars::JsonSchema;
use sensift_kernels::classifiers::{DecisionTree, Neighbours, SupportVectors};
use sensift_runtime::{Context, Mistakes, OneOrMany};
use serde::{Deserialize, Serialize};

use super::grid::{Grid, Predicts, Scaler};
use super::predictor::Fit;
use super::problem::Problem;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Knn {
    /// Numbers of neighbours to search over.
    k: OneOrMany<usize>,
}

impl Default for Knn {
    fn default() -> Self {
        Self { k: [51, 15, 5].into() }
    }
}

impl Grid for Knn {
    type Point = usize;
    const SEARCH_ROWS: Option<usize> = Some(4000);

    fn predicts(&self) -> Predicts {
        Predicts::Classes
    }

    fn check(&self, mistakes: &mut Mistakes) {
        mistakes.all_within("k", &self.k, 1..=1000);
    }

    fn points(&self) -> Vec<(usize, String)> {
        self.k.iter().map(|&k| (k, format!("{k} neighbours"))).collect()
    }

    fn fit(&self, &k: &usize, problem: &Problem, rows: &[usize], _: &Context) -> Result<Fit> {
        let (scaler, points) = Scaler::fit(problem, rows);
        Ok(Fit::Neighbours(scaler, Neighbours { points, labels: problem.labels(rows), classes: problem.classes, k }))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Tree {
    /// Greatest depths to search over.
    depth: OneOrMany<usize>,
    /// The least rows in a leaf.
    min_rows: usize,
}

impl Default for Tree {
    fn default() -> Self {
        Self { depth: [3, 5, 8, 12].into(), min_rows: 5 }
    }
}

impl Grid for Tree {
    type Point = usize;
    const SEARCH_ROWS: Option<usize> = Some(16_000);

    fn predicts(&self) -> Predicts {
        Predicts::Classes
    }

    fn check(&self, mistakes: &mut Mistakes) {
        mistakes.all_within("depth", &self.depth, 1..=100);
        mistakes.within("min_rows", self.min_rows, 1..=1_000_000);
    }

    fn points(&self) -> Vec<(usize, String)> {
        self.depth.iter().map(|&depth| (depth, format!("depth {depth}"))).collect()
    }

    fn fit(&self, &depth: &usize, problem: &Problem, rows: &[usize], _: &Context) -> Result<Fit> {
        // A tree needs no scaling, but this also puts missing values at the mean.
        let (scaler, inputs) = Scaler::fit(problem, rows);
        Ok(Fit::Tree(scaler, DecisionTree::fit(&inputs, &problem.labels(rows), problem.classes, depth, self.min_rows)))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Svc {
    /// Inverse penalties to search over, as in scikit-learn.
    c: OneOrMany<f64>,
    /// The kernel is `exp(-gamma * mean squared difference of the inputs)`. 1 is scikit-learn's `scale`.
    gamma: OneOrMany<f64>,
}

impl Default for Svc {
    fn default() -> Self {
        Self { c: [0.3, 3.0].into(), gamma: [0.3, 1.0].into() }
    }
}

impl Grid for Svc {
    type Point = (f64, f64);
    const SEARCH_ROWS: Option<usize> = Some(2000);

    fn predicts(&self) -> Predicts {
        Predicts::Classes
    }

    fn check(&self, mistakes: &mut Mistakes) {
        mistakes.all_within("c", &self.c, 1e-6..=1e6);
        mistakes.all_within("gamma", &self.gamma, 1e-6..=1e6);
    }

    fn points(&self) -> Vec<((f64, f64), String)> {
        self.c
            .iter()
            .flat_map(|&c| self.gamma.iter().map(move |&gamma| ((c, gamma), format!("C {c} and gamma {gamma}"))))
            .collect()
    }

    /// At worst, every row of the kernel matrix is visited and kept.
    fn memory(&self, rows: u64) -> u64 {
        rows.saturating_mul(rows * size_of::<f32>() as u64)
    }

    fn fit(&self, &(c, gamma): &(f64, f64), problem: &Problem, rows: &[usize], context: &Context) -> Result<Fit> {
        let (scaler, inputs) = Scaler::fit(problem, rows);
        let gamma = gamma / inputs.len() as f64;
        Ok(Fit::SupportVectors(
            scaler,
            SupportVectors::fit(&inputs, &problem.labels(rows), problem.classes, c, gamma, || context.check_stop())?,
        ))
    }
}
