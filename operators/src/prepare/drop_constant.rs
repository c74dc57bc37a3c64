use anyhow::Result;
use schemars::JsonSchema;
use sensift_runtime::{About, Context, Family, Intake, Operator, PassKind, Replay, Run, Table, Value};
use sensift_schemas::quoted_list;
use serde::Deserialize;

use crate::measure::moments::{MOMENTS, training_moments};

const FIRST_ROWS: usize = 1024;

/// Drops the sensors that have one value, or none, on the training rows, and whatever was derived from them.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DropConstant {}

/// Those of `sensors` that do not vary on the training rows.
fn constant<'a>(data: &Table, sensors: Vec<&'a str>, context: &Context) -> Result<Vec<&'a str>> {
    let moments = training_moments(data, &sensors, context)?;
    Ok(sensors.into_iter().zip(moments).filter(|(_, moments)| moments.is_constant()).map(|(name, _)| name).collect())
}

impl Operator for DropConstant {
    const ABOUT: About =
        About { name: "drop_constant", family: Family::Prepare, example: "{ op: drop_constant, from: parts }" };
    const INTAKE: Intake = Intake::Stream;
    const PASSES: &'static [PassKind] = &[MOMENTS];

    fn replay(&self) -> Replay {
        Replay::Unchanged
    }

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        let data = context.data()?;
        // The first rows clear most sensors, which spares a pass over all.
        let start = data.training_runs().into_iter().take(1);
        let start: Vec<Run> = start
            .map(|run| Run { rows: run.rows.start..run.rows.end.min(run.rows.start + FIRST_ROWS), ..run })
            .collect();
        let doubtful = constant(&data.cut_to(&start)?, data.schema().sensors(), context)?;
        let dropped = constant(data, doubtful, context)?;
        if !dropped.is_empty() {
            context.note(format!("Dropped as constant or empty on the training rows: {}.", quoted_list(&dropped)));
        }
        context.save(&dropped)?;
        Ok(vec![data.retain_columns(|column| !column.needs_any(&dropped)).into()])
    }
}
