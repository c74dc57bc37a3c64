//! Types for options that the plan treats specially.

use std::borrow::Cow;
use std::ops::Deref;
use std::path::PathBuf;

use schemars::{JsonSchema, SchemaGenerator, json_schema};
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer, Serialize};

/// An option that names a file, a folder or a glob. The plan makes it absolute.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FilePath(pub PathBuf);

impl FilePath {
    /// The JSON Schema format by which the plan knows such an option.
    pub(crate) const FORMAT: &str = "path";
}

impl JsonSchema for FilePath {
    fn schema_name() -> Cow<'static, str> {
        "FilePath".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> schemars::Schema {
        json_schema!({ "type": "string", "format": Self::FORMAT })
    }
}

/// An option that holds a query. The plan turns each `${name}` in it into `$name`, with its value under the option
/// `params`, so that no param can change what the query does.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[schemars(extend("format" = QueryText::FORMAT))]
pub struct QueryText(pub String);

impl QueryText {
    pub(crate) const FORMAT: &str = "query";
}

/// A list option that also takes a single value.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct OneOrMany<T>(pub Vec<T>);

impl<T> Default for OneOrMany<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Deref for OneOrMany<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T, const N: usize> From<[T; N]> for OneOrMany<T> {
    fn from(values: [T; N]) -> Self {
        Self(values.into())
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for OneOrMany<T> {
    // An untagged enum would hide why an item was refused.
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let items = match serde_json::Value::deserialize(deserializer)? {
            serde_json::Value::Array(items) => items,
            item => vec![item],
        };
        items.into_iter().map(serde_json::from_value).collect::<Result<_, _>>().map(Self).map_err(D::Error::custom)
    }
}

impl<T: JsonSchema> JsonSchema for OneOrMany<T> {
    fn schema_name() -> Cow<'static, str> {
        format!("OneOrMany_{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> schemars::Schema {
        let item = generator.subschema_for::<T>();
        json_schema!({ "anyOf": [item, { "type": "array", "items": item }] })
    }
}
