//! Accumulators over the training rows.

use std::collections::VecDeque;
use std::ops::Range;

use anyhow::{Result, anyhow};
use sensift_schemas::Split;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Batch, Context, Table};

/// Blocks hold about this many cells, which stay in a core's cache, unless the table is very wide.
const BLOCK_CELLS: usize = 1 << 16;
const BLOCK_ROWS: Range<usize> = 1 << 12..1 << 14;

/// Reduces the training rows to a small state.
///
/// It is given blocks whose edges depend only on the rows, and their states are merged in order, so its result is the
/// same to the bit for any threads, batches or files. A method that needs several passes runs several summaries.
pub trait Summary: Sync {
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
#[derive(Clone, Debug)]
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
#[derive(Clone, Debug, PartialEq, Eq)]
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

/// Rows of a batch, and the stretch of the table's training rows that they belong to.
#[derive(Clone)]
struct Piece<'a> {
    batch: &'a Batch,
    rows: Range<usize>,
    stretch: usize,
}

/// A block before its values are copied.
struct Window<'a> {
    pieces: Vec<Piece<'a>>,
    start: usize,
    offset: usize,
}

impl Window<'_> {
    fn gather(&self, positions: &[usize]) -> Block {
        let column = |&position: &usize| {
            let pieces = self.pieces.iter().map(|piece| &piece.batch.numbers(position)[piece.rows.clone()]);
            pieces.collect::<Vec<_>>().concat()
        };
        let mut end = 0;
        let stretch = |pieces: &[Piece]| {
            let start = end;
            end += pieces.iter().map(|piece| piece.rows.len()).sum::<usize>();
            Stretch { rows: start..end, number: pieces[0].stretch }
        };
        let stretches = self.pieces.chunk_by(|a, b| a.stretch == b.stretch).map(stretch).collect();
        Block { columns: positions.iter().map(column).collect(), start: self.start, offset: self.offset, stretches }
    }
}

fn training_pieces(table: &Table) -> VecDeque<Piece<'_>> {
    let (mut pieces, mut stretches, mut previous) = (VecDeque::new(), 0, None);
    for batch in table.batches() {
        for run in batch.runs.iter() {
            let is_new = previous.replace((run.segment, run.split)) != Some((run.segment, run.split));
            if run.split == Split::Train {
                stretches += usize::from(is_new);
                pieces.push_back(Piece { batch, rows: run.rows.clone(), stretch: stretches - 1 });
            }
        }
    }
    pieces
}

fn windows(table: &Table, block_rows: usize, look_back: usize) -> Vec<Window<'_>> {
    let (mut pending, mut windows) = (training_pieces(table), Vec::<Window>::new());
    while !pending.is_empty() {
        let (mut pieces, mut start) = (Vec::new(), 0);
        for piece in windows.last().into_iter().flat_map(|previous| previous.pieces.iter().rev()) {
            let taken = piece.rows.len().min(look_back - start);
            if taken == 0 {
                break;
            }
            pieces.push(Piece { rows: piece.rows.end - taken..piece.rows.end, ..*piece });
            start += taken;
        }
        pieces.reverse();
        let mut room = block_rows;
        while let Some(piece) = pending.front_mut().filter(|_| room > 0) {
            let end = piece.rows.end.min(piece.rows.start + room);
            pieces.push(Piece { rows: piece.rows.start..end, ..*piece });
            room -= end - piece.rows.start;
            piece.rows.start = end;
            if piece.rows.is_empty() {
                pending.pop_front();
            }
        }
        windows.push(Window { pieces, start, offset: windows.len() * block_rows });
    }
    windows
}

impl Context<'_> {
    /// One pass of `summary` over the training rows of `columns`, with blocks side by side.
    pub fn summarise<S: Summary>(&self, table: &Table, columns: &[&str], summary: &S) -> Result<S::State> {
        let positions: Vec<usize> = columns.iter().map(|name| table.number_position(name)).collect::<Result<_>>()?;
        let block_rows = (BLOCK_CELLS / columns.len().max(1)).clamp(BLOCK_ROWS.start, BLOCK_ROWS.end);
        let windows = windows(table, block_rows, summary.look_back());
        self.expect_steps(windows.len());
        let mut total = None;
        let update = |window: &Window| Ok(summary.update(&window.gather(&positions)));
        self.stream(&windows, update, |state| {
            match &mut total {
                Some(total) => summary.merge(total, state),
                None => total = Some(state),
            }
            self.step();
            Ok(())
        })?;
        total.ok_or_else(|| anyhow!("there are no training rows"))
    }
}

#[cfg(test)]
mod tests {
    use sensift_schemas::{Column, Role, Schema};

    use super::*;
    use crate::{Run, numbers};

    #[test]
    fn blocks_skip_other_splits_and_repeat_their_look_back() {
        let batch =
            |rows: Range<usize>| Batch::new(vec![numbers(rows.clone().map(|row| row as f64).collect())], rows.start);
        let run = |rows, unit, split| Run { rows, unit, segment: unit, split };
        let table = Table::new(Schema::new(vec![Column::number("x", Role::Sensor)]), vec![batch(0..3), batch(3..10)])
            .with_runs(&[run(0..5, 0, Split::Train), run(5..7, 0, Split::Test), run(7..10, 1, Split::Train)]);
        let blocks: Vec<Block> = windows(&table, 4, 2).iter().map(|window| window.gather(&[0])).collect();
        assert_eq!(blocks.len(), 2);
        assert_eq!((&blocks[0].columns[0][..], blocks[0].start), (&[0.0, 1.0, 2.0, 3.0][..], 0));
        assert_eq!(blocks[0].stretches, [Stretch { rows: 0..4, number: 0 }]);
        assert_eq!((&blocks[1].columns[0][..], blocks[1].start), (&[2.0, 3.0, 4.0, 7.0, 8.0, 9.0][..], 2));
        assert_eq!((blocks[1].ranges(), blocks[1].offset), (vec![0..3, 3..6], 4));
    }
}
