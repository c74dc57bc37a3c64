//! What `pg_cis` and `train` fit, and how they choose among candidates.

mod boosting;
mod classifiers;
mod explained;
mod fitter;
mod folds;
mod grid;
mod inputs;
mod interval;
mod linear;
mod plugged;
mod predictor;
mod problem;
mod python;
mod spec;

pub use explained::{Explained, Matrix};
pub use fitter::{DEFAULT_LEVEL, Fitter};
pub use folds::check_window;
pub use grid::Predicts;
pub use inputs::{Input, InputKind, Subset, scored_rows};
pub use interval::Interval;
pub use plugged::{Estimator, Examples, register_model};
pub use predictor::{Fit, Model, Models};
pub use problem::{Score, pick};
pub use spec::ModelSpec;

use anyhow::Result;
use sensift_runtime::{Context, Mistakes};
use sensift_schemas::Column;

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
trait Learner: Send + Sync {
    /// Reports what is wrong with its settings, or with using it on `target`.
    fn check(&self, target: Option<&Column>, mistakes: &mut Mistakes);

    /// How many training rows are enough for the search. A table with twice as many is sampled for it.
    fn search_rows(&self) -> Option<usize>;

    /// The bytes that a fit to this many rows may need, beyond its matrix.
    fn memory(&self, _rows: u64) -> u64 {
        0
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

    /// What the search settled on, fitted to `all` rows with none held out.
    fn refit(&self, finished: &Trained, all: &Problem, context: &Context) -> Result<Fit>;
}
