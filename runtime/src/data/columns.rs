//! Tables with other columns. Each of these takes a held table or a scanned one, and gives one of the same sort.

use std::collections::HashMap;

use anyhow::Result;
use arrow::array::{ArrayRef, new_empty_array};
use arrow::compute::concat;
use sensift_schemas::{Column, Schema};

use super::table::Rows;
use super::{Batch, Scanned, Table};
use crate::scan::{Added, Conversion, Cursor, Packed, Ranges};
use crate::{Program, Stop};

impl Table {
    /// A column of any type, in one array.
    pub fn column(&self, position: usize) -> Result<ArrayRef> {
        self.column_in([0..self.len()].into(), position)
    }

    /// The values in `ranges` of a column of any type.
    pub fn column_in(&self, ranges: Vec<std::ops::Range<usize>>, position: usize) -> Result<ArrayRef> {
        let chunks: Vec<_> = self.read(ranges, &[position])?.collect::<Result<_>>()?;
        let pieces: Vec<_> = chunks.iter().map(|chunk| chunk.columns[0].as_ref()).collect();
        Ok(if pieces.is_empty() {
            new_empty_array(&self.schema().columns[position].data_type)
        } else {
            concat(&pieces)?
        })
    }

    /// A held table with `values` for every row as `column`, in place of any column of that name.
    pub fn with_column(&self, column: Column, values: &ArrayRef) -> Self {
        self.with_whole_columns([(column, values.clone())])
    }

    /// [`Table::with_column`] for many.
    pub fn with_whole_columns(&self, added: impl IntoIterator<Item = (Column, ArrayRef)>) -> Self {
        let cut = |(column, values): (Column, ArrayRef)| {
            let mut start = 0;
            let slice = |batch: &Batch| {
                start += batch.len();
                values.slice(start - batch.len(), batch.len())
            };
            (column, self.batches().map(slice).collect())
        };
        self.with_columns(added.into_iter().map(cut).collect())
    }

    /// A held table with further columns, each as an array for each batch, in place of any of the same names.
    pub(crate) fn with_columns(&self, added: Vec<(Column, Vec<ArrayRef>)>) -> Self {
        let (mut schema, mut batches) = (self.schema().clone(), self.batches().cloned().collect::<Vec<_>>());
        let (columns, arrays): (Vec<Column>, Vec<_>) = added.into_iter().unzip();
        for (position, arrays) in schema.put_all(columns).into_iter().zip(arrays) {
            for (batch, array) in batches.iter_mut().zip(arrays) {
                match batch.columns.get_mut(position) {
                    Some(replaced) => *replaced = array,
                    None => batch.columns.push(array),
                }
            }
        }
        Self::new(schema, batches)
    }

    /// A scanned table in which `columns` are the scan's at `places`, in place of any of the same names.
    pub(crate) fn with_scanned(
        &self,
        mut scanned: Scanned,
        columns: impl IntoIterator<Item = Column>,
        places: impl IntoIterator<Item = usize>,
    ) -> Self {
        let (mut schema, numbers) = (self.schema().clone(), scanned.columns.pop());
        let positions = schema.put_all(columns);
        scanned.columns.resize(schema.columns.len(), 0);
        for (position, place) in positions.into_iter().zip(places) {
            scanned.columns[position] = place;
        }
        scanned.columns.extend(numbers);
        Self::from_scanned(schema, scanned)
    }

    /// A column of `scanned`, as an array for each of the batches of `self`.
    pub(crate) fn by_batch(&self, scanned: &Scanned, place: usize, stop: &Stop) -> Result<Vec<ArrayRef>> {
        let mut cursor = Cursor::new(scanned.scan.read([0..self.len()].into(), &[place])?);
        let array = |batch: &Batch| {
            stop.check()?;
            Ok(cursor.take_exactly(batch.len())?.columns.remove(0))
        };
        self.batches().map(array).collect()
    }

    /// `added` gets the scan's column for each of the schema's.
    fn with_added(&self, column: Column, added: impl FnOnce(&[usize]) -> Added<Program>) -> Result<Self> {
        let mut scanned = self.scanned();
        let places = scanned.scan.add(added(&scanned.columns));
        Ok(match self.rows {
            Rows::Held(_) => {
                self.with_columns(vec![(column, self.by_batch(&scanned, places.start, &Stop::default())?)])
            }
            Rows::Scanned(_) => self.with_scanned(scanned, [column], places),
        })
    }

    /// With each of `values` repeated over the next of `lengths`, which cover the table.
    pub fn with_repeated(
        &self,
        column: Column,
        values: ArrayRef,
        lengths: impl IntoIterator<Item = usize>,
    ) -> Result<Self> {
        let (values, stretches) = (Packed(vec![values]), Ranges::of_lengths(lengths));
        self.with_added(column, |_| Added::Repeated { values, stretches })
    }

    /// With the times or integers at `position` as plain numbers.
    pub fn with_cast(&self, column: Column, position: usize) -> Result<Self> {
        self.with_added(column, |columns| Added::Converted {
            column: columns[position],
            conversion: Conversion::Numbers,
        })
    }

    /// With the number that `codes` has for the text of each cell at `position`, or else NaN.
    pub fn with_codes(&self, column: Column, position: usize, codes: HashMap<String, f64>) -> Result<Self> {
        self.with_added(column, |columns| Added::Converted {
            column: columns[position],
            conversion: Conversion::Codes(codes),
        })
    }

    /// With the one of `names` that each code at `position` counts to.
    pub(super) fn with_names(&self, column: Column, position: usize, names: ArrayRef) -> Result<Self> {
        self.with_added(column, |columns| Added::Converted {
            column: columns[position],
            conversion: Conversion::Names(Packed(vec![names])),
        })
    }

    /// With the value that the column at `position` has `rows` later, or NaN where that is past the end of the run.
    pub fn with_look_ahead(&self, column: Column, position: usize, rows: usize) -> Result<Self> {
        let stretches = Ranges::of_lengths(self.runs().iter().map(|run| run.rows.len()));
        self.with_added(column, |columns| Added::Ahead { column: columns[position], rows, stretches })
    }

    /// With each row's number, as it was read, as `column`.
    pub fn with_numbers_as(&self, column: Column) -> Result<Self> {
        let scanned = self.scanned();
        let place = scanned.columns[self.schema().columns.len()];
        Ok(match self.rows {
            Rows::Held(_) => self.with_columns(vec![(column, self.by_batch(&scanned, place, &Stop::default())?)]),
            Rows::Scanned(_) => self.with_scanned(scanned, [column], [place]),
        })
    }

    pub fn retain_columns(&self, keep: impl Fn(&Column) -> bool) -> Self {
        let columns = self.schema().columns.iter().enumerate();
        self.project(&columns.filter(|(_, column)| keep(column)).map(|(position, _)| position).collect::<Vec<_>>())
    }

    /// Only the columns at `positions`.
    pub fn project(&self, positions: &[usize]) -> Self {
        let schema = Schema::new(positions.iter().map(|&at| self.schema().columns[at].clone()).collect());
        match &self.rows {
            Rows::Held(held) => {
                let kept = |batch: &Batch| positions.iter().map(|&at| batch.columns[at].clone()).collect();
                Self::new(schema, held.batches.iter().map(|batch| batch.with_columns(kept(batch))).collect())
            }
            Rows::Scanned(Scanned { scan, columns, runs }) => {
                let columns = positions.iter().map(|&at| columns[at]).chain(columns.last().copied()).collect();
                Self::from_scanned(schema, Scanned { scan: scan.clone(), columns, runs: runs.clone() })
            }
        }
    }
}
