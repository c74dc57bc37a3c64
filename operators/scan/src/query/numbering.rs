//! Threads each row's position through a query, unseen by `SELECT *`, so that it keeps its unit, segment and split.

use std::sync::Arc;

use anyhow::{Context, Result};
use arrow::array::{ArrayRef, AsArray, RecordBatch, UInt64Array};
use arrow::compute::take_record_batch;
use arrow::datatypes::{DataType, Field, Schema, UInt64Type};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::datasource::{MemTable, provider_as_source};
use datafusion::logical_expr::{Expr, JoinType, LogicalPlan, LogicalPlanBuilder, Projection, TableSource};

use super::MAIN_TABLE;

/// No column of a file has a NUL in its name.
const POSITION: &str = "\0position";

fn thread(plan: &LogicalPlan, source: &Arc<dyn TableSource>) -> Result<Option<LogicalPlan>> {
    // The inputs from each of whose rows one row of this step comes.
    let sides: &[usize] = match plan {
        LogicalPlan::TableScan(scan) if scan.table_name.table() == MAIN_TABLE => {
            return Ok(Some(LogicalPlanBuilder::scan(scan.table_name.clone(), source.clone(), None)?.build()?));
        }
        LogicalPlan::Projection(projection) => {
            let Some(input) = thread(&projection.input, source)? else { return Ok(None) };
            let found = input.schema().columns().into_iter().filter(|column| column.name == POSITION).map(Expr::Column);
            let expressions = projection.expr.iter().cloned().chain(found).collect();
            return Ok(Some(LogicalPlan::Projection(Projection::try_new(expressions, Arc::new(input))?)));
        }
        LogicalPlan::Join(join) => match join.join_type {
            JoinType::Inner => &[0, 1],
            JoinType::Left | JoinType::LeftSemi | JoinType::LeftAnti => &[0],
            JoinType::Right => &[1],
            _ => &[],
        },
        LogicalPlan::Filter(_)
        | LogicalPlan::Window(_)
        | LogicalPlan::Sort(_)
        | LogicalPlan::Limit(_)
        | LogicalPlan::SubqueryAlias(_) => &[0],
        _ => &[],
    };
    for &side in sides {
        if let Some(threaded) = thread(plan.inputs()[side], source)? {
            let mut index = 0;
            let swap = |input| {
                index += 1;
                Ok(Transformed::yes(if index == side + 1 { threaded.clone() } else { input }))
            };
            return Ok(Some(plan.clone().map_children(swap)?.data.recompute_schema()?));
        }
    }
    Ok(None)
}

/// `plan` with a last column of positions in `main`, unless it merges rows.
pub(super) fn numbered(plan: &LogicalPlan, main: &[RecordBatch]) -> Result<Option<LogicalPlan>> {
    let position = Arc::new(Field::new(POSITION, DataType::UInt64, false));
    let schema = Arc::new(Schema::new([&main[0].schema().fields()[..], &[position]].concat()));
    let mut positions = 0..;
    let number = |batch: &RecordBatch| {
        let positions: ArrayRef = Arc::new(UInt64Array::from_iter_values(positions.by_ref().take(batch.num_rows())));
        RecordBatch::try_new(schema.clone(), [batch.columns(), &[positions]].concat())
    };
    let batches = main.iter().map(number).collect::<Result<_, _>>()?;
    let source = provider_as_source(Arc::new(MemTable::try_new(schema, vec![batches])?));
    thread(plan, &source)
}

/// Sorts the result of a [`numbered`] plan by its positions, which most queries leave in order, and also returns those.
pub(super) fn in_order(mut result: RecordBatch) -> Result<(RecordBatch, Vec<u64>)> {
    let positions = result.columns().last().and_then(|last| last.as_primitive_opt::<UInt64Type>());
    let mut positions = positions.context("rows were lost track of")?.values().to_vec();
    if !positions.is_sorted() {
        let mut order: Vec<u64> = (0..positions.len() as u64).collect();
        order.sort_by_key(|&row| positions[row as usize]);
        positions.sort_unstable();
        result = take_record_batch(&result, &UInt64Array::from(order))?;
    }
    Ok((result, positions))
}
