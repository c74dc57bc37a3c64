//! Any estimator in scikit-learn's style, fitted by a Python process.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result};
use schemars::JsonSchema;
use sensift_kernels::moments::Moments;
use sensift_kernels::scores::Outputs;
use sensift_runtime::{Context, Mistakes, OneOrMany};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json, json};

use super::grid::{Grid, MOST_GRID_POINTS, Predicts, Scaler};
use super::plugged::Examples;
use super::predictor::{Fit, ensure_shape};
use super::problem::Problem;
use crate::extend::interpreter::{Interpreter, Pickle};
use crate::extend::program::{DEFAULT_TIMEOUT, TIMEOUTS};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Python {
    /// The class, with its module, such as `sklearn.ensemble.RandomForestRegressor`.
    estimator: String,
    /// What the result tables call it. By default, the class's name.
    name: Option<String>,
    /// Arguments for the class. `random_state`, if it takes one, is the run's seed unless given here.
    #[serde(default)]
    params: Map<String, Json>,
    /// Arguments with a list of values each, to search over.
    #[serde(default)]
    search: BTreeMap<String, OneOrMany<Json>>,
    /// Whether to standardise the inputs and a quantity, with missing inputs at their mean. Otherwise they are NaN.
    #[serde(default)]
    scale: bool,
    /// The Python to run.
    #[serde(default = "default_interpreter")]
    interpreter: String,
    /// The most seconds for one fit or one batch of predictions.
    #[serde(default = "default_timeout")]
    timeout: f64,
    #[serde(skip)]
    is_preset: bool,
}

fn default_interpreter() -> String {
    "python3".into()
}

fn default_timeout() -> f64 {
    DEFAULT_TIMEOUT
}

/// The regressors that the first paper compares, each with a small grid.
pub fn presets() -> [(&'static str, Json); 5] {
    let xgboost = |method: &str| {
        json!({
            "estimator": "xgboost.XGBRegressor",
            "params": { "tree_method": method, "learning_rate": 0.05, "n_jobs": 1 },
            "search": { "max_depth": [3, 6], "n_estimators": [100, 300] },
        })
    };
    let catboost = json!({
        "estimator": "catboost.CatBoostRegressor",
        "params": { "iterations": 500, "thread_count": 1, "verbose": false, "allow_writing_files": false },
        "search": { "depth": [4, 6] },
    });
    let histograms = json!({
        "estimator": "sklearn.ensemble.HistGradientBoostingRegressor",
        "params": { "learning_rate": 0.05, "early_stopping": false },
        "search": { "max_iter": [100, 300], "max_leaf_nodes": [15, 31] },
    });
    [
        ("xgboost", xgboost("exact")),
        ("xgboost_hist", xgboost("hist")),
        ("catboost", catboost),
        ("hist_gradient_boosting", histograms),
        ("svr", json!({ "estimator": "sklearn.svm.SVR", "scale": true, "search": { "C": [0.3, 3] } })),
    ]
}

impl Python {
    pub fn preset(name: &str, settings: Json) -> serde_json::Result<Self> {
        Ok(Self { name: Some(name.into()), is_preset: true, ..serde_json::from_value(settings)? })
    }

    pub fn name(&self) -> &str {
        self.name.as_deref().or(self.estimator.rsplit('.').next()).unwrap_or_default()
    }
}

impl Grid for Python {
    type Point = Map<String, Json>;
    const SEARCH_ROWS: Option<usize> = Some(4000);

    fn predicts(&self) -> Predicts {
        if self.is_preset { Predicts::Quantities } else { Predicts::Either }
    }

    fn check(&self, mistakes: &mut Mistakes) {
        mistakes.starts(format!("{} (for {})", self.interpreter, self.estimator));
        mistakes.within("timeout", self.timeout, TIMEOUTS);
        if !self.estimator.contains('.') || self.estimator.split('.').any(str::is_empty) {
            mistakes.add("estimator", "`estimator` must be a class with its module, such as `sklearn.svm.SVR`");
        }
        for (argument, _) in self.search.iter().filter(|(_, values)| values.is_empty()) {
            mistakes.add("search", format!("`search` needs at least one value for `{argument}`"));
        }
    }

    fn points(&self) -> Vec<(Self::Point, String)> {
        let mut points = vec![(self.params.clone(), self.estimator.clone())];
        for (argument, values) in &self.search {
            let with_each = |(point, words): (Self::Point, String)| {
                values.iter().map(move |value| {
                    let mut point = point.clone();
                    point.insert(argument.clone(), value.clone());
                    (point, format!("{words}, {argument} {value}"))
                })
            };
            // One too many is enough to be refused.
            points = points.into_iter().flat_map(with_each).take(MOST_GRID_POINTS + 1).collect();
        }
        points
    }

    fn fit(&self, point: &Self::Point, problem: &Problem, rows: &[usize], context: &Context) -> Result<Fit> {
        let Examples { mut inputs, mut target, classes, seed } = Examples::of(problem, rows, context);
        let scaler = self.scale.then(|| Scaler(inputs.iter().map(|values| Moments::of(values)).collect()));
        let target_scale = (self.scale && classes == 0).then(|| Moments::of(&target));
        scaler.iter().for_each(|scaler| inputs = scaler.apply(&inputs));
        target_scale.iter().for_each(|moments| target = moments.standardise(&target));
        let interpreter = Interpreter { program: self.interpreter.clone(), timeout: self.timeout };
        // NumPy's seeds have 32 bits, and XGBoost's are signed.
        let request =
            json!({ "estimator": self.estimator, "params": point, "classes": classes, "seed": seed % (1 << 31) });
        let pickle =
            interpreter.fit(request, &inputs, &target).with_context(|| format!("cannot fit `{}`", self.estimator))?;
        let estimator = self.estimator.clone();
        Ok(Fit::Python(Box::new(PythonFit { estimator, interpreter, classes, scaler, target_scale, pickle })))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PythonFit {
    estimator: String,
    interpreter: Interpreter,
    classes: usize,
    scaler: Option<Scaler>,
    target_scale: Option<Moments>,
    pickle: Pickle,
}

impl PythonFit {
    pub(super) fn program(&self) -> String {
        format!("{} (to unpickle {})", self.interpreter.program, self.estimator)
    }

    pub(super) fn predict(&self, inputs: &[&[f64]], rows: usize) -> Result<Outputs> {
        let scaled = self.scaler.as_ref().map(|scaler| scaler.apply(inputs));
        let inputs = scaled.as_ref().map_or_else(|| inputs.to_vec(), |all| all.iter().map(Vec::as_slice).collect());
        let predict = || {
            let mut lists = self.interpreter.predict(&self.pickle, &inputs, rows, self.classes)?;
            if let Some(target) = &self.target_scale {
                lists[0].iter_mut().for_each(|value| *value = target.mean + *value * target.population_deviation());
            }
            let outputs =
                if self.classes > 0 { Outputs::Probabilities(lists) } else { Outputs::Values(lists.remove(0)) };
            ensure_shape(outputs, rows, self.classes)
        };
        predict().with_context(|| format!("cannot predict with `{}`", self.estimator))
    }
}
