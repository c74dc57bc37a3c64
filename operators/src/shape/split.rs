use anyhow::{Result, ensure};
use schemars::JsonSchema;
use sensift_kernels::sampling::shuffled;
use sensift_runtime::{About, Context, Family, Mistakes, Operator, Run, Table, Value, numbers};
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
        Self { test: 0.2, validation: 0.1, by: By::Auto, horizon: 0 }
    }
}

/// How many of `count` remain once `share` is held out. Something always remains.
fn kept(count: usize, share: f64) -> usize {
    // The nudge keeps 0.8 x 10 from rounding down to 7.
    ((count as f64 * (1.0 - share) + 1e-9) as usize).max(count.min(1))
}

impl SplitRows {
    /// The split of each of `count` things in order, as the ends of training and of validation.
    fn ends(&self, count: usize, has_test: bool) -> [(Split, usize); 3] {
        let before_test = if has_test { count } else { kept(count, self.test) };
        [(Split::Train, kept(before_test, self.validation)), (Split::Validation, before_test), (Split::Test, count)]
    }

    fn by_time(&self, unit: &[Run], has_test: bool, runs: &mut Vec<Run>) {
        let first = unit[0].rows.start;
        let ends =
            self.ends(unit.iter().filter(|run| run.split != Split::Test).map(|run| run.rows.len()).sum(), has_test);
        for run in unit {
            let mut start = run.rows.start;
            for (split, end) in ends {
                let end = if split == Split::Test { run.rows.end } else { (first + end).clamp(start, run.rows.end) };
                Run { rows: start..end, split, ..*run }.append_to(runs);
                start = end;
            }
        }
    }

    fn assign(&self, data: &Table, context: &Context) -> Result<Vec<Run>> {
        let given = data.runs();
        let has_test = given.iter().any(|run| run.split == Split::Test);
        let mut units: Vec<u32> = given.iter().filter(|run| run.split != Split::Test).map(|run| run.unit).collect();
        units.dedup();
        let mut runs = Vec::new();
        if self.by == By::Time || (self.by == By::Auto && units.len() < ENOUGH_UNITS) {
            given.chunk_by(|a, b| a.unit == b.unit).for_each(|unit| self.by_time(unit, has_test, &mut runs));
            return Ok(runs);
        }
        ensure!(units.len() >= 3, "holding out whole units needs at least 3, and there are {}", units.len());
        let ends = self.ends(units.len(), has_test);
        let split_at =
            |place: usize| ends.iter().find(|(_, end)| place < *end).map_or(Split::Test, |(split, _)| *split);
        let splits: std::collections::HashMap<u32, Split> = shuffled(units, context.seed())
            .into_iter()
            .enumerate()
            .map(|(place, unit)| (unit, split_at(place)))
            .collect();
        for run in given {
            let split = if run.split == Split::Test { Split::Test } else { splits[&run.unit] };
            Run { split, ..run }.append_to(&mut runs);
        }
        let count = |split| {
            let mut units: Vec<u32> = runs.iter().filter(|run| run.split == split).map(|run| run.unit).collect();
            units.dedup();
            units.len()
        };
        let [train, validation, test] = Split::ALL.map(count);
        context.note(format!("Held out whole units: {train} train, {validation} validate and {test} test."));
        Ok(runs)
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
        Ok((schema, ahead))
    }
}

impl Operator for SplitRows {
    const ABOUT: About = About {
        name: "split",
        family: Family::Shape,
        example: "{ op: split, from: log, with: { test: 0.2, validation: 0.1 } }",
    };

    fn check(&self, data: Option<&Schema>, mistakes: &mut Mistakes) -> Option<Schema> {
        mistakes.within("test", self.test, 0.0..=0.9);
        mistakes.within("validation", self.validation, 0.0..=0.9);
        mistakes.within("horizon", self.horizon, 0..=MOST_LOOK_BACK);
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

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        let runs = self.assign(context.data()?, context)?;
        let data = context.data()?.with_runs(&runs);
        if self.horizon == 0 {
            return Ok(vec![data.into()]);
        }
        let (schema, ahead) = self.look_ahead(data.schema()).map_err(anyhow::Error::msg)?;
        let mut labels = data.values(&data.schema().target().map_err(anyhow::Error::msg)?.name)?;
        for run in &runs {
            let (labels, lost) = (&mut labels[run.rows.clone()], self.horizon.min(run.rows.len()));
            labels[..lost].fill(f64::NAN);
            labels.rotate_left(lost);
        }
        Ok(vec![data.with_schema(schema).with_column(ahead, &numbers(labels)).into()])
    }
}
