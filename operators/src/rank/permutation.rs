use anyhow::Result;
use schemars::JsonSchema;
use sensift_kernels::moments::Moments;
use sensift_kernels::sampling::shuffled;
use sensift_kernels::scores::Outputs;
use sensift_runtime::{About, Context, Family, Intake, Mistakes, Operator, Port, Value};
use sensift_schemas::{Ranking, Schema};
use serde::Deserialize;

use super::model_based;
use crate::models::{Explained, ModelSpec, pick};

/// Ranks sensors by how much shuffling each raises the error of a model on all sensors.
///
/// The model is fitted to most of the training rows and scored on the rest. A sensor's inputs are shuffled together.
/// `strength` is the mean rise in squared error, or in Brier score for classes, and `spread` its deviation over the
/// repeats. The weight is that rise, or 0 if the error fell.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Permutation {
    /// The model to explain.
    model: ModelSpec,
    /// How many shuffles.
    repeats: usize,
    /// What the result tables call this selector.
    name: String,
}

impl Default for Permutation {
    fn default() -> Self {
        Self { model: ModelSpec::default(), repeats: 5, name: Self::ABOUT.name.into() }
    }
}

impl Permutation {
    fn explain(&self, explained: &Explained, context: &Context) -> Result<Vec<Ranking>> {
        let Explained { groups, x, y, .. } = explained;
        let (probe, loss) = (explained.probe(x), |predicted: Outputs| Moments::of(&predicted.losses(y)).mean);
        let orders: Vec<Vec<usize>> =
            (0..self.repeats as u64).map(|repeat| shuffled((0..y.len()).collect(), context.seed(), repeat)).collect();
        let before = loss(probe.unchanged()?);
        context.map(groups, |group| {
            let shuffles = orders.iter().map(|order| group.iter().map(|&input| pick(&x[input], order)).collect());
            let rises = probe.vary(group, shuffles).map(|predicted| Ok(loss(predicted?) - before));
            let rises = Moments::of(&rises.collect::<Result<Vec<_>>>()?);
            Ok(Ranking {
                weight: rises.mean.max(0.0),
                strength: Some(rises.mean),
                spread: Some(rises.sample_deviation()),
                ..Ranking::default()
            })
        })
    }
}

impl Operator for Permutation {
    const ABOUT: About = About {
        name: "permutation",
        family: Family::Rank,
        example: "{ op: permutation, from: lagged, with: { model: ridge, repeats: 5 } }",
    };
    const OUTPUTS: &'static [Port] = super::OUTPUTS;
    const INTAKE: Intake = Intake::Sample;

    fn check(&self, data: Option<&Schema>, mistakes: &mut Mistakes) -> Option<Schema> {
        mistakes.within("repeats", self.repeats, 1..=1000);
        model_based::check(&self.name, &self.model, data, mistakes)
    }

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        model_based::rank(&self.name, &self.model, context, |explained| self.explain(explained, context))
    }
}
