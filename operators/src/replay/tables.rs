//! New data from files: read, reshaped as in the run, and handed on a batch at a time.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};
use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::Float64Type;
use sensift_runtime::{
    Action, Batch, Context, Mistakes, Operator, Program, Registry, Replay, Run, SavedNode, SavedRun, Table, Value,
    class_names, numbers,
};
use sensift_schemas::{Column, Role, Schema, Split};
use serde_json::{Value as Json, json};

use super::predictor::Predictor;
use super::rows::{Rows, Start};
use super::source::{Cuts, Keys, lacking};
use super::stages::{Columns, recipes};
use crate::columns::matching;
use crate::gaps::{Gap, Pace};
use crate::sources::read::Read;
use crate::timeline::ticks;

/// A node that is replayed on the whole table.
pub(super) struct Reshaping {
    pub node: SavedNode,
    /// Each column that it computes.
    programs: Vec<(String, Program)>,
    gap: Option<Cuts>,
}

/// Follows a table's units and gaps from batch to batch.
struct Cutter {
    time: Option<usize>,
    gap: Gap,
    pace: Pace,
    /// The unit and segment of the latest row.
    latest: Option<(u32, u32)>,
}

/// The numbers of a column or, if it names `classes`, their codes. A class that the run never saw is missing.
pub(crate) fn readings(cells: &ArrayRef, classes: &[String]) -> Result<Vec<f64>> {
    let code = |name: &str| classes.iter().position(|class| class == name).map_or(f64::NAN, |code| code as f64);
    Ok(match cells.as_primitive_opt::<Float64Type>() {
        Some(values) if classes.is_empty() => values.values().to_vec(),
        Some(values) => values.values().iter().map(|value| code(&(value + 0.0).to_string())).collect(),
        None => {
            let names =
                cells.as_string_opt::<i32>().filter(|_| !classes.is_empty()).context("it does not hold numbers")?;
            names.iter().map(|name| name.map_or(f64::NAN, code)).collect()
        }
    })
}

impl Cutter {
    fn new(schema: &Schema, gap: &Cuts) -> Result<Self> {
        let time = schema.columns.iter().position(|column| column.role == Role::Time);
        Ok(Self { time, gap: gap.resolve(schema.first(Role::Time))?, pace: Pace::default(), latest: None })
    }

    /// With no columns yet.
    fn cut(&mut self, batch: &Batch) -> Result<Rows> {
        let (times, mut rows) = (self.time.map(|time| ticks(&batch.columns[time])).transpose()?, Rows::default());
        for run in batch.runs.iter() {
            match self.latest.replace((run.unit, run.segment)) {
                Some(latest) if latest == (run.unit, run.segment) => {}
                Some((unit, _)) if unit == run.unit => rows.extend(0, 0, Start::AfterGap),
                _ => {
                    self.pace = Pace::default();
                    rows.extend(0, 0, Start::NewUnit);
                }
            }
            for row in run.rows.clone() {
                let is_cut = times.as_ref().is_some_and(|times| self.pace.step(times[row], self.gap));
                rows.extend(1, 0, if is_cut { Start::AfterGap } else { Start::Continues });
            }
        }
        Ok(rows)
    }
}

fn cut_at(gap: &Cuts, table: &Table) -> Result<Table> {
    let (mut cutter, mut runs) = (Cutter::new(table.schema(), gap)?, Vec::new());
    let (mut end, mut segment) = (0, 0);
    for batch in table.batches() {
        for stretch in cutter.cut(batch)?.stretches {
            segment += u32::from(stretch.start != Start::Continues);
            let own = &batch.runs[batch.runs.partition_point(|run| run.rows.end <= stretch.rows.start)];
            Run { rows: end + stretch.rows.start..end + stretch.rows.end, segment, ..*own }.append_to(&mut runs);
        }
        end += batch.len();
    }
    Ok(table.with_runs(&runs))
}

impl Reshaping {
    pub fn new(run: &SavedRun, node: &SavedNode, registry: &Registry) -> Result<Self> {
        let SavedNode { name, op, replay, .. } = node;
        ensure!(
            *replay != Replay::WarmRows,
            "node `{name}` ({op}) cannot be replayed before one that reshapes the rows"
        );
        let (recipes, mut columns) = (recipes(run, node, registry)?, Columns::default());
        let names: Vec<String> = recipes.iter().map(|recipe| recipe.column.clone()).collect();
        columns.add(recipes);
        let programs = names.into_iter().map(|name| (name.clone(), Program::new(&[columns.formula(&name)]))).collect();
        let learned: Option<Json> = if *replay == Replay::Again { run.learned(node)? } else { None };
        let gap = learned.map(|learned| Cuts::of(&node.with, Some(&learned))).transpose()?;
        Ok(Self { node: node.clone(), programs, gap })
    }

    /// A column whose inputs are absent is left out, since the model may not need it.
    fn apply(&self, table: &Table) -> Result<Table> {
        let mut result = table.clone();
        for (name, program) in &self.programs {
            let Ok(inputs) = program.inputs().iter().map(|name| table.values(name)).collect::<Result<Vec<_>>>() else {
                continue;
            };
            let (mut memory, mut computed, mut unit) = (program.start(), [Vec::new()], None);
            for run in table.runs() {
                memory.cross_gap(unit.replace(run.unit) != Some(run.unit));
                let inputs: Vec<&[f64]> = inputs.iter().map(|values| &values[run.rows.clone()]).collect();
                program.apply(&mut memory, &inputs, run.rows.len(), &mut computed)?;
            }
            let column = table.schema().column(name).cloned().unwrap_or_else(|_| Column::number(name, Role::Feature));
            result = result.with_column(column, &numbers(computed.concat()));
        }
        self.gap.as_ref().map_or(Ok(result.clone()), |gap| cut_at(gap, &result))
    }

    fn node(&self) -> Action {
        let SavedNode { name, op, with, .. } = self.node.clone();
        let mut with = with.as_object().cloned().unwrap_or_default();
        if op == "pivot" {
            // New data may lack the target, and its gaps are those of the run.
            with.retain(|option, _| option != "target" && option != "task");
            with.insert("gap".into(), "never".into());
        }
        Action::Node { name: name.split('[').next().unwrap_or_default().into(), op, with: with.into() }
    }
}

impl Predictor {
    pub fn files(&self) -> Result<Vec<PathBuf>> {
        self.source.read(Json::Null)?.files()
    }

    /// The columns that the first file has, if it is given these `names`.
    fn peek(&self, names: &Json) -> Result<Vec<String>> {
        let changes = json!({
            "target": null, "unit": null, "time": "none", "sensors": null, "ignore": null, "text": null, "names": names,
        });
        let mut mistakes = Mistakes::default();
        let schema = self.source.read(changes)?.check(None, &mut mistakes).unwrap_or_default();
        mistakes.into_result().map(|()| schema.columns.into_iter().map(|column| column.name).collect())
    }

    /// `read`, for no more columns than are needed.
    fn reader(&self, context: &Context) -> Result<Read> {
        let mut names = json!(self.source.options.get("names"));
        let mut present = self.peek(&names)?;
        if present.len() == self.source.headless_names.len() && present[0] == "column_1" {
            names = json!(self.source.headless_names);
            present = self.peek(&names)?;
        }
        let present: Vec<&str> = present.iter().map(String::as_str).collect();
        let Keys { unit, time, notes } = self.source.keys(&present);
        notes.into_iter().for_each(|note| context.note(note));
        let time = if time.is_empty() { json!("none") } else { json!(time) };
        let mut changes = json!({ "names": names, "unit": unit, "time": time, "gap": "never", "task": null });
        if self.reshaping.is_empty() {
            lacking(self.readings(), &present)?;
            let is_text = |name: &&String| self.classes_of(name).iter().any(|class| class.parse::<f64>().is_err());
            let (text, sensors): (Vec<&String>, Vec<&String>) = self.readings().iter().partition(is_text);
            (changes["target"], changes["ignore"], changes["text"]) = (Json::Null, Json::Null, json!(text));
            changes["sensors"] = if self.readings().is_empty() { Json::Null } else { json!(sensors) };
        } else {
            for option in ["sensors", "ignore", "text"].into_iter().filter(|it| self.source.options.contains_key(*it)) {
                let patterns = self.source.list(option).into_iter();
                changes[option] = patterns.filter(|pattern| matching("", pattern, &present).is_ok()).collect();
            }
            changes["target"] = json!(self.source.list("target").pop().filter(|name| present.contains(&name.as_str())));
            let has_classes = self.training.live_target.is_some() && !self.classes.is_empty();
            changes["task"] = json!(if has_classes { "classify" } else { "regress" });
        }
        self.source.read(changes)
    }

    /// The actions that give the table for [`Predictor::rows`].
    pub fn actions(self: &Arc<Self>) -> Vec<Action> {
        let own = self.clone();
        let mut actions = vec![Action::work(move |context| {
            let table = own.reader(context)?.run(context)?.into_iter().find_map(|value| match value {
                Value::Table(table) => Some(table),
                _ => None,
            });
            let table = table.context("`read` gave no table")?;
            if own.reshaping.is_empty() { Ok(table) } else { cut_at(&own.source.gap, &context.hold(&table)?) }
        })];
        for (place, step) in self.reshaping.iter().enumerate() {
            let own = self.clone();
            // No new row is for training, so a program that learns cannot quietly learn again.
            let split = if step.node.op == "external" { Split::Test } else { Split::Train };
            actions.push(Action::work(move |context| {
                let data = context.data()?;
                Ok(data.with_runs(&data.runs().into_iter().map(|run| Run { split, ..run }).collect::<Vec<_>>()))
            }));
            actions.extend(matches!(step.node.replay, Replay::Again | Replay::CompleteRows).then(|| step.node()));
            actions.push(Action::work(move |context| own.reshaping[place].apply(&context.hold(context.data()?)?)));
        }
        actions
    }

    /// Turns each batch of a table with this `schema`, in their order, into the rows that the model needs.
    pub fn rows<'a>(&'a self, schema: &'a Schema) -> Result<impl FnMut(&Batch) -> Result<Rows> + Send + 'a> {
        lacking(self.readings(), &schema.columns.iter().map(|column| &column.name).collect::<Vec<_>>())?;
        let positions: Vec<usize> = self.readings().iter().filter_map(|name| schema.position(name).ok()).collect();
        let gap = if self.reshaping.is_empty() { self.source.gap.clone() } else { Cuts::default() };
        let mut cutter = Cutter::new(schema, &gap)?;
        Ok(move |batch: &Batch| {
            let column = |&position: &usize| {
                let (Column { name, classes, .. }, cells) = (&schema.columns[position], &batch.columns[position]);
                let named = if classes.is_empty() { cells.clone() } else { class_names(classes, cells)? };
                readings(&named, self.classes_of(name)).with_context(|| format!("column `{name}`"))
            };
            Ok(Rows { columns: positions.iter().map(column).collect::<Result<_>>()?, ..cutter.cut(batch)? })
        })
    }
}
