//! The summary for scripts.

use anyhow::Result;
use arrow::array::RecordBatch;
use arrow::json::writer::{JsonArray, WriterBuilder};
use sensift_runtime::{Finished, Kind, Table};
use sensift_schemas::{Role, predictions};
use serde_json::{Map, Value as Json, json};

use super::{answers, notes};

/// An object for each row. A missing or infinite number is null.
fn rows(table: &Table) -> Result<Json> {
    let table = table.retain_columns(|column| column.role != Role::Internal);
    let mut writer = WriterBuilder::new().with_explicit_nulls(true).build::<_, JsonArray>(Vec::new());
    for batch in table.batches() {
        let names = table.schema().columns.iter().map(|column| &column.name);
        writer.write(&RecordBatch::try_from_iter(names.zip(batch.columns.iter().cloned()))?)?;
    }
    writer.finish()?;
    Ok(serde_json::from_slice(&writer.into_inner())?)
}

/// Adds to the object `summary` every result table but the predictions, which can be of any length.
pub fn as_json(finished: &Finished, mut summary: Json) -> Result<String> {
    let mut tables = Map::new();
    for (name, kind, table) in &finished.outputs {
        if matches!(kind, Kind::Results(kind) if *kind != predictions::KIND) && !table.is_empty() {
            tables.insert(name.clone(), rows(table)?);
        }
    }
    summary["answers"] = json!(answers(finished)?);
    summary["notes"] = json!(notes(finished));
    summary["tables"] = tables.into();
    Ok(serde_json::to_string_pretty(&summary)? + "\n")
}
