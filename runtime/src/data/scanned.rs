//! The two ways in which a table has its rows, and from the one to the other.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use arrow::array::{ArrayRef, UInt64Array};
use sensift_schemas::{Schema, Split};
use serde::{Deserialize, Serialize};

use super::table::Rows;
use super::{Batch, Run, Table};
use crate::Registry;
use crate::scan::{Added, Chunk, Chunks, Ranges, SavedScan, Scan, Source, chain};

pub(super) struct Held {
    pub batches: Vec<Batch>,
    pub lengths: Ranges,
    pieces: OnceLock<Arc<[Run]>>,
}

impl Held {
    pub fn new(mut batches: Vec<Batch>) -> Self {
        batches.retain(|batch| !batch.is_empty());
        Self { lengths: Ranges::of_lengths(batches.iter().map(Batch::len)), batches, pieces: OnceLock::new() }
    }

    pub fn pieces(&self) -> Arc<[Run]> {
        self.pieces.get_or_init(|| end_to_end(self.batches.iter().flat_map(|batch| batch.runs.iter()))).clone()
    }
}

pub(super) fn end_to_end<'a>(runs: impl Iterator<Item = &'a Run>) -> Arc<[Run]> {
    let place = |end: &mut usize, run: &Run| Some(run.moved_to(std::mem::replace(end, *end + run.rows.len())));
    runs.filter(|run| !run.rows.is_empty()).scan(0, place).collect()
}

impl Source for Held {
    fn read(&self, ranges: Vec<Range<usize>>, columns: Vec<usize>) -> Result<Chunks<'_>> {
        let chunk = move |(at, rows): (usize, Range<usize>)| {
            let batch = &self.batches[at];
            let column = |&position: &usize| match batch.columns.get(position) {
                Some(column) if rows.len() == batch.len() => column.clone(),
                Some(column) => column.slice(rows.start, rows.len()),
                None => Arc::new(UInt64Array::new(batch.rows.slice(rows.start, rows.len()), None)) as ArrayRef,
            };
            Ok(Chunk { rows: rows.len(), columns: columns.iter().map(column).collect() })
        };
        Ok(Box::new(ranges.into_iter().flat_map(|range| self.lengths.locate(range)).map(chunk)))
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Scanned<S = Scan> {
    pub scan: S,
    /// The scan's column for each of the schema's, and last the one with the rows' numbers.
    pub columns: Vec<usize>,
    pub runs: Arc<[Run]>,
}

struct Stacked {
    parts: Vec<Scanned>,
    lengths: Ranges,
}

impl Source for Stacked {
    fn read(&self, ranges: Vec<Range<usize>>, columns: Vec<usize>) -> Result<Chunks<'_>> {
        let parts = self.lengths.group(ranges).into_iter();
        Ok(chain(parts.map(move |(part, ranges)| self.parts[part].read(ranges, &columns))))
    }
}

impl Scanned {
    /// `source` has `width` columns, and then the rows' numbers.
    pub(super) fn new(source: Arc<dyn Source>, width: usize, runs: Arc<[Run]>) -> Self {
        Self { scan: Scan::new(source, width + 1), columns: (0..=width).collect(), runs }
    }

    pub(super) fn numbering(source: Arc<dyn Source>, width: usize, rows: usize) -> Self {
        let mut scan = Scan::new(source, width);
        let columns = (0..scan.add(Added::Numbers).end).collect();
        Self { scan, columns, runs: Arc::new([Run { rows: 0..rows, unit: 0, segment: 0, split: Split::Train }]) }
    }

    pub(super) fn stack(parts: Vec<Scanned>) -> Self {
        let lengths = Ranges::of_lengths(parts.iter().map(|part| part.runs.last().map_or(0, |run| run.rows.end)));
        let (width, runs) = (parts[0].columns.len() - 1, end_to_end(parts.iter().flat_map(|part| part.runs.iter())));
        Self::new(Arc::new(Stacked { parts, lengths }), width, runs)
    }

    pub(super) fn read(&self, ranges: Vec<Range<usize>>, positions: &[usize]) -> Result<Chunks<'_>> {
        self.scan.read(ranges, &positions.iter().map(|&position| self.columns[position]).collect::<Vec<_>>())
    }
}

/// A scanned table as plain data: where its rows are, and what is done to them.
#[derive(Serialize, Deserialize)]
pub(crate) struct SavedTable(Schema, Scanned<SavedScan>);

impl SavedTable {
    pub fn load(&self, registry: &Registry) -> Result<Table> {
        let Self(schema, Scanned { scan, columns, runs }) = self;
        let scanned = Scanned { scan: scan.load(registry)?, columns: columns.clone(), runs: runs.clone() };
        Ok(Table::from_scanned(schema.clone(), scanned))
    }
}

impl Table {
    pub(crate) fn from_scanned(schema: Schema, scanned: Scanned) -> Self {
        Self::of(schema, Rows::Scanned(scanned))
    }

    pub(crate) fn scanned(&self) -> Scanned {
        match &self.rows {
            Rows::Held(held) => Scanned::new(held.clone(), self.schema().columns.len(), held.pieces()),
            Rows::Scanned(scanned) => scanned.clone(),
        }
    }

    /// Fails unless its rows are in files that another process can open.
    pub(crate) fn save(&self) -> Result<SavedTable> {
        let Scanned { scan, columns, runs } = self.scanned();
        Ok(SavedTable(self.schema().clone(), Scanned { scan: scan.save()?, columns, runs }))
    }
}
