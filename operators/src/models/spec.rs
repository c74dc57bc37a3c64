//! The `model` option.

use std::borrow::Cow;

use schemars::{JsonSchema, SchemaGenerator, json_schema};
use sensift_runtime::Mistakes;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Value as Json, json};

use super::Learner;
use super::boosting::Boosting;
use super::linear::LeastSquares;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Family {
    /// Boosted trees, on a base that copes with drift.
    Lightgbm(Boosting),
    /// Ordinary least squares.
    #[serde(alias = "least_squares")]
    Linear(LeastSquares),
}

/// A model's name, or its name with settings: `lightgbm`, or `{ lightgbm: { leaves: [15] } }`.
#[derive(Clone, Debug)]
pub struct ModelSpec(Family);

impl Default for ModelSpec {
    fn default() -> Self {
        Self(Family::Lightgbm(Boosting::default()))
    }
}

impl ModelSpec {
    pub fn name(&self) -> &'static str {
        match self.0 {
            Family::Lightgbm(_) => "lightgbm",
            Family::Linear(_) => "linear",
        }
    }

    pub(super) fn learner(&self) -> &dyn Learner {
        match &self.0 {
            Family::Lightgbm(learner) => learner,
            Family::Linear(learner) => learner,
        }
    }

    pub fn check(&self, mistakes: &mut Mistakes) {
        let mut own = Mistakes::default();
        match &self.0 {
            Family::Lightgbm(learner) => learner.check(&mut own),
            Family::Linear(_) => {}
        }
        mistakes.take("model", own.into_result());
    }
}

impl<'de> Deserialize<'de> for ModelSpec {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let family = match Json::deserialize(deserializer)? {
            Json::String(name) => json!({ name: {} }),
            with_settings => with_settings,
        };
        serde_json::from_value(family).map(Self).map_err(D::Error::custom)
    }
}

impl Serialize for ModelSpec {
    /// Only the name, which is how the manual shows a default.
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl JsonSchema for ModelSpec {
    fn schema_name() -> Cow<'static, str> {
        "Model".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> schemars::Schema {
        let with_settings = generator.subschema_for::<Family>().to_value();
        let names: Vec<&Json> =
            with_settings["oneOf"].as_array().into_iter().flatten().map(|family| &family["required"][0]).collect();
        json_schema!({ "anyOf": [{ "enum": names }, with_settings] })
    }
}
