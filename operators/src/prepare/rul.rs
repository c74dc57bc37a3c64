use std::collections::HashMap;
use std::ops::Range;

use anyhow::{Result, ensure};
use arrow::util::display::array_value_to_string;
use schemars::JsonSchema;
use sensift_runtime::{
    About, Block, Context, Derived, Family, Filter, FilterKind, Intake, Kind, Mistakes, Operator, PassKind, Port,
    Replay, Run, Stretch, Summary, Table, Value, numbers,
};
use sensift_schemas::{Column, Role, Schema, Split, quoted_list};
use serde::{Deserialize, Serialize};

use crate::span::ticks_per_second;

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
#[derive(Clone, Serialize, Deserialize)]
enum Clock {
    Rows,
    Plain,
    Hours { ticks_a_second: f64 },
}

impl Filter for Clock {
    const KIND: &'static str = "life_clock";
    type Memory = f64;
    const SPANS_GAPS: bool = true;

    fn remembers(&self) -> bool {
        matches!(self, Clock::Rows)
    }

    fn apply(&self, rows: &mut f64, inputs: &[&[f64]], output: &mut Vec<f64>) {
        output.extend(inputs[0].iter().map(|&ticks| match self {
            Clock::Rows => std::mem::replace(rows, *rows + 1.0),
            Clock::Plain => ticks,
            Clock::Hours { ticks_a_second } => ticks / ticks_a_second / 3600.0,
        }));
    }
}

/// `table` with its [`Clock`] as `column`.
fn with_clock(table: &Table, column: &Column, context: &Context) -> Result<Table> {
    let Some(position) = table.schema().columns.iter().position(|column| column.role == Role::Time) else {
        return context.derive(table, &[Derived { column: column.clone(), inputs: Vec::new(), filter: Clock::Rows }]);
    };
    let ticks_a_second = ticks_per_second(&table.schema().columns[position]);
    let clock = ticks_a_second.map_or(Clock::Plain, |ticks_a_second| Clock::Hours { ticks_a_second });
    context.derive(&table.with_cast(column.clone(), position)?, &[Derived::new(column.clone(), column, clock)])
}

/// Remaining life from the time, the unit's failure and its last time. With one input, that is the life already.
#[derive(Clone, Serialize, Deserialize)]
struct Life {
    cap: Option<f64>,
}

impl Filter for Life {
    const KIND: &'static str = "life";
    type Memory = ();

    fn apply(&self, (): &mut (), inputs: &[&[f64]], output: &mut Vec<f64>) {
        let cap = self.cap.unwrap_or(f64::INFINITY);
        output.extend((0..inputs[0].len()).map(|row| {
            let until =
                |times: &[f64]| Some(times[row] - inputs[0][row]).filter(|life| *life >= 0.0).unwrap_or(f64::NAN);
            let (life, at_least) = match inputs {
                [_, failure, end] if failure[row].is_nan() => (f64::NAN, until(end)),
                [_, failure, _] => (until(failure), f64::NAN),
                _ => (inputs[0][row], f64::NAN),
            };
            if life > cap || at_least >= cap { cap } else { life }
        }));
    }
}

/// What the rows of one unit show.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Ending {
    unit: usize,
    last_time: f64,
    /// The position and time of its first row that is marked as failed.
    marked: Option<(usize, f64)>,
}

/// Its columns are the time and any marks, in a table whose segments are its units.
#[derive(Serialize, Deserialize)]
struct Endings;

impl Summary for Endings {
    const KIND: &'static str = "endings";
    type State = Vec<Ending>;

    fn update(&self, block: &Block) -> Vec<Ending> {
        let (times, marks) = (&block.columns[0], block.columns.get(1));
        let ending = |Stretch { rows, number }: &Stretch| Ending {
            unit: *number,
            last_time: times[rows.clone()].iter().copied().fold(f64::NAN, f64::max),
            marked: marks
                .and_then(|marks| rows.clone().find(|&row| marks[row].abs() > 0.0))
                .map(|row| (block.offset + row, times[row])),
        };
        block.stretches.iter().map(ending).collect()
    }

    fn merge(&self, state: &mut Vec<Ending>, next: Vec<Ending>) {
        for next in next {
            match state.last_mut().filter(|last| last.unit == next.unit) {
                Some(last) => {
                    (last.last_time, last.marked) = (last.last_time.max(next.last_time), last.marked.or(next.marked))
                }
                None => state.push(next),
            }
        }
    }
}

/// Each unit's name and rows.
fn units(table: &Table) -> Result<Vec<(String, Range<usize>)>> {
    let (rows, position) =
        (table.unit_rows(), table.schema().columns.iter().position(|column| column.role == Role::Unit));
    let firsts = || rows.iter().map(|rows| rows.start..rows.start + 1).collect();
    let names = position.map(|position| table.column_in(firsts(), position)).transpose()?;
    let name = |unit: usize| names.as_ref().map_or(Ok(String::new()), |names| array_value_to_string(names, unit));
    rows.iter().enumerate().map(|(unit, rows)| Ok((name(unit)?, rows.clone()))).collect()
}

/// When each unit in the table of `failures` failed.
fn listed_failures(failures: &Table, data: &Table, context: &Context) -> Result<HashMap<String, f64>> {
    let kind = |table: &Table| table.schema().first(Role::Time).map(|time| time.data_type.is_temporal());
    ensure!(
        failures.schema().first(Role::Unit).is_some() && kind(failures).is_some() && kind(failures) == kind(data),
        "the table of failures must be read with a `unit`, and a `time` of the same kind as the data's"
    );
    let clock = Column::number(failures.schema().free_name("clock"), Role::Internal);
    let times = with_clock(failures, &clock, context)?.values(&clock.name)?;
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
    /// `data` with the three `columns` that [`Life`] reads.
    fn with_endings(&self, data: &Table, [clock, failure, end]: &[Column; 3], context: &Context) -> Result<Table> {
        let listed =
            context.has_input(FAILURES.name).then(|| listed_failures(context.table(FAILURES.name)?, data, context));
        let (listed, flags) = (listed.transpose()?, self.failed.as_deref());
        ensure!(flags.is_none() || listed.is_none(), "give it the option `failed` or the input `failures`, not both");
        flags.map(|name| data.number_position(name)).transpose()?;
        let (units, timed) = (units(data)?, with_clock(data, clock, context)?);
        let whole = |((_, rows), unit): (&(String, Range<usize>), u32)| Run {
            rows: rows.clone(),
            unit,
            segment: unit,
            split: Split::Train,
        };
        let columns: Vec<&str> = [clock.name.as_str()].into_iter().chain(flags).collect();
        let endings = context.summarise(
            &timed.with_runs(&units.iter().zip(0..).map(whole).collect::<Vec<_>>()),
            &columns,
            Endings,
        )?;
        let failed_at = |((name, rows), ending): (&(String, Range<usize>), &Ending)| match (flags, &listed) {
            (Some(_), _) => ending.marked.map(|(row, time)| if row == rows.start { ending.last_time } else { time }),
            (_, Some(listed)) => listed.get(name).copied(),
            _ => Some(ending.last_time),
        };
        let failures: Vec<Option<f64>> = units.iter().zip(&endings).map(failed_at).collect();
        let running = failures.iter().filter(|failure| failure.is_none()).count();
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
        let lengths = || units.iter().map(|(_, rows)| rows.len());
        // A unit that failed at no known time has no labels at all.
        let ends =
            failures.iter().zip(&endings).map(|(failure, it)| if failure.is_some() { f64::NAN } else { it.last_time });
        let failures = numbers(failures.iter().map(|failure| failure.unwrap_or(f64::NAN)).collect());
        timed.with_repeated(failure.clone(), failures, lengths())?.with_repeated(
            end.clone(),
            numbers(ends.collect()),
            lengths(),
        )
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
    const FILTERS: &'static [FilterKind] = &[FilterKind::of::<Clock>(), FilterKind::of::<Life>()];
    const INTAKE: Intake = Intake::Stream;
    const PASSES: &'static [PassKind] = &[PassKind::summary::<Endings>()];

    fn check(&self, data: Option<&Schema>, mistakes: &mut Mistakes) -> Option<Schema> {
        mistakes.within("cap", self.cap.unwrap_or(1.0), 1e-9..=1e18);
        let (mut schema, label, uncapped) = self.columns(data?, mistakes);
        schema.put(label);
        schema.put(uncapped);
        Some(schema)
    }

    fn replay(&self) -> Replay {
        Replay::Unchanged
    }

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        let (schema, label, uncapped) = self.columns(context.data()?.schema(), &mut Mistakes::default());
        let data = context.data()?.with_schema(schema);
        let passing =
            ["clock", "failure", "end"].map(|name| Column::number(data.schema().free_name(name), Role::Internal));
        let (ended, inputs) = match data.schema().target() {
            Ok(Column { name, role, .. }) => {
                ensure!(
                    *role == Role::Label,
                    "the target `{name}` does not count down; read the data with no target, and `rul` makes one"
                );
                (data.clone(), vec![name.clone()])
            }
            Err(_) => {
                (self.with_endings(&data, &passing, context)?, passing.iter().map(|it| it.name.clone()).collect())
            }
        };
        let life = |(column, cap)| Derived { column, inputs: inputs.clone(), filter: Life { cap } };
        let labelled = context.derive(&ended, &[(label, self.cap), (uncapped, None)].map(life))?;
        Ok(vec![labelled.retain_columns(|column| !passing.contains(column)).into()])
    }
}
