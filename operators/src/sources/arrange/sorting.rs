//! Sorts a table by one column within each unit: in memory if it is held, and otherwise through DataFusion.

use std::sync::Arc;

use anyhow::Result;
use arrow::array::{ArrayRef, UInt32Array};
use sensift_runtime::{Batch, Chunk, Context, Run, Table};
use sensift_scan::Sort;
use sensift_schemas::Split;

/// Equal keys keep their order. None is missing.
pub fn sort_within_units(table: &Table, key: &str, context: &Context) -> Result<Table> {
    if table.is_held() {
        let (keys, mut order) = (table.values(key)?, (0..table.len() as u64).collect::<Vec<_>>());
        for unit in table.unit_rows() {
            order[unit].sort_by(|&a, &b| keys[a as usize].total_cmp(&keys[b as usize]));
        }
        return Ok(context.take_rows(table, order)?.with_runs(&table.runs()));
    }
    let (width, units) = (table.schema().columns.len(), table.unit_rows());
    let (key, positions): (_, Vec<usize>) = (table.number_position(key)?, (0..=width).collect());
    let mut sorted = context.collector(table.schema().clone());
    let sort = Sort { memory: context.memory() / 4, folder: context.spill_folder(), batch_rows: context.batch_rows() };
    let mut start = 0;
    let with_unit = |chunk: Result<Chunk>| {
        let mut chunk = context.check_stop().and(chunk)?;
        let unit_of = |row: usize| units.partition_point(|unit| unit.end <= row) as u32;
        chunk.columns.push(Arc::new((start..start + chunk.rows).map(unit_of).collect::<UInt32Array>()) as ArrayRef);
        start += chunk.rows;
        Ok(chunk.columns)
    };
    let rows = table.read([0..table.len()].into(), &positions)?.map(with_unit);
    sort.run(Box::new(rows), &[width + 1, key], &mut |mut columns| {
        columns.pop();
        let rows = columns[0].len();
        context.check_stop()?;
        sorted.push(Batch::of_chunk(
            Chunk { rows, columns },
            [Run { rows: 0..rows, unit: 0, segment: 0, split: Split::Train }].into(),
        ))
    })?;
    Ok(sorted.finish().with_runs(&table.runs()))
}
