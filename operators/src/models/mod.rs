//! What `pg_cis` and `train` fit, and how they choose among candidates.

mod boosting;
mod fitter;
mod folds;
mod inputs;
mod linear;
mod predictor;
mod problem;
mod spec;

pub use fitter::Fitter;
pub use inputs::Subset;
pub use predictor::{Model, Models};
pub use problem::Score;
pub use spec::ModelSpec;

use anyhow::Result;
use sensift_runtime::Context;

use inputs::Input;
use predictor::Fit;
use problem::Problem;

/// A model that was fitted to the training rows, and how it did on rows held out from them.
#[derive(Clone)]
pub struct Trained {
    pub score: Score,
    fit: Fit,
    /// Which of its learner's candidates it is.
    choice: usize,
    /// That candidate in words.
    description: String,
}

/// A family of models with its grid. Most subsets are only screened, so the search comes in two stages.
trait Learner: Sync {
    /// Whether it may search on a sample of a long table's rows.
    fn searches_on_sample(&self) -> bool {
        true
    }

    /// What it reads, given the inputs that a subset has.
    fn inputs(&self, inputs: Vec<Input>) -> Vec<Input> {
        inputs
    }

    /// A quick fit, good enough to compare subsets by.
    fn screen(&self, sample: &Problem, context: &Context) -> Result<Trained>;

    /// The rest of the search. `whole` has all the rows, if `sample` does not.
    fn finish(
        &self,
        screened: &Trained,
        sample: &Problem,
        whole: Option<&Problem>,
        context: &Context,
    ) -> Result<Trained>;
}
