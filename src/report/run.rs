//! A finished run's tables, by kind.
//!
//! `for_each` repeats a table's rows for each variant. Most sections show each model and selector in its first.

use std::collections::HashMap;
use std::hash::Hash;

use anyhow::Result;
use arrow::array::Array;
use arrow::util::display::array_value_to_string;
use sensift_runtime::{Batch, Finished, Kind, Plan, Table};
use sensift_schemas::{ALL_SENSORS, Column, NO_SENSORS, Ranking, Record, Role, predictions};
use serde::Deserialize;

use crate::summary::{Answer, Entrant, answers};

/// The name and value of each axis.
pub type Variant = Vec<(String, String)>;

pub struct Run<'a> {
    pub plan: &'a Plan,
    pub finished: &'a Finished,
    pub answers: Vec<Answer>,
    /// Each selector's ranking, that of the first answer first.
    pub rankings: Vec<Vec<Ranking>>,
    /// Each node that saved a model, by position, and what the model predicts.
    targets: Vec<(usize, String)>,
}

/// The items under each key, in the order in which the keys first appear.
pub fn grouped<T, K: Hash + Eq + Clone>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<(K, Vec<T>)> {
    let (mut places, mut groups) = (HashMap::new(), Vec::<(K, Vec<T>)>::new());
    for item in items {
        let place = *places.entry(key(&item)).or_insert_with_key(|key| {
            groups.push((key.clone(), Vec::new()));
            groups.len() - 1
        });
        groups[place].1.push(item);
    }
    groups
}

/// Each name once, in order.
pub fn distinct<'a>(names: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    grouped(names, |name| *name).into_iter().map(|(name, _)| name.clone()).collect()
}

/// A cell of any type as text.
pub fn text_at(array: &dyn Array, row: usize) -> String {
    let text = array_value_to_string(array, row).unwrap_or_default();
    text.strip_suffix(".0").filter(|_| array.data_type().is_floating()).map(String::from).unwrap_or(text)
}

/// The model and the selector of a row, where the table has them.
pub fn identity_at(table: &Table, batch: &Batch, row: usize) -> [String; 2] {
    [predictions::MODEL, predictions::SELECTOR]
        .map(|name| table.schema().columns.iter().position(|column| column.name == name))
        .map(|position| position.map(|position| text_at(&batch.columns[position], row)).unwrap_or_default())
}

pub fn variant_at(table: &Table, batch: &Batch, row: usize) -> Variant {
    table.axes_at(batch, row).into_iter().map(|(axis, value)| (axis.to_owned(), value)).collect()
}

pub fn variant_in_words(variant: &Variant) -> String {
    variant.iter().map(|(axis, value)| format!("{axis} = {value}")).collect::<Vec<_>>().join(", ")
}

pub fn entrant_name(entrant: &Entrant) -> String {
    match entrant.selector.as_str() {
        NO_SENSORS => entrant.in_words().into(),
        ALL_SENSORS => format!("{} on all sensors", entrant.model),
        selector => format!("{} on {selector}'s sensors", entrant.model),
    }
}

fn rows(table: &Table) -> impl Iterator<Item = (&Batch, usize)> {
    table.batches().flat_map(|batch| (0..batch.len()).map(move |row| (batch, row)))
}

/// Of each model and selector, the records of the table and variant in which it first appears.
pub fn first_records<'a, R: Record>(tables: impl IntoIterator<Item = &'a Table>) -> Result<Vec<R>> {
    let (mut firsts, mut records) = (HashMap::new(), Vec::new());
    for (place, table) in tables.into_iter().enumerate() {
        let tells_apart = |column: &Column| {
            column.role == Role::Axis || [predictions::MODEL, predictions::SELECTOR].contains(&column.name.as_str())
        };
        // Then all its rows stand or fall together, and there may be millions.
        if !table.is_empty() && !table.schema().columns.iter().any(tells_apart) {
            if firsts.entry(Default::default()).or_insert((place, Variant::default())).0 == place {
                records.append(&mut table.records()?);
            }
            continue;
        }
        for (record, (batch, row)) in table.records()?.into_iter().zip(rows(table)) {
            let source = (place, variant_at(table, batch, row));
            if *firsts.entry(identity_at(table, batch, row)).or_insert_with(|| source.clone()) == source {
                records.push(record);
            }
        }
    }
    Ok(records)
}

#[derive(Deserialize)]
struct SavedModels {
    target: String,
}

impl<'a> Run<'a> {
    pub fn of(plan: &'a Plan, finished: &'a Finished) -> Result<Self> {
        let makes_models = |node: &usize| plan.nodes[*node].entry.outputs.iter().any(|port| port.kind == Kind::Model);
        let target = |node: usize| {
            Some((node, serde_json::from_str::<SavedModels>(finished.nodes.get(node)?.learned.as_ref()?).ok()?.target))
        };
        let first_copies = (0..plan.nodes.len()).filter(|&node| plan.nodes[node].copy <= 1);
        let targets = first_copies.filter(makes_models).filter_map(target).collect();
        let mut run = Self { plan, finished, answers: answers(finished)?, rankings: Vec::new(), targets };
        let mut rankings = grouped(run.records::<Ranking>()?, |row| row.selector.clone());
        rankings.sort_by_key(|(selector, _)| run.answers.first().is_none_or(|answer| answer.selector != *selector));
        run.rankings = rankings.into_iter().map(|(_, ranking)| ranking).collect();
        Ok(run)
    }

    /// The outputs of a kind that have rows, with their names.
    pub fn tables(&self, kind: &'static str) -> impl Iterator<Item = (&'a str, &'a Table)> + use<'a> {
        let outputs = self.finished.outputs.iter();
        let wanted = outputs.filter(move |(_, other, table)| *other == Kind::Results(kind) && !table.is_empty());
        wanted.map(|(name, _, table)| (name.as_str(), table))
    }

    /// See [`first_records`].
    pub fn records<R: Record>(&self) -> Result<Vec<R>> {
        first_records(self.tables(R::KIND).map(|(_, table)| table))
    }

    /// Every record of the first table of its kind.
    pub fn varied<R: Record>(&self) -> Result<Vec<(Variant, R)>> {
        let Some((_, table)) = self.tables(R::KIND).next() else { return Ok(Vec::new()) };
        Ok(rows(table).map(|(batch, row)| variant_at(table, batch, row)).zip(table.records()?).collect())
    }

    /// `title`, with the output's name if there are several of its kind.
    pub fn title(&self, title: &str, kind: &'static str, output: &str) -> String {
        if self.tables(kind).count() > 1 { format!("{title} ({output})") } else { title.into() }
    }

    pub fn answer_of(&self, selector: &str) -> Option<&Answer> {
        self.answers.iter().find(|answer| answer.selector == selector)
    }

    /// The model and sensors that the headline speaks of.
    pub fn lead(&self) -> Option<&Entrant> {
        self.answers.iter().find_map(|answer| answer.score.as_ref())
    }

    pub fn target(&self) -> &str {
        self.targets.first().map_or("the target", |(_, target)| target)
    }

    /// The target of the model that an output came from.
    pub fn target_of(&self, output: &str) -> &str {
        let links = self.plan.outputs.iter().filter(|(name, _)| name == output).flat_map(|(_, links)| links.first());
        let mut sources = links.flat_map(|link| self.plan.nodes[link.node].links());
        let found = sources.find_map(|source| self.targets.iter().find(|(node, _)| *node == source.node));
        found.map_or(self.target(), |(_, target)| target)
    }

    /// The label of an axis of errors.
    pub fn error_label(&self, measure: &str) -> String {
        if measure == "RMSE" { format!("RMSE, in units of {}", self.target()) } else { "share of rows wrong".into() }
    }
}
