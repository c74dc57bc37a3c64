//! Keeps the memories of filters along each long unit, so that later passes can share the unit out.

use std::ops::Range;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Pass, parts};
use crate::scan::{Cursor, Filtered, FilteredColumn, Memories};
use crate::{Context, Program, Table};

/// In batches. A shorter unit is read from its start.
const SPACING: usize = 4;
const LONGEST_WITHOUT: usize = 16;
/// A single long unit still makes several parts if it has several columns.
const COLUMNS_A_PART: usize = 4;

/// Its table is one whose top layer has the filters.
#[derive(Serialize, Deserialize)]
pub(super) struct Checkpoints {
    spacing: usize,
}

impl Pass for Checkpoints {
    const KIND: &'static str = "checkpoints";
    /// A unit's rows, and some of the layer's columns.
    type Part = (Range<usize>, Vec<usize>);
    /// For each of those columns.
    type Output = Vec<Vec<Memories>>;

    fn width(&self, _: &Table) -> usize {
        COLUMNS_A_PART
    }

    fn run(&self, table: &Table, (unit, own): Self::Part) -> Result<Self::Output> {
        let scanned = table.scanned();
        let Filtered { columns, runs, .. } = scanned.scan.top_filters()?;
        let own: Vec<&FilteredColumn<Program>> = own.iter().map(|&at| &columns[at]).collect();
        let inputs: Vec<usize> = own.iter().flat_map(|column| &column.inputs).copied().collect();
        let mut cursor = Cursor::new(scanned.scan.read([unit.clone()].into(), &inputs)?);
        let mut states: Vec<_> = own.iter().map(|column| (column.program.start(), Vec::new())).collect();
        for mut rows in parts(unit.clone(), self.spacing).filter(|rows| rows.end < unit.end) {
            while !rows.is_empty() {
                let chunk = cursor.take(rows.len())?;
                let mut inputs = chunk.columns.iter();
                for ((state, _), column) in states.iter_mut().zip(&own) {
                    column.apply(state, &mut inputs, rows.start..rows.start + chunk.rows, runs)?;
                }
                rows.start += chunk.rows;
            }
            states.iter_mut().try_for_each(|(state, kept)| state.memories().map(|memories| kept.push(memories)))?;
        }
        Ok(states.into_iter().map(|(_, kept)| kept).collect())
    }
}

impl Context<'_> {
    /// Adds checkpoints to `filtered`, which is to be a layer on `table`.
    pub(crate) fn keep_checkpoints(&self, table: &Table, filtered: &mut Filtered<Program>) -> Result<()> {
        let (spacing, mut units) = (SPACING * self.batch_rows(), table.unit_rows());
        units.retain(|unit| unit.len() > LONGEST_WITHOUT * self.batch_rows());
        let remembering: Vec<usize> =
            (0..filtered.columns.len()).filter(|&at| filtered.columns[at].remembers).collect();
        let of_unit = |unit: &Range<usize>| {
            remembering.chunks(COLUMNS_A_PART).map(|own| (unit.clone(), own.to_vec())).collect::<Vec<_>>()
        };
        let all: Vec<_> = units.iter().flat_map(of_unit).collect();
        if all.is_empty() {
            return Ok(());
        }
        let mut scanned = table.scanned();
        scanned.scan.add(crate::scan::Added::Filtered(filtered.clone()));
        let (mut kept, mut owners, mut bytes) =
            (vec![Vec::new(); filtered.columns.len()], remembering.iter().cycle(), 0);
        self.pass(&Table::from_scanned(table.schema().clone(), scanned), &Checkpoints { spacing }, all, |columns| {
            for (memories, &owner) in columns.into_iter().zip(&mut owners) {
                bytes += memories.iter().flatten().map(|memory| memory.len() as u64).sum::<u64>();
                kept[owner].extend(memories);
            }
            self.ensure_memory(8 * bytes, "remembering windows this long throughout the archive")
        })?;
        filtered.columns.iter_mut().zip(kept).for_each(|(column, kept)| column.memories = kept.into());
        filtered.checkpoints = units.into_iter().flat_map(|unit| unit.step_by(spacing).skip(1)).collect();
        Ok(())
    }
}
