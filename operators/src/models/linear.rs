//! Ordinary least squares.

use anyhow::Result;
use schemars::JsonSchema;
use sensift_kernels::least_squares::{Gram, Linear};
use sensift_runtime::Context;
use serde::{Deserialize, Serialize};

use super::predictor::Fit;
use super::problem::Problem;
use super::{Learner, Trained};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LeastSquares {}

impl Learner for LeastSquares {
    fn searches_on_sample(&self) -> bool {
        false
    }

    fn screen(&self, problem: &Problem, context: &Context) -> Result<Trained> {
        let all: Vec<usize> = (0..problem.x.len()).collect();
        let (mut fits, scores): (Vec<Linear>, Vec<_>) = context
            .map(&problem.folds.folds, |fold| {
                let fit = Gram::of(&problem.x, &problem.y, &fold.train).fit(&all, 0.0);
                let held_out = problem.held_out(fold);
                let score = held_out.judge(&Fit::Linear(fit.clone()).predict(&held_out.inputs(), held_out.len()));
                Ok((fit, score))
            })?
            .into_iter()
            .unzip();
        let fit = Fit::Linear(fits.pop().unwrap_or_default());
        Ok(Trained { score: scores.into_iter().collect(), fit, choice: 0, description: "least squares".into() })
    }

    fn finish(&self, screened: &Trained, _: &Problem, _: Option<&Problem>, _: &Context) -> Result<Trained> {
        Ok(screened.clone())
    }
}
