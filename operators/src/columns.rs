//! Options that name columns.

use schemars::JsonSchema;
use sensift_runtime::{Context, Mistakes, OneOrMany};
use sensift_schemas::{Column, Role, Schema, Selection, quoted_list, unknown};
use serde::{Deserialize, Serialize};

/// The most rows that a lag, a delay or a window may reach back.
pub const MOST_LOOK_BACK: usize = 100_000;

/// Names, globs such as `gyro_*`, or the words `target` and `sensors`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Columns(OneOrMany<String>);

/// The names that equal `pattern` or, if there is none, that match it as a glob.
pub fn matching<'a>(kind: &str, pattern: &str, names: &[&'a str]) -> Result<Vec<&'a str>, String> {
    if let Some(name) = names.iter().find(|name| **name == pattern) {
        return Ok(vec![name]);
    }
    // Units often stand in brackets, so only `*` and `?` are special.
    let glob = glob::Pattern::new(&glob::Pattern::escape(pattern).replace("[*]", "*").replace("[?]", "?"));
    let found: Vec<&str> =
        names.iter().copied().filter(|name| glob.as_ref().is_ok_and(|glob| glob.matches(name))).collect();
    if found.is_empty() { Err(unknown(kind, pattern, names.iter().copied())) } else { Ok(found) }
}

/// The command line cuts its lists at commas, which a name may hold too.
fn rejoined(mut patterns: &[String], names: &[&str]) -> Vec<String> {
    let most_parts = names.iter().map(|name| name.split(',').count()).max().unwrap_or(1);
    let mut joined = Vec::new();
    while !patterns.is_empty() {
        let is_name = |&parts: &usize| names.contains(&patterns[..parts].join(",").as_str());
        let parts = (2..=most_parts.min(patterns.len())).rev().find(is_name).unwrap_or(1);
        joined.push(patterns[..parts].join(","));
        patterns = &patterns[parts..];
    }
    joined
}

/// The names that match any of `patterns`, each once, in the order of the patterns.
pub fn find_all<'a>(
    option: &'static str,
    kind: &str,
    patterns: &[String],
    names: &[&'a str],
    mistakes: &mut Mistakes,
) -> Vec<&'a str> {
    let mut seen = std::collections::HashSet::new();
    let patterns = rejoined(patterns, names);
    let found = patterns.iter().filter_map(|pattern| mistakes.take(option, matching(kind, pattern, names)));
    found.flatten().filter(|name| seen.insert(*name)).collect()
}

impl Columns {
    pub fn sensors() -> Self {
        Self(["sensors".to_owned()].into())
    }

    /// The columns that features may be derived from, ordered by name. `target` gives the target's live readings.
    pub fn resolve<'a>(&self, schema: &'a Schema, mistakes: &mut Mistakes) -> Vec<&'a Column> {
        let names: Vec<&str> = schema.columns.iter().map(|column| column.name.as_str()).collect();
        let is_input =
            |column: &&Column| matches!(column.role, Role::Sensor | Role::Feature | Role::Estimate | Role::TargetLag);
        let mut found = Vec::new();
        for pattern in self.0.iter() {
            let columns = match (pattern.as_str(), schema.column(pattern)) {
                (_, Ok(column)) if is_input(&column) || schema.live_target() == Ok(column) => Ok(vec![column]),
                (_, Ok(column)) if column.role == Role::Label => schema.live_target().map(|target| vec![target]),
                (_, Ok(_)) => Err(format!("`{pattern}` is not a sensor, a feature or the target's readings")),
                ("target", _) => schema.live_target().map(|target| vec![target]),
                ("sensors", _) => Ok(schema.with_roles(&[Role::Sensor])),
                _ => matching("column", pattern, &names)
                    .map(|names| names.iter().filter_map(|name| schema.column(name).ok()).filter(is_input).collect()),
            };
            found.extend(mistakes.take("columns", columns).into_iter().flatten());
        }
        found.sort_by(|a, b| a.name.cmp(&b.name));
        found.dedup();
        found
    }

    /// Like [`Columns::resolve`], for features that read the present row, which must not be the answer.
    pub fn resolve_known<'a>(&self, schema: &'a Schema, mistakes: &mut Mistakes) -> Vec<&'a Column> {
        let columns = self.resolve(schema, mistakes);
        for Column { name, .. } in columns.iter().filter(|column| column.role == Role::Target) {
            mistakes
                .add("columns", format!("a feature of the present `{name}` would give the answer away; lag it first"));
        }
        columns
    }
}

/// A feature computed from `source`. One that comes from the target is never ranked.
pub fn feature_of(source: &Column, name: String) -> Column {
    let is_of_target = matches!(source.role, Role::Target | Role::LiveTarget | Role::TargetLag);
    source.derive(name, if is_of_target { Role::TargetLag } else { Role::Feature })
}

/// The sensors' names, or what a selector says when there are none.
pub fn some_sensors(schema: &Schema) -> Result<Vec<&str>, String> {
    let carried: Vec<&String> = schema.with_roles(&[Role::Other]).into_iter().map(|column| &column.name).collect();
    match schema.sensors() {
        sensors if !sensors.is_empty() => Ok(sensors),
        _ if carried.is_empty() => Err("the data has no sensor that can be used".into()),
        _ => Err(format!(
            "the data has no sensor that can be used; if it has one reading a row, `pivot` (--pivot) it by those of {} that name the series",
            quoted_list(&carried)
        )),
    }
}

/// The sensors of every chosen subset in the node's `selection` input, sorted.
pub fn chosen_sensors(context: &Context) -> anyhow::Result<Vec<String>> {
    let chosen =
        context.records::<Selection>()?.into_iter().filter(|subset| subset.chosen).flat_map(|subset| subset.sensors);
    Ok(chosen.collect::<std::collections::BTreeSet<_>>().into_iter().collect())
}

/// The check of an operator that ties sensors to the target.
pub fn check_target_and_sensors(data: Option<&Schema>, mistakes: &mut Mistakes) -> Option<Schema> {
    mistakes.need(data?.target());
    mistakes.need(some_sensors(data?));
    None
}
