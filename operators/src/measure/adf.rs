use std::ops::Range;

use anyhow::{Result, ensure};
use arrow::array::{UInt64Array, new_null_array};
use arrow::compute::take;
use arrow::datatypes::DataType;
use schemars::JsonSchema;
use sensift_kernels::adf::{Adf, LEAST_ROWS, Untestable, adf, steps};
use sensift_runtime::{
    About, Context, Family, Intake, Mistakes, Operator, PART_ROWS, Pass, PassKind, Port, Run, Table, Value, parts,
};
use sensift_schemas::{Column, Role, Schema, Stationarity};
use serde::{Deserialize, Serialize};

use crate::columns::some_sensors;

/// The lags to try grow with the length, so one test of a far longer series would cost more and show no more.
const LONGEST_SERIES: usize = 1 << 20;

/// Tests each sensor for a unit root, unit by unit, and finds how many differences make it stationary.
///
/// This is the augmented Dickey-Fuller test with a constant, lags by AIC and MacKinnon's p-values, on the training rows
/// less any blanks. A sensor is differenced until the test rejects in at least half of the units where it varies. The
/// table has a row for each order tried, and `skipped` names the reason where there is no test. A unit of over a
/// million rows is tested in parts, which each have a vote.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct DickeyFuller {
    /// The p-value at or below which the test rejects.
    pub alpha: f64,
    /// The most differences to take.
    pub max_order: usize,
}

impl Default for DickeyFuller {
    fn default() -> Self {
        Self { alpha: 0.05, max_order: 2 }
    }
}

/// What the tests showed.
pub struct Orders {
    /// For each sensor, how many differences it needs, or none if it is then constant.
    pub orders: Vec<Option<usize>>,
    pub table: Table,
}

fn record(sensor: &str, unit: usize, order: usize, outcome: Outcome) -> Stationarity {
    let skipped = outcome.err().map(|reason| match reason {
        Untestable::TooShort => format!("too short: needs {} rows", LEAST_ROWS + order),
        Untestable::Constant => "constant".into(),
        Untestable::Ramp => "a perfect ramp".into(),
        Untestable::Exact => "predicted exactly by its own past".into(),
    });
    let test = outcome.ok();
    Stationarity {
        sensor: sensor.into(),
        unit,
        order,
        statistic: test.map(|test| test.statistic),
        p_value: test.map(|test| test.p_value),
        lags: test.map(|test| test.lags),
        rows: test.map(|test| test.rows),
        chosen: false,
        skipped,
    }
}

/// The table of `records`, whose `unit` is a position among `series`, with each under the name that it has in `data`.
fn with_unit_names(records: &[Stationarity], series: &[Range<usize>], data: &Table) -> Result<Table> {
    let names = match data.schema().columns.iter().position(|column| column.role == Role::Unit) {
        Some(position) => {
            let names = data.column_in(series.iter().map(|rows| rows.start..rows.start + 1).collect(), position)?;
            take(&names, &records.iter().map(|record| record.unit as u64).collect::<UInt64Array>(), None)?
        }
        None => new_null_array(&DataType::Utf8, records.len()),
    };
    Ok(Table::from_records(records).with_column(Column::new("unit", names.data_type().clone(), Role::Other), &names))
}

type Outcome = Result<Adf, Untestable>;

/// The test of series that were differenced `order` times.
#[derive(Serialize, Deserialize)]
pub struct UnitRoots {
    order: usize,
}

impl Pass for UnitRoots {
    const KIND: &'static str = "unit_roots";
    /// A sensor's position, and some of its series.
    type Part = (usize, Vec<Range<usize>>);
    type Output = Vec<Outcome>;

    /// A series, and the copies that the test makes of it.
    fn width(&self, _: &Table) -> usize {
        12
    }

    fn run(&self, table: &Table, (position, series): Self::Part) -> Result<Vec<Outcome>> {
        let values = table.values_in(series.clone(), position)?;
        let mut rest = &values[..];
        let test = |rows: &Range<usize>| {
            let own = rest.split_off(..rows.len()).unwrap_or_default();
            let present: Vec<f64> = own.iter().copied().filter(|value| !value.is_nan()).collect();
            // Each difference can double the rounding.
            let size = present.iter().fold(0.0, |size: f64, value| size.max(value.abs())) * f64::from(1 << self.order);
            adf(&(0..self.order).fold(present, |values, _| steps(&values)), size)
        };
        Ok(series.iter().map(test).collect())
    }
}

/// The training runs, with each that is over [`LONGEST_SERIES`] cut into equal ones that are not.
fn series_of(data: &Table) -> Vec<Range<usize>> {
    let cut = |run: Run| parts(run.rows.clone(), run.rows.len().div_ceil(run.rows.len().div_ceil(LONGEST_SERIES)));
    data.training_runs().into_iter().flat_map(cut).collect()
}

impl DickeyFuller {
    /// For each of the sensors at `positions`, the outcome in each of `series`.
    fn outcomes(
        order: usize,
        positions: &[usize],
        series: &[Range<usize>],
        data: &Table,
        context: &Context,
    ) -> Result<Vec<Outcome>> {
        let groups: Vec<_> = series.chunk_by(|a, b| a.start / PART_ROWS == b.start / PART_ROWS).collect();
        let parts = positions.iter().flat_map(|&position| groups.iter().map(move |group| (position, group.to_vec())));
        Ok(context.outputs(data, &UnitRoots { order }, parts.collect())?.concat())
    }

    pub fn test(&self, data: &Table, context: &Context) -> Result<Orders> {
        let (series, sensors) = (series_of(data), data.schema().sensors());
        let longest = series.iter().map(ExactSizeIterator::len).max().unwrap_or(0);
        ensure!(
            longest >= LEAST_ROWS,
            "the test needs {LEAST_ROWS} training rows in a row, and the longest series has {longest}"
        );
        let (mut orders, mut records) = (vec![None; sensors.len()], vec![Vec::new(); sensors.len()]);
        let mut open: Vec<usize> = (0..sensors.len()).collect();
        for order in 0..=self.max_order {
            let positions: Vec<usize> =
                open.iter().map(|&at| data.number_position(sensors[at])).collect::<Result<_>>()?;
            let outcomes = Self::outcomes(order, &positions, &series, data, context)?;
            let mut by_sensor = outcomes.chunks(series.len());
            open.retain(|&at| {
                let outcomes = by_sensor.next().unwrap_or_default();
                let voters = outcomes.iter().filter(|it| matches!(it, Ok(_) | Err(Untestable::Ramp))).count();
                let rejections = outcomes.iter().flatten().filter(|test| test.p_value <= self.alpha).count();
                let chosen = 2 * rejections >= voters || order == self.max_order;
                let row = |(unit, outcome): (usize, &Outcome)| Stationarity {
                    chosen,
                    ..record(sensors[at], unit, order, *outcome)
                };
                records[at].extend(outcomes.iter().enumerate().map(row));
                let varies = outcomes.iter().any(|it| !matches!(it, Err(Untestable::Constant | Untestable::TooShort)));
                orders[at] = varies.then_some(order);
                !chosen
            });
        }
        let records: Vec<Stationarity> = records.into_iter().flatten().collect();
        Ok(Orders { orders, table: with_unit_names(&records, &series, data)? })
    }
}

impl Operator for DickeyFuller {
    const ABOUT: About = About { name: "adf", family: Family::Measure, example: "{ op: adf, from: parts }" };
    const OUTPUTS: &'static [Port] = &[Port::of::<Stationarity>()];
    const INTAKE: Intake = Intake::Stream;
    const PASSES: &'static [PassKind] = &[PassKind::of::<UnitRoots>()];

    fn check(&self, data: Option<&Schema>, mistakes: &mut Mistakes) -> Option<Schema> {
        mistakes.within("alpha", self.alpha, 0.0..=1.0);
        mistakes.within("max_order", self.max_order, 0..=4);
        mistakes.need(some_sensors(data?));
        data.cloned()
    }

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        Ok(vec![self.test(context.data()?, context)?.table.into()])
    }
}
