use std::ops::Range;

use anyhow::{Result, ensure};
use arrow::array::{ArrayRef, UInt64Array};
use arrow::compute::{cast, take};
use arrow::datatypes::DataType;
use schemars::JsonSchema;
use sensift_kernels::quantiles::median;
use sensift_runtime::{About, Context, Family, Mistakes, Operator, Replay, Run, Table, Value, numbers};
use sensift_schemas::{Column, Role, Schema};
use serde::{Deserialize, Serialize};

use super::grid::check_grid;
use crate::span::Span;
use crate::timeline::Timeline;

/// Puts rows on an even grid of times.
///
/// The row at a time sums up the readings since the time before, up to and including its own, so it never looks
/// ahead. A step with no reading has missing values, for `impute`; a gap between segments gets no rows. Classes, labels
/// and text take their last value.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Resample {
    /// The step of the grid, whose times are its whole multiples.
    every: Span,
    /// How the readings within a step become one.
    #[serde(default)]
    method: Method,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Method {
    #[default]
    Mean,
    Median,
    Min,
    Max,
    Sum,
    Last,
}

impl Method {
    fn reduce(self, values: &[f64]) -> f64 {
        let present = || values.iter().copied().filter(|value| !value.is_nan());
        let reduced = match self {
            Method::Mean => {
                let (sum, count) = present().fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
                Some(sum / count)
            }
            Method::Median => median(present().collect()),
            Method::Min => present().reduce(f64::min),
            Method::Max => present().reduce(f64::max),
            Method::Sum => present().reduce(|sum, value| sum + value),
            Method::Last => present().next_back(),
        };
        reduced.filter(|value| value.is_finite()).unwrap_or(f64::NAN)
    }
}

/// The new rows.
#[derive(Default)]
struct Grid {
    times: Vec<f64>,
    /// The old rows that each sums up. An empty range lies just after the latest row before it.
    sources: Vec<Range<usize>>,
    runs: Vec<Run>,
}

/// For each row, which multiple of `every` ends its step. A row with no time goes with the row before it.
fn steps(timeline: &Timeline, every: f64) -> Vec<f64> {
    let mut steps = Vec::with_capacity(timeline.ticks.len());
    for unit in &timeline.units {
        let mut latest = f64::NAN;
        for &time in &timeline.ticks[unit.clone()] {
            // 0.3 / 0.1 is a hair off 3. Timestamps are whole numbers, and need no slack.
            let slack =
                if timeline.column.data_type.is_temporal() { 0.0 } else { 4.0 * f64::EPSILON * (time / every).abs() };
            latest = if time.is_nan() { latest } else { (time / every - slack).ceil() + 0.0 };
            steps.push(latest);
        }
    }
    steps
}

impl Grid {
    fn new(data: &Table, every: f64, timeline: &Timeline, context: &Context) -> Result<Self> {
        let (steps, mut runs) = (steps(timeline, every), Vec::<Run>::new());
        for mut run in data.runs() {
            run.rows.start += steps[run.rows.clone()].iter().take_while(|step| step.is_nan()).count();
            match runs.last_mut() {
                _ if run.rows.is_empty() => {}
                // A gap that leaves no step empty is none on this grid.
                Some(last)
                    if (last.unit, last.split) == (run.unit, run.split)
                        && steps[run.rows.start] <= steps[last.rows.end - 1] + 1.0 =>
                {
                    last.rows.end = run.rows.end;
                }
                _ => runs.push(run),
            }
        }
        let length = |run: &Run| steps[run.rows.end - 1] - steps[run.rows.start] + 1.0;
        check_grid(runs.iter().map(length).sum(), data.schema().columns.len(), context)?;
        let mut grid = Self::default();
        for run in runs {
            let (first, mut end) = (grid.times.len(), run.rows.start);
            for step in (0..length(&run) as usize).map(|offset| steps[run.rows.start] + offset as f64) {
                let start = end;
                end += steps[start..run.rows.end].iter().take_while(|&&own| own <= step).count();
                grid.sources.push(start..end);
                // Dividing gives 0.3 where multiplying gives 0.30000000000000004.
                grid.times.push(if (1.0 / every).fract() == 0.0 { step / (1.0 / every) } else { step * every });
            }
            grid.runs.push(Run { rows: first..grid.times.len(), ..run });
        }
        Ok(grid)
    }
}

impl Resample {
    fn every(&self, time: &Column) -> Result<f64, String> {
        Some(self.every.ticks(time)?).filter(|ticks| ticks.is_finite()).ok_or("`every` must be a length of time".into())
    }
}

impl Operator for Resample {
    const ABOUT: About =
        About { name: "resample", family: Family::Shape, example: "{ op: resample, from: log, with: { every: 2 } }" };

    fn check(&self, data: Option<&Schema>, mistakes: &mut Mistakes) -> Option<Schema> {
        // Only the rows may show that a first column is the time.
        mistakes.take("every", data?.first(Role::Time).map(|time| self.every(time)).transpose());
        data.cloned()
    }

    fn replay(&self) -> Replay {
        Replay::Again
    }

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        let data = context.data()?;
        let is_in_rows = |column: &Column| column.lag.is_some() || column.role == Role::LiveTarget;
        ensure!(!data.schema().columns.iter().any(is_in_rows), "lags and horizons count rows, so resample before them");
        let timeline = Timeline::of(data)?;
        timeline.ensure_rising()?;
        let grid = Grid::new(data, self.every(&timeline.column).map_err(anyhow::Error::msg)?, &timeline, context)?;
        let latest: UInt64Array = grid.sources.iter().map(|rows| rows.end as u64 - 1).collect();
        let column = |(position, column): (usize, &Column)| -> Result<ArrayRef> {
            Ok(match (column.role, &column.data_type) {
                (Role::Time, DataType::Float64) => numbers(grid.times.clone()),
                (Role::Time, stored) => cast(&cast(&numbers(grid.times.clone()), &DataType::Int64)?, stored)?,
                (role, DataType::Float64) if role != Role::Unit => {
                    let is_quantity =
                        column.classes.is_empty() && !matches!(role, Role::Label | Role::Uncapped | Role::Other);
                    let (method, values) =
                        (if is_quantity { self.method } else { Method::Last }, data.values(&column.name)?);
                    numbers(grid.sources.iter().map(|rows| method.reduce(&values[rows.clone()])).collect())
                }
                _ => take(&data.column(position)?, &latest, None)?,
            })
        };
        let (columns, numbers) = (context.map(data.schema().columns.iter().enumerate(), column)?, data.row_numbers());
        let table = Table::from_columns(data.schema().clone(), &columns, context.batch_rows());
        let numbers = latest.values().iter().map(|&row| numbers[row as usize]).collect();
        Ok(vec![table.with_row_numbers(numbers).with_runs(&grid.runs).into()])
    }
}
