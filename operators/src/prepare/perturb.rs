use anyhow::{Result, ensure};
use schemars::JsonSchema;
use sensift_kernels::moments::Moments;
use sensift_kernels::perturbation::add_terms;
use sensift_runtime::{
    About, Context, Derived, Family, Filter, FilterKind, Intake, Mistakes, OneOrMany, Operator, Port, Replay, Value,
};
use sensift_schemas::{Record, Schema, Selection};
use serde::{Deserialize, Serialize};

use crate::columns::{check_target_and_sensors, chosen_sensors, find_all};
use crate::excerpts::{quantile_rows, with_thinned};
use crate::measure::moments::training_moments;

/// Adds a nonlinear function of sensors to the target, to see how models cope: `y + intensity * sd(y) * term`.
///
/// Over sensors `z` standardised on the training rows, the term is a weighted sum of `z^2`, of the products of pairs, of
/// `sin(pi z)` and of `0.1 z^3`, scaled to mean 0 and variance 1 on those rows. The sensors are the chosen ones of
/// `selection`, or else `sensors`. Lags of the target that were made earlier stay as they were.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Perturb {
    /// The size of the term, in deviations of the target.
    intensity: f64,
    /// Names or globs.
    sensors: OneOrMany<String>,
    /// The weight of the squares.
    squares: f64,
    /// The weight of the products.
    products: f64,
    /// The weight of the sines.
    sines: f64,
    /// The weight of the cubes.
    cubes: f64,
}

impl Default for Perturb {
    fn default() -> Self {
        Self { intensity: 0.3, sensors: ["*".to_owned()].into(), squares: 1.0, products: 1.0, sines: 1.0, cubes: 1.0 }
    }
}

/// Its inputs are the sensors, and last the target.
#[derive(Clone, Serialize, Deserialize)]
struct Disturbance {
    sensors: Vec<Moments>,
    weights: [f64; 4],
    mean: f64,
    scale: f64,
}

impl Disturbance {
    fn terms(&self, sensors: &[impl AsRef<[f64]>]) -> Vec<f64> {
        let rows = sensors[0].as_ref().len();
        let (mut terms, mut earlier) = (vec![0.0; rows], vec![0.0; rows]);
        for (moments, values) in self.sensors.iter().zip(sensors) {
            add_terms(&mut terms, &mut earlier, &moments.standardise(values.as_ref()), self.weights);
        }
        terms
    }
}

impl Filter for Disturbance {
    const KIND: &'static str = "disturbance";
    type Memory = ();

    fn apply(&self, (): &mut (), inputs: &[&[f64]], output: &mut Vec<f64>) {
        output.extend(
            self.terms(inputs)
                .iter()
                .zip(inputs[self.sensors.len()])
                .map(|(term, y)| y + self.scale * (term - self.mean)),
        );
    }
}

impl Operator for Perturb {
    const ABOUT: About = About {
        name: "perturb",
        family: Family::Prepare,
        example: "{ op: perturb, from: lagged, with: { intensity: 0.5, sensors: [I3, I5] } }",
    };
    const INPUTS: &'static [Port] = &[Port::DATA, Port::of::<Selection>().optional()];
    const FILTERS: &'static [FilterKind] = &[FilterKind::of::<Disturbance>()];
    const INTAKE: Intake = Intake::Stream;

    fn check(&self, data: Option<&Schema>, mistakes: &mut Mistakes) -> Option<Schema> {
        mistakes.within("intensity", self.intensity, 0.0..=100.0);
        find_all("sensors", "sensor", &self.sensors, &data?.sensors(), mistakes);
        check_target_and_sensors(data, mistakes);
        data.cloned()
    }

    fn replay(&self) -> Replay {
        Replay::Filters
    }

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        let data = context.data()?;
        let target = data.schema().target().map_err(anyhow::Error::msg)?;
        ensure!(target.classes.is_empty(), "`{}` has classes, which cannot be perturbed", target.name);
        let patterns =
            if context.has_input(Selection::KIND) { chosen_sensors(context)? } else { self.sensors.to_vec() };
        let mut names = find_all("sensors", "sensor", &patterns, &data.schema().sensors(), &mut Mistakes::default());
        ensure!(!names.is_empty(), "it needs at least one sensor");
        names.sort_unstable();
        let weights = [self.squares, self.products, self.sines, self.cubes];
        let mut filter =
            Disturbance { sensors: training_moments(data, &names, context)?, weights, mean: 0.0, scale: 0.0 };
        let terms =
            Moments::of(&filter.terms(&with_thinned(data, &names, quantile_rows(data), context, |it| it.values)?));
        let deviation = training_moments(data, &[&target.name], context)?[0].population_deviation();
        (filter.mean, filter.scale) = (terms.mean, self.intensity * deviation * terms.inverse_deviation());
        ensure!(filter.scale.is_finite(), "`{}` has values too large to perturb", target.name);
        let inputs = names.into_iter().chain([target.name.as_str()]).map(String::from).collect();
        let derived = [Derived { column: target.clone(), inputs, filter }];
        context.save_filters(&derived)?;
        Ok(vec![context.derive(data, &derived)?.into()])
    }
}
