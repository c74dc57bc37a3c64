//! Whole columns, for operators that move rows about.

use anyhow::Result;
use arrow::array::{ArrayRef, UInt64Array, new_empty_array};
use arrow::buffer::ScalarBuffer;
use arrow::compute::{concat, take};

use super::{Batch, Table};
use crate::Context;

impl Table {
    /// A column of any type, in one array.
    pub fn column(&self, position: usize) -> Result<ArrayRef> {
        let pieces: Vec<_> = self.batches().map(|batch| batch.columns[position].as_ref()).collect();
        Ok(if pieces.is_empty() {
            new_empty_array(&self.schema().columns[position].data_type)
        } else {
            concat(&pieces)?
        })
    }

    /// Each row's number in the data as it was read.
    pub fn row_numbers(&self) -> Vec<u64> {
        self.batches().flat_map(|batch| batch.rows.iter().copied()).collect()
    }

    /// The same rows under other numbers.
    pub fn with_row_numbers(&self, numbers: Vec<u64>) -> Self {
        let (numbers, mut end) = (ScalarBuffer::from(numbers), 0);
        let renumber = |batch: &Batch| {
            end += batch.len();
            Batch { rows: numbers.slice(end - batch.len(), batch.len()), ..batch.clone() }
        };
        Self::new(self.schema().clone(), self.batches().map(renumber).collect())
    }
}

impl Context<'_> {
    /// The rows of `table` at `positions`, with their numbers, as training rows of a single segment.
    pub fn take_rows(&self, table: &Table, positions: Vec<u64>) -> Result<Table> {
        let (numbers, positions) = (table.row_numbers(), UInt64Array::from(positions));
        let columns =
            self.map(0..table.schema().columns.len(), |at| Ok(take(&table.column(at)?, &positions, None)?))?;
        let taken = Table::from_columns(table.schema().clone(), &columns, self.batch_rows());
        Ok(taken.with_row_numbers(positions.values().iter().map(|&position| numbers[position as usize]).collect()))
    }
}
