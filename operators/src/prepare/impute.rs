use anyhow::Result;
use schemars::JsonSchema;
use sensift_kernels::history::fill_forward;
use sensift_kernels::moments::Moments;
use sensift_kernels::quantiles::median;
use sensift_runtime::{About, Context, Derived, Family, Filter, FilterKind, Operator, Run, Table, Value};
use sensift_schemas::{Column, Role};
use serde::{Deserialize, Serialize};

/// Fills in the missing values of sensors and their features, or drops those rows.
///
/// The target is never filled in: a row that lacks it is neither trained on nor scored.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Impute {
    /// What takes a missing value's place.
    strategy: Strategy,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Strategy {
    /// The median of the training rows.
    #[default]
    Median,
    /// The mean of the training rows.
    Mean,
    /// The unit's latest reading or, before its first, the median of the training rows.
    #[serde(alias = "forward", alias = "ffill")]
    ForwardFill,
    /// Nothing: the row is dropped, and no lag reaches across the hole.
    Drop,
}

#[derive(Clone, Serialize, Deserialize)]
struct Fill {
    forward: bool,
    /// None if the training rows have no value at all.
    value: Option<f64>,
}

impl Filter for Fill {
    const KIND: &'static str = "fill";
    type Memory = Option<f64>;

    fn apply(&self, latest: &mut Option<f64>, inputs: &[&[f64]], output: &mut Vec<f64>) {
        let (start, value) = (output.len(), self.value.unwrap_or(f64::NAN));
        output.extend_from_slice(inputs[0]);
        if self.forward {
            fill_forward(&mut output[start..], latest);
        }
        output[start..].iter_mut().for_each(|x| *x = if x.is_nan() { value } else { *x });
    }
}

fn count_missing(data: &Table, column: &Column) -> Result<usize> {
    let position = data.number_position(&column.name)?;
    Ok(data.batches().map(|batch| batch.numbers(position).iter().filter(|value| value.is_nan()).count()).sum())
}

fn drop_incomplete(data: &Table, columns: &[&Column], context: &Context) -> Result<Table> {
    let positions: Vec<usize> =
        columns.iter().map(|column| data.number_position(&column.name)).collect::<Result<_>>()?;
    let keep = context.map(data.batches(), |batch| Ok(batch.complete_rows(&positions)))?.concat();
    let mut runs = Vec::new();
    for run in data.runs() {
        run.rows
            .clone()
            .filter(|&row| keep[row])
            .for_each(|row| Run { rows: row..row + 1, ..run }.append_to(&mut runs));
    }
    let complete = data.cut_to(&runs)?;
    if complete.len() < data.len() {
        context.note(format!("Dropped {} of {} rows for missing values.", data.len() - complete.len(), data.len()));
    }
    Ok(complete)
}

impl Operator for Impute {
    const ABOUT: About = About {
        name: "impute",
        family: Family::Prepare,
        example: "{ op: impute, from: parts, with: { strategy: forward_fill } }",
    };
    const FILTERS: &'static [FilterKind] = &[FilterKind::of::<Fill>()];

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        let data = context.data()?;
        let columns = data.schema().with_roles(&[Role::Sensor, Role::Feature]);
        if self.strategy == Strategy::Drop {
            return Ok(vec![drop_incomplete(data, &columns, context)?.into()]);
        }
        let learn = |column: &Column| {
            let values = data.training_values(&column.name)?;
            let value = match self.strategy {
                Strategy::Mean => {
                    Some(Moments::of(&values)).filter(|moments| moments.count > 0).map(|moments| moments.mean)
                }
                _ => median(values),
            };
            let fill = Fill { forward: self.strategy == Strategy::ForwardFill, value };
            Ok((Derived::new(column.clone(), column, fill), count_missing(data, column)?))
        };
        let (fills, missing): (Vec<_>, Vec<usize>) = context.map(columns, learn)?.into_iter().unzip();
        context.save_filters(&fills)?;
        let needed: Vec<_> =
            fills.into_iter().zip(&missing).filter(|(_, missing)| **missing > 0).map(|(fill, _)| fill).collect();
        let filled = context.derive(data, &needed)?;
        let left: usize = needed.iter().map(|fill| count_missing(&filled, &fill.column)).sum::<Result<_>>()?;
        let count = missing.iter().sum::<usize>() - left;
        if count > 0 {
            context.note(format!("Filled in {count} missing readings."));
        }
        Ok(vec![filled.into()])
    }
}
