use anyhow::Result;
use schemars::JsonSchema;
use sensift_kernels::information::{Labels, correlation};
use sensift_runtime::{About, Context, Family, Intake, Mistakes, Operator, Port, Value};
use sensift_schemas::{Schema, Selection, StandIn};
use serde::Deserialize;

use crate::columns::check_target_and_sensors;
use crate::measure::binned::binned;
use crate::models::{Fitter, ModelSpec, Subset, check_window};

const SAMPLED_ROWS: usize = 1 << 12;

/// Finds which other sensors could take the place of each chosen one.
///
/// The sensors that share most with a chosen one are each swapped in for it, and the subset is scored as in `pg_cis`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct StandIns {
    /// The model that scores the subsets.
    model: ModelSpec,
    /// How many to try for each chosen sensor.
    candidates: usize,
    /// How closely a sensor must follow the chosen one to be tried.
    min_correlation: f64,
    /// Fit to only this many of each unit's latest training rows, as `train` can.
    window: Option<usize>,
}

impl Default for StandIns {
    fn default() -> Self {
        Self { model: ModelSpec::default(), candidates: 2, min_correlation: 0.7, window: None }
    }
}

impl StandIns {
    /// The sensors outside `subset` that are most like the one at `chosen`, each with its correlation.
    fn likest<'a>(
        &self,
        chosen: usize,
        subset: &Selection,
        sensors: &[&'a str],
        labels: &[Labels],
    ) -> Vec<(&'a str, f64)> {
        let others = sensors.iter().zip(labels).filter(|(name, _)| subset.sensors.iter().all(|taken| taken != *name));
        let mut alike: Vec<(&str, f64)> = others
            .map(|(name, other)| (*name, correlation(labels[chosen].dependence(other).beyond_chance())))
            .collect();
        alike.retain(|(_, correlation)| *correlation >= self.min_correlation);
        alike.sort_by(|a, b| b.1.total_cmp(&a.1));
        alike.truncate(self.candidates);
        alike
    }
}

impl Operator for StandIns {
    const ABOUT: About = About {
        name: "stand_ins",
        family: Family::Choose,
        example: "{ op: stand_ins, from: { data: lagged, selection: subset }, with: { model: linear, min_correlation: 0 } }",
    };
    const INPUTS: &'static [Port] = &[Port::DATA, Port::of::<Selection>()];
    const OUTPUTS: &'static [Port] = &[Port::of::<StandIn>()];
    const INTAKE: Intake = Intake::Sample;

    fn check(&self, data: Option<&Schema>, mistakes: &mut Mistakes) -> Option<Schema> {
        self.model.check(data, mistakes);
        check_window(self.window, mistakes);
        mistakes.within("min_correlation", self.min_correlation, 0.0..=1.0);
        check_target_and_sensors(data, mistakes)
    }

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        let (data, subsets): (_, Vec<Selection>) = (context.data()?, context.records()?);
        let (sensors, fitter) = (data.schema().sensors(), Fitter::new(data, self.window, context)?);
        let labels = binned(data, &sensors, SAMPLED_ROWS, context)?;
        let mut swaps = Vec::new();
        for subset in subsets.iter().filter(|subset| subset.chosen) {
            for (place, chosen) in subset
                .sensors
                .iter()
                .enumerate()
                .filter_map(|(place, name)| Some((place, sensors.binary_search(&name.as_str()).ok()?)))
            {
                swaps.extend(
                    self.likest(chosen, subset, &sensors, &labels)
                        .into_iter()
                        .map(|stand_in| (subset, place, stand_in)),
                );
            }
        }
        let rows = context.map(swaps, |(selection, place, (stand_in, correlation))| {
            let (subset, sensor) = (Subset::from(selection), selection.sensors[place].clone());
            let mut swapped = subset.clone();
            swapped.sensors[place] = stand_in.into();
            // A sensor that moves with a late one acts as late.
            swapped.delays.extend(
                subset.delays.iter().filter(|(late, _)| *late == sensor).map(|(_, delay)| (stand_in.into(), *delay)),
            );
            let (before, after) =
                (fitter.screen(&self.model, &subset)?.score, fitter.screen(&self.model, &swapped)?.score);
            let (validation_error, as_good) = (after.error(), !after.is_worse_than(&before));
            Ok(StandIn {
                selector: selection.selector.clone(),
                sensor,
                stand_in: stand_in.into(),
                correlation,
                validation_error,
                as_good,
            })
        })?;
        Ok(vec![rows.into()])
    }
}
