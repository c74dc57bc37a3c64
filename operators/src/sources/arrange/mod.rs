//! Puts rows in order of unit and time, and marks where each unit runs.

mod sorting;
mod steps;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context as _, Result, bail, ensure};
use arrow::array::{ArrayRef, Int64Array, StringArray};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use sensift_runtime::{Context, Derived, Filter, Run, Table};
use sensift_schemas::{Column, Role, Split};
use serde::{Deserialize, Serialize};

use super::tally::Tally;
use sorting::sort_within_units;
use steps::Walk;
pub use steps::{Steps, Walking};

const MOST_UNITS: usize = 5_000_000;

/// Where the rows came from. The default is no file.
#[derive(Default)]
pub struct Origins {
    pub paths: Vec<PathBuf>,
    /// The table's row at which each file starts.
    pub starts: Vec<usize>,
}

/// Training rows.
fn unit_runs(lengths: impl IntoIterator<Item = usize>) -> Vec<Run> {
    Run::of_units(lengths.into_iter().map(|rows| (rows, Split::Train)))
}

fn internal(table: &Table, name: &str) -> Column {
    Column::number(table.schema().free_name(name), Role::Internal)
}

fn without(table: &Table, columns: &[&Column]) -> Table {
    table.retain_columns(|column| !columns.contains(&column))
}

/// Puts the units in the order of their names, and makes the column one of integers if its names all are.
fn order_by_unit(table: &Table, context: &Context) -> Result<Table> {
    let whole = table.with_runs(&unit_runs([table.len()]));
    let Some(position) = table.schema().columns.iter().position(|column| column.role == Role::Unit) else {
        return Ok(whole);
    };
    let name = &table.schema().columns[position].name;
    let tally = Tally::of(table, position, MOST_UNITS, context)?;
    let tally = tally.with_context(|| format!("`{name}` has more than the limit of {MOST_UNITS} units"))?;
    ensure!(!tally.has_blanks, "a row has no unit in `{name}`");
    // One file may store the numbers of its units as integers, and another as floats.
    let plain =
        |name: &'_ str| name.strip_suffix(".0").filter(|it| it.parse::<i64>().is_ok()).unwrap_or(name).to_owned();
    let integer = |name: &str| name.parse::<i64>().ok().filter(|number| number.to_string() == name);
    let are_integers = tally.names.iter().all(|(name, _)| integer(&plain(name)).is_some());
    let mut units: BTreeMap<(Option<i64>, String), Vec<usize>> = BTreeMap::new();
    for (spelling, (name, _)) in tally.names.iter().enumerate() {
        units.entry((integer(&plain(name)).filter(|_| are_integers), plain(name))).or_default().push(spelling);
    }
    let mut places = vec![0; tally.names.len()];
    units.values().enumerate().for_each(|(place, spellings)| spellings.iter().for_each(|&it| places[it] = place));
    let lengths = || units.values().map(|spellings| spellings.iter().map(|&it| tally.names[it].1).sum::<usize>());

    let ordered = match &tally.stretches {
        Some(stretches) => {
            let rows = unit_runs(stretches.iter().map(|(_, length)| *length)).into_iter().map(|run| run.rows);
            let mut placed: Vec<_> = stretches.iter().map(|(spelling, _)| places[*spelling]).zip(rows).collect();
            placed.sort_by_key(|(place, _)| *place);
            context.reorder(&whole, &placed.into_iter().map(|(_, rows)| rows).collect::<Vec<_>>())?
        }
        None => {
            let codes = tally.names.iter().zip(&places).map(|((name, _), &place)| (name.clone(), place as f64));
            let key = internal(table, "place");
            let coded = whole.with_codes(key.clone(), position, codes.collect())?;
            without(&sort_within_units(&coded, &key.name, context)?, &[&key])
        }
    };
    let names: ArrayRef = if are_integers {
        Arc::new(units.keys().map(|(number, _)| *number).collect::<Int64Array>())
    } else if table.schema().columns[position].data_type == DataType::Utf8 {
        Arc::new(StringArray::from_iter_values(units.keys().map(|(_, name)| name)))
    } else {
        cast(
            &StringArray::from_iter_values(units.keys().map(|(_, name)| name)),
            &table.schema().columns[position].data_type,
        )?
    };
    let column = Column::new(name, names.data_type().clone(), Role::Unit);
    ordered.with_runs(&unit_runs(lengths())).with_repeated(column, names, lengths())
}

/// Follows a unit's clock.
#[derive(Clone, Serialize, Deserialize)]
enum Reading {
    /// The latest time, so that a row with none stays behind the row before it.
    Latest,
    /// How often it has gone back.
    Falls,
}

impl Filter for Reading {
    const KIND: &'static str = "clock_reading";
    type Memory = (Option<f64>, f64);

    fn apply(&self, (latest, falls): &mut Self::Memory, inputs: &[&[f64]], output: &mut Vec<f64>) {
        output.extend(inputs[0].iter().map(|&time| {
            if !time.is_nan() {
                *falls += f64::from(latest.replace(time + 0.0).is_some_and(|before| time < before));
            }
            match self {
                Reading::Latest => latest.unwrap_or(f64::NEG_INFINITY),
                Reading::Falls => *falls,
            }
        }));
    }
}

/// The table with whole files moved, if that is all it takes.
fn order_files(
    table: &Table,
    time: &str,
    walk: &Walk,
    origins: &Origins,
    context: &Context,
) -> Result<Option<(Table, Steps)>> {
    let Some(pieces) = walk.ordered_pieces() else { return Ok(None) };
    let ends = pieces.iter().skip(1).map(|next| next.position).chain([table.len()]);
    let mut pieces: Vec<_> = pieces.iter().zip(ends).collect();
    pieces.sort_by(|(a, _), (b, _)| a.unit.cmp(&b.unit).then(a.time.total_cmp(&b.time)));
    let ranges: Vec<_> = pieces.into_iter().map(|(first, end)| first.position..end).collect();
    let moved = context.reorder(table, &ranges)?.with_runs(&table.runs());
    let steps = Walk::of(&moved, time, origins, context)?.steps;
    Ok(steps.is_in_order().then_some((moved, steps)))
}

/// None if the clock starts again, as when a logger restarts from 0, so that the rows should stay as they are.
fn order_rows(
    table: &Table,
    time: &Column,
    found: Steps,
    origins: &Origins,
    context: &Context,
) -> Result<Option<(Table, Steps)>> {
    let [ticks, key, falls] = ["ticks", "key", "falls"].map(|name| internal(table, name));
    let timed = table.with_cast(ticks.clone(), table.schema().position(&time.name).map_err(anyhow::Error::msg)?)?;
    let readings =
        [Derived::new(key.clone(), &ticks, Reading::Latest), Derived::new(falls.clone(), &ticks, Reading::Falls)];
    let sorted = sort_within_units(&without(&context.derive(&timed, &readings)?, &[&ticks]), &key.name, context)?;
    // Sorting recordings whose clocks overlap would shuffle them into one another.
    let Walk { steps, switches, first_switch, .. } = Walk::of(&sorted, &time.name, origins, context)?;
    let is_shuffled = 10 * switches > table.len() && switches > origins.paths.len() * table.unit_rows().len();
    if let Some([a, b]) = first_switch.filter(|_| is_shuffled).map(|files| files.map(|it| origins.paths[it].display()))
    {
        bail!(
            "{a} and {b} cover the same times in `{}`; if they are separate recordings, set the unit to `file`, or to the column that tells them apart",
            time.name
        );
    }
    let laps = Walk::of(&sorted, &falls.name, origins, context)?.steps;
    let restarts = !time.data_type.is_temporal() && laps.rises + laps.all_falls() > 10 * found.all_falls();
    Ok((!restarts).then(|| (without(&sorted, &[&key, &falls]), steps)))
}

fn order_by_time(
    table: Table,
    time: &Column,
    walk: &Walk,
    origins: &Origins,
    context: &Context,
) -> Result<(Table, Steps)> {
    if walk.steps.is_in_order() {
        return Ok((table, walk.steps));
    }
    let name = &time.name;
    let ordered = match order_files(&table, name, walk, origins, context)? {
        None => order_rows(&table, time, walk.steps, origins, context)?,
        moved => moved,
    };
    context.note(match ordered {
        Some(_) => format!("Rows were out of order, and were sorted by `{name}`."),
        None => format!("`{name}` starts again, so rows keep their order, and no lag reaches across a restart."),
    });
    Ok(ordered.unwrap_or((table, walk.steps)))
}

/// `table` has rows, as they stand in the files. `time_candidate` becomes the time if it increases.
pub fn arrange(table: Table, time_candidate: Option<&str>, origins: &Origins, context: &Context) -> Result<Table> {
    let mut table = order_by_unit(&table, context)?;
    let stated = table.schema().first(Role::Time).cloned();
    let Some(time) = stated.clone().or(time_candidate.map(|name| Column::number(name, Role::Time))) else {
        return Ok(table);
    };
    let walk = Walk::of(&table, &time.name, origins, context)?;
    if stated.is_none() {
        if !walk.steps.looks_like_time() {
            return Ok(table);
        }
        let mut schema = table.schema().clone();
        schema.put(time.clone());
        table = table.with_schema(schema);
    }
    let (table, steps) = order_by_time(table, &time, &walk, origins, context)?;
    steps.report(&time.name, context);
    Ok(table)
}
