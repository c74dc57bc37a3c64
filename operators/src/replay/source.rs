//! How new data is read: as the run read its own, but for what the user says otherwise.

use anyhow::{Result, anyhow};
use arrow::datatypes::DataType;
use sensift_runtime::{OneOrMany, SavedNode, SavedRun};
use sensift_schemas::{Column, Role, quoted_list};
use serde::Deserialize;
use serde_json::{Map, Value as Json, json};

use super::training::Training;
use crate::gaps::Gap;
use crate::sources::fleet;
use crate::sources::read::Read;
use crate::span::Span;

/// Lists that the user's values add to.
const LISTS: [&str; 2] = ["missing", "not_missing"];

/// Where a node cut its rows into segments.
#[derive(Clone, Debug, Default)]
pub(crate) struct Cuts {
    stated: Option<Span>,
    /// In seconds for timestamps, and otherwise in the time's own unit.
    learned: Option<f64>,
}

impl Cuts {
    pub fn of(options: &Json, learned: Option<&Json>) -> Result<Self> {
        let stated = Option::deserialize(&options["gap"])?;
        Ok(Self { stated, learned: learned.and_then(|learned| learned["gap"].as_f64()) })
    }

    /// `time` is a column as `read` gives it.
    pub fn resolve(&self, time: Option<&Column>) -> Result<Gap> {
        Ok(match (time, &self.stated, self.learned) {
            (Some(time), Some(span), _) => {
                Gap { ticks: span.ticks(time).map_err(anyhow::Error::msg)?, is_learned: false }
            }
            (Some(time), None, Some(gap)) if time.data_type == DataType::Float64 => {
                Gap { ticks: gap, is_learned: true }
            }
            // It was learned in half microseconds, which rounding gives back exactly.
            (Some(_), None, Some(seconds)) => Gap { ticks: (seconds * 2e6).round() / 2.0, is_learned: true },
            _ => Gap::NEVER,
        })
    }
}

#[derive(Clone, Debug, Default)]
pub struct Source {
    /// Those of `read`. A unit or a time here is the user's, and has to be in the data.
    pub(crate) options: Map<String, Json>,
    /// The run's, which new data may do without.
    unit: Option<String>,
    time: Vec<String>,
    pub(crate) gap: Cuts,
    /// The columns of the run's source, if its files have no header.
    pub(crate) headless_names: Vec<String>,
}

/// The unit and the time of new data.
pub(crate) struct Keys {
    pub unit: Option<String>,
    pub time: Vec<String>,
    pub notes: Vec<String>,
}

/// Fails with those of the `needed` columns that are not `present`.
pub(crate) fn lacking(needed: &[String], present: &[impl AsRef<str>]) -> Result<()> {
    let absent: Vec<&String> = needed.iter().filter(|name| present.iter().all(|it| it.as_ref() != *name)).collect();
    if absent.is_empty() {
        return Ok(());
    }
    let (columns, absent) = (if absent.len() == 1 { "column" } else { "columns" }, quoted_list(&absent));
    let has = if present.is_empty() { String::new() } else { format!("; it has {}", quoted_list(present)) };
    Err(anyhow!("the data lacks the {columns} {absent}{has}"))
}

impl Source {
    /// With no run behind it.
    pub fn new(options: Json) -> Result<Self> {
        let gap = Cuts::of(&options, None)?;
        Ok(Self { options: options.as_object().cloned().unwrap_or_default(), gap, ..Self::default() })
    }

    pub(super) fn of_run(run: &SavedRun, node: &SavedNode, training: &Training, given: Json) -> Result<Self> {
        let mut source = Self::new(if node.op == "read" { node.with.clone() } else { Json::Null })?;
        let learned: Option<Json> = run.learned(node)?;
        source.options.retain(|option, value| !value.is_null() && option != "partitions");
        if let Some(order) = learned.as_ref().map(|learned| &learned["date_order"]).filter(|order| order.is_string()) {
            source.options.entry("date_order").or_insert(order.clone());
        }
        if node.op == "cmapss" {
            let columns = fleet::schema(fleet::SENSORS, Column::number("", Role::Label)).columns;
            source.headless_names = columns.into_iter().filter(|it| it.role != Role::Label).map(|it| it.name).collect();
        }
        source.unit = source.list("unit").pop().or(training.unit.clone());
        source.time =
            Some(source.list("time")).filter(|time| !time.is_empty()).unwrap_or(Vec::from_iter(training.time.clone()));
        source.options.retain(|option, _| option != "unit" && option != "time");
        for (option, value) in given.as_object().into_iter().flatten() {
            let kept = source.options.get(option).filter(|_| LISTS.contains(&option.as_str()));
            let value = match kept {
                Some(kept) => [kept, value]
                    .into_iter()
                    .flat_map(|it| it.as_array().cloned().unwrap_or(vec![it.clone()]))
                    .collect(),
                None => value.clone(),
            };
            source.options.insert(option.clone(), value);
        }
        source.gap = Cuts::of(&source.options.clone().into(), learned.as_ref())?;
        Ok(source)
    }

    /// An option that holds names.
    pub(crate) fn list(&self, option: &str) -> Vec<String> {
        self.options.get(option).and_then(|value| OneOrMany::deserialize(value).ok()).map_or(Vec::new(), |list| list.0)
    }

    /// `read` with these options, each of `changes` in place of its own. A null takes an option away.
    pub(crate) fn read(&self, changes: Json) -> Result<Read> {
        let mut options = self.options.clone();
        options.extend(changes.as_object().cloned().unwrap_or_default());
        options.retain(|_, value| !value.is_null());
        options.entry("path").or_insert(json!("-"));
        Ok(serde_json::from_value(options.into())?)
    }

    /// For data with the columns `present`.
    pub(crate) fn keys(&self, present: &[&str]) -> Keys {
        let has = |name: &String, keyword: &str| name == keyword || present.contains(&name.as_str());
        let mut keys = Keys { unit: self.list("unit").pop(), time: self.list("time"), notes: Vec::new() };
        if let Some(unit) = self.unit.as_ref().filter(|_| keys.unit.is_none()) {
            keys.unit = has(unit, "file").then(|| unit.clone());
            let note = format!("There is no column `{unit}`, so all rows count as one unit; --unit names another.");
            keys.notes.extend(keys.unit.is_none().then_some(note));
        }
        if keys.time.is_empty() {
            if self.time.iter().all(|name| has(name, "none")) || has(&self.time.join(","), "none") {
                keys.time.clone_from(&self.time);
            } else {
                let names = quoted_list(&self.time);
                keys.notes.push(format!("There is no time {names}, so no gap can be seen; --time names another."));
            }
        }
        keys
    }
}
