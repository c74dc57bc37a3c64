use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::{Result, bail, ensure};
use arrow::datatypes::DataType;
use arrow::util::display::array_value_to_string;
use schemars::JsonSchema;
use sensift_runtime::{About, Context, Family, Mistakes, OneOrMany, Operator, Replay, Table, Value, numbers};
use sensift_schemas::{Column, Role, Schema, Split, counted};
use serde::{Deserialize, Serialize};

use super::grid::check_grid;
use super::series::find_series;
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

/// Neighbouring rows of one unit and time, with their row in the result.
struct Stretch {
    rows: Range<usize>,
    moment: usize,
}

/// The rows that have a time, and for each row of the result the first that goes into it.
fn find_moments(ticks: &[f64], units: &[Range<usize>]) -> (Vec<Stretch>, Vec<u64>) {
    let (mut stretches, mut firsts) = (Vec::new(), Vec::new());
    let time = |stretch: &Stretch| ticks[stretch.rows.start];
    for unit in units {
        let (before, mut end) = (stretches.len(), unit.start);
        for same in ticks[unit.clone()].chunk_by(|a, b| a == b) {
            end += same.len();
            stretches.extend((!same[0].is_nan()).then_some(Stretch { rows: end - same.len()..end, moment: 0 }));
        }
        stretches[before..].sort_by(|a, b| time(a).total_cmp(&time(b)));
        for same in stretches[before..].chunk_by_mut(|a, b| time(a) == time(b)) {
            same.iter_mut().for_each(|stretch| stretch.moment = firsts.len());
            firsts.push(same[0].rows.start as u64);
        }
    }
    stretches.sort_by_key(|stretch| stretch.rows.start);
    (stretches, firsts)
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

    /// Fills in `columns`, one for each series. Fails with a row that clashes.
    fn spread(
        &self,
        readings: impl Iterator<Item = f64>,
        stretches: &[Stretch],
        of_row: &[u16],
        columns: &mut [Vec<f64>],
    ) -> Result<(), usize> {
        let (mut readings, mut next_row) = (readings.enumerate(), 0);
        // Memory that is never written costs nothing, and most cells have one reading.
        let mut repeats: Vec<Vec<u32>> = columns.iter().map(|column| vec![0; column.len()]).collect();
        for Stretch { rows, moment } in stretches {
            let own = readings.by_ref().skip(rows.start - next_row).take(rows.len());
            for (row, reading) in own.filter(|(_, reading)| !reading.is_nan()) {
                let series = usize::from(of_row[row]);
                let cell = &mut columns[series][*moment];
                match self.duplicates {
                    Duplicates::Fail if !cell.is_nan() && *cell != reading => return Err(row),
                    Duplicates::Mean if !cell.is_nan() => {
                        repeats[series][*moment] += 1;
                        *cell += (reading - *cell) / f64::from(repeats[series][*moment] + 1);
                    }
                    _ => *cell = reading,
                }
            }
            next_row = rows.end;
        }
        Ok(())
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
        let units = if keys.schema().first(Role::Unit).is_some() { &timeline.units[..] } else { &[0..data.len()] };
        let (stretches, firsts) = find_moments(&timeline.ticks, units);
        let (moments, timeless) = (firsts.len(), timeline.ticks.iter().filter(|time| time.is_nan()).count());
        if timeless > 0 {
            context.note(format!("Dropped {} with no time.", counted(timeless, "reading")));
        }
        let (series, of_row) = find_series(data, &names, context)?;
        check_grid(moments as f64, series.len() * values.len(), context)?;
        let mut wide = BTreeMap::new();
        for value in &values {
            let position = data.number_position(value)?;
            let readings = data.batches().flat_map(|batch| batch.numbers(position)).copied();
            let mut columns = context.map(&series, |_| Ok(vec![f64::NAN; moments]))?;
            if let Err(row) = self.spread(readings, &stretches, &of_row, &mut columns) {
                let times = data.column(data.schema().position(&timeline.column.name).map_err(anyhow::Error::msg)?)?;
                bail!(
                    "`{}` has different readings at {}; add the column that tells them apart to `names`, or set `duplicates`",
                    series[usize::from(of_row[row])],
                    array_value_to_string(&times, row)?
                );
            }
            for (series, column) in series.iter().zip(columns) {
                let name = if values.len() == 1 { series.clone() } else { format!("{value}_{series}") };
                let is_new = keys.schema().columns.iter().all(|key| key.name != name)
                    && wide.insert(name.clone(), numbers(column)).is_none();
                ensure!(is_new, "two columns would be named `{name}`");
            }
        }
        let firsts = context.take_rows(&keys, firsts)?;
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
            counted(moments, "row")
        ));
        arrays.extend(wide.into_values());
        let table = Table::from_columns(schema, &arrays, context.batch_rows()).with_row_numbers(firsts.row_numbers());
        let (table, _) = cut_at_gaps(&arrange(table, None, &Origins::default(), context)?, self.gap.as_ref(), context)?;
        Ok(vec![settle(table, self.task, context)?.into()])
    }
}
