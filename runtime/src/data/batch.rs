use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Float64Array, StringArray};
use arrow::buffer::ScalarBuffer;
use arrow::datatypes::{DataType, Float64Type, UInt64Type};
use sensift_schemas::Split;

use crate::parts;
use crate::scan::Chunk;

/// Neighbouring rows of one unit, segment and split.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Run {
    pub rows: Range<usize>,
    /// Counts units from 0. A unit's rows stand together in a table.
    pub unit: u32,
    /// Counts stretches with no gap. No two units share a segment.
    pub segment: u32,
    pub split: Split,
}

impl Run {
    /// Units end to end, each one segment with its rows and split.
    pub fn of_units(units: impl IntoIterator<Item = (usize, Split)>) -> Vec<Run> {
        let mut end = 0;
        let run = |((rows, split), unit)| {
            end += rows;
            Run { rows: end - rows..end, unit, segment: unit, split }
        };
        units.into_iter().zip(0..).map(run).collect()
    }

    /// Appends `self` to `runs`, joining it to the last run if nothing sets them apart.
    pub fn append_to(self, runs: &mut Vec<Run>) {
        match runs.last_mut() {
            _ if self.rows.is_empty() => {}
            Some(last) if (last.segment, last.split, last.rows.end) == (self.segment, self.split, self.rows.start) => {
                last.rows.end = self.rows.end;
            }
            _ => runs.push(self),
        }
    }

    /// The parts of the rising `runs` that lie in `rows`.
    pub fn within(runs: &[Run], rows: Range<usize>) -> impl Iterator<Item = Run> + '_ {
        let Range { start, end } = rows;
        let overlapping = runs[runs.partition_point(|run| run.rows.end <= start)..].iter();
        let clip = move |run: &Run| Run { rows: run.rows.start.max(start)..run.rows.end.min(end), ..*run };
        overlapping.take_while(move |run| run.rows.start < end).map(clip)
    }

    /// Like [`Run::within`], with rows counted from the start of `rows`.
    pub(crate) fn covering(runs: &[Run], rows: Range<usize>) -> Arc<[Run]> {
        Self::within(runs, rows.clone()).map(|run| run.moved_to(run.rows.start - rows.start)).collect()
    }

    pub(crate) fn moved_to(&self, start: usize) -> Run {
        Run { rows: start..start + self.rows.len(), ..*self }
    }
}

/// Some rows of a table. Cloning shares the values.
#[derive(Clone, Debug)]
pub struct Batch {
    /// In the order of the table's schema.
    pub columns: Vec<ArrayRef>,
    /// Each row's number in the data as it was read.
    pub rows: ScalarBuffer<u64>,
    /// Cover the rows in order.
    pub runs: Arc<[Run]>,
}

/// Wraps values as a column, without copying.
pub fn numbers(values: Vec<f64>) -> ArrayRef {
    Arc::new(Float64Array::from(values))
}

/// A column of any type of number or time as `f64`, with NaN for a missing value.
pub fn as_numbers(array: &ArrayRef) -> Result<ArrayRef> {
    let cast = arrow::compute::cast(array, &DataType::Float64)?;
    let with_nan = || numbers(cast.as_primitive::<Float64Type>().iter().map(|it| it.unwrap_or(f64::NAN)).collect());
    Ok(if cast.null_count() > 0 { with_nan() } else { cast })
}

/// The classes that `codes` stand for, as the data had them: numbers, or else text.
pub fn class_names(classes: &[String], codes: &ArrayRef) -> Result<ArrayRef> {
    let as_numbers: Option<Vec<f64>> =
        classes.iter().map(|class| class.parse().ok().filter(|number: &f64| number.to_string() == *class)).collect();
    let names = as_numbers.map_or_else(|| Arc::new(StringArray::from_iter_values(classes)) as ArrayRef, numbers);
    Ok(arrow::compute::take(&names, &arrow::compute::cast(codes, &DataType::UInt32)?, None)?)
}

impl Batch {
    /// Training rows of a single segment, numbered from `first_row`.
    pub fn new(columns: Vec<ArrayRef>, first_row: usize) -> Self {
        let len = columns.first().map_or(0, |column| column.len());
        let run = Run { rows: 0..len, unit: 0, segment: 0, split: Split::Train };
        Self { columns, rows: (first_row as u64..(first_row + len) as u64).collect(), runs: Arc::new([run]) }
    }

    /// [`Batch::new`] for each `batch_rows` of `columns`.
    pub fn cut(columns: &[ArrayRef], first_row: usize, batch_rows: usize) -> impl Iterator<Item = Self> {
        parts(0..columns.first().map_or(0, |column| column.len()), batch_rows).map(move |rows| {
            Self::new(
                columns.iter().map(|column| column.slice(rows.start, rows.len())).collect(),
                first_row + rows.start,
            )
        })
    }

    /// Of columns that end in the rows' numbers, as [`Table::read`](crate::Table::read) can give them.
    pub fn of_chunk(Chunk { mut columns, .. }: Chunk, runs: Arc<[Run]>) -> Self {
        let numbers = columns.pop().map(|numbers| numbers.as_primitive::<UInt64Type>().values().clone());
        Self { columns, rows: numbers.unwrap_or_else(|| Vec::new().into()), runs }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// The values of a column that [`Table::number_position`](crate::Table::number_position) found.
    pub fn numbers(&self, position: usize) -> &[f64] {
        self.columns[position].as_primitive::<Float64Type>().values()
    }

    /// For each row, whether it has a value in all the columns of numbers at `positions`.
    pub fn complete_rows(&self, positions: &[usize]) -> Vec<bool> {
        let mut complete = vec![true; self.len()];
        for &position in positions {
            complete.iter_mut().zip(self.numbers(position)).for_each(|(complete, value)| *complete &= !value.is_nan());
        }
        complete
    }

    pub fn with_columns(&self, columns: Vec<ArrayRef>) -> Self {
        Self { columns, rows: self.rows.clone(), runs: self.runs.clone() }
    }

    /// The rows for which `keep` is true, each in the segment that it had.
    pub fn filter(&self, keep: &[bool]) -> Result<Self> {
        if keep.iter().all(|&kept| kept) {
            return Ok(self.clone());
        }
        let mask = BooleanArray::from(keep.to_vec());
        let columns = self.columns.iter().map(|column| arrow::compute::filter(column, &mask));
        let rows = self.rows.iter().zip(keep).filter_map(|(&row, &kept)| kept.then_some(row)).collect();
        let (mut runs, mut start) = (Vec::new(), 0);
        for run in self.runs.iter() {
            let end = start + keep[run.rows.clone()].iter().filter(|&&kept| kept).count();
            Run { rows: start..end, ..*run }.append_to(&mut runs);
            start = end;
        }
        Ok(Self { columns: columns.collect::<Result<_, _>>()?, rows, runs: runs.into() })
    }
}
