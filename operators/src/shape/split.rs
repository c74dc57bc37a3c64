use std::collections::HashMap;

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use sensift_kernels::sampling::shuffled;
use sensift_runtime::{About, Context, Family, Intake, Mistakes, Operator, Replay, Run, Table, Value};
use sensift_schemas::{Column, Role, Schema, Split};
use serde::{Deserialize, Serialize};

use crate::columns::MOST_LOOK_BACK;

/// With fewer units than this, too few would be left to train on.
const ENOUGH_UNITS: usize = 5;

/// Marks each row as training, validation or test.
///
/// Rows that the source already marked as test rows stay so, and then only the validation rows are chosen here.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct SplitRows {
    /// The share that tests.
    test: f64,
    /// The share of the rest that validates.
    validation: f64,
    /// What is held out.
    by: By,
    /// Forecast the target this many rows ahead. A row whose label lies past the end of its split or unit gets none.
    horizon: usize,
    /// For cross-validation: which of `folds` tests, from 1. Folds are groups of units, or blocks forward in time with
    /// the rows after them dropped. Test rows that the source marked are dropped too, and `test` is not used.
    fold: Option<usize>,
    /// How many folds there are.
    folds: usize,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum By {
    /// By unit if there are at least five, and otherwise by time.
    Auto,
    /// The last rows of each unit.
    Time,
    /// Whole units, drawn with the run's seed.
    Unit,
}

impl Default for SplitRows {
    fn default() -> Self {
        Self { test: 0.2, validation: 0.1, by: By::Auto, horizon: 0, fold: None, folds: 5 }
    }
}

/// How many of `count` remain once `share` is held out. Something always remains.
fn kept(count: usize, share: f64) -> usize {
    // The nudge keeps 0.8 x 10 from rounding down to 7.
    ((count as f64 * (1.0 - share) + 1e-9) as usize).max(count.min(1))
}

impl SplitRows {
    /// Cuts `count` things in order into training, validation and test. Any that are left over are dropped.
    fn ends(&self, count: usize, has_test: bool, is_by_time: bool) -> [(Split, usize); 3] {
        let (before_test, end) = match self.fold {
            None => (if has_test { count } else { kept(count, self.test) }, count),
            Some(fold) if is_by_time => (fold * count / (self.folds + 1), (fold + 1) * count / (self.folds + 1)),
            Some(fold) => (count - (fold * count / self.folds - (fold - 1) * count / self.folds), count),
        };
        [(Split::Train, kept(before_test, self.validation)), (Split::Validation, before_test), (Split::Test, end)]
    }

    fn by_time(&self, open: &[Run], has_test: bool) -> Vec<Run> {
        let mut runs = Vec::new();
        for unit in open.chunk_by(|a, b| a.unit == b.unit) {
            let (first, ends) =
                (unit[0].rows.start, self.ends(unit.iter().map(|run| run.rows.len()).sum(), has_test, true));
            for run in unit {
                let mut start = run.rows.start;
                for (split, end) in ends {
                    let end = (first + end).clamp(start, run.rows.end);
                    Run { rows: start..end, split, ..*run }.append_to(&mut runs);
                    start = end;
                }
            }
        }
        runs
    }

    fn by_unit(&self, open: &[Run], units: Vec<u32>, has_test: bool, context: &Context) -> Result<Vec<Run>> {
        let (count, least) = (units.len(), self.fold.map_or(3, |_| self.folds));
        ensure!(count >= least, "holding out whole units needs at least {least}, and there are {count}");
        let (mut units, ends) = (shuffled(units, context.seed(), 0), self.ends(count, has_test, false));
        // The fold's units come last, where the test units stand.
        units.rotate_left(self.fold.map_or(0, |fold| fold * count / self.folds));
        let split_at =
            |place: usize| ends.iter().find(|(_, end)| place < *end).map_or(Split::Test, |(split, _)| *split);
        let splits: HashMap<u32, Split> =
            units.into_iter().enumerate().map(|(place, unit)| (unit, split_at(place))).collect();
        let [train, validation, test] = [ends[0].1, ends[1].1 - ends[0].1, count - ends[1].1];
        let test = if test > 0 { format!(" and {test} test") } else { String::new() };
        context.note(format!("Held out whole units: {train} train, {validation} validate{test}."));
        Ok(open.iter().map(|run| Run { split: splits[&run.unit], ..run.clone() }).collect())
    }

    fn assign(&self, data: &Table, context: &Context) -> Result<Table> {
        let (marked, open): (Vec<Run>, Vec<Run>) = data.runs().into_iter().partition(|run| run.split == Split::Test);
        let units: Vec<u32> = open.chunk_by(|a, b| a.unit == b.unit).map(|unit| unit[0].unit).collect();
        let mut runs = if self.by == By::Time || (self.by == By::Auto && units.len() < ENOUGH_UNITS) {
            let runs = self.by_time(&open, !marked.is_empty());
            let rows = |split| runs.iter().filter(|run| run.split == split).map(|run| run.rows.len()).sum::<usize>();
            let [train, validation, test] = Split::ALL.map(rows);
            if validation + test > 0 {
                context.note(format!("Held out the last rows: {train} train, {validation} validate and {test} test."));
            }
            runs
        } else {
            self.by_unit(&open, units, !marked.is_empty(), context)?
        };
        runs.extend(marked.into_iter().filter(|_| self.fold.is_none()));
        runs.sort_by_key(|run| run.rows.start);
        data.cut_to(&runs)
    }

    /// The schema in which the target's column holds its live readings, and the column of the new target.
    fn look_ahead(&self, schema: &Schema) -> Result<(Schema, Column), String> {
        if schema.first(Role::LiveTarget).is_some() {
            return Err("the target has a horizon already".into());
        }
        let (target, mut schema) = (schema.target()?.clone(), schema.clone());
        let ahead =
            Column { name: schema.free_name(&format!("{}[t+{}]", target.name, self.horizon)), ..target.clone() };
        schema.put(Column { role: Role::LiveTarget, ..target });
        schema
            .columns
            .iter_mut()
            .filter(|column| column.role == Role::Uncapped)
            .for_each(|column| column.role = Role::Other);
        Ok((schema, ahead))
    }
}

impl Operator for SplitRows {
    const ABOUT: About = About {
        name: "split",
        family: Family::Shape,
        example: "{ op: split, from: log, with: { test: 0.2, validation: 0.1 } }",
    };
    const INTAKE: Intake = Intake::Stream;

    fn check(&self, data: Option<&Schema>, mistakes: &mut Mistakes) -> Option<Schema> {
        mistakes.within("test", self.test, 0.0..=0.9);
        mistakes.within("validation", self.validation, 0.0..=0.9);
        mistakes.within("horizon", self.horizon, 0..=MOST_LOOK_BACK);
        if mistakes.within("folds", self.folds, 2..=1000) {
            mistakes.within("fold", self.fold.unwrap_or(1), 1..=self.folds);
        }
        if self.by == By::Unit && data?.first(Role::Unit).is_none() {
            mistakes.add("by", "the data has no units; name their column with `unit` where it is read");
        }
        if self.horizon == 0 {
            return data.cloned();
        }
        let (mut schema, ahead) = mistakes.take("horizon", self.look_ahead(data?))?;
        schema.put(ahead);
        Some(schema)
    }

    fn replay(&self) -> Replay {
        Replay::Unchanged
    }

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        let data = self.assign(context.data()?, context)?;
        if self.horizon == 0 {
            return Ok(vec![data.into()]);
        }
        let (schema, ahead) = self.look_ahead(data.schema()).map_err(anyhow::Error::msg)?;
        let target = data.number_position(&data.schema().target().map_err(anyhow::Error::msg)?.name)?;
        Ok(vec![data.with_schema(schema).with_look_ahead(ahead, target, self.horizon)?.into()])
    }
}
