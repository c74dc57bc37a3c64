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
pub use inputs::{Input, InputKind, Subset, prepare, scored_columns, scored_rows};
pub use interval::Interval;
pub use plugged::{Estimator, Examples, register_model};
pub use predictor::{Fit, Model, Models};
pub use problem::{Score, pick};
pub use spec::ModelSpec;

use std::sync::Arc;

use anyhow::Result;
use sensift_runtime::{Context, Mistakes};
use sensift_schemas::Column;

use problem::Problem;

/// The candidate that a search settled on, and how it did on rows held out from it.
#[derive(Clone)]
pub struct Trained {
    pub score: Score,
    /// Its fit to all the training rows, if the search had to make that anyway.
    fit: Option<Fit>,
    /// Which of its learner's candidates it is.
    choice: usize,
    /// How long it was boosted for, if at all.
    rounds: usize,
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

    /// A quicker learner for a problem with very many inputs, if it has one. It is sure to use those that are `kept`.
    fn narrowed(&self, _sample: &Problem, _kept: &[Input], _context: &Context) -> Result<Option<Arc<dyn Learner>>> {
        Ok(None)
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

    /// What the search settled on, fitted to the training rows of `all`.
    fn refit(&self, finished: &Trained, all: &Problem, context: &Context) -> Result<Fit>;
}
