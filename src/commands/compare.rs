//! What differed between saved runs.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use anyhow::Result;
use sensift_runtime::SavedRun;
use sensift_schemas::{Metric, Ranking, Record, Selection, Split};
use serde_json::Value as Json;

use super::WrongUsage;
use crate::summary::{figure, render};

const SHOWN_RANKS: usize = 5;

/// Named facts about one run, in order.
type Facts = Vec<(String, String)>;

fn flatten(value: &Json, path: String, facts: &mut Facts) {
    match value {
        Json::Object(entries) => entries.iter().for_each(|(key, value)| flatten(value, format!("{path}.{key}"), facts)),
        leaf => facts
            .push((path[1.min(path.len())..].to_owned(), leaf.as_str().map_or_else(|| leaf.to_string(), String::from))),
    }
}

fn setup(run: &SavedRun) -> Result<Facts> {
    let mut facts = vec![("version".to_owned(), run.version.clone())];
    flatten(&run.pipeline()?, String::new(), &mut facts);
    let content = |(input, number): (&sensift_runtime::InputFile, usize)| {
        (format!("content of input {number}"), input.fingerprint.chars().take(12).collect())
    };
    facts.extend(run.inputs.iter().zip(1..).map(content));
    Ok(facts)
}

/// Each record of the run's tables of `R`, with the name of its table and its axes.
fn records<R: Record>(run: &SavedRun) -> Result<Vec<(String, R)>> {
    let mut records = Vec::new();
    for (name, table) in run.tables(R::KIND)? {
        let label = |axes: Vec<(&str, String)>| {
            axes.iter().fold(name.to_owned(), |label, (axis, value)| format!("{label} {axis}={value}"))
        };
        records.extend(table.labelled_records()?.into_iter().map(|(axes, record)| (label(axes), record)));
    }
    Ok(records)
}

fn results(run: &SavedRun) -> Result<Facts> {
    let (rankings, mut subsets, mut metrics) =
        (records::<Ranking>(run)?, records::<Selection>(run)?, records::<Metric>(run)?);
    subsets.retain(|(_, subset)| subset.chosen);
    metrics.retain(|(_, metric)| metric.split == Split::Test.name() && metric.metric != "seconds");
    // Runs of one selector each line up, whichever selector it was.
    let only = rankings
        .first()
        .map(|(_, row)| row.selector.clone())
        .filter(|first| rankings.iter().all(|(_, row)| row.selector == *first));
    let named =
        |selector: &String| if only.as_ref() == Some(selector) { "chosen".to_owned() } else { selector.clone() };
    let orders = rankings.chunk_by(|_, next| next.1.rank > 1).map(|rows| {
        let sensors: Vec<&str> = rows.iter().take(SHOWN_RANKS).map(|(_, row)| row.sensor.as_str()).collect();
        (format!("{}: {}", rows[0].0, named(&rows[0].1.selector)), sensors.join(", "))
    });
    let subsets = subsets
        .iter()
        .map(|(table, subset)| (format!("{table}: {}", named(&subset.selector)), subset.sensors.join(", ")));
    let scores = metrics.iter().map(|(table, row)| {
        (format!("{table}: test {} of {} on {}", row.metric, row.model, named(&row.selector)), figure(row.value))
    });
    Ok(orders.chain(subsets).chain(scores).collect())
}

/// A table of the facts on which the runs do not all agree.
fn differences(what: &str, names: &[String], runs: Vec<Facts>) -> String {
    let by_name: Vec<HashMap<&String, &String>> =
        runs.iter().map(|facts| facts.iter().map(|(name, value)| (name, value)).collect()).collect();
    let mut seen = HashSet::new();
    let row = |name: &String| {
        [name.clone()]
            .into_iter()
            .chain(by_name.iter().map(|facts| facts.get(name).map_or("-".into(), |value| value.to_string())))
            .collect()
    };
    let all = runs.iter().flatten().map(|(name, _)| name).filter(|name| seen.insert(*name)).map(row);
    let rows: Vec<Vec<String>> = all.filter(|row: &Vec<String>| row[2..].iter().any(|cell| *cell != row[1])).collect();
    if rows.is_empty() {
        return format!("The {what} are the same.\n");
    }
    let header = [""].into_iter().chain(names.iter().map(String::as_str)).collect();
    render(&format!("The {what} differ"), header, rows.into_iter(), names.len() + 1) + "\n"
}

pub fn compare(folders: &[PathBuf]) -> Result<String> {
    let runs: Vec<SavedRun> =
        folders.iter().map(|folder| SavedRun::open(folder).map_err(WrongUsage::from)).collect::<Result<_>>()?;
    let names: Vec<String> = folders.iter().map(|folder| folder.display().to_string()).collect();
    let of_each = |facts: fn(&SavedRun) -> Result<Facts>| runs.iter().map(facts).collect::<Result<Vec<_>>>();
    Ok([
        differences("pipelines and inputs", &names, of_each(setup)?),
        differences("results", &names, of_each(results)?),
    ]
    .join("\n"))
}
