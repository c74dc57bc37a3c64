use std::collections::HashMap;

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use sensift_kernels::events::min_max;
use sensift_runtime::{About, Context, Family, Intake, Mistakes, Operator, Port, Table, Transform, Value};
use sensift_schemas::{Incidence, MutualInformation, Ranking, Record, Schema};
use serde::Deserialize;

use crate::columns::check_target_and_sensors;
use crate::measure::detect_events::DetectEvents;
use crate::measure::incidence::incidence;
use crate::measure::mutual_information::MeasureInformation;

/// Ranks sensors exactly as Wang, Li, She and Ma (2025) published. Its weights barely depend on the target.
///
/// Weight is incidence strength plus each sensor's mean mutual information with the others, each scaled as in the
/// paper. It is there to reproduce the paper; to choose sensors, use `eventtracker`. Given `data`, it takes every step
/// itself. To wire the steps one by one, give it `incidence` and `mutual_information` instead.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct EventTrackerPublished {
    /// How many deviations a step must reach, as in `detect_events`.
    deviations: f64,
    /// Whether to add mutual information. Without it, this is the paper's ablation: strength alone.
    independence: bool,
    /// What the result tables call this selector.
    name: String,
}

impl Default for EventTrackerPublished {
    fn default() -> Self {
        Self { deviations: DetectEvents::default().deviations, independence: true, name: Self::ABOUT.name.into() }
    }
}

/// The input table of `R`, or else what `compute` makes of the data.
fn given_or<R: Record>(context: &Context, compute: impl FnOnce(&Table) -> Result<Vec<R>>) -> Result<Vec<R>> {
    if context.has_input(R::KIND) {
        return context.records();
    }
    ensure!(context.has_input(Port::DATA.name), "it needs the input `{}`, or `data` to compute that from", R::KIND);
    compute(context.data()?)
}

impl EventTrackerPublished {
    fn strengths(&self, data: &Table, context: &Context) -> Result<Vec<Incidence>> {
        let detector = DetectEvents { deviations: self.deviations };
        let mut events = detector.columns(data.schema(), &mut Mistakes::default());
        detector.learn(&mut events, data, context)?;
        incidence(&context.derive(data, &events)?, context)
    }

    /// The paper's "independence" (its equations 7 to 9), which rises with what a sensor shares.
    fn redundancies(sensors: &[Incidence], context: &Context) -> Result<Vec<f64>> {
        let pairs: Vec<MutualInformation> =
            given_or(context, |data| MeasureInformation::as_published().measure(data, context))?;
        let mut sums: HashMap<&str, f64> = HashMap::new();
        for MutualInformation { sensor, other, nats } in &pairs {
            [sensor, other].into_iter().for_each(|name| *sums.entry(name).or_default() += nats);
        }
        let covers_all = sensors.len() == 1 || sensors.iter().all(|row| sums.contains_key(row.sensor.as_str()));
        ensure!(covers_all, "its inputs `incidence` and `mutual_information` are of different sensors");
        Ok(min_max(
            &sensors.iter().map(|row| sums.get(row.sensor.as_str()).copied().unwrap_or(0.0)).collect::<Vec<_>>(),
        ))
    }
}

impl Operator for EventTrackerPublished {
    const ABOUT: About = About {
        name: "eventtracker_published",
        family: Family::Rank,
        example: "{ op: eventtracker_published, from: parts }",
    };
    const INPUTS: &'static [Port] =
        &[Port::DATA.optional(), Port::of::<Incidence>().optional(), Port::of::<MutualInformation>().optional()];
    const OUTPUTS: &'static [Port] = super::OUTPUTS;
    const INTAKE: Intake = Intake::Stream;

    fn check(&self, data: Option<&Schema>, mistakes: &mut Mistakes) -> Option<Schema> {
        super::check_name(&self.name, mistakes);
        mistakes.within("deviations", self.deviations, 0.0..=100.0);
        check_target_and_sensors(data, mistakes)
    }

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        let sensors = given_or(context, |data| self.strengths(data, context))?;
        let redundancies = self.independence.then(|| Self::redundancies(&sensors, context)).transpose()?;
        let redundancy = |position: usize| redundancies.as_ref().map(|all| all[position]);
        let scores: Vec<f64> = sensors
            .iter()
            .enumerate()
            .map(|(position, row)| row.strength + redundancy(position).unwrap_or(0.0))
            .collect();
        let row = |(position, (Incidence { sensor, strength, .. }, weight))| Ranking {
            sensor,
            weight,
            strength: Some(strength),
            redundancy: redundancy(position),
            ..Ranking::default()
        };
        Ok(vec![super::ranking(
            &self.name,
            sensors.into_iter().zip(min_max(&scores)).enumerate().map(row).collect(),
            context,
        )?])
    }
}
