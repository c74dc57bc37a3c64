//! Models that another crate adds.
//!
//! They are listed for the whole process, since serde reads the `model` option and saved models with no context.

use std::fmt;
use std::sync::{Arc, PoisonError, RwLock};

use anyhow::{Context as _, Result};
use schemars::SchemaGenerator;
use sensift_kernels::scores::Outputs;
use sensift_runtime::{Context, Mistakes, Options};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::Learner;
use super::grid::{Grid, Predicts};
use super::predictor::{Fit, ensure_shape};
use super::problem::{Problem, pick};

/// A model for the `model` option. Its type is the struct of its settings, whose doc comments are its help.
pub trait Estimator: Options {
    const NAME: &'static str;
    const PREDICTS: Predicts = Predicts::Quantities;

    /// What it learns. A run saves it as JSON, which has no NaN.
    type Fitted: Serialize + DeserializeOwned + Send + Sync + 'static;

    /// Reports what is wrong with the settings, before any row is read.
    fn check(&self, _mistakes: &mut Mistakes) {}

    fn fit(&self, examples: &Examples) -> Result<Self::Fitted>;

    /// From a slice for each input. A row's answer must not depend on the other rows.
    fn predict(fitted: &Self::Fitted, inputs: &[&[f64]], rows: usize) -> Outputs;
}

/// The rows to learn from.
pub struct Examples {
    /// For each input, its value in each row, or NaN.
    pub inputs: Vec<Vec<f64>>,
    /// Values, or the codes of classes from 0.
    pub target: Vec<f64>,
    /// How many classes there are, or 0 for a quantity.
    pub classes: usize,
    pub seed: u64,
}

impl Examples {
    pub(super) fn of(problem: &Problem, rows: &[usize], context: &Context) -> Self {
        let (inputs, target) = (problem.x_of(rows), pick(&problem.y, rows));
        Self { inputs, target, classes: problem.classes, seed: context.seed() }
    }
}

type Predictor = Arc<dyn Fn(&[&[f64]], usize) -> Outputs + Send + Sync>;

/// An [`Estimator`] with its type forgotten.
#[derive(Clone, Copy)]
pub(super) struct Plug {
    pub name: &'static str,
    pub schema: fn(&mut SchemaGenerator) -> schemars::Schema,
    pub configure: fn(Json) -> serde_json::Result<Arc<dyn Learner>>,
    load: fn(&Json) -> serde_json::Result<Predictor>,
}

static PLUGS: RwLock<Vec<Plug>> = RwLock::new(Vec::new());

/// Makes a model known to every operator that has the option `model`, in place of any of its name.
pub fn register_model<E: Estimator>() {
    let mut plugs = PLUGS.write().unwrap_or_else(PoisonError::into_inner);
    plugs.retain(|plug| plug.name != E::NAME);
    plugs.push(Plug {
        name: E::NAME,
        schema: E::json_schema,
        configure: |settings| Ok(Arc::new(Plugged(serde_json::from_value::<E>(settings)?))),
        load: |state| {
            let fitted = E::Fitted::deserialize(state)?;
            Ok(Arc::new(move |inputs, rows| E::predict(&fitted, inputs, rows)))
        },
    });
}

pub(super) fn plugs() -> Vec<Plug> {
    PLUGS.read().unwrap_or_else(PoisonError::into_inner).clone()
}

struct Plugged<E>(E);

impl<E: Estimator> Grid for Plugged<E> {
    type Point = ();

    fn predicts(&self) -> Predicts {
        E::PREDICTS
    }

    fn check(&self, mistakes: &mut Mistakes) {
        self.0.check(mistakes);
    }

    fn points(&self) -> Vec<((), String)> {
        vec![((), E::NAME.into())]
    }

    fn fit(&self, (): &(), problem: &Problem, rows: &[usize], context: &Context) -> Result<Fit> {
        let state = serde_json::to_value(self.0.fit(&Examples::of(problem, rows, context))?)?;
        // Predicting from the saved form makes a run and its replay the same thing.
        Ok(Fit::Plugged(Saved { model: E::NAME.into(), classes: problem.classes, state }.try_into()?))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Saved {
    model: String,
    classes: usize,
    state: Json,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "Saved", into = "Saved")]
pub struct PluggedFit(Saved, Predictor);

impl TryFrom<Saved> for PluggedFit {
    type Error = anyhow::Error;

    fn try_from(saved: Saved) -> Result<Self> {
        let name = &saved.model;
        let plug = plugs().into_iter().find(|plug| plug.name == name);
        let plug = plug.with_context(|| format!("`{name}` is a plug-in's model; use the program that made the run"))?;
        let predictor = (plug.load)(&saved.state).with_context(|| format!("`{name}` cannot read what it saved"))?;
        Ok(Self(saved, predictor))
    }
}

impl From<PluggedFit> for Saved {
    fn from(fit: PluggedFit) -> Self {
        fit.0
    }
}

impl fmt::Debug for PluggedFit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl PluggedFit {
    pub(super) fn predict(&self, inputs: &[&[f64]], rows: usize) -> Result<Outputs> {
        ensure_shape(self.1(inputs, rows), rows, self.0.classes).with_context(|| format!("`{}`", self.0.model))
    }
}
