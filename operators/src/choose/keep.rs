use anyhow::{Result, ensure};
use schemars::JsonSchema;
use sensift_runtime::{About, Context, Family, Intake, Mistakes, OneOrMany, Operator, Port, Replay, Value};
use sensift_schemas::{Column, Record, Schema, Selection};
use serde::Deserialize;

use crate::columns::{chosen_sensors, find_all};

/// Keeps the chosen or listed sensors and their features, and drops the other sensors.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Keep {
    /// Names or globs of sensors to keep, besides those chosen in `selection`.
    sensors: OneOrMany<String>,
}

impl Operator for Keep {
    const ABOUT: About = About {
        name: "keep",
        family: Family::Choose,
        example: "{ op: keep, from: { data: parts, selection: subset } }",
    };
    const INPUTS: &'static [Port] = &[Port::DATA, Port::of::<Selection>().optional()];
    const INTAKE: Intake = Intake::Stream;

    fn check(&self, data: Option<&Schema>, mistakes: &mut Mistakes) -> Option<Schema> {
        find_all("sensors", "sensor", &self.sensors, &data?.sensors(), mistakes);
        data.cloned()
    }

    fn replay(&self) -> Replay {
        Replay::Unchanged
    }

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        let data = context.data()?;
        let chosen = if context.has_input(Selection::KIND) { chosen_sensors(context)? } else { Vec::new() };
        let (wanted, mut mistakes) = ([&chosen, &self.sensors[..]].concat(), Mistakes::default());
        ensure!(!wanted.is_empty(), "it needs the option `sensors` or the input `selection`");
        let kept = find_all("sensors", "sensor", &wanted, &data.schema().sensors(), &mut mistakes);
        mistakes.into_result()?;
        Ok(vec![data.retain_columns(|column: &Column| column.comes_from(&kept)).into()])
    }
}
