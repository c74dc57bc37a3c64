//! The operator reference, from the doc comments on each operator's options. It is Markdown that reads as plain text.

use anyhow::Result;
use sensift_runtime::{Entry, Port, Registry, json_schema};
use serde_json::Value as Json;

use super::WrongUsage;
use crate::arguments::Operators;

pub fn describe(wanted: &Operators, registry: &Registry) -> Result<String> {
    if wanted.schema {
        return Ok(serde_json::to_string_pretty(&json_schema(registry))? + "\n");
    }
    if let Some(name) = &wanted.name {
        return Ok(page(registry.find(name).map_err(WrongUsage::from)?, &mut Vec::new()));
    }
    let mut text = String::from(if wanted.all {
        "# Operators\n\nThis page is the output of `sensift operators --all`.\n"
    } else {
        ""
    });
    let (width, mut explained) =
        (registry.entries().iter().map(|entry| entry.about.name.len()).max().unwrap_or(0), Vec::new());
    for family in registry.entries().chunk_by(|a, b| a.about.family == b.about.family) {
        text += &format!("{}{:?}\n", if wanted.all { "\n## " } else { "" }, family[0].about.family);
        for entry in family {
            text += &if wanted.all {
                format!("\n{}", page(entry, &mut explained))
            } else {
                let about = description(&entry.options_schema());
                format!(
                    "  {:width$}  {}\n",
                    entry.about.name,
                    about.split("\n\n").next().unwrap_or_default().replace('\n', " ")
                )
            };
        }
    }
    Ok(text)
}

fn description(schema: &Json) -> String {
    schema["description"].as_str().unwrap_or_default().to_owned()
}

/// `explained` holds the lists of choices that earlier pages gave, which are not repeated.
fn page(entry: &Entry, explained: &mut Vec<String>) -> String {
    let (schema, about) = (entry.options_schema(), entry.about);
    let ports = |ports: &[Port]| {
        let names: Vec<String> = ports
            .iter()
            .map(|port| format!("`{}`{}", port.name, if port.required { "" } else { " (optional)" }))
            .collect();
        if names.is_empty() { "none".into() } else { names.join(", ") }
    };
    let (inputs, outputs) = (ports(entry.inputs), ports(entry.outputs));
    let options = options(&schema, "", explained);
    let gap = if options.is_empty() { "" } else { "\n" };
    format!(
        "### {}\n\n{}\n\nInputs: {inputs}. Outputs: {outputs}.\n\n{options}{gap}```yaml\n{}\n```\n",
        about.name,
        description(&schema),
        about.example
    )
}

fn options(schema: &Json, indent: &str, explained: &mut Vec<String>) -> String {
    let mut text = String::new();
    for (name, option) in schema["properties"].as_object().into_iter().flatten() {
        let is_required =
            schema["required"].as_array().is_some_and(|required| required.contains(&name.as_str().into()));
        let default = match &option["default"] {
            _ if is_required => " (required)".into(),
            Json::Null => String::new(),
            Json::Array(items) if items.is_empty() => String::new(),
            default => format!(" (default `{}`)", default.to_string().replace('"', "").replace(',', ", ")),
        };
        text += &format!("{indent}- `{name}`{default}: {}\n", description(option).replace('\n', " "));
        let choices = choices(option, &format!("{indent}  "), explained);
        if explained.contains(&choices) {
            text.insert_str(text.len() - 1, " The choices are as above.");
        } else {
            text += &choices;
            explained.extend((choices.lines().count() > 10).then_some(choices));
        }
    }
    text
}

/// The named values that an option can take, each with its own settings.
fn choices(option: &Json, indent: &str, explained: &mut Vec<String>) -> String {
    let Some(variants) = option["oneOf"].as_array() else {
        let alternatives = option["anyOf"].as_array().into_iter().flatten();
        return alternatives
            .map(|alternative| choices(alternative, indent, explained))
            .find(|text| !text.is_empty())
            .unwrap_or_default();
    };
    let variant = |variant: &Json| {
        let name = variant["const"].as_str().or(variant["required"][0].as_str()).unwrap_or_default();
        let settings = options(&variant["properties"][name], &format!("{indent}  "), explained);
        format!("{indent}- `{name}`: {}\n{settings}", description(variant).replace('\n', " "))
    };
    variants.iter().map(variant).collect()
}
