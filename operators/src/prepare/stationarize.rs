use anyhow::Result;
use schemars::JsonSchema;
use sensift_kernels::history::History;
use sensift_runtime::{
    About, Context, Derived, Family, Filter, FilterKind, Intake, Mistakes, Operator, Port, Replay, Run, Table, Value,
};
use sensift_schemas::{Role, Schema, Stationarity, quoted_list};
use serde::{Deserialize, Serialize};

use crate::measure::adf::{DickeyFuller, Orders};

/// Differences each sensor in place, as often as `adf` finds that it needs.
///
/// The first rows of each unit are dropped, as many as the highest order. A sensor with nothing left to vary, such as a
/// constant or a perfect ramp, is dropped too.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Stationarize(pub DickeyFuller);

#[derive(Clone, Serialize, Deserialize)]
struct Differences {
    order: usize,
}

impl Filter for Differences {
    const KIND: &'static str = "differences";
    type Memory = Vec<History>;

    fn warm_up(&self) -> usize {
        self.order
    }

    fn apply(&self, histories: &mut Vec<History>, inputs: &[&[f64]], output: &mut Vec<f64>) {
        histories.resize(self.order, History::default());
        let start = output.len();
        output.extend_from_slice(inputs[0]);
        histories.iter_mut().for_each(|history| history.difference(&output.split_off(start), 1, output));
    }
}

impl Stationarize {
    /// The stationary data, and the table of tests.
    pub fn apply(&self, data: &Table, context: &Context) -> Result<(Table, Table)> {
        let Orders { orders, table } = self.0.test(data, context)?;
        let (mut columns, mut dropped) = (Vec::new(), Vec::new());
        for (sensor, order) in data.schema().with_roles(&[Role::Sensor]).into_iter().zip(orders) {
            match order {
                Some(order) => columns.push(Derived::new(sensor.clone(), sensor, Differences { order })),
                None => dropped.push(sensor.name.as_str()),
            }
        }
        if !dropped.is_empty() {
            context.note(format!("Left out as constant or a perfect ramp in every unit: {}.", quoted_list(&dropped)));
        }
        context.save_filters(&columns)?;
        let highest = columns.iter().map(|derived| derived.filter.order).max().unwrap_or(0);
        let (runs, mut kept) = (data.runs(), Vec::new());
        for segment in runs.chunk_by(|a, b| a.segment == b.segment) {
            let end = segment[segment.len() - 1].rows.end;
            kept.extend(Run::within(segment, (segment[0].rows.start + highest).min(end)..end));
        }
        kept.retain(|run| !run.rows.is_empty());
        columns.retain(|derived| derived.filter.order > 0);
        let varying = data.retain_columns(|column| !column.needs_any(&dropped));
        Ok((context.derive(&varying, &columns)?.cut_to(&kept)?, table))
    }
}

impl Operator for Stationarize {
    const ABOUT: About =
        About { name: "stationarize", family: Family::Prepare, example: "{ op: stationarize, from: parts }" };
    const OUTPUTS: &'static [Port] = &[Port::DATA, Port::of::<Stationarity>()];
    const FILTERS: &'static [FilterKind] = &[FilterKind::of::<Differences>()];
    const INTAKE: Intake = Intake::Stream;

    fn check(&self, data: Option<&Schema>, mistakes: &mut Mistakes) -> Option<Schema> {
        self.0.check(data, mistakes)
    }

    fn replay(&self) -> Replay {
        Replay::WarmRows
    }

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        let (data, tests) = self.apply(context.data()?, context)?;
        Ok(vec![data.into(), tests.into()])
    }
}
