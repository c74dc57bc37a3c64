//! Result tables, as lists of records.

use anyhow::{Result, anyhow};
use arrow::array::ArrayRef;
use arrow::util::display::array_value_to_string;
use sensift_schemas::{Column, Record, Role, Schema};

use super::{Batch, Table};

/// The axes of `for_each` that a row belongs to, each with its value.
pub type Axes<'a> = Vec<(&'a str, String)>;

impl Table {
    pub fn from_records<R: Record>(records: &[R]) -> Self {
        let describe =
            |(name, array): (&str, ArrayRef)| (Column::new(name, array.data_type().clone(), Role::Other), array);
        let (columns, arrays) = R::to_columns(records).into_iter().map(describe).unzip();
        Self::new(Schema::new(columns), vec![Batch::new(arrays, 0)])
    }

    pub fn records<R: Record>(&self) -> Result<Vec<R>> {
        let mut records = Vec::new();
        for batch in self.batches() {
            let column = |name: &str| self.schema().position(name).ok().map(|position| &batch.columns[position]);
            let read = R::from_columns(batch.len(), column);
            records.extend(read.map_err(|name| anyhow!("the {} table lacks a usable column `{name}`", R::KIND))?);
        }
        Ok(records)
    }

    /// The values of the axes in one row of `batch`, each with its axis.
    pub fn axes_at(&self, batch: &Batch, row: usize) -> Axes<'_> {
        let axes = self.schema().columns.iter().zip(&batch.columns).filter(|(column, _)| column.role == Role::Axis);
        axes.map(|(column, values)| (column.name.as_str(), array_value_to_string(values, row).unwrap_or_default()))
            .collect()
    }

    /// Each record with the values of its axes.
    pub fn labelled_records<R: Record>(&self) -> Result<Vec<(Axes<'_>, R)>> {
        let labels = self.batches().flat_map(|batch| (0..batch.len()).map(move |row| self.axes_at(batch, row)));
        Ok(labels.zip(self.records()?).collect())
    }
}
