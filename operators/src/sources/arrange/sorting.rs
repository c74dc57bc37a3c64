//! Sorts a table by one column within each unit: in memory if it is held, and otherwise through DataFusion.

use std::sync::Arc;

use anyhow::Result;
use arrow::array::{ArrayRef, AsArray, UInt32Array};
use arrow::datatypes::UInt64Type;
use sensift_runtime::{Batch, Context, Table};
use sensift_scan::Sort;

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
    let with_unit = |chunk: Result<sensift_runtime::Chunk>| {
        let mut chunk = context.check_stop().and(chunk)?;
        let unit_of = |row: usize| units.partition_point(|unit| unit.end <= row) as u32;
        chunk.columns.push(Arc::new((start..start + chunk.rows).map(unit_of).collect::<UInt32Array>()) as ArrayRef);
        start += chunk.rows;
        Ok(chunk.columns)
    };
    let rows = table.read([0..table.len()].into(), &positions)?.map(with_unit);
    sort.run(Box::new(rows), &[width + 1, key], &mut |mut columns| {
        let numbers = columns.split_off(width)[0].as_primitive::<UInt64Type>().values().clone();
        context.check_stop().and_then(|()| sorted.push(Batch { rows: numbers, ..Batch::new(columns, 0) }))
    })?;
    Ok(sorted.finish().with_runs(&table.runs()))
}
