//! `convert`: data of any format, as `read` understands it, in one Parquet file.

use std::num::NonZeroUsize;

use anyhow::Result;
use serde_json::json;

use super::run::run_job;
use crate::reading::Reading;

pub fn convert(reading: &Reading, out: &str, threads: Option<NonZeroUsize>) -> Result<String> {
    let finished = run_job("convert", json!({ "read": reading.options(), "out": out }), json!({}), threads)?;
    Ok(finished.nodes[0].notes.join("\n") + "\n")
}
