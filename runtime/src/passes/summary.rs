//! Accumulators over the training rows.

use std::ops::Range;

use anyhow::{Result, anyhow};
use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::Float64Type;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{PART_ROWS, Pass, parts};
use crate::scan::{Cursor, Ranges};
use crate::{Context, Table, as_numbers};

/// Reading through a shorter hole between training rows is quicker than skipping it.
const LONGEST_READ_HOLE: usize = 1 << 12;
const BLOCK_ROWS: Range<usize> = 1 << 12..1 << 14;

/// Reduces the training rows to a small state.
///
/// It is given blocks whose edges depend only on the rows. Their states are merged in order within parts of about a
/// million rows, and then those of the parts are, so its result is the same to the bit for any threads, batches, files
/// or machines. A method that needs several passes runs several summaries.
pub trait Summary: Serialize + DeserializeOwned + Sync {
    /// As for a [`Pass`].
    const KIND: &'static str;
    /// Blocks hold about this many cells, unless the table is very wide or narrow. By default they stay in a core's
    /// cache. A large state, which is made and merged for each, is worth more.
    const BLOCK_CELLS: usize = 1 << 16;

    type State: Serialize + DeserializeOwned + Send;

    /// How many rows before each counted row it reads.
    fn look_back(&self) -> usize {
        0
    }

    fn update(&self, block: &Block) -> Self::State;

    /// Adds the state of the rows that follow those of `state`.
    fn merge(&self, state: &mut Self::State, next: Self::State);
}

/// Neighbouring training rows of some columns, after some rows that only serve as their past.
#[derive(Clone, Debug, Default)]
pub struct Block {
    pub columns: Vec<Vec<f64>>,
    /// The first row to count. Those before it were counted in the previous block.
    pub start: usize,
    /// How many training rows precede `start` in the table.
    pub offset: usize,
    /// Cover the rows in order, from row 0.
    pub stretches: Vec<Stretch>,
}

/// Rows of a block with no gap between them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stretch {
    pub rows: Range<usize>,
    /// Counts the stretches of the table's training rows from 0, so that blocks can be joined up.
    pub number: usize,
}

impl Block {
    pub fn len(&self) -> usize {
        self.stretches.last().map_or(0, |stretch| stretch.rows.end)
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The rows of each stretch.
    pub fn ranges(&self) -> Vec<Range<usize>> {
        self.stretches.iter().map(|stretch| stretch.rows.clone()).collect()
    }
}

/// Some whole blocks of the training rows.
#[derive(Serialize, Deserialize)]
pub(super) struct Window {
    /// Rows of the table, beginning with those that are only the past.
    stretches: Vec<Stretch>,
    past: usize,
    /// Which training rows it counts.
    counted: Range<usize>,
}

impl Window {
    /// The rows to read: the stretches, and the short holes between them.
    fn spans(&self) -> Vec<Range<usize>> {
        let near = |a: &Stretch, b: &Stretch| b.rows.start - a.rows.end <= LONGEST_READ_HOLE;
        self.stretches.chunk_by(near).map(|near| near[0].rows.start..near[near.len() - 1].rows.end).collect()
    }
}

impl Block {
    fn append(&mut self, columns: &[ArrayRef], rows: Range<usize>, number: usize) -> Result<()> {
        for (values, column) in self.columns.iter_mut().zip(columns) {
            match column.as_primitive_opt::<Float64Type>() {
                Some(numbers) => values.extend_from_slice(&numbers.values()[rows.clone()]),
                None => {
                    let numbers = as_numbers(&column.slice(rows.start, rows.len()))?;
                    values.extend_from_slice(numbers.as_primitive::<Float64Type>().values());
                }
            }
        }
        let len = self.len();
        match self.stretches.last_mut().filter(|last| last.number == number) {
            Some(last) => last.rows.end += rows.len(),
            None => self.stretches.push(Stretch { rows: len..len + rows.len(), number }),
        }
        Ok(())
    }

    /// Keeps only as much as is the past of the next block.
    fn move_on(&mut self, look_back: usize) {
        let dropped = self.len().saturating_sub(look_back);
        (self.offset, self.start) = (self.offset + self.len() - self.start, self.len() - dropped);
        self.columns.iter_mut().for_each(|values| drop(values.drain(..dropped)));
        self.stretches.retain_mut(|Stretch { rows, .. }| {
            *rows = rows.start.saturating_sub(dropped)..rows.end.saturating_sub(dropped);
            rows.end > 0
        });
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Summarising<S> {
    summary: S,
    positions: Vec<usize>,
    block_rows: usize,
}

impl<S: Summary> Summarising<S> {
    fn add(&self, total: &mut Option<S::State>, next: Option<S::State>) {
        match (total, next) {
            (Some(total), Some(next)) => self.summary.merge(total, next),
            (total, next) => *total = total.take().or(next),
        }
    }

    /// Of `rows` training rows each.
    fn windows(&self, table: &Table, rows: usize) -> Vec<Window> {
        let training: Ranges = table.training_runs().into_iter().map(|run| run.rows).collect();
        let window = |counted: Range<usize>| {
            let past = self.summary.look_back().min(counted.start);
            let stretches = training.locate(counted.start - past..counted.end);
            Window { stretches: stretches.map(|(number, rows)| Stretch { rows, number }).collect(), past, counted }
        };
        parts(0..training.rows(), rows).map(window).collect()
    }
}

impl<S: Summary> Pass for Summarising<S> {
    const KIND: &'static str = S::KIND;
    type Part = Window;
    type Output = Vec<S::State>;

    fn width(&self, _: &Table) -> usize {
        self.positions.len()
    }

    fn run(&self, table: &Table, window: Window) -> Result<Vec<S::State>> {
        let (mut cursor, mut total) = (Cursor::new(table.read(window.spans(), &self.positions)?), None);
        let capacity = self.summary.look_back().min(window.counted.end) + self.block_rows.min(window.counted.len());
        let columns = self.positions.iter().map(|_| Vec::with_capacity(capacity)).collect();
        let mut block = Block { columns, start: window.past, offset: window.counted.start, stretches: Vec::new() };
        let mut reached = window.stretches[0].rows.start;
        for Stretch { rows, number } in window.stretches {
            reached = if rows.start - reached > LONGEST_READ_HOLE { rows.start } else { reached };
            while reached < rows.start {
                reached += cursor.advance(rows.start - reached)?.1.len();
            }
            while reached < rows.end {
                let full = block.start + self.block_rows.min(window.counted.end - block.offset);
                let (chunk, taken) = cursor.advance((rows.end - reached).min(full - block.len()))?;
                reached += taken.len();
                block.append(&chunk.columns, taken, number)?;
                if block.len() == full {
                    self.add(&mut total, Some(self.summary.update(&block)));
                    block.move_on(self.summary.look_back());
                }
            }
        }
        Ok(total.into_iter().collect())
    }
}

impl Context<'_> {
    /// One pass of `summary` over the training rows of `columns`, which it gets as numbers whatever their type.
    pub fn summarise<S: Summary>(&self, table: &Table, columns: &[&str], summary: S) -> Result<S::State> {
        let position = |name: &&str| table.schema().position(name).map_err(anyhow::Error::msg);
        let block_rows = (S::BLOCK_CELLS / columns.len().max(1)).clamp(BLOCK_ROWS.start, BLOCK_ROWS.end);
        let pass = Summarising { summary, positions: columns.iter().map(position).collect::<Result<_>>()?, block_rows };
        // Rows in memory cost nothing to reach, so there each block is a task of its own.
        let part_blocks = PART_ROWS / block_rows;
        let task_blocks = if table.is_held() { 1 } else { part_blocks };
        let (mut total, mut part, mut blocks) = (None, None, 0);
        self.pass(table, &pass, pass.windows(table, task_blocks * block_rows), |mut state| {
            pass.add(&mut part, state.pop());
            blocks += task_blocks;
            if blocks % part_blocks == 0 {
                pass.add(&mut total, part.take());
            }
            Ok(())
        })?;
        pass.add(&mut total, part);
        total.ok_or_else(|| anyhow!("there are no training rows"))
    }
}

#[cfg(test)]
mod tests {
    use sensift_schemas::{Column, Role, Schema, Split};

    use super::*;
    use crate::{Batch, Run, numbers};

    #[derive(Serialize, Deserialize)]
    struct Listing;

    impl Summary for Listing {
        const KIND: &'static str = "listing";
        type State = Vec<(Vec<f64>, usize, usize, Vec<Range<usize>>)>;

        fn look_back(&self) -> usize {
            2
        }

        fn update(&self, block: &Block) -> Self::State {
            vec![(block.columns[0].clone(), block.start, block.offset, block.ranges())]
        }

        fn merge(&self, state: &mut Self::State, next: Self::State) {
            state.extend(next);
        }
    }

    #[test]
    fn blocks_skip_other_splits_and_repeat_their_look_back_however_they_are_shared_out() {
        let batch =
            |rows: Range<usize>| Batch::new(vec![numbers(rows.clone().map(|row| row as f64).collect())], rows.start);
        let run = |rows, unit, split| Run { rows, unit, segment: unit, split };
        let table = Table::new(Schema::new(vec![Column::number("x", Role::Sensor)]), vec![batch(0..3), batch(3..10)])
            .with_runs(&[run(0..5, 0, Split::Train), run(5..7, 0, Split::Test), run(7..10, 1, Split::Train)]);
        let pass = Summarising { summary: Listing, positions: vec![0], block_rows: 4 };
        for rows in [4, 8] {
            let states = pass.windows(&table, rows).into_iter().flat_map(|window| pass.run(&table, window).unwrap());
            let blocks: Vec<_> = states.flatten().collect();
            assert_eq!(blocks.len(), 2);
            assert_eq!(blocks[0], (vec![0.0, 1.0, 2.0, 3.0], 0, 0, [0..4].into()));
            assert_eq!(blocks[1], (vec![2.0, 3.0, 4.0, 7.0, 8.0, 9.0], 2, 4, vec![0..3, 3..6]));
        }
    }
}
