//! Fitted models, as plain data that any thread can use and a run folder can hold.

use anyhow::Result;
use sensift_kernels::classifiers::{DecisionTree, Neighbours, SupportVectors};
use sensift_kernels::forest::Forest;
use sensift_kernels::least_squares::Linear;
use sensift_kernels::scores::Outputs;
use sensift_runtime::{Batch, Context, Table};
use serde::{Deserialize, Serialize};

use super::boosting::Link;
use super::grid::Scaler;
use super::inputs::{Input, prepare};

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
}

impl Fit {
    pub fn predict(&self, inputs: &[&[f64]], rows: usize) -> Outputs {
        match self {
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
        }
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
    /// As a run folder keeps it, so that equal runs save equal models.
    pub fn timeless(&self) -> Self {
        Self { seconds: None, ..self.clone() }
    }

    /// Calls `collect` with each batch of `data`, cut to the rows to `keep`, and its predictions. Batches have the
    /// columns of `data` at their positions.
    pub fn predict<T: Send>(
        &self,
        data: &Table,
        keep: &[bool],
        context: &Context,
        collect: impl Fn(&Batch, Outputs) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let (data, names) = prepare(&self.inputs, data, context)?;
        let positions: Vec<usize> = names.iter().map(|name| data.number_position(name)).collect::<Result<_>>()?;
        context.map(data.filter(keep)?.batches(), |batch| {
            let inputs: Vec<&[f64]> = positions.iter().map(|&position| batch.numbers(position)).collect();
            let predicted = self.fit.predict(&inputs, batch.len());
            anyhow::ensure!(
                predicted.is_finite(),
                "`{}` overflowed; the data has values too large to model",
                self.name
            );
            collect(batch, predicted)
        })
    }
}
