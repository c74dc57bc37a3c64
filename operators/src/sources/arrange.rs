//! Puts rows in order of unit and time, and marks where each unit runs.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};
use arrow::array::{Array, ArrayRef, AsArray, Int64Array};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use sensift_runtime::{Context, Run, Table};
use sensift_schemas::{Column, Role, Split};

use super::target::times;
use crate::timeline::counted;

/// A clock may now and then be set back, or a file be out of place.
const MOST_BACKWARD_SHARE: f64 = 0.01;

/// Where the rows came from. The default is no file.
#[derive(Default)]
pub struct Origins {
    pub paths: Vec<PathBuf>,
    /// The table's row at which each file starts.
    pub starts: Vec<usize>,
}

impl Origins {
    fn file_of(&self, row: usize) -> usize {
        self.starts.partition_point(|&start| start <= row).saturating_sub(1)
    }
}

/// How a column moves from each row to the next of its unit.
#[derive(Clone, Copy, Default)]
pub struct Steps {
    rises: usize,
    repeats: usize,
    falls: usize,
    falls_between_files: usize,
    timeless: usize,
}

impl Steps {
    /// `latest` is the time and file of the unit's last row that had a time.
    pub fn add(&mut self, latest: &mut Option<(f64, usize)>, time: f64, file: usize) {
        if time.is_nan() {
            self.timeless += 1;
        } else if let Some((before, its_file)) = latest.replace((time, file)) {
            self.rises += usize::from(time > before);
            self.repeats += usize::from(time == before);
            *(if its_file == file { &mut self.falls } else { &mut self.falls_between_files }) +=
                usize::from(time < before);
        }
    }

    fn of(rows: impl Iterator<Item = usize>, times: &[f64], units: &[u32], origins: &Origins) -> Self {
        let (mut steps, mut latest) = (Self::default(), vec![None; unit_count(units)]);
        rows.for_each(|row| steps.add(&mut latest[units[row] as usize], times[row], origins.file_of(row)));
        steps
    }

    pub fn is_in_order(&self) -> bool {
        self.falls + self.falls_between_files == 0
    }

    /// Whether the column mostly rises, and hardly ever falls within a file.
    pub fn looks_like_time(&self) -> bool {
        // A logger that stamps a burst of rows alike repeats its times, but a sensor that only rises is rare.
        self.rises > 0
            && 19 * self.rises >= self.repeats + self.timeless
            && self.falls as f64 <= MOST_BACKWARD_SHARE * self.rises as f64
    }

    /// For rows in their final order.
    pub fn report(&self, time: &str, context: &Context) {
        if self.repeats > 0 {
            let advice = if 2 * self.repeats > self.rises {
                "; if they are of several devices, name the `unit` (--unit), or `pivot` them"
            } else {
                ""
            };
            context.note(format!("Kept {} with a duplicate time in `{time}`{advice}.", counted(self.repeats, "row")));
        }
        if self.timeless > 0 {
            context.note(format!(
                "Kept {} with no time in `{time}`, each behind the row before it.",
                counted(self.timeless, "row")
            ));
        }
    }
}

fn unit_count(units: &[u32]) -> usize {
    units.iter().max().map_or(0, |&last| last as usize + 1)
}

/// Numbers the units in the order of their names, and makes the column one of integers if its names all are.
fn number_units(table: Table) -> Result<(Table, Vec<u32>)> {
    let Some(position) = table.schema().columns.iter().position(|column| column.role == Role::Unit) else {
        let units = vec![0; table.len()];
        return Ok((table, units));
    };
    let (name, array) = (&table.schema().columns[position].name, cast(&table.column(position)?, &DataType::Utf8)?);
    let (mut names, mut known, mut units) = (Vec::new(), HashMap::new(), Vec::<u32>::with_capacity(array.len()));
    for cell in array.as_string::<i32>() {
        let Some(cell) = cell else { bail!("a row has no unit in `{name}`") };
        // One file may store the numbers of its units as integers, and another as floats.
        let cell = cell.strip_suffix(".0").filter(|whole| whole.parse::<i64>().is_ok()).unwrap_or(cell);
        let repeated = units.last().copied().filter(|&last| names[last as usize] == cell);
        units.push(repeated.unwrap_or_else(|| {
            *known.entry(cell).or_insert_with(|| {
                names.push(cell);
                names.len() as u32 - 1
            })
        }));
    }
    let integer = |name: &&str| name.parse::<i64>().ok().filter(|number| number.to_string() == **name);
    let integers: Option<Vec<i64>> = names.iter().map(integer).collect();
    let mut order: Vec<usize> = (0..names.len()).collect();
    order.sort_by_key(|&unit| (integers.as_ref().map(|integers| integers[unit]), names[unit]));
    let mut places = vec![0; names.len()];
    order.into_iter().zip(0..).for_each(|(unit, place)| places[unit] = place);
    let table = match integers {
        Some(integers) => {
            let values: ArrayRef = Arc::new(units.iter().map(|&unit| integers[unit as usize]).collect::<Int64Array>());
            table.with_column(Column::new(name, DataType::Int64, Role::Unit), &values)
        }
        None => table.clone(),
    };
    Ok((table, units.into_iter().map(|unit| places[unit as usize]).collect()))
}

/// Sorting recordings whose clocks overlap would shuffle them into one another.
fn refuse_interleaving(order: &[u64], units: &[u32], time: &str, origins: &Origins) -> Result<()> {
    let pairs =
        || order.windows(2).map(|pair| (pair[0] as usize, pair[1] as usize)).filter(|&(a, b)| units[a] == units[b]);
    let in_two_files = |&(a, b): &(usize, usize)| origins.file_of(a) != origins.file_of(b);
    let switches = pairs().filter(in_two_files).count();
    if let Some((a, b)) = pairs()
        .find(in_two_files)
        .filter(|_| 10 * switches > order.len() && switches > origins.paths.len() * unit_count(units))
    {
        let [a, b] = [a, b].map(|row| origins.paths[origins.file_of(row)].display());
        bail!(
            "{a} and {b} cover the same times in `{time}`; if they are separate recordings, set the unit to `file`, or to the column that tells them apart"
        );
    }
    Ok(())
}

/// Whether the stretches between falls of the clock cover the same times, as when a logger restarts from 0.
fn restarts(order: &[u64], keys: &[f64], units: &[u32]) -> bool {
    let mut latest = vec![(f64::NEG_INFINITY, 0); unit_count(units)];
    let stretch = |(&key, &unit): (&f64, &u32)| {
        let (before, falls) = latest[unit as usize];
        latest[unit as usize] = (key, falls + usize::from(key < before));
        latest[unit as usize].1
    };
    let stretches: Vec<usize> = keys.iter().zip(units).map(stretch).collect();
    let switches = order.windows(2).filter(|pair| {
        let [a, b] = [pair[0] as usize, pair[1] as usize];
        units[a] == units[b] && stretches[a] != stretches[b]
    });
    switches.count() > 10 * latest.iter().map(|(_, falls)| falls).sum::<usize>()
}

/// The rows by unit and time. A row with no time stays behind the row before it.
fn order_by_time(
    time: &Column,
    times: &[f64],
    units: &[u32],
    origins: &Origins,
    context: &Context,
) -> Result<Option<Vec<u64>>> {
    let mut latest = vec![f64::NEG_INFINITY; unit_count(units)];
    let carry = |(&time, &unit): (&f64, &u32)| {
        latest[unit as usize] = if time.is_nan() { latest[unit as usize] } else { time + 0.0 };
        latest[unit as usize]
    };
    let keys: Vec<f64> = times.iter().zip(units).map(carry).collect();
    let mut order: Vec<u64> = (0..units.len() as u64).collect();
    order.sort_by(|&a, &b| {
        units[a as usize].cmp(&units[b as usize]).then(keys[a as usize].total_cmp(&keys[b as usize]))
    });
    refuse_interleaving(&order, units, &time.name, origins)?;
    if !time.data_type.is_temporal() && restarts(&order, &keys, units) {
        context.note(format!(
            "`{}` starts again, so rows keep their order, and no lag reaches across a restart.",
            time.name
        ));
        return Ok(None);
    }
    context.note(format!("Rows were out of order, and were sorted by `{}`.", time.name));
    Ok(Some(order))
}

/// `table` has rows, as they stand in the files. `time_candidate` becomes the time if it increases.
pub fn arrange(table: Table, time_candidate: Option<&str>, origins: &Origins, context: &Context) -> Result<Table> {
    let (mut table, mut units) = number_units(table)?;
    let steps = |times: &[f64]| Steps::of(0..times.len(), times, &units, origins);
    if let Some(name) = time_candidate
        && steps(&table.values(name)?).looks_like_time()
    {
        let mut schema = table.schema().clone();
        schema.put(Column::number(name, Role::Time));
        table = table.with_schema(schema);
    }
    let mut order = None;
    if let Some((time, times)) = table.schema().first(Role::Time).zip(times(&table)?) {
        let mut found = steps(&times);
        if !found.is_in_order() {
            order = order_by_time(time, &times, &units, origins, context)?;
        }
        if let Some(order) = &order {
            found = Steps::of(order.iter().map(|&row| row as usize), &times, &units, origins);
        }
        found.report(&time.name, context);
    }
    if order.is_none() && !units.is_sorted() {
        order.insert((0..units.len() as u64).collect()).sort_by_key(|&row| units[row as usize]);
    }
    if let Some(order) = order {
        units.sort_unstable();
        table = context.take_rows(&table, order)?;
    }
    let mut end = 0;
    let run = |rows: &[u32]| {
        end += rows.len();
        Run { rows: end - rows.len()..end, unit: rows[0], segment: rows[0], split: Split::Train }
    };
    Ok(table.with_runs(&units.chunk_by(|a, b| a == b).map(run).collect::<Vec<_>>()))
}
