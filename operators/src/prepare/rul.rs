use std::collections::HashMap;

use anyhow::{Context as _, Result, ensure};
use arrow::datatypes::{DataType, TimeUnit};
use arrow::util::display::array_value_to_string;
use schemars::JsonSchema;
use sensift_runtime::{About, Context, Family, Kind, Mistakes, Operator, Port, Table, Value, numbers};
use sensift_schemas::{Column, Role, Schema, quoted_list};
use serde::Deserialize;

use crate::sources::target::times;

pub const RUL: &str = "rul";
const FAILURES: Port = Port { name: "failures", kind: Kind::Data, required: false };

/// Makes remaining useful life the target, as the label `rul`.
///
/// Life is counted in the time column's units: hours for timestamps, and rows if there is no time. Failures come from
/// the column `failed`, or from the input `failures`, a table read with a `unit` and the `time` of each failure. With
/// neither, every unit is taken to fail at its last row. A unit that has not failed is labelled only where it is known
/// to outlast `cap`, and rows after a failure get no label. If the data has a countdown already, it is only capped.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Rul {
    /// The most that the label may be, since early wear seldom shows. By default there is no cap.
    cap: Option<f64>,
    /// A column that is not 0 at a unit's failure, or in all the rows of a unit that failed at its last.
    failed: Option<String>,
}

/// The time of each row, in the units of the label.
fn clock(table: &Table) -> Result<Option<Vec<f64>>> {
    let ticks_a_second = match table.schema().first(Role::Time).map(|time| &time.data_type) {
        Some(DataType::Timestamp(TimeUnit::Second, _)) => 1.0,
        Some(DataType::Timestamp(TimeUnit::Millisecond, _)) => 1e3,
        Some(DataType::Timestamp(TimeUnit::Microsecond, _)) => 1e6,
        Some(DataType::Timestamp(TimeUnit::Nanosecond, _)) => 1e9,
        _ => return times(table),
    };
    Ok(times(table)?.map(|times| times.iter().map(|ticks| ticks / ticks_a_second / 3600.0).collect()))
}

/// Each unit's name and rows.
fn units(table: &Table) -> Result<Vec<(String, std::ops::Range<usize>)>> {
    let position = table.schema().columns.iter().position(|column| column.role == Role::Unit);
    let (mut units, mut previous, mut offset) = (Vec::<(String, std::ops::Range<usize>)>::new(), None, 0);
    for batch in table.batches() {
        for run in batch.runs.iter() {
            match units.last_mut().filter(|_| previous == Some(run.unit)) {
                Some((_, rows)) => rows.end = offset + run.rows.end,
                None => {
                    let name = position
                        .map(|position| array_value_to_string(&batch.columns[position], run.rows.start))
                        .transpose()?;
                    units.push((name.unwrap_or_default(), offset + run.rows.start..offset + run.rows.end));
                }
            }
            previous = Some(run.unit);
        }
        offset += batch.len();
    }
    Ok(units)
}

/// When each unit in the table of `failures` failed.
fn listed_failures(failures: &Table, data: &Table) -> Result<HashMap<String, f64>> {
    let kind = |table: &Table| table.schema().first(Role::Time).map(|time| time.data_type.is_temporal());
    let times =
        clock(failures)?.filter(|_| failures.schema().first(Role::Unit).is_some() && kind(failures) == kind(data));
    let times = times
        .context("the table of failures must be read with a `unit`, and a `time` of the same kind as the data's")?;
    let (known, listed) = (units(data)?, units(failures)?);
    for (name, rows) in &listed {
        ensure!(
            rows.len() == 1,
            "unit `{name}` has {} failures; give each life between repairs a unit name of its own",
            rows.len()
        );
    }
    let strangers: Vec<&String> =
        listed.iter().map(|(name, _)| name).filter(|name| known.iter().all(|(other, _)| other != *name)).collect();
    ensure!(strangers.is_empty(), "the table of failures names units that the data lacks: {}", quoted_list(&strangers));
    Ok(listed.into_iter().map(|(name, rows)| (name, times[rows.start])).collect())
}

impl Rul {
    /// Each row's remaining life where that is known, and otherwise the least that it can be.
    fn lives(&self, data: &Table, context: &Context) -> Result<(Vec<f64>, Vec<f64>)> {
        let times = clock(data)?.unwrap_or_else(|| (0..data.len()).map(|row| row as f64).collect());
        let flags = self.failed.as_ref().map(|name| data.values(name)).transpose()?;
        let listed = context
            .has_input(FAILURES.name)
            .then(|| listed_failures(context.table(FAILURES.name)?, data))
            .transpose()?;
        ensure!(flags.is_none() || listed.is_none(), "give it the option `failed` or the input `failures`, not both");
        let (units, mut running) = (units(data)?, 0);
        let (mut exact, mut at_least) = (vec![f64::NAN; data.len()], vec![f64::NAN; data.len()]);
        for (name, rows) in &units {
            let end = times[rows.clone()].iter().copied().fold(f64::NAN, f64::max);
            let failure = match (&flags, &listed) {
                (Some(flags), _) => rows
                    .clone()
                    .find(|&row| flags[row].abs() > 0.0)
                    .map(|row| if row == rows.start { end } else { times[row] }),
                (_, Some(listed)) => listed.get(name).copied(),
                _ => Some(end),
            };
            running += usize::from(failure.is_none());
            let lives = if failure.is_some() { &mut exact } else { &mut at_least };
            rows.clone().for_each(|row| {
                lives[row] = Some(failure.unwrap_or(end) - times[row]).filter(|life| *life >= 0.0).unwrap_or(f64::NAN)
            });
        }
        ensure!(running < units.len(), "no unit has failed, so there is no remaining life to learn from");
        context.note(match (running, self.cap) {
            (0, _) if flags.is_none() && listed.is_none() => "Took every unit to have failed at its last row.".into(),
            (0, _) => "Every unit has failed.".into(),
            (_, Some(cap)) => format!(
                "{running} of {} units have not failed; only their rows with at least {cap} to go are labelled.",
                units.len()
            ),
            (_, None) => format!(
                "{running} of {} units have not failed; with no `cap`, none of their rows can be labelled.",
                units.len()
            ),
        });
        Ok((exact, at_least))
    }

    /// The schema in which what tells of failure is not an input, and the columns of the label and its uncapped values.
    fn columns(&self, data: &Schema, mistakes: &mut Mistakes) -> (Schema, Column, Column) {
        let mut schema = data.clone();
        if let Some(failed) = &self.failed {
            mistakes.take("failed", data.column(failed));
            schema
                .columns
                .iter_mut()
                .filter(|column| column.name == *failed || column.needs_any(&[failed]))
                .for_each(|column| *column = Column { role: Role::Other, sensors: Vec::new(), ..column.clone() });
        }
        if data.first(Role::Uncapped).is_some() || data.first(Role::LiveTarget).is_some() {
            mistakes.need::<()>(Err("remaining life must be made once, and before any horizon"));
        }
        let label = schema.target().map_or_else(|_| schema.free_name(RUL), |target| target.name.clone());
        let uncapped = Column::number(schema.free_name(&format!("{label}_uncapped")), Role::Uncapped);
        (schema, Column::number(label, Role::Label), uncapped)
    }
}

impl Operator for Rul {
    const ABOUT: About =
        About { name: "rul", family: Family::Prepare, example: "{ op: rul, from: fleet, with: { cap: 125 } }" };
    const INPUTS: &'static [Port] = &[Port::DATA, FAILURES];

    fn check(&self, data: Option<&Schema>, mistakes: &mut Mistakes) -> Option<Schema> {
        mistakes.within("cap", self.cap.unwrap_or(1.0), 1e-9..=1e18);
        let (mut schema, label, uncapped) = self.columns(data?, mistakes);
        schema.put(label);
        schema.put(uncapped);
        Some(schema)
    }

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        let (schema, label, uncapped) = self.columns(context.data()?.schema(), &mut Mistakes::default());
        let data = context.data()?.with_schema(schema);
        let (exact, at_least) = match data.schema().target() {
            Ok(Column { name, role, .. }) => {
                ensure!(
                    *role == Role::Label,
                    "the target `{name}` does not count down; read the data with no target, and `rul` makes one"
                );
                (data.values(name)?, vec![f64::NAN; data.len()])
            }
            Err(_) => self.lives(&data, context)?,
        };
        let cap = self.cap.unwrap_or(f64::INFINITY);
        let capped = exact
            .iter()
            .zip(at_least)
            .map(|(&life, at_least)| if life > cap || at_least >= cap { cap } else { life })
            .collect();
        Ok(vec![data.with_column(label, &numbers(capped)).with_column(uncapped, &numbers(exact)).into()])
    }
}
