//! Fitted models, as plain data that any thread can use and a run folder can hold.

use anyhow::Result;
use sensift_kernels::forest::Forest;
use sensift_kernels::least_squares::Linear;
use sensift_kernels::scores::Outputs;
use sensift_runtime::{Batch, Context, Table};
use serde::{Deserialize, Serialize};

use super::boosting::Link;
use super::inputs::{Input, needed_columns, prepare};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fit {
    Linear(Linear),
    /// With no trees if none helped.
    Boosted {
        link: Link,
        trees: Option<Forest>,
    },
}

impl Fit {
    pub fn predict(&self, inputs: &[&[f64]], rows: usize) -> Outputs {
        match self {
            Fit::Linear(linear) => Outputs::Values(linear.predict(inputs, rows)),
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
    pub(super) inputs: Vec<Input>,
    pub(super) fit: Fit,
    /// How long it took to fit. It is not saved, so that equal runs save equal models.
    #[serde(skip)]
    pub seconds: f64,
}

/// What a `model` edge carries.
#[derive(Debug, Serialize, Deserialize)]
pub struct Models {
    pub target: String,
    pub models: Vec<Model>,
}

impl Model {
    /// Calls `collect` with each batch of `data`, cut to the `wanted` rows that can be scored, and its predictions.
    /// Batches keep the columns of `data` at their positions.
    pub fn predict<T: Send>(
        &self,
        data: &Table,
        wanted: impl Fn(&Batch) -> Vec<bool> + Sync,
        context: &Context,
        collect: impl Fn(&Batch, Vec<f64>) -> T + Sync,
    ) -> Result<Vec<T>> {
        let (data, names) = prepare(&self.inputs, data, context)?;
        let positions: Vec<usize> = names.iter().map(|name| data.number_position(name)).collect::<Result<_>>()?;
        let needed = needed_columns(&data)?;
        context.map(data.batches(), |batch| {
            let keep: Vec<bool> = batch
                .complete_rows(&needed)
                .into_iter()
                .zip(wanted(batch))
                .map(|(is_complete, is_wanted)| is_complete & is_wanted)
                .collect();
            let batch = batch.filter(&keep)?;
            let inputs: Vec<&[f64]> = positions.iter().map(|&position| batch.numbers(position)).collect();
            let predicted = self.fit.predict(&inputs, batch.len()).best_guesses();
            anyhow::ensure!(
                predicted.iter().all(|value| value.is_finite()),
                "`{}` overflowed; the data has values too large to model",
                self.name
            );
            Ok(collect(&batch, predicted))
        })
    }
}
