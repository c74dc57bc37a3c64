use anyhow::Result;
use schemars::JsonSchema;
use sensift_runtime::{About, Context, Family, Intake, Mistakes, Operator, Port, Value};
use sensift_schemas::{Ranking, Schema};
use serde::Deserialize;

use super::model_based;
use crate::models::ModelSpec;

/// Ranks sensors by their mean absolute SHAP value in a model on all sensors.
///
/// The model is fitted to most of the training rows and explained on the rest. Its trees get path-dependent TreeSHAP,
/// equal to LightGBM's own, and its linear part gets slope times distance from the mean. A sensor's inputs are added up
/// row by row. For classes, the values are log-odds. The target's lags are inputs, but are not ranked.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct TreeShap {
    /// The model to explain: `lightgbm`, or a linear regression.
    model: ModelSpec,
    /// What the result tables call this selector.
    name: String,
}

impl Default for TreeShap {
    fn default() -> Self {
        Self { model: ModelSpec::default(), name: Self::ABOUT.name.into() }
    }
}

impl Operator for TreeShap {
    const ABOUT: About = About {
        name: "tree_shap",
        family: Family::Rank,
        example: "{ op: tree_shap, from: lagged, with: { model: { lightgbm: { rounds: 50 } } } }",
    };
    const OUTPUTS: &'static [Port] = super::OUTPUTS;
    const INTAKE: Intake = Intake::Sample;

    fn check(&self, data: Option<&Schema>, mistakes: &mut Mistakes) -> Option<Schema> {
        model_based::check(&self.name, &self.model, data, mistakes)
    }

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        model_based::rank(&self.name, &self.model, context, |explained| {
            Ok(explained
                .mean_shap_sizes(context)?
                .into_iter()
                .map(|weight| Ranking { weight, ..Ranking::default() })
                .collect())
        })
    }
}
