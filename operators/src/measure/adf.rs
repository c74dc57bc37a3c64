use anyhow::{Result, ensure};
use arrow::array::{Array, new_null_array};
use arrow::compute::interleave;
use arrow::datatypes::DataType;
use schemars::JsonSchema;
use sensift_kernels::adf::{Adf, LEAST_ROWS, Untestable, adf, steps};
use sensift_runtime::{About, Context, Family, Mistakes, Operator, Port, Run, Table, Value};
use sensift_schemas::{Column, Role, Schema, Stationarity};
use serde::Deserialize;

use crate::columns::some_sensors;

/// Tests each sensor for a unit root, unit by unit, and finds how many differences make it stationary.
///
/// This is the augmented Dickey-Fuller test with a constant, lags by AIC and MacKinnon's p-values, on the training rows
/// less any blanks. A sensor is differenced until the test rejects in at least half of the units where it varies. The
/// table has a row for each order tried, and `skipped` names the reason where there is no test.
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

fn record(sensor: &str, run: &Run, order: usize, outcome: Result<Adf, Untestable>) -> Stationarity {
    let skipped = outcome.err().map(|reason| match reason {
        Untestable::TooShort => format!("too short: needs {} rows", LEAST_ROWS + order),
        Untestable::Constant => "constant".into(),
        Untestable::Ramp => "a perfect ramp".into(),
        Untestable::Exact => "predicted exactly by its own past".into(),
    });
    let test = outcome.ok();
    Stationarity {
        sensor: sensor.into(),
        unit: run.rows.start,
        order,
        statistic: test.map(|test| test.statistic),
        p_value: test.map(|test| test.p_value),
        lags: test.map(|test| test.lags),
        rows: test.map(|test| test.rows),
        chosen: false,
        skipped,
    }
}

/// The table of `records`, with each unit under the name that it has in `data`.
fn with_unit_names(records: &[Stationarity], data: &Table) -> Result<Table> {
    let names = match data.schema().columns.iter().position(|column| column.role == Role::Unit) {
        Some(position) => {
            let arrays: Vec<&dyn Array> = data.batches().map(|batch| batch.columns[position].as_ref()).collect();
            let starts: Vec<usize> =
                arrays.iter().scan(0, |end, array| Some(std::mem::replace(end, *end + array.len()))).collect();
            let locate = |row: usize| {
                let batch = starts.partition_point(|&start| start <= row) - 1;
                (batch, row - starts[batch])
            };
            interleave(&arrays, &records.iter().map(|record| locate(record.unit)).collect::<Vec<_>>())?
        }
        None => new_null_array(&DataType::Utf8, records.len()),
    };
    Ok(Table::from_records(records).with_column(Column::new("unit", names.data_type().clone(), Role::Other), &names))
}

impl DickeyFuller {
    fn test_sensor(
        &self,
        sensor: &str,
        data: &Table,
        runs: &[Run],
        context: &Context,
    ) -> Result<(Option<usize>, Vec<Stationarity>)> {
        let values = data.values(sensor)?;
        let present =
            |run: &Run| values[run.rows.clone()].iter().copied().filter(|value| !value.is_nan()).collect::<Vec<f64>>();
        let mut series: Vec<Vec<f64>> = runs.iter().map(present).collect();
        drop(values);
        let size = series.iter().flatten().fold(0.0, |size: f64, value| size.max(value.abs()));
        let mut records = Vec::new();
        for order in 0.. {
            // Each difference can double the rounding.
            let test = |values: &Vec<f64>| context.check_stop().map(|()| adf(values, size * f64::from(1 << order)));
            let outcomes = series.iter().map(test).collect::<Result<Vec<_>>>()?;
            let voters = outcomes.iter().filter(|outcome| matches!(outcome, Ok(_) | Err(Untestable::Ramp))).count();
            let rejections = outcomes.iter().flatten().filter(|test| test.p_value <= self.alpha).count();
            let chosen = 2 * rejections >= voters || order == self.max_order;
            records.extend(
                runs.iter()
                    .zip(&outcomes)
                    .map(|(run, outcome)| Stationarity { chosen, ..record(sensor, run, order, *outcome) }),
            );
            if chosen {
                let varies =
                    outcomes.iter().any(|outcome| !matches!(outcome, Err(Untestable::Constant | Untestable::TooShort)));
                return Ok((varies.then_some(order), records));
            }
            series = series.iter().map(|values| steps(values)).collect();
        }
        Ok((None, records))
    }

    pub fn test(&self, data: &Table, context: &Context) -> Result<Orders> {
        let (runs, sensors) = (data.training_runs(), data.schema().sensors());
        let longest = runs.iter().map(|run| run.rows.len()).max().unwrap_or(0);
        ensure!(
            longest >= LEAST_ROWS,
            "the test needs {LEAST_ROWS} training rows in a row, and the longest series has {longest}"
        );
        context.expect_steps(sensors.len());
        let tested = context
            .map(sensors, |sensor| self.test_sensor(sensor, data, &runs, context).inspect(|_| context.step()))?;
        let (orders, records): (Vec<_>, Vec<Vec<_>>) = tested.into_iter().unzip();
        Ok(Orders { orders, table: with_unit_names(&records.into_iter().flatten().collect::<Vec<_>>(), data)? })
    }
}

impl Operator for DickeyFuller {
    const ABOUT: About = About { name: "adf", family: Family::Measure, example: "{ op: adf, from: parts }" };
    const OUTPUTS: &'static [Port] = &[Port::of::<Stationarity>()];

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
