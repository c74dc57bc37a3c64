use anyhow::Result;
use schemars::JsonSchema;
use sensift_runtime::{About, Context, Family, Operator, Value};
use sensift_schemas::quoted_list;
use serde::Deserialize;

use crate::measure::moments::training_moments;

/// Drops the sensors that have one value, or none, on the training rows, and whatever was derived from them.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DropConstant {}

impl Operator for DropConstant {
    const ABOUT: About =
        About { name: "drop_constant", family: Family::Prepare, example: "{ op: drop_constant, from: parts }" };

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        let data = context.data()?;
        let sensors = data.schema().sensors();
        let moments = training_moments(data, &sensors, context)?;
        let dropped: Vec<&str> =
            sensors.iter().zip(moments).filter(|(_, moments)| moments.is_constant()).map(|(name, _)| *name).collect();
        if !dropped.is_empty() {
            context.note(format!("Dropped as constant or empty on the training rows: {}.", quoted_list(&dropped)));
        }
        context.save(&dropped)?;
        Ok(vec![data.retain_columns(|column| !column.needs_any(&dropped)).into()])
    }
}
