//! The parts of a predictions table.

use anyhow::Result;
use arrow::array::AsArray;
use sensift_kernels::scores::{Outputs, squared_errors};
use sensift_runtime::{Batch, Table};
use sensift_schemas::{Split, predictions};

/// One model's rows of one split, in one copy of the node that predicted them.
pub struct Group<'a> {
    pub table: &'a Table,
    pub model: &'a str,
    pub selector: &'a str,
    pub axes: Vec<(&'a str, String)>,
    pub split: Split,
    pub batches: &'a [Batch],
}

impl<'a> Group<'a> {
    pub fn all(table: &'a Table) -> Result<Vec<Self>> {
        let [model, selector] = [predictions::MODEL, predictions::SELECTOR].map(|name| table.schema().position(name));
        let positions = [model.map_err(anyhow::Error::msg)?, selector.map_err(anyhow::Error::msg)?];
        let names = |batch: &'a Batch| {
            (positions.map(|position| batch.columns[position].as_string::<i32>().value(0)), table.axes_at(batch, 0))
        };
        let mut groups: Vec<Self> = Vec::new();
        let mut rest = table.batches().as_slice();
        while let Some(first) = rest.first().map(names) {
            let batches;
            (batches, rest) = rest.split_at(rest.iter().take_while(|batch| names(batch) == first).count());
            let ([model, selector], axes) = first;
            let has_rows =
                |split: &Split| batches.iter().flat_map(|batch| batch.runs.iter()).any(|run| run.split == *split);
            groups.extend(Split::ALL.into_iter().filter(has_rows).map(|split| Self {
                table,
                model,
                selector,
                axes: axes.clone(),
                split,
                batches,
            }));
        }
        Ok(groups)
    }

    pub fn values(&self, column: &str) -> Result<Vec<f64>> {
        Ok(Batch::split_values(self.batches, self.table.number_position(column)?, self.split))
    }

    pub fn seconds(&self) -> Result<f64> {
        Ok(self.batches[0].numbers(self.table.number_position(predictions::SECONDS)?)[0])
    }

    /// The share of rows that its intervals are meant to cover, if it has any.
    pub fn level(&self) -> Result<Option<f64>> {
        Ok(Some(self.batches[0].numbers(self.table.number_position(predictions::LEVEL)?)[0])
            .filter(|level| !level.is_nan()))
    }

    /// None for a quantity.
    pub fn classes(&self) -> Option<&'a [String]> {
        self.table
            .schema()
            .columns
            .iter()
            .find(|column| column.name == predictions::ACTUAL_CODE)
            .map(|codes| &codes.classes[..])
    }

    /// The values, or the codes of the classes.
    pub fn actual(&self) -> Result<Vec<f64>> {
        self.values(if self.classes().is_some() { predictions::ACTUAL_CODE } else { predictions::ACTUAL })
    }

    pub fn predicted(&self) -> Result<Outputs> {
        let Some(classes) = self.classes() else { return self.values(predictions::PREDICTED).map(Outputs::Values) };
        classes
            .iter()
            .map(|class| self.values(&format!("{}{class}", predictions::PROBABILITY)))
            .collect::<Result<_>>()
            .map(Outputs::Probabilities)
    }

    /// Each row's squared error or, for classes, 1 if it is wrong.
    pub fn losses(&self) -> Result<Vec<f64>> {
        let errors = squared_errors(&self.actual()?, &self.predicted()?.best_guesses());
        Ok(if self.classes().is_some() { errors.iter().map(|error| error.min(1.0)).collect() } else { errors })
    }

    /// How many rows each unit has.
    pub fn unit_rows(&self) -> Vec<usize> {
        let runs: Vec<_> =
            self.batches.iter().flat_map(|batch| batch.runs.iter()).filter(|run| run.split == self.split).collect();
        runs.chunk_by(|a, b| a.unit == b.unit).map(|unit| unit.iter().map(|run| run.rows.len()).sum()).collect()
    }
}
