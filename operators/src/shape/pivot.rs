use std::collections::{BTreeMap, HashMap};

use anyhow::{Result, bail, ensure};
use arrow::array::{Array, ArrayRef, AsArray, StringArray};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use arrow::util::display::array_value_to_string;
use schemars::JsonSchema;
use sensift_runtime::{About, Batch, Context, Family, Mistakes, OneOrMany, Operator, Replay, Table, Value, numbers};
use sensift_scan::MOST_COLUMNS;
use sensift_schemas::{Column, Role, Schema, Split, counted};
use serde::{Deserialize, Serialize};

use super::grid::check_grid;
use crate::columns::find_all;
use crate::segments::cut_at_gaps;
use crate::sources::arrange::{Origins, arrange};
use crate::sources::target::{Task, settle};
use crate::span::Span;
use crate::timeline::Timeline;

/// Turns one reading a row into one time a row, with a sensor for each series.
///
/// A series is named by its values of `names`, joined by `_`. It has no value at a time at which it has no reading.
/// Other columns are dropped, but for the unit and the time. Pivot before `split`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Pivot {
    /// The columns that tell series apart. By default they are all the columns of text.
    #[serde(default)]
    names: OneOrMany<String>,
    /// The columns of readings. By default they are all the other sensors. With several, each name starts with its own.
    #[serde(default)]
    values: OneOrMany<String>,
    /// The series to predict.
    target: Option<String>,
    /// Whether the target is a quantity or a class.
    #[serde(default)]
    task: Task,
    /// What to do where a series has different readings at one time.
    #[serde(default)]
    duplicates: Duplicates,
    /// A longer step in time starts a new segment, and with `never` none does. By default it is learned.
    gap: Option<Span>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Duplicates {
    /// Stop, since `names` may lack a column.
    #[default]
    Fail,
    /// Take their mean.
    Mean,
    /// Take the last in the files.
    Last,
}

/// Numbers the series in the order in which they first stand. A series is its cells in the columns of names.
#[derive(Default)]
struct Series<'a> {
    keys: Vec<Vec<&'a str>>,
    numbers: HashMap<Vec<&'a str>, u16>,
}

impl<'a> Series<'a> {
    fn number(&mut self, key: Vec<&'a str>) -> Result<u16> {
        if let Some(&number) = self.numbers.get(&key) {
            return Ok(number);
        }
        ensure!(self.keys.len() < MOST_COLUMNS, "there are more series than the limit of {MOST_COLUMNS} columns");
        let number = u16::try_from(self.keys.len())?;
        self.keys.push(key.clone());
        self.numbers.insert(key, number);
        Ok(number)
    }

    /// With the number of each row's.
    fn of_batch(columns: &'a [ArrayRef]) -> Result<(Self, Vec<u16>)> {
        let columns: Vec<&StringArray> = columns.iter().map(|column| column.as_string()).collect();
        let key =
            |row: usize| columns.iter().map(move |&column| if column.is_null(row) { "" } else { column.value(row) });
        let (mut series, mut of_row) = (Self::default(), Vec::<u16>::with_capacity(columns[0].len()));
        // Series mostly take turns, so the row that followed the last one's series before saves a look-up.
        let mut followers = Vec::new();
        for row in 0..columns[0].len() {
            followers.resize(series.keys.len(), 0);
            let guess = of_row.last().map(|&last| std::mem::replace(&mut followers[usize::from(last)], row));
            of_row.push(match guess.filter(|&guess| key(guess).eq(key(row))) {
                Some(guess) => of_row[guess],
                None => series.number(key(row).collect())?,
            });
        }
        Ok((series, of_row))
    }
}

fn series_name(key: &[&str]) -> String {
    // A channel number that was read as a sensor would be spelt 3.0.
    let whole = |part: &&str| part.strip_suffix(".0").filter(|it| it.parse::<i64>().is_ok()).unwrap_or(part).to_owned();
    let parts: Vec<String> = key.iter().filter(|part| !part.is_empty()).map(whole).collect();
    if parts.is_empty() { "unnamed".into() } else { parts.join("_") }
}

/// The names of the series, and which one each row is of.
fn find_series(data: &Table, names: &[&str], context: &Context) -> Result<(Vec<String>, Vec<u16>)> {
    let position = |name: &&str| data.schema().position(name).map_err(anyhow::Error::msg);
    let positions: Vec<usize> = names.iter().map(position).collect::<Result<_>>()?;
    let spelt = |batch: &Batch| positions.iter().map(|&at| Ok(cast(&batch.columns[at], &DataType::Utf8)?)).collect();
    let batches: Vec<Vec<ArrayRef>> = context.map(data.batches(), spelt)?;
    let (mut series, mut of_row) = (Series::default(), Vec::with_capacity(data.len()));
    context.stream(
        &batches,
        |columns| Series::of_batch(columns),
        |(own, rows)| {
            let numbers: Vec<u16> = own.keys.into_iter().map(|key| series.number(key)).collect::<Result<_>>()?;
            of_row.extend(rows.into_iter().map(|own| numbers[usize::from(own)]));
            Ok(())
        },
    )?;
    Ok((series.keys.iter().map(|key| series_name(key)).collect(), of_row))
}

impl Pivot {
    /// The columns of names, and those of readings.
    fn columns<'a>(&self, data: &'a Schema, mistakes: &mut Mistakes) -> (Vec<&'a str>, Vec<&'a str>) {
        let those = |keep: &dyn Fn(&Column) -> bool| -> Vec<&'a str> {
            data.columns.iter().filter(|column| keep(column)).map(|column| column.name.as_str()).collect()
        };
        let mut names = find_all("names", "column", &self.names, &those(&|column| column.role != Role::Time), mistakes);
        if self.names.is_empty() {
            names = those(&|column| column.role == Role::Other && column.data_type == DataType::Utf8);
            if names.is_empty() {
                mistakes.add("names", "the data has no column of text; say under `names` which tell the series apart");
            }
        }
        let mut values = those(&|column| {
            matches!(column.role, Role::Sensor | Role::Target) && !names.contains(&column.name.as_str())
        });
        if !self.values.is_empty() {
            values = find_all("values", "column of readings", &self.values, &values, mistakes);
        } else if values.is_empty() {
            mistakes.add("values", "the data has no column of readings");
        }
        (names, values)
    }

    /// A column for each series. Each of `moments` is the rows of one unit and time. Fails with a row that clashes.
    fn spread(
        &self,
        readings: &[f64],
        moments: &[&[usize]],
        of_row: &[u16],
        series: usize,
    ) -> Result<Vec<Vec<f64>>, usize> {
        let (mut columns, mut counts) = (vec![vec![f64::NAN; moments.len()]; series], vec![0.0; series]);
        for (moment, rows) in moments.iter().enumerate() {
            for &row in rows.iter().filter(|&&row| !readings[row].is_nan()) {
                let own = usize::from(of_row[row]);
                let (cell, count) = (&mut columns[own][moment], &mut counts[own]);
                *count = if cell.is_nan() { 1.0 } else { *count + 1.0 };
                match self.duplicates {
                    Duplicates::Fail if *count > 1.0 && *cell != readings[row] => return Err(row),
                    Duplicates::Mean if *count > 1.0 => *cell += (readings[row] - *cell) / *count,
                    _ => *cell = readings[row],
                }
            }
        }
        Ok(columns)
    }
}

impl Operator for Pivot {
    const ABOUT: About = About {
        name: "pivot",
        family: Family::Shape,
        example: "{ op: pivot, from: log, with: { names: unit, values: [I3, I5] } }",
    };

    fn check(&self, data: Option<&Schema>, mistakes: &mut Mistakes) -> Option<Schema> {
        self.columns(data?, mistakes);
        None
    }

    fn replay(&self) -> Replay {
        Replay::Again
    }

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        let (data, mut mistakes) = (context.data()?, Mistakes::default());
        ensure!(
            data.runs().iter().all(|run| run.split == Split::Train),
            "the rows are split already; pivot before `split`"
        );
        let ((names, values), timeline) = (self.columns(data.schema(), &mut mistakes), Timeline::of(data)?);
        let is_key = |column: &Column| {
            column.role == Role::Time || (column.role == Role::Unit && !names.contains(&column.name.as_str()))
        };
        let keys = data.retain_columns(is_key);
        let units = if keys.schema().first(Role::Unit).is_some() {
            timeline.units.clone()
        } else {
            Vec::from_iter(std::iter::once(0..data.len()))
        };
        let in_order = |unit: std::ops::Range<usize>| {
            let mut rows: Vec<usize> = unit.collect();
            rows.retain(|&row| !timeline.ticks[row].is_nan());
            rows.sort_by(|&a, &b| timeline.ticks[a].total_cmp(&timeline.ticks[b]));
            Ok(rows)
        };
        let units: Vec<Vec<usize>> = context.map(units, in_order)?;
        let moments: Vec<&[usize]> =
            units.iter().flat_map(|rows| rows.chunk_by(|&a, &b| timeline.ticks[a] == timeline.ticks[b])).collect();
        let timeless = data.len() - units.iter().map(Vec::len).sum::<usize>();
        if timeless > 0 {
            context.note(format!("Dropped {} with no time.", counted(timeless, "reading")));
        }
        let (series, of_row) = find_series(data, &names, context)?;
        check_grid(moments.len() as f64, series.len() * values.len(), context)?;
        let mut wide = BTreeMap::new();
        for value in &values {
            let columns = match self.spread(&data.values(value)?, &moments, &of_row, series.len()) {
                Ok(columns) => columns,
                Err(row) => bail!(
                    "`{}` has different readings at {}; add the column that tells them apart to `names`, or set `duplicates`",
                    series[usize::from(of_row[row])],
                    array_value_to_string(
                        &data.column(data.schema().position(&timeline.column.name).map_err(anyhow::Error::msg)?)?,
                        row
                    )?
                ),
            };
            for (series, column) in series.iter().zip(columns) {
                let name = if values.len() == 1 { series.clone() } else { format!("{value}_{series}") };
                let is_new = keys.schema().columns.iter().all(|key| key.name != name)
                    && wide.insert(name.clone(), numbers(column)).is_none();
                ensure!(is_new, "two columns would be named `{name}`");
            }
        }
        let firsts = context.take_rows(&keys, moments.iter().map(|rows| rows[0] as u64).collect())?;
        let (mut schema, mut arrays) =
            (keys.schema().clone(), context.map(0..keys.schema().columns.len(), |at| firsts.column(at))?);
        schema.columns.extend(wide.keys().map(|name| Column::number(name, Role::Sensor)));
        if let Some(target) = &self.target {
            ensure!(
                wide.contains_key(target),
                sensift_schemas::unknown("series", target, wide.keys().map(String::as_str))
            );
            schema.put(Column::number(target, Role::Target));
        }
        context.note(format!(
            "Pivoted {} to {} series of {}.",
            counted(data.len(), "row"),
            wide.len(),
            counted(moments.len(), "row")
        ));
        arrays.extend(wide.into_values());
        let table = Table::from_columns(schema, &arrays, context.batch_rows()).with_row_numbers(firsts.row_numbers());
        let (table, _) = cut_at_gaps(&arrange(table, None, &Origins::default(), context)?, self.gap.as_ref(), context)?;
        Ok(vec![settle(table, self.task, context)?.into()])
    }
}
