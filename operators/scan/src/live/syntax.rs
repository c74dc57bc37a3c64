//! Cuts one line into the cells of known columns.

use std::borrow::Cow;

use serde_json::{Map, Value as Json};

use crate::json::with_nulls;
use crate::text::{Dialect, uncommented};

pub(super) enum Syntax {
    Json,
    Cells {
        dialect: Dialect,
        /// For each column, its place in a row, if the latest header has it.
        places: Vec<Option<usize>>,
        /// A row has this many cells, and any number of empty ones after those.
        width: usize,
    },
}

pub(super) fn object(line: &[u8]) -> Result<Map<String, Json>, String> {
    serde_json::from_slice(line).or_else(|error| serde_json::from_slice(&with_nulls(line)).or(Err(error))).map_err(
        |error| {
            format!("it is not one JSON object: {}", error.to_string().split(" at line ").next().unwrap_or_default())
        },
    )
}

/// Every key. Those of nested objects and lists are joined by points.
pub(super) fn keys(name: String, value: &Json, found: &mut Vec<String>) {
    match value {
        Json::Object(entries) => entries.iter().for_each(|(key, it)| keys(format!("{name}.{key}"), it, found)),
        Json::Array(items) => items.iter().zip(0..).for_each(|(it, index)| keys(format!("{name}.{index}"), it, found)),
        _ => found.push(name),
    }
}

/// What `name` leads to, where `child` looks one key up. A key may have points of its own.
fn find<'a>(child: &dyn Fn(&str) -> Option<&'a Json>, name: &str) -> Option<&'a Json> {
    child(name).or_else(|| {
        name.match_indices('.').find_map(|(at, _)| {
            let inner = child(&name[..at])?;
            find(&|key| inner.get(key).or_else(|| inner.get(key.parse::<usize>().ok()?)), &name[at + 1..])
        })
    })
}

pub(super) fn member<'a>(object: &'a Map<String, Json>, name: &str) -> Cow<'a, [u8]> {
    match find(&|key| object.get(key), name) {
        None | Some(Json::Null) => Cow::Borrowed(&[]),
        Some(Json::String(text)) => text.trim().as_bytes().into(),
        Some(other) => serde_json::to_vec(other).unwrap_or_default().into(),
    }
}

/// The cells of a line as the names of columns.
pub(super) fn names(line: &[u8], dialect: Dialect) -> Vec<String> {
    let mut cells = Vec::new();
    dialect.record(uncommented(line).unwrap_or(line), 0, &mut cells);
    let name =
        |cell: &&[u8]| String::from_utf8_lossy(&dialect.unescaped(cell)).replace('\u{a0}', " ").trim().to_owned();
    let mut names: Vec<String> = cells.iter().map(name).collect();
    names.truncate(names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1));
    names
}
