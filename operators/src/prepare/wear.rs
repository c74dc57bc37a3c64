use anyhow::{Context as _, Result, ensure};
use schemars::JsonSchema;
use sensift_kernels::moments::Moments;
use sensift_kernels::quantiles::median;
use sensift_kernels::wear::{LEAST_LIVES, Life, Progress, WearModel};
use sensift_runtime::{
    About, Context, Derived, Family, Filter, FilterKind, Intake, Mistakes, Operator, Port, Replay, Table, Value,
    numbers,
};
use sensift_schemas::{Column, Record, Role, Schema, Selection};
use serde::{Deserialize, Serialize};

use crate::columns::{check_target_and_sensors, chosen_sensors};
use crate::workers::Lent;

const WEAR: &str = "[wear]";

/// Adds `[wear]`, an estimate of remaining life from a unit's whole history, which `lightgbm` can start from.
///
/// It fits a wear curve to each training unit that failed, and infers which of such curves a running unit is on. It
/// reads the chosen sensors of `selection`, or else all. It needs at least five failed units whose logs begin when
/// they were new, and sensors from which operating regimes have been scaled out.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Wear {}

#[derive(Clone, Serialize, Deserialize)]
struct Estimate {
    model: WearModel,
    /// How far the label falls in a row.
    pace: f64,
}

impl Filter for Estimate {
    const KIND: &'static str = "wear";
    type Memory = Progress;
    const SPANS_GAPS: bool = true;

    fn apply(&self, progress: &mut Progress, inputs: &[&[f64]], output: &mut Vec<f64>) {
        output.extend(
            (0..inputs[0].len())
                .map(|row| self.pace * self.model.push(progress, inputs.iter().map(|sensor| sensor[row]))),
        );
    }
}

/// The column of remaining life with no cap, which `rul` makes.
fn uncapped(schema: &Schema) -> Result<&Column, &'static str> {
    schema.first(Role::Uncapped).ok_or("the target is not remaining life; pass the data through `rul` first")
}

impl Estimate {
    fn learn(data: &Table, sensors: &[String], context: &Context) -> Result<Self> {
        let left = data.values(&uncapped(data.schema()).map_err(anyhow::Error::msg)?.name)?;
        let known = |unit: &[sensift_runtime::Run]| {
            let last = (unit[0].rows.start..unit[unit.len() - 1].rows.end).rfind(|&row| !left[row].is_nan())?;
            Some(unit[0].rows.start..last + 1)
        };
        let failed: Vec<_> = data.training_runs().chunk_by(|a, b| a.unit == b.unit).filter_map(known).collect();
        ensure!(
            failed.len() >= LEAST_LIVES,
            "it needs {LEAST_LIVES} training units that failed, and there are {}",
            failed.len()
        );
        let paces =
            failed.iter().map(|rows| (left[rows.start] - left[rows.end - 1]) / (rows.len() - 1) as f64).collect();
        let pace = median(paces).filter(|pace| *pace > 0.0).context("remaining life does not fall from row to row")?;
        let values = context.map(sensors, |sensor| data.values(sensor))?;
        let life = |rows: &std::ops::Range<usize>| Life {
            sensors: values.iter().map(|values| values[rows.clone()].to_vec()).collect(),
            rows_left: left[rows.end - 1] / pace,
        };
        let cap = Moments::of(&data.training_values(&data.schema().target().map_err(anyhow::Error::msg)?.name)?).max;
        let model = WearModel::learn(&failed.iter().map(life).collect::<Vec<_>>(), cap / pace, &Lent(context))?;
        Ok(Self { model: model.context("the failed units show no wear that a curve can be fitted to")?, pace })
    }
}

impl Operator for Wear {
    const ABOUT: About = About { name: "wear", family: Family::Prepare, example: "{ op: wear, from: life }" };
    const INPUTS: &'static [Port] = &[Port::DATA, Port::of::<Selection>().optional()];
    const FILTERS: &'static [FilterKind] = &[FilterKind::of::<Estimate>()];
    const INTAKE: Intake = Intake::Stream;

    fn check(&self, data: Option<&Schema>, mistakes: &mut Mistakes) -> Option<Schema> {
        check_target_and_sensors(data, mistakes);
        mistakes.need(uncapped(data?));
        let mut schema = data?.clone();
        schema.put(Column::number(WEAR, Role::Estimate));
        Some(schema)
    }

    fn replay(&self) -> Replay {
        Replay::Filters
    }

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        let data = context.data()?;
        let all = || data.schema().sensors().into_iter().map(String::from).collect();
        let sensors = if context.has_input(Selection::KIND) { chosen_sensors(context)? } else { all() };
        let column = Column { sensors: sensors.clone(), ..Column::number(WEAR, Role::Estimate) };
        let derived =
            [Derived { column, filter: Estimate::learn(&context.sample(data)?, &sensors, context)?, inputs: sensors }];
        context.save_filters(&derived)?;
        if !data.is_held() {
            return Ok(vec![context.derive(data, &derived)?.into()]);
        }
        // The same values as the filter gives, but from many units side by side.
        let [Derived { column, filter: Estimate { model, pace }, inputs }] = derived;
        let values = context.map(&inputs, |sensor| data.values(sensor))?;
        let rows = model.estimate(&values, &data.unit_rows(), &Lent(context))?;
        Ok(vec![data.with_column(column, &numbers(rows.into_iter().map(|rows| pace * rows).collect())).into()])
    }
}
