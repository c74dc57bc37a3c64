//! `inspect`: how data was read, and each column's health.

use anyhow::Result;
use sensift_schemas::ColumnHealth;
use serde_json::json;

use super::run::run_job;
use crate::reading::Reading;
use crate::summary::{as_json, figure, render};

fn row(health: &ColumnHealth) -> Vec<String> {
    let range = match health.lowest.zip(health.highest) {
        Some((lowest, highest)) if lowest == highest => format!("always {}", figure(lowest)),
        Some((lowest, highest)) => format!("{} to {}", figure(lowest), figure(highest)),
        None => health.extent.clone().unwrap_or_default(),
    };
    let missing = match 100.0 * health.missing {
        0.0 => "0%".into(),
        ..0.1 => "<0.1%".into(),
        percent => format!("{percent:.1}%"),
    };
    let stuck = match health.stuck[..] {
        [] => String::new(),
        [only] => format!("{only} rows"),
        [.., longest] => format!("{} times, up to {longest} rows", health.stuck.len()),
    };
    let sentinels = health.sentinels.iter().map(|value| format!("{value:?}").trim_end_matches(".0").to_owned());
    let sentinels = sentinels.collect::<Vec<_>>().join(", ");
    vec![health.column.clone(), health.role.clone(), health.holds.clone(), range, missing, stuck, sentinels]
}

pub fn inspect(reading: &Reading, target: Option<&str>, wants_json: bool) -> Result<String> {
    let mut read = reading.options();
    read["target"] = target.into();
    let finished = run_job("inspect", json!({ "read": read }), json!({ "health": "inspect" }), None)?;
    if wants_json {
        return as_json(&finished, json!({}));
    }
    let columns: Vec<ColumnHealth> = finished.outputs[0].2.records()?;
    let header = vec!["column", "role", "type", "range", "missing", "stuck", "likely sentinel"];
    let table = render(&(finished.nodes[0].notes.join("\n") + "\n"), header, columns.iter().map(row), 4);
    let has_sentinels = columns.iter().any(|column| !column.sentinels.is_empty());
    let advice =
        if has_sentinels { "\nSettle a likely sentinel with --missing VALUE or --not-missing VALUE.\n" } else { "" };
    Ok(format!("{table}\n{advice}"))
}
