//! The half of predicting that remembers nothing, and so can run on any thread.

use std::sync::Arc;

use anyhow::Result;
use arrow::array::{ArrayRef, StringArray};
use arrow::datatypes::DataType;
use sensift_kernels::scores::Outputs;
use sensift_runtime::{class_names, nan_to_null, numbers};
use sensift_schemas::predictions::{LOWER, PREDICTED, PROBABILITY, UPPER};
use sensift_schemas::{Column, Role};

use super::features::Prepared;
use super::predictor::Predictor;
use super::status::Status;

const STATUS: &str = "status";

/// How many rows have each status.
pub type Tally = [(&'static str, usize); Status::ALL.len()];

impl Prepared {
    /// A value for every row, from those of the rows that got a prediction.
    fn spread(&self, values: &[f64]) -> ArrayRef {
        let mut all = vec![f64::NAN; self.statuses.len()];
        let usable = values.iter().zip(&self.places).filter(|(value, _)| value.is_finite());
        usable.for_each(|(&value, &place)| all[place] = value);
        nan_to_null(&numbers(all))
    }

    pub fn tally(&self) -> Tally {
        Status::ALL.map(|status| (status.name(), self.statuses.iter().filter(|&&other| other == status).count()))
    }
}

impl Predictor {
    /// Those that [`Predictor::answer`] gives.
    pub fn columns(&self) -> Result<Vec<Column>> {
        let predicted = match &self.classes[..] {
            [] => DataType::Float64,
            classes => class_names(classes, &numbers(Vec::new()))?.data_type().clone(),
        };
        let bounds = self.model.bounds(&[]).into_iter().flat_map(|_| [LOWER, UPPER]).map(String::from);
        let probabilities = self.classes.iter().map(|class| format!("{PROBABILITY}{class}"));
        let further = bounds.chain(probabilities).map(|name| Column::number(name, Role::Other));
        let (first, last) = ((PREDICTED, predicted), (STATUS, DataType::Utf8));
        let [first, last] = [first, last].map(|(name, data_type)| Column::new(name, data_type, Role::Other));
        Ok([first].into_iter().chain(further).chain([last]).collect())
    }

    pub fn answer(&self, prepared: &Prepared) -> Result<Vec<ArrayRef>> {
        let inputs: Vec<&[f64]> = prepared.inputs.iter().map(Vec::as_slice).collect();
        let outputs = match (prepared.places.len(), self.classes.len()) {
            (0, 0) => Outputs::Values(Vec::new()),
            (0, classes) => Outputs::Probabilities(vec![Vec::new(); classes]),
            (rows, _) => self.model.fit.predict(&inputs, rows)?,
        };
        let mut columns = Vec::new();
        match &outputs {
            Outputs::Values(values) => {
                columns.push(prepared.spread(values));
                columns.extend(self.model.bounds(values).iter().flatten().map(|bound| prepared.spread(bound)));
            }
            Outputs::Probabilities(classes) => {
                // A row that overflowed has no likeliest class.
                let mut codes = outputs.best_guesses();
                codes
                    .iter_mut()
                    .zip(&classes[0])
                    .filter(|(_, share)| share.is_nan())
                    .for_each(|(code, _)| *code = f64::NAN);
                columns.push(class_names(&self.classes, &prepared.spread(&codes))?);
                columns.extend(classes.iter().map(|shares| prepared.spread(shares)));
            }
        }
        columns.push(Arc::new(StringArray::from_iter_values(prepared.statuses.iter().map(|status| status.name()))));
        Ok(columns)
    }
}
