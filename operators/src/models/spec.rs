//! The `model` option.

use std::borrow::Cow;

use schemars::{JsonSchema, SchemaGenerator, json_schema};
use sensift_runtime::Mistakes;
use sensift_schemas::Schema;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Value as Json, json};

use super::Learner;
use super::boosting::Boosting;
use super::classifiers::{Knn, Svc, Tree};
use super::linear::{ElasticNet, LeastSquares, Logistic, Ridge};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Family {
    /// Boosted trees, for a quantity or for classes. For a quantity, they start from a base that copes with drift.
    Lightgbm(Boosting),
    /// Ordinary least squares.
    #[serde(alias = "least_squares")]
    Linear(LeastSquares),
    /// Least squares with an L2 penalty.
    Ridge(Ridge),
    /// Least squares with L1 and L2 penalties.
    ElasticNet(ElasticNet),
    /// Logistic regression, multinomial for more than two classes.
    Logistic(Logistic),
    /// Classifies by the k nearest neighbours among standardised inputs.
    Knn(Knn),
    /// A classification tree, split by Gini impurity.
    DecisionTree(Tree),
    /// A support vector classifier with a Gaussian kernel. It may need 4 bytes for each pair of training rows.
    Svc(Svc),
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
    fn parts(&self) -> (&'static str, &dyn Learner) {
        match &self.0 {
            Family::Lightgbm(learner) => ("lightgbm", learner),
            Family::Linear(learner) => ("linear", learner),
            Family::Ridge(learner) => ("ridge", learner),
            Family::ElasticNet(learner) => ("elastic_net", learner),
            Family::Logistic(learner) => ("logistic", learner),
            Family::Knn(learner) => ("knn", learner),
            Family::DecisionTree(learner) => ("decision_tree", learner),
            Family::Svc(learner) => ("svc", learner),
        }
    }

    pub fn name(&self) -> &'static str {
        self.parts().0
    }

    pub(super) fn learner(&self) -> &dyn Learner {
        self.parts().1
    }

    pub fn check(&self, data: Option<&Schema>, mistakes: &mut Mistakes) {
        let mut own = Mistakes::default();
        self.learner().check(data.and_then(|data| data.target().ok()), &mut own);
        mistakes.take("model", own.into_result().map_err(|error| format!("`{}`: {error}", self.name())));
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
