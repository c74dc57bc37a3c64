use anyhow::Result;
use schemars::JsonSchema;
use sensift_runtime::{About, Context, Family, Intake, Mistakes, Operator, Port, Value};
use sensift_schemas::{Ranking, Schema};
use serde::Deserialize;

use crate::columns::check_target_and_sensors;
use crate::measure::binned::binned;

const SAMPLED_ROWS: usize = 1 << 15;
/// After this many picks the mean redundancy hardly moves, so it is no longer updated.
const MOST_COMPARED: usize = 64;

/// Ranks sensors by minimum redundancy and maximum relevance (Peng, Long and Ding, 2005).
///
/// Each pick has the most mutual information with the target less its mean with the sensors before it, over 16 quantile
/// classes and beyond chance. The weight is its information with the target (`strength`), but no more than the weight
/// before it. It sees neither delays nor the target's lags.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Mrmr {
    /// What the result tables call this selector.
    name: String,
}

impl Default for Mrmr {
    fn default() -> Self {
        Self { name: Self::ABOUT.name.into() }
    }
}

impl Operator for Mrmr {
    const ABOUT: About = About { name: "mrmr", family: Family::Rank, example: "{ op: mrmr, from: parts }" };
    const OUTPUTS: &'static [Port] = super::OUTPUTS;
    const INTAKE: Intake = Intake::Stream;

    fn check(&self, data: Option<&Schema>, mistakes: &mut Mistakes) -> Option<Schema> {
        super::check_name(&self.name, mistakes);
        check_target_and_sensors(data, mistakes)
    }

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        let data = context.data()?;
        let (sensors, target) = (data.schema().sensors(), data.schema().target().map_err(anyhow::Error::msg)?);
        let labels = binned(data, &[&sensors[..], &[target.name.as_str()]].concat(), SAMPLED_ROWS, context)?;
        let shared_with = |other: usize, waiting: &[usize]| {
            context.map(waiting, |&sensor| Ok(labels[sensor].dependence(&labels[other]).beyond_chance()))
        };
        let mut waiting: Vec<usize> = (0..sensors.len()).collect();
        let (relevance, mut redundancy, mut rows) =
            (shared_with(sensors.len(), &waiting)?, vec![0.0; sensors.len()], Vec::<Ranking>::new());
        loop {
            let score =
                |sensor: usize| relevance[sensor] - redundancy[sensor] / rows.len().clamp(1, MOST_COMPARED) as f64;
            let Some(best) = (0..waiting.len()).rev().max_by(|&a, &b| score(waiting[a]).total_cmp(&score(waiting[b])))
            else {
                break;
            };
            let taken = waiting.remove(best);
            let weight = rows.last().map_or(f64::MAX, |before| before.weight).min(relevance[taken]);
            rows.push(Ranking {
                sensor: sensors[taken].into(),
                weight,
                strength: Some(relevance[taken]),
                ..Ranking::default()
            });
            if rows.len() <= MOST_COMPARED {
                waiting
                    .iter()
                    .zip(shared_with(taken, &waiting)?)
                    .for_each(|(&sensor, nats)| redundancy[sensor] += nats);
            }
        }
        Ok(vec![super::ranking(&self.name, rows, context)?])
    }
}
