//! The `model` option.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use schemars::{JsonSchema, SchemaGenerator, json_schema};
use sensift_runtime::Mistakes;
use sensift_schemas::Schema;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Value as Json, json};

use super::Learner;
use super::boosting::Boosting;
use super::classifiers::{Knn, Svc, Tree};
use super::inputs::Input;
use super::linear::{ElasticNet, LeastSquares, Logistic, Ridge};
use super::plugged::plugs;
use super::python::{Python, presets};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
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
    /// Any Python class with `fit` and `predict`. It needs NumPy, and `--allow-external`.
    Python(Python),
}

/// A model's name, or its name with settings: `lightgbm`, or `{ lightgbm: { leaves: [15] } }`.
#[derive(Clone)]
pub struct ModelSpec {
    name: String,
    /// Equal for equal models, so that their fits are shared.
    identity: String,
    learner: Arc<dyn Learner>,
}

impl From<Family> for ModelSpec {
    fn from(family: Family) -> Self {
        let identity = format!("{family:?}");
        let (name, learner): (&str, Arc<dyn Learner>) = match family {
            Family::Lightgbm(learner) => ("lightgbm", Arc::new(learner)),
            Family::Linear(learner) => ("linear", Arc::new(learner)),
            Family::Ridge(learner) => ("ridge", Arc::new(learner)),
            Family::ElasticNet(learner) => ("elastic_net", Arc::new(learner)),
            Family::Logistic(learner) => ("logistic", Arc::new(learner)),
            Family::Knn(learner) => ("knn", Arc::new(learner)),
            Family::DecisionTree(learner) => ("decision_tree", Arc::new(learner)),
            Family::Svc(learner) => ("svc", Arc::new(learner)),
            Family::Python(ref learner) => (learner.name(), Arc::new(learner.clone())),
        };
        Self { name: name.into(), identity, learner }
    }
}

impl Default for ModelSpec {
    fn default() -> Self {
        Family::Lightgbm(Boosting::default()).into()
    }
}

impl fmt::Debug for ModelSpec {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.identity)
    }
}

impl ModelSpec {
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn learner(&self) -> &dyn Learner {
        &*self.learner
    }

    /// The same model by a learner that [`Learner::narrowed`] gave for the inputs `kept`.
    pub(super) fn narrowed(&self, learner: Arc<dyn Learner>, kept: &[Input]) -> Self {
        Self { name: self.name.clone(), identity: format!("{} keeping {kept:?}", self.identity), learner }
    }

    pub fn check(&self, data: Option<&Schema>, mistakes: &mut Mistakes) {
        let mut own = Mistakes::default();
        self.learner().check(data.and_then(|data| data.target().ok()), &mut own);
        own.programs().iter().for_each(|program| mistakes.starts(program));
        mistakes.take("model", own.into_result().map_err(|error| format!("`{}`: {error}", self.name())));
    }

    fn named(name: &str, settings: Json) -> serde_json::Result<Self> {
        if let Some(plug) = plugs().iter().find(|plug| plug.name == name) {
            let identity = format!("{name} {settings}");
            return Ok(Self { name: name.into(), identity, learner: (plug.configure)(settings)? });
        }
        match presets().into_iter().find(|(preset, _)| *preset == name) {
            Some((_, preset)) if settings == json!({}) => Ok(Family::Python(Python::preset(name, preset)?).into()),
            Some((_, preset)) => Err(serde_json::Error::custom(format!(
                "`{name}` takes no settings; write it out and change them: {}",
                json!({ "python": preset })
            ))),
            None => serde_json::from_value::<Family>(json!({ name: settings })).map(Self::from).map_err(with_all_names),
        }
    }
}

/// Serde's list of the names that it expected has only those of [`Family`].
fn with_all_names(error: serde_json::Error) -> serde_json::Error {
    let message = error.to_string();
    if !message.contains("expected one of `lightgbm`") {
        return error;
    }
    let others = presets().map(|(name, _)| name).into_iter().chain(plugs().into_iter().map(|plug| plug.name));
    serde_json::Error::custom(others.fold(message, |message, name| format!("{message}, `{name}`")))
}

impl<'de> Deserialize<'de> for ModelSpec {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let named = match Json::deserialize(deserializer)? {
            Json::String(name) => Some((name, json!({}))),
            Json::Object(entries) if entries.len() == 1 => entries.into_iter().next(),
            _ => None,
        };
        let (name, settings) =
            named.ok_or_else(|| D::Error::custom("a model is a name, or one name with its settings under it"))?;
        Self::named(&name, settings).map_err(D::Error::custom)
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
        let own = Family::json_schema(generator).to_value();
        let mut choices = own["oneOf"].as_array().cloned().unwrap_or_default();
        choices.extend(presets().map(|(name, settings)| {
            let settings = settings.to_string().replace('"', "").replace(',', ", ").replace(':', ": ");
            json!({ "description": format!("Short for `python: {settings}`."), "const": name })
        }));
        for plug in plugs() {
            let settings = (plug.schema)(generator).to_value();
            choices.retain(|choice| choice["required"][0] != plug.name && choice["const"] != plug.name);
            choices.push(json!({
                "description": settings["description"].as_str().unwrap_or_default(),
                "type": "object",
                "properties": { plug.name: settings },
                "required": [plug.name],
                "additionalProperties": false,
            }));
        }
        let names: Vec<&Json> = choices.iter().filter_map(|choice| choice["required"].get(0)).collect();
        json_schema!({ "anyOf": [{ "enum": names }, { "oneOf": choices }] })
    }
}
