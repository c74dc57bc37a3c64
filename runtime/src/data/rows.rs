//! Tables with other rows.

use std::ops::Range;

use anyhow::Result;
use arrow::buffer::ScalarBuffer;
use arrow::compute::interleave;
use sensift_schemas::Split;

use super::scanned::end_to_end;
use super::table::Rows;
use super::{Batch, Run, Scanned, Table};
use crate::{Context, Cursor, Ranges, parts};

const PREVIEW_STRETCHES: usize = 256;

impl Table {
    /// Each row's number in the data as it was read, of a held table.
    pub fn row_numbers(&self) -> Vec<u64> {
        self.batches().flat_map(|batch| batch.rows.iter().copied()).collect()
    }

    /// The same held rows under other numbers.
    pub fn with_row_numbers(&self, numbers: Vec<u64>) -> Self {
        let (numbers, mut end) = (ScalarBuffer::from(numbers), 0);
        let renumber = |batch: &Batch| {
            end += batch.len();
            Batch { rows: numbers.slice(end - batch.len(), batch.len()), ..batch.clone() }
        };
        Self::new(self.schema().clone(), self.batches().map(renumber).collect())
    }

    /// The same rows under other `runs`, which cover the table as those of [`Table::runs`] do.
    pub fn with_runs(&self, runs: &[Run]) -> Self {
        if let Rows::Scanned(scanned) = &self.rows {
            return Self::from_scanned(
                self.schema().clone(),
                Scanned { runs: end_to_end(runs.iter()), ..scanned.clone() },
            );
        }
        let mut end = 0;
        let relabel = |batch: &Batch| {
            end += batch.len();
            Batch { runs: Run::covering(runs, end - batch.len()..end), ..batch.clone() }
        };
        Self::new(self.schema().clone(), self.batches().map(relabel).collect())
    }

    /// The held rows for which `keep` is true, each in the segment that it had.
    pub fn filter(&self, mut keep: &[bool]) -> Result<Self> {
        let kept = self.batches().map(|batch| (batch, keep.split_off(..batch.len()).unwrap_or_default()));
        let batches = kept.filter(|(_, keep)| keep.contains(&true)).map(|(batch, keep)| batch.filter(keep));
        Ok(Self::new(self.schema().clone(), batches.collect::<Result<_>>()?))
    }

    /// In memory: whole if it is there already or has at most `most` rows, and otherwise evenly spread stretches.
    pub fn preview(&self, most: usize) -> Result<Self> {
        if self.is_held() {
            return Ok(self.clone());
        }
        let (pieces, width) = (self.pieces(), self.schema().columns.len());
        let stretches =
            parts(0..self.len(), most.div_ceil(PREVIEW_STRETCHES)).step_by(self.len().div_ceil(most).max(1));
        let runs: Vec<Run> = stretches.flat_map(|rows| Run::within(&pieces, rows)).collect();
        let rows = self.read(runs.iter().map(|run| run.rows.clone()).collect(), &(0..=width).collect::<Vec<_>>())?;
        let mut cursor = Cursor::new(rows);
        let batch = |run: &Run| Ok(Batch::of_chunk(cursor.take_exactly(run.rows.len())?, [run.moved_to(0)].into()));
        Ok(Self::new(self.schema().clone(), runs.iter().map(batch).collect::<Result<_>>()?))
    }

    fn picked(&self, ranges: impl Iterator<Item = Range<usize>>, runs: &[Run]) -> Self {
        let mut scanned = Scanned { runs: end_to_end(runs.iter()), ..self.scanned() };
        scanned.scan.pick(ranges.collect());
        Self::from_scanned(self.schema().clone(), scanned)
    }

    /// Only the rows of `runs`, which rise, with their splits. Rows that did not follow each other start a new segment.
    pub fn cut_to(&self, runs: &[Run]) -> Result<Self> {
        let (mut kept, mut segment) = (Vec::<Run>::new(), 0);
        for (at, run) in runs.iter().enumerate() {
            segment +=
                u32::from(at > 0 && (runs[at - 1].segment, runs[at - 1].rows.end) != (run.segment, run.rows.start));
            Run { segment, ..run.moved_to(kept.last().map_or(0, |last| last.rows.end)) }.append_to(&mut kept);
        }
        if kept.last().map_or(0, |last| last.rows.end) == self.len() {
            return Ok(self.with_runs(&kept));
        } else if !self.is_held() {
            return Ok(self.picked(runs.iter().map(|run| run.rows.clone()), &kept));
        }
        let mut keep = vec![false; self.len()];
        runs.iter().for_each(|run| keep[run.rows.clone()].fill(true));
        Ok(self.filter(&keep)?.with_runs(&kept))
    }
}

impl Context<'_> {
    /// The held rows of `table` at `positions`, with their numbers, as training rows of a single segment.
    pub fn take_rows(&self, table: &Table, positions: Vec<u64>) -> Result<Table> {
        if positions.is_empty() {
            return Ok(Table::new(table.schema().clone(), Vec::new()));
        }
        let (batches, lengths) = (table.batches().as_slice(), Ranges::of_lengths(table.batches().map(Batch::len)));
        let mut places = Vec::with_capacity(positions.len());
        for row in positions.into_iter().map(|position| position as usize) {
            places.extend(lengths.locate(row..row + 1).map(|(batch, rows)| (batch, rows.start)));
        }
        let pieces = |at: usize| batches.iter().map(|batch| batch.columns[at].as_ref()).collect::<Vec<_>>();
        let columns = self.map(0..table.schema().columns.len(), |at| Ok(interleave(&pieces(at), &places)?))?;
        let taken = Table::from_columns(table.schema().clone(), &columns, self.batch_rows());
        Ok(taken.with_row_numbers(places.into_iter().map(|(batch, row)| batches[batch].rows[row]).collect()))
    }

    /// The rows of `table` in the order of `ranges`, which cover it, as training rows of a single segment.
    pub fn reorder(&self, table: &Table, ranges: &[Range<usize>]) -> Result<Table> {
        let whole = [Run { rows: 0..table.len(), unit: 0, segment: 0, split: Split::Train }];
        if ranges.is_sorted_by_key(|range| range.start) {
            Ok(table.with_runs(&whole))
        } else if table.is_held() {
            self.take_rows(table, ranges.iter().flat_map(|range| range.start as u64..range.end as u64).collect())
        } else {
            Ok(table.picked(ranges.iter().cloned(), &whole))
        }
    }
}
