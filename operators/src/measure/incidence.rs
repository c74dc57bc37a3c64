use anyhow::Result;
use schemars::JsonSchema;
use sensift_kernels::events;
use sensift_runtime::{
    About, Block, Context, Family, Intake, Mistakes, Operator, PassKind, Port, Summary, Table, Value,
};
use sensift_schemas::{Incidence, Schema};
use serde::{Deserialize, Serialize};

use super::detect_events::event_name;
use crate::columns::some_sensors;

/// Measures how closely each sensor's triggers follow the target's events, from the output of `detect_events`.
///
/// Incidence is +1 where the two agree and -1 elsewhere. Strength is the mean absolute z-score of its running sum over
/// the training rows, divided by the largest among the sensors.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CountIncidence {}

/// Column 0 holds the target's events.
#[derive(Serialize, Deserialize)]
struct Agreement;

impl Summary for Agreement {
    const KIND: &'static str = "incidence";
    type State = Vec<events::Incidence>;

    fn update(&self, block: &Block) -> Self::State {
        block.columns[1..].iter().map(|triggers| events::Incidence::of(triggers, &block.columns[0])).collect()
    }

    fn merge(&self, state: &mut Self::State, next: Self::State) {
        state.iter_mut().zip(next).for_each(|(incidence, next)| incidence.merge(next));
    }
}

/// The target's column of events, and then each sensor's.
fn event_columns(schema: &Schema) -> Result<Vec<String>, String> {
    let names: Vec<String> =
        [schema.target()?.name.as_str()].into_iter().chain(some_sensors(schema)?).map(event_name).collect();
    match names.iter().find(|name| schema.position(name).is_err()) {
        Some(name) => Err(format!("the data has no column `{name}`; pass it through `detect_events` first")),
        None => Ok(names),
    }
}

pub fn incidence(events: &Table, context: &Context) -> Result<Vec<Incidence>> {
    let columns = event_columns(events.schema()).map_err(anyhow::Error::msg)?;
    let series = context.summarise(events, &columns.iter().map(String::as_str).collect::<Vec<_>>(), Agreement)?;
    let strengths: Vec<f64> = series.iter().map(events::Incidence::strength).collect();
    let largest = strengths.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    let record = |(position, sensor): (usize, &str)| {
        let disagreements = series[position].disagreements.len();
        let agreements = series[position].steps - disagreements;
        Incidence { sensor: sensor.to_owned(), agreements, disagreements, strength: strengths[position] / largest }
    };
    Ok(events.schema().sensors().into_iter().enumerate().map(record).collect())
}

impl Operator for CountIncidence {
    const ABOUT: About =
        About { name: "incidence", family: Family::Measure, example: "{ op: incidence, from: events }" };
    const OUTPUTS: &'static [Port] = &[Port::of::<Incidence>()];
    const INTAKE: Intake = Intake::Stream;
    const PASSES: &'static [PassKind] = &[PassKind::summary::<Agreement>()];

    fn check(&self, data: Option<&Schema>, mistakes: &mut Mistakes) -> Option<Schema> {
        mistakes.need(event_columns(data?));
        None
    }

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        Ok(vec![incidence(context.data()?, context)?.into()])
    }
}
