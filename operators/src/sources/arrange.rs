//! Puts rows in order of unit and time, and marks where each unit runs.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};
use arrow::array::{Array, ArrayRef, AsArray, Int64Array, UInt64Array};
use arrow::compute::{cast, concat, take};
use arrow::datatypes::{DataType, Float64Type, Int64Type};
use sensift_runtime::{Batch, Context, Run, Table};
use sensift_schemas::{Column, Role, Split};

/// A clock may now and then be set back, or a file be out of place.
const MOST_BACKWARD_SHARE: f64 = 0.01;

/// Where the rows came from, for messages.
pub struct Origins<'a> {
    pub paths: &'a [PathBuf],
    /// The table's row at which each file starts.
    pub starts: &'a [usize],
    /// Names a file's row.
    pub locate: &'a (dyn Fn(usize, usize) -> String + Sync),
}

impl Origins<'_> {
    fn file_of(&self, row: usize) -> usize {
        self.starts.partition_point(|&start| start <= row) - 1
    }

    fn name_row(&self, row: usize) -> String {
        let file = self.file_of(row);
        (self.locate)(file, row - self.starts[file])
    }
}

fn whole_column(table: &Table, position: usize) -> Result<ArrayRef> {
    Ok(concat(&table.batches().map(|batch| batch.columns[position].as_ref()).collect::<Vec<_>>())?)
}

/// Numbers the units in the order of their names, and makes the column one of integers if its names all are.
fn number_units(table: Table, origins: &Origins) -> Result<(Table, Vec<u32>)> {
    let Some(position) = table.schema().columns.iter().position(|column| column.role == Role::Unit) else {
        let units = vec![0; table.len()];
        return Ok((table, units));
    };
    let (name, array) =
        (&table.schema().columns[position].name, cast(&whole_column(&table, position)?, &DataType::Utf8)?);
    let (mut names, mut known, mut units) = (Vec::new(), HashMap::new(), Vec::<u32>::with_capacity(array.len()));
    for (row, cell) in array.as_string::<i32>().iter().enumerate() {
        let Some(cell) = cell else { bail!("{}, column `{name}`: the unit is missing", origins.name_row(row)) };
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

/// Integers that sort as the times do. A row with no time stays behind the row before it.
fn time_keys(table: &Table, name: &str) -> Result<Vec<i64>> {
    let array = whole_column(table, table.schema().position(name).map_err(anyhow::Error::msg)?)?;
    let mut latest = i64::MIN;
    let carry = |key: Option<i64>| {
        latest = key.unwrap_or(latest);
        latest
    };
    Ok(match array.as_primitive_opt::<Float64Type>() {
        Some(numbers) => {
            let key = |value: &f64| {
                (!value.is_nan()).then(|| (value.abs().to_bits() as i64) * if *value < 0.0 { -1 } else { 1 })
            };
            numbers.values().iter().map(key).map(carry).collect()
        }
        None => cast(&array, &DataType::Int64)?.as_primitive::<Int64Type>().iter().map(carry).collect(),
    })
}

/// Whether the keys mostly rise, and hardly ever fall, within each unit of each file.
fn is_increasing(keys: &[i64], units: &[u32], origins: &Origins) -> bool {
    let mut latest: Vec<Option<usize>> = vec![None; units.iter().max().map_or(0, |&last| last as usize + 1)];
    let (mut steps, mut rises, mut falls) = (0_usize, 0, 0);
    for (row, &unit) in units.iter().enumerate() {
        let Some(before) = latest[unit as usize].replace(row) else { continue };
        let is_fall = keys[row] < keys[before] && origins.file_of(row) == origins.file_of(before);
        (steps, rises, falls) =
            (steps + 1, rises + usize::from(keys[row] > keys[before]), falls + usize::from(is_fall));
    }
    // A logger that stamps a burst of rows alike repeats its times, but a sensor that only rises is rare.
    rises > 0 && 20 * rises >= steps && falls as f64 <= MOST_BACKWARD_SHARE * rises as f64
}

/// Sorting recordings whose clocks overlap would shuffle them into one another.
fn refuse_interleaving(order: &[u64], units: &[u32], time: &str, origins: &Origins) -> Result<()> {
    let pairs =
        || order.windows(2).map(|pair| (pair[0] as usize, pair[1] as usize)).filter(|&(a, b)| units[a] == units[b]);
    let in_two_files = |&(a, b): &(usize, usize)| origins.file_of(a) != origins.file_of(b);
    let switches = pairs().filter(in_two_files).count();
    let unit_count = units.iter().max().map_or(0, |&last| last as usize + 1);
    if let Some((a, b)) = pairs()
        .find(in_two_files)
        .filter(|_| 10 * switches > order.len() && switches > origins.paths.len() * unit_count)
    {
        let [a, b] = [a, b].map(|row| origins.paths[origins.file_of(row)].display());
        bail!(
            "{a} and {b} cover the same times in `{time}`; if they are separate recordings, set the unit to `file`, or to the column that tells them apart"
        );
    }
    Ok(())
}

fn reorder(table: &Table, order: Vec<u64>, context: &Context) -> Result<Table> {
    let order = UInt64Array::from(order);
    let columns = context
        .map(0..table.schema().columns.len(), |position| Ok(take(&whole_column(table, position)?, &order, None)?))?;
    let sorted = Table::from_columns(table.schema().clone(), &columns, context.batch_rows());
    let renumber =
        |batch: &Batch| Batch { rows: order.values().slice(batch.rows[0] as usize, batch.len()), ..batch.clone() };
    Ok(Table::new(table.schema().clone(), sorted.batches().map(renumber).collect()))
}

/// `table` has rows, as they stand in the files. `time_candidate` becomes the time if it increases.
pub fn arrange(table: Table, time_candidate: Option<&str>, origins: &Origins, context: &Context) -> Result<Table> {
    let (mut table, mut units) = number_units(table, origins)?;
    let mut time = table.schema().first(Role::Time).map(|time| time.name.clone());
    let mut keys = time.as_deref().or(time_candidate).map(|name| time_keys(&table, name)).transpose()?;
    if let Some(name) = time_candidate {
        keys = keys.filter(|keys| is_increasing(keys, &units, origins));
        if keys.is_some() {
            let mut schema = table.schema().clone();
            schema.put(Column::number(name, Role::Time));
            (table, time) = (table.with_schema(schema), Some(name.to_owned()));
        }
    }
    let key = |row: usize| (units[row], keys.as_ref().map(|keys| keys[row]));
    if !(0..units.len()).map(key).is_sorted() {
        let mut order: Vec<u64> = (0..units.len() as u64).collect();
        order.sort_by_key(|&row| key(row as usize));
        if let Some(time) = time.filter(|_| {
            order.windows(2).any(|pair| pair[0] > pair[1] && units[pair[0] as usize] == units[pair[1] as usize])
        }) {
            refuse_interleaving(&order, &units, &time, origins)?;
            context.note(format!("Rows were out of order, and were sorted by `{time}`."));
        }
        units.sort_unstable();
        table = reorder(&table, order, context)?;
    }
    let mut end = 0;
    let run = |rows: &[u32]| {
        end += rows.len();
        Run { rows: end - rows.len()..end, unit: rows[0], segment: rows[0], split: Split::Train }
    };
    Ok(table.with_runs(&units.chunk_by(|a, b| a == b).map(run).collect::<Vec<_>>()))
}
