use anyhow::Result;
use schemars::JsonSchema;
use sensift_runtime::{About, Context, Family, Intake, Mistakes, OneOrMany, Operator, Port, Value};
use sensift_schemas::{Ranking, Schema};
use serde::Deserialize;

use crate::columns::find_all;

/// Ranks the sensors that you list, in your order and with weight 1, above the rest, which weigh 0.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Fixed {
    /// Names or globs, best first.
    sensors: OneOrMany<String>,
    /// What the result tables call this selector.
    #[serde(default = "own_name")]
    name: String,
}

fn own_name() -> String {
    Fixed::ABOUT.name.into()
}

impl Operator for Fixed {
    const ABOUT: About = About {
        name: "fixed",
        family: Family::Rank,
        example: "{ op: fixed, from: parts, with: { sensors: [I5, I3] } }",
    };
    const OUTPUTS: &'static [Port] = super::OUTPUTS;
    const INTAKE: Intake = Intake::Stream;

    fn check(&self, data: Option<&Schema>, mistakes: &mut Mistakes) -> Option<Schema> {
        super::check_name(&self.name, mistakes);
        if self.sensors.is_empty() {
            mistakes.add("sensors", "`sensors` needs at least one name");
        }
        find_all("sensors", "sensor", &self.sensors, &data?.sensors(), mistakes);
        None
    }

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        let sensors = context.data()?.schema().sensors();
        let listed = find_all("sensors", "sensor", &self.sensors, &sensors, &mut Mistakes::default());
        let rest = sensors.iter().filter(|sensor| !listed.contains(sensor));
        let row = |sensor: &&str| Ranking {
            sensor: (*sensor).to_owned(),
            weight: listed.contains(sensor).into(),
            ..Ranking::default()
        };
        Ok(vec![super::ranking(&self.name, listed.iter().chain(rest).map(row).collect(), context)?])
    }
}
