//! Stacks the tables of a node's copies, with a column for each axis that tells them apart.

use std::sync::Arc;

use anyhow::Result;
use arrow::array::{ArrayRef, AsArray, Float64Array, Int64Array, StringArray};
use sensift_schemas::{Column, Role};
use serde_json::Value as Json;

use crate::plan::{Assignment, label};
use crate::{Chunk, Table};

/// Numbers stay numbers. A copy that lacks the axis has a null.
fn axis_values(values: &[Option<&Json>]) -> ArrayRef {
    let all = |is: fn(&Json) -> bool| values.iter().flatten().all(|value| is(value));
    if all(Json::is_i64) {
        Arc::new(values.iter().map(|value| (*value)?.as_i64()).collect::<Int64Array>())
    } else if all(Json::is_number) {
        Arc::new(values.iter().map(|value| (*value)?.as_f64()).collect::<Float64Array>())
    } else {
        Arc::new(values.iter().map(|value| value.map(label)).collect::<StringArray>())
    }
}

/// Whether a column of the axis's name says the same already, as a ranking's `selector` may.
fn is_told(table: &Table, axis: &str, value: Option<&Json>) -> bool {
    let (Ok(position), Some(value)) = (table.schema().position(axis), value.and_then(Json::as_str)) else {
        return false;
    };
    let says_so = |chunk: Result<Chunk>| {
        let all_are = |cells: &StringArray| cells.iter().all(|cell| cell == Some(value));
        chunk.is_ok_and(|chunk| chunk.columns[0].as_string_opt().is_some_and(all_are))
    };
    table.read([0..table.len()].into(), &[position]).is_ok_and(|mut chunks| chunks.all(says_so))
}

/// Axes that the reader shares, in `own`, need no column.
pub(crate) fn stack(parts: &[(&Table, &Assignment)], own: &Assignment) -> Result<Table> {
    let mut tables: Vec<Table> = parts.iter().map(|(table, _)| (*table).clone()).collect();
    let mut done: Vec<&str> = own.iter().map(|(axis, _)| axis.as_str()).collect();
    for (axis, _) in parts.iter().flat_map(|(_, assignment)| *assignment) {
        if done.contains(&axis.as_str()) {
            continue;
        }
        done.push(axis);
        let values: Vec<Option<&Json>> =
            parts.iter().map(|(_, its)| its.iter().find(|(name, _)| name == axis).map(|(_, value)| value)).collect();
        if tables.iter().zip(&values).all(|(table, value)| is_told(table, axis, *value)) {
            continue;
        }
        let values = axis_values(&values);
        for (table, copy) in tables.iter_mut().zip(0..) {
            let column = Column::new(table.schema().free_name(axis), values.data_type().clone(), Role::Axis);
            *table = table.with_repeated(column, values.slice(copy, 1), [table.len()])?;
        }
    }
    // A lone table keeps its identity, by which equal fits are shared.
    if let [only] = &tables[..] { Ok(only.clone()) } else { Table::stack(&tables.iter().collect::<Vec<_>>()) }
}
