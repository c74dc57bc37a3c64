//! The JSON Schema of a pipeline file, for editors.

use serde_json::{Map, Value as Json, json};

use crate::{Entry, Port, Registry};

pub fn json_schema(registry: &Registry) -> Json {
    let names: Vec<&str> = registry.entries().iter().map(|entry| entry.about.name).collect();
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "sensift pipeline",
        "type": "object",
        "required": ["nodes"],
        "additionalProperties": false,
        "properties": {
            "name": { "description": "Names the run.", "type": "string" },
            "seed": {
                "description": "Seeds everything random; --seed overrides it.",
                "anyOf": [{ "type": "integer", "minimum": 0 }, { "$ref": "#/definitions/param" }],
            },
            "params": { "description": "Defaults for ${name}; --set overrides them.", "type": "object" },
            "nodes": { "type": "object", "minProperties": 1, "additionalProperties": { "$ref": "#/definitions/node" } },
            "outputs": {
                "description": "Tables to save, each as NAME.parquet.",
                "type": "object",
                "additionalProperties": { "$ref": "#/definitions/links" },
            },
        },
        "definitions": {
            "param": { "anyOf": [{ "type": "string", "pattern": "\\$\\{.+\\}" }, { "type": "null" }] },
            "links": { "anyOf": [{ "type": "string" }, { "type": "array", "items": { "type": "string" } }] },
            "node": {
                "type": "object",
                "required": ["op"],
                "additionalProperties": false,
                "properties": { "op": { "anyOf": [{ "enum": names }, { "$ref": "#/definitions/param" }] }, "from": {}, "with": {},
                    "for_each": { "description": "Repeats the node, and what follows it, over each axis's values.", "type": "object" },
                    "otherwise": { "description": "The node to use while a required option is empty.", "$ref": "#/definitions/node" } },
                "allOf": registry.entries().iter().map(operator_rule).collect::<Vec<_>>(),
            },
        },
    })
}

fn operator_rule(entry: &Entry) -> Json {
    let mut options = entry.options_schema();
    for option in options.get_mut("properties").and_then(Json::as_object_mut).into_iter().flat_map(Map::values_mut) {
        let description = option.as_object_mut().and_then(|option| option.shift_remove("description"));
        *option = json!({ "description": description.unwrap_or("".into()), "anyOf": [option.take(), { "$ref": "#/definitions/param" }] });
    }
    let links = json!({ "$ref": "#/definitions/links" });
    let ports: Map<String, Json> =
        entry.inputs.iter().map(|Port { name, .. }| (name.to_string(), links.clone())).collect();
    let from = json!({ "anyOf": [links, { "type": "object", "additionalProperties": false, "properties": ports }] });
    json!({
        "if": { "properties": { "op": { "const": entry.about.name } } },
        "then": { "properties": { "from": if entry.inputs.is_empty() { false.into() } else { from }, "with": options } },
    })
}
