use anyhow::Result;
use schemars::JsonSchema;
use sensift_kernels::history::fill_forward;
use sensift_kernels::moments::Moments;
use sensift_kernels::quantiles::median;
use sensift_runtime::{
    About, Context, Derived, Family, Filter, FilterKind, Intake, Operator, PassKind, Replay, Table, Value,
};
use sensift_schemas::{Column, Role, Split};
use serde::{Deserialize, Serialize};

use crate::completeness::{COMPLETE, complete_runs, only};
use crate::excerpts::{THINNING, quantile_rows, row_count, with_thinned};
use crate::measure::moments::training_moments;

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
    /// The median of the training rows or, beyond a million, of an even sample.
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

    fn remembers(&self) -> bool {
        self.forward
    }

    fn apply(&self, latest: &mut Option<f64>, inputs: &[&[f64]], output: &mut Vec<f64>) {
        let (start, value) = (output.len(), self.value.unwrap_or(f64::NAN));
        output.extend_from_slice(inputs[0]);
        if self.forward {
            fill_forward(&mut output[start..], latest);
        }
        output[start..].iter_mut().for_each(|x| *x = if x.is_nan() { value } else { *x });
    }
}

fn count_missing(data: &Table, names: &[&str], context: &Context) -> Result<Vec<usize>> {
    with_thinned(data, names, 1, context, |column| column.missing)
}

fn drop_incomplete(data: &Table, names: &[&str], context: &Context) -> Result<Table> {
    let complete = data.cut_to(&complete_runs(data, names, context)?)?;
    if complete.len() < data.len() {
        context.note(format!("Dropped {} of {} rows for missing values.", data.len() - complete.len(), data.len()));
    }
    Ok(complete)
}

impl Impute {
    /// For each of `names`, what fills in for it, and how many training rows lack it.
    fn learn(&self, data: &Table, names: &[&str], context: &Context) -> Result<Vec<(Option<f64>, usize)>> {
        let training = row_count(&data.training_runs());
        if self.strategy == Strategy::Mean {
            let mean = |it: Moments| ((it.count > 0).then_some(it.mean), training - it.count as usize);
            return Ok(training_moments(data, names, context)?.into_iter().map(mean).collect());
        }
        let mut medians =
            with_thinned(data, names, quantile_rows(data), context, |it| (median(it.values), it.missing))?;
        // A sample can miss every reading of a rare sensor.
        for (name, (value, _)) in names.iter().zip(&mut medians).filter(|(_, it)| it.0.is_none() && it.1 < training) {
            *value = Some(training_moments(data, &[name], context)?[0].mean);
        }
        Ok(medians)
    }
}

impl Operator for Impute {
    const ABOUT: About = About {
        name: "impute",
        family: Family::Prepare,
        example: "{ op: impute, from: parts, with: { strategy: forward_fill } }",
    };
    const FILTERS: &'static [FilterKind] = &[FilterKind::of::<Fill>()];
    const INTAKE: Intake = Intake::Stream;
    const PASSES: &'static [PassKind] = &[THINNING, COMPLETE];

    fn replay(&self) -> Replay {
        if self.strategy == Strategy::Drop { Replay::CompleteRows } else { Replay::Filters }
    }

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        let data = context.data()?;
        let columns = data.schema().with_roles(&[Role::Sensor, Role::Feature]);
        let names: Vec<&str> = columns.iter().map(|column| column.name.as_str()).collect();
        if self.strategy == Strategy::Drop {
            return Ok(vec![drop_incomplete(data, &names, context)?.into()]);
        }
        let (values, in_training): (Vec<_>, Vec<usize>) = self.learn(data, &names, context)?.into_iter().unzip();
        let elsewhere = count_missing(&only(data, |split| split != Split::Train), &names, context)?;
        let missing: Vec<usize> = in_training.into_iter().zip(elsewhere).map(|(some, others)| some + others).collect();
        let forward = self.strategy == Strategy::ForwardFill;
        let fill = |(column, value): (&&Column, _)| Derived::new((*column).clone(), column, Fill { forward, value });
        let fills: Vec<_> = columns.iter().zip(values).map(fill).collect();
        context.save_filters(&fills)?;
        let needed: Vec<_> =
            fills.into_iter().zip(&missing).filter(|(_, missing)| **missing > 0).map(|(fill, _)| fill).collect();
        let filled = context.derive(data, &needed)?;
        let empty: Vec<&str> =
            needed.iter().filter(|it| it.filter.value.is_none()).map(|it| &*it.column.name).collect();
        let left: usize = count_missing(&only(&filled, |_| true), &empty, context)?.into_iter().sum();
        let count = missing.iter().sum::<usize>() - left;
        if count > 0 {
            context.note(format!("Filled in {count} missing readings."));
        }
        Ok(vec![filled.into()])
    }
}
