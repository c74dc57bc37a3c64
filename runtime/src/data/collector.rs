//! Gathers batches into a table: in memory while they fit, and otherwise on disk.

use std::sync::Arc;

use anyhow::Result;
use arrow::array::{ArrayRef, UInt64Array};
use sensift_schemas::Schema;

use super::scanned::end_to_end;
use super::spill::Spill;
use super::{Batch, Run, Scanned, Table};
use crate::Context;
use crate::scan::Chunk;

pub struct Collector<'a> {
    context: &'a Context<'a>,
    schema: Schema,
    /// How many more bytes it may hold.
    room: u64,
    held: Vec<Batch>,
    spilled: Option<(Spill, Vec<Run>)>,
}

impl<'a> Context<'a> {
    /// For an operator whose intake is `Stream`, since the table may turn out scanned.
    pub fn collector(&'a self, schema: Schema) -> Collector<'a> {
        self.collector_among(1, schema)
    }

    /// One of `count` that share the room in memory.
    pub fn collector_among(&'a self, count: usize, schema: Schema) -> Collector<'a> {
        Collector {
            context: self,
            schema,
            room: self.resources.memory.room() / count as u64,
            held: Vec::new(),
            spilled: None,
        }
    }
}

impl Collector<'_> {
    pub fn push(&mut self, batch: Batch) -> Result<()> {
        let bytes = (batch.len() * (batch.columns.len() + 1) * size_of::<f64>()) as u64;
        self.held.extend((!batch.is_empty()).then_some(batch));
        if self.spilled.is_none() && bytes <= self.room {
            self.room -= bytes;
            return Ok(());
        }
        let (spill, runs) = match &mut self.spilled {
            Some(spilled) => spilled,
            none => none.insert((Spill::create(self.context.spill_folder())?, Vec::new())),
        };
        for Batch { mut columns, rows, runs: its } in self.held.drain(..) {
            runs.extend_from_slice(&its);
            columns.push(Arc::new(UInt64Array::new(rows.clone(), None)) as ArrayRef);
            spill.append(Chunk { rows: rows.len(), columns })?;
        }
        Ok(())
    }

    pub fn finish(self) -> Table {
        let Some((spill, runs)) = self.spilled else { return Table::new(self.schema, self.held) };
        let scanned = Scanned::new(Arc::new(spill.finish()), self.schema.columns.len(), end_to_end(runs.iter()));
        Table::from_scanned(self.schema, scanned)
    }
}
