//! The parts of a predictions table, read a block at a time so that the table may have any size.

use anyhow::Result;
use arrow::array::{ArrayRef, AsArray};
use arrow::compute::partition;
use arrow::datatypes::Float64Type;
use arrow::util::display::array_value_to_string;
use sensift_kernels::scores::{Outputs, squared_errors};
use sensift_runtime::{Axes, Context, Cursor, Run, Table, parts};
use sensift_schemas::{Role, Split, predictions};

use crate::excerpts::row_count;

/// Fixed, so that no sum depends on the table's batches.
const BLOCK_ROWS: usize = 1 << 16;

/// One model's rows of one split, in one copy of the node that predicted them.
pub struct Group<'a> {
    pub table: &'a Table,
    pub model: String,
    pub selector: String,
    pub axes: Axes<'a>,
    pub split: Split,
    runs: Vec<Run>,
}

/// Some rows of a group.
pub struct Predictions {
    /// The values, or the codes of the classes.
    pub actual: Vec<f64>,
    pub predicted: Outputs,
    /// The further columns that were asked for.
    pub others: Vec<Vec<f64>>,
}

impl Predictions {
    /// Each row's squared error or, for classes, 1 if it is wrong.
    pub fn losses(&self) -> Vec<f64> {
        let errors = squared_errors(&self.actual, &self.predicted.best_guesses());
        if let Outputs::Values(_) = self.predicted { errors } else { errors.iter().map(|it| it.min(1.0)).collect() }
    }
}

impl<'a> Group<'a> {
    pub fn all(table: &'a Table) -> Result<Vec<Self>> {
        let (pieces, axes) = (table.pieces(), table.schema().with_roles(&[Role::Axis]));
        let names = [predictions::MODEL, predictions::SELECTOR].into_iter().chain(axes.iter().map(|axis| &*axis.name));
        let at_starts = |name: &str| {
            let starts = pieces.iter().map(|piece| piece.rows.start..piece.rows.start + 1).collect();
            table.column_in(starts, table.schema().position(name).map_err(anyhow::Error::msg)?)
        };
        let (keys, mut groups): (Vec<ArrayRef>, _) = (names.map(at_starts).collect::<Result<_>>()?, Vec::new());
        for alike in partition(&keys)?.ranges() {
            let text = |key: usize| array_value_to_string(&keys[key], alike.start).unwrap_or_default();
            for split in Split::ALL {
                let mut runs = Vec::new();
                pieces[alike.clone()]
                    .iter()
                    .filter(|it| it.split == split)
                    .for_each(|it| it.clone().append_to(&mut runs));
                let axes = axes.iter().zip(2..).map(|(axis, key)| (axis.name.as_str(), text(key))).collect();
                groups.extend((!runs.is_empty()).then(|| Self {
                    table,
                    model: text(0),
                    selector: text(1),
                    axes,
                    split,
                    runs,
                }));
            }
        }
        Ok(groups)
    }

    pub fn rows(&self) -> usize {
        row_count(&self.runs)
    }

    /// Its first row of the column at `position`.
    pub fn first(&self, position: usize) -> Result<ArrayRef> {
        let start = self.runs[0].rows.start;
        self.table.column_in([start..start + 1].into(), position)
    }

    fn first_number(&self, column: &str) -> Result<f64> {
        Ok(self.first(self.table.number_position(column)?)?.as_primitive::<Float64Type>().value(0))
    }

    pub fn seconds(&self) -> Result<f64> {
        self.first_number(predictions::SECONDS)
    }

    /// The share of rows that its intervals are meant to cover, if it has any.
    pub fn level(&self) -> Result<Option<f64>> {
        Ok(Some(self.first_number(predictions::LEVEL)?).filter(|level| !level.is_nan()))
    }

    /// None for a quantity.
    pub fn classes(&self) -> Option<&'a [String]> {
        let codes = self.table.schema().columns.iter().find(|column| column.name == predictions::ACTUAL_CODE);
        codes.map(|codes| &codes.classes[..])
    }

    /// Hands `take` all its rows, in order.
    pub fn each_block(&self, others: &[&str], context: &Context, mut take: impl FnMut(Predictions)) -> Result<()> {
        let mut names =
            vec![if self.classes().is_some() { predictions::ACTUAL_CODE } else { predictions::ACTUAL }.into()];
        match self.classes() {
            Some(classes) => names.extend(classes.iter().map(|class| format!("{}{class}", predictions::PROBABILITY))),
            None => names.push(String::from(predictions::PREDICTED)),
        }
        let all = names.iter().map(String::as_str).chain(others.iter().copied());
        let positions: Vec<usize> = all.map(|name| self.table.number_position(name)).collect::<Result<_>>()?;
        let mut cursor =
            Cursor::new(self.table.read(self.runs.iter().map(|run| run.rows.clone()).collect(), &positions)?);
        for block in parts(0..self.rows(), BLOCK_ROWS) {
            context.check_stop()?;
            let mut columns = cursor.take_numbers(block.len(), positions.len())?;
            let (others, actual) = (columns.split_off(names.len()), columns.remove(0));
            let predicted = if self.classes().is_some() {
                Outputs::Probabilities(columns)
            } else {
                Outputs::Values(columns.remove(0))
            };
            take(Predictions { actual, predicted, others });
        }
        Ok(())
    }

    /// How many rows each unit has.
    pub fn unit_rows(&self) -> Vec<usize> {
        self.runs.chunk_by(|a, b| a.unit == b.unit).map(row_count).collect()
    }
}

/// Sums over stretches of stated lengths, of values that come a few at a time.
pub struct StretchSums {
    /// What is left of each length, last first.
    left: Vec<usize>,
    pub sums: Vec<f64>,
}

impl StretchSums {
    pub fn new(lengths: &[usize]) -> Self {
        Self { left: lengths.iter().rev().copied().collect(), sums: vec![0.0; lengths.len()] }
    }

    pub fn add(&mut self, mut values: &[f64]) {
        while let Some(left) = self.left.pop_if(|_| !values.is_empty()) {
            let (own, at) =
                (values.split_off(..left.min(values.len())).unwrap_or_default(), self.sums.len() - 1 - self.left.len());
            self.sums[at] = own.iter().fold(self.sums[at], |sum, value| sum + value);
            self.left.extend((own.len() < left).then(|| left - own.len()));
        }
    }
}

/// The lengths of at most `count` nearly equal stretches of `rows`.
pub fn even_lengths(rows: usize, count: usize) -> Vec<usize> {
    let count = count.min(rows);
    (0..count).map(|stretch| (stretch + 1) * rows / count - stretch * rows / count).collect()
}
