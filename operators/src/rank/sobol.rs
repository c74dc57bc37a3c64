use anyhow::Result;
use schemars::JsonSchema;
use sensift_kernels::comparison::Interval;
use sensift_kernels::sobol::{Designs, MOST_POINTS, design_column};
use sensift_runtime::{About, Context, Family, Intake, Mistakes, Operator, Port, Value};
use sensift_schemas::{Ranking, Schema};
use serde::Deserialize;

use super::model_based;
use crate::models::{Explained, Matrix, ModelSpec, pick};

/// Ranks sensors by their Sobol total effects in a model on all sensors.
///
/// A weight is the share of the model's variance that involves the sensor, by Jansen's estimator on a scrambled Sobol
/// design, with a bootstrap interval in `low` and `high`. Each sensor's inputs are drawn together from one training row,
/// independently of the other sensors'. The target's lags are drawn together too, but are not ranked.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Sobol {
    /// The model to explain.
    model: ModelSpec,
    /// How many base points. Powers of two work best.
    points: usize,
    /// What the result tables call this selector.
    name: String,
}

impl Default for Sobol {
    fn default() -> Self {
        Self { model: ModelSpec::default(), points: 8192, name: Self::ABOUT.name.into() }
    }
}

impl Sobol {
    /// The inputs of `factor` in designs A and B. Rows are drawn in the order of its first input, so that the design's
    /// evenness carries over to that input's values.
    fn draw(&self, explained: &Explained, place: usize, factor: &[usize], seed: u64) -> [Matrix; 2] {
        let Some(first) = factor.first().map(|&input| &explained.fitted_x[input]) else { return Default::default() };
        let mut order: Vec<(f64, usize)> = first.iter().copied().zip(0..).collect();
        order.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        [0, 1].map(|design| {
            let rows: Vec<usize> = design_column(self.points, 2 * place + design, seed)
                .iter()
                .map(|share| order[(share * order.len() as f64) as usize].1)
                .collect();
            factor.iter().map(|&input| pick(&explained.fitted_x[input], &rows)).collect()
        })
    }

    fn explain(&self, explained: &Explained, context: &Context) -> Result<Vec<Ranking>> {
        let (groups, width) = (&explained.groups, explained.x.len());
        let unranked: Vec<usize> =
            (0..width).filter(|input| groups.iter().all(|group| !group.contains(input))).collect();
        let factors: Vec<&[usize]> = groups.iter().chain([&unranked]).map(Vec::as_slice).collect();
        let draws = context.map(factors.iter().enumerate(), |(place, factor)| {
            Ok(self.draw(explained, place, factor, context.seed()))
        })?;
        let designs = [0, 1].map(|design| {
            let mut matrix = vec![Vec::new(); width];
            factors
                .iter()
                .zip(&draws)
                .flat_map(|(factor, drawn)| factor.iter().zip(&drawn[design]))
                .for_each(|(&input, values)| matrix[input].clone_from(values));
            matrix
        });
        let probes = context.map(&designs, |design| Ok(explained.probe(design)))?;
        let outputs = Designs::new(probes[0].unchanged()?.lists().to_vec(), probes[1].unchanged()?.lists());
        context.map(groups.iter().zip(draws), |(group, [_, from_b])| {
            let mixed: Vec<_> = probes[0].vary(group, [from_b].into_iter()).collect::<Result<_>>()?;
            let mixed: Vec<Vec<f64>> = mixed.iter().flat_map(|outputs| outputs.lists().to_vec()).collect();
            let Interval { value, low, high } = outputs.total_effect(&mixed, context.seed());
            Ok(Ranking { weight: value, low: Some(low), high: Some(high), ..Ranking::default() })
        })
    }
}

impl Operator for Sobol {
    const ABOUT: About = About {
        name: "sobol",
        family: Family::Rank,
        example: "{ op: sobol, from: lagged, with: { points: 1024, model: { lightgbm: { rounds: 50 } } } }",
    };
    const OUTPUTS: &'static [Port] = super::OUTPUTS;
    const INTAKE: Intake = Intake::Sample;

    fn check(&self, data: Option<&Schema>, mistakes: &mut Mistakes) -> Option<Schema> {
        mistakes.within("points", self.points, 16..=MOST_POINTS);
        model_based::check(&self.name, &self.model, data, mistakes)
    }

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        model_based::rank(&self.name, &self.model, context, |explained| self.explain(explained, context))
    }
}
