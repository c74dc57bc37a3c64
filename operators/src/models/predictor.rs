//! Fitted models, as plain data that any thread can use and a run folder can hold.

use anyhow::{Result, ensure};
use sensift_kernels::classifiers::{DecisionTree, Neighbours, SupportVectors};
use sensift_kernels::forest::Forest;
use sensift_kernels::least_squares::Linear;
use sensift_kernels::scores::Outputs;
use serde::{Deserialize, Serialize};

use super::boosting::Link;
use super::grid::Scaler;
use super::inputs::Input;
use super::interval::Interval;
use super::plugged::PluggedFit;
use super::python::PythonFit;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fit {
    Linear(Linear),
    /// With no trees if none helped.
    Boosted {
        link: Link,
        trees: Option<Forest>,
    },
    /// The same probability of each class in every row.
    Shares(Vec<f64>),
    /// The class that the first input has the code of, among this many.
    SameClass(usize),
    /// Each class's log-odds.
    Logistic(Vec<Linear>),
    Neighbours(Scaler, Neighbours),
    Tree(Scaler, DecisionTree),
    SupportVectors(Scaler, SupportVectors),
    Python(Box<PythonFit>),
    Plugged(PluggedFit),
}

/// `outputs`, if they are what a model of someone else's should give for `rows` of a target with this many `classes`.
pub(super) fn ensure_shape(outputs: Outputs, rows: usize, classes: usize) -> Result<Outputs> {
    let lists = outputs.lists();
    match outputs {
        Outputs::Values(_) => ensure!(classes == 0, "it gave values, where {classes} classes need probabilities"),
        Outputs::Probabilities(_) => {
            ensure!(
                classes > 0 && lists.len() == classes,
                "it gave probabilities of {} classes, not {classes}",
                lists.len()
            )
        }
    }
    if let Some(list) = lists.iter().find(|list| list.len() != rows) {
        anyhow::bail!("it gave {} predictions for {rows} rows", list.len());
    }
    ensure!(outputs.is_finite(), "it gave a prediction that is NaN or infinite");
    Ok(outputs)
}

impl Fit {
    pub fn predict(&self, inputs: &[&[f64]], rows: usize) -> Result<Outputs> {
        Ok(match self {
            Fit::Linear(linear) => Outputs::Values(linear.predict(inputs, rows)),
            Fit::Shares(shares) => Outputs::Probabilities(shares.iter().map(|&share| vec![share; rows]).collect()),
            Fit::SameClass(classes) => Outputs::certain(inputs[0], *classes),
            Fit::Logistic(lines) => Outputs::softmax(lines.iter().map(|line| line.predict(inputs, rows)).collect()),
            Fit::Neighbours(scaler, model) => Outputs::Probabilities(model.shares(&scaler.apply(inputs), rows)),
            Fit::Tree(scaler, model) => Outputs::Probabilities(model.shares(&scaler.apply(inputs), rows)),
            Fit::SupportVectors(scaler, model) => Outputs::softmax(model.scores(&scaler.apply(inputs), rows)),
            Fit::Boosted { link, trees } => {
                let raw = trees
                    .as_ref()
                    .map_or_else(|| vec![vec![0.0; rows]; link.raw_outputs()], |trees| trees.predict(inputs, rows));
                link.finish(&link.start(inputs, rows), &raw)
            }
            Fit::Python(fit) => fit.predict(inputs, rows)?,
            Fit::Plugged(fit) => fit.predict(inputs, rows)?,
        })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Model {
    /// The family or the baseline.
    pub name: String,
    pub selector: String,
    /// What the search settled on.
    pub description: String,
    pub inputs: Vec<Input>,
    pub fit: Fit,
    /// None for classes and baselines, and where too few rows were held out.
    pub interval: Option<Interval>,
    /// Whether `fit` has seen the validation and test rows too. The interval is then that of the fit that had not.
    pub refitted: bool,
    /// The seconds of computing that it took to fit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seconds: Option<f64>,
}

/// What a `model` edge carries.
#[derive(Debug, Serialize, Deserialize)]
pub struct Models {
    pub target: String,
    pub classes: Vec<String>,
    pub models: Vec<Model>,
}

impl Model {
    pub(super) fn new(name: &str, selector: &str, description: String, inputs: Vec<Input>, fit: Fit) -> Self {
        let (name, selector) = (name.into(), selector.into());
        Self { name, selector, description, inputs, fit, interval: None, refitted: false, seconds: None }
    }

    /// The lower and upper ends of the interval around each of its predictions.
    pub fn bounds(&self, predicted: &[f64]) -> Option<[Vec<f64>; 2]> {
        self.interval.as_ref().map(|interval| interval.around(predicted))
    }

    /// Its trees in LightGBM's own format, if it has any. Their features are its first inputs, in order; any
    /// others serve only the base. For a quantity they give the `raw` of [`Link::Residual`].
    pub fn lightgbm_text(&self) -> Option<String> {
        if let Fit::Boosted { trees: Some(trees), .. } = &self.fit { Some(trees.clone().into()) } else { None }
    }

    /// The program that it starts in order to predict, if any.
    pub fn program(&self) -> Option<String> {
        if let Fit::Python(fit) = &self.fit { Some(fit.program()) } else { None }
    }

    /// As a run folder keeps it, so that equal runs save equal models.
    pub fn timeless(&self) -> Self {
        Self { seconds: None, ..self.clone() }
    }
}
