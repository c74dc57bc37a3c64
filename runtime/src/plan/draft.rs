//! Understands one node as far as it can: its params, its operator and its options.

use std::path::Path;

use serde_json::{Map, Value as Json};

use super::axes::Assignment;
use super::params::{AXIS_MARK, Params, axis_placeholder};
use super::problem::Findings;
use super::yaml::Place;
use super::{Link, binding, options};
use crate::registry::Configured;
use crate::{Entry, FilePath, Port, Registry};

const KEYS: [&str; 5] = ["op", "from", "with", "for_each", "otherwise"];

/// One copy of a node.
pub(super) struct Draft<'a> {
    pub name: &'a str,
    pub copy: usize,
    pub axes: &'a Assignment,
    pub place: Place,
    pub from: Json,
    pub entry: Option<&'a Entry>,
    pub options: Json,
    pub operator: Option<Box<dyn Configured>>,
    pub inputs: Vec<(Port, Vec<Link>)>,
    pub programs: Vec<String>,
}

pub(super) struct Drafter<'a> {
    pub registry: &'a Registry,
    /// Where the pipeline's file is.
    pub folder: &'a Path,
    pub params: &'a Params,
}

impl<'a> Drafter<'a> {
    fn entry(&self, node: &Json, params: &Params) -> Option<&'a Entry> {
        self.registry.find(params.quietly_filled(&node["op"]).as_str()?).ok()
    }

    /// The node itself or, while it has a required option that is empty, its `otherwise`.
    fn chosen<'n>(&self, node: &'n Json, place: &Place, params: &Params) -> (&'n Json, Place) {
        let required = self
            .entry(node, params)
            .filter(|_| !node["otherwise"].is_null())
            .map(|entry| entry.options_schema()["required"].take());
        let mut required = required.iter().filter_map(Json::as_array).flatten().filter_map(Json::as_str);
        let is_unset = required.any(|option| params.quietly_filled(&node["with"][option]).is_null());
        if is_unset { (&node["otherwise"], place.at("otherwise")) } else { (node, place.clone()) }
    }

    fn absolute(&self, path: &Json, written: &Json) -> Option<Json> {
        // A folder called 2024 arrives as a number.
        let path = path.as_str().map(String::from).or(path.as_number().map(ToString::to_string))?;
        if path.starts_with("s3://") {
            return Some(path.into());
        }
        let path = if self.params.begins_with_setting(written) { path.into() } else { self.folder.join(path) };
        Some(std::path::absolute(&path).unwrap_or(path).to_string_lossy().into())
    }

    /// The node's `op`, `from` and `with`, with params filled in and paths absolute, and whether all could be filled.
    fn fields(
        &self,
        node: &Json,
        entry: Option<&Entry>,
        place: &Place,
        params: &Params,
        findings: &mut Findings,
    ) -> (Map<String, Json>, bool) {
        let mut fields = findings.known_keys(node, &KEYS, place);
        fields.retain(|key, _| KEYS[..3].contains(&key.as_str()));
        if let Some((entry, Json::Object(options))) = entry.zip(fields.get_mut("with")) {
            binding::bind_queries(entry, options);
        }
        let mut is_filled = true;
        for (key, value) in &mut fields {
            is_filled &= params.fill(value, &place.at(key), findings).is_ok();
        }
        if let Some((entry, Json::Object(options))) = entry.zip(fields.get_mut("with")) {
            // An empty value asks for the default, so that a param can be left unset.
            options.retain(|_, value| !value.is_null());
            // A default path starts from the pipeline's folder too.
            for (option, schema) in entry.options_schema()["properties"].as_object().into_iter().flatten() {
                if schema["format"] == FilePath::FORMAT && schema["default"].is_string() {
                    options.entry(option).or_insert_with(|| schema["default"].clone());
                }
            }
            let is_path = |option: &str, value: &Json| {
                entry.is_path(option) && !value.as_str().is_some_and(|text| text.starts_with(AXIS_MARK))
            };
            for (option, value) in options.iter_mut().filter(|(option, value)| is_path(option, value)) {
                *value = self.absolute(value, &node["with"][option]).unwrap_or_else(|| value.take());
            }
        }
        (fields, is_filled)
    }

    pub fn draft(
        &self,
        name: &'a str,
        copy: usize,
        axes: &'a Assignment,
        node: &Json,
        place: &Place,
        findings: &mut Findings,
    ) -> Draft<'a> {
        let params = self.params.with(axes.clone());
        let (node, place) = self.chosen(node, place, &params);
        let entry = self.entry(node, &params);
        let (mut fields, is_filled) = self.fields(node, entry, &place, &params, findings);
        match fields.get("op").and_then(Json::as_str).map(|op| self.registry.find(op)) {
            Some(Err(message)) => findings.at_value(&place.at("op"), message),
            None => findings.at_key(&place, format!("node `{name}` needs `op`, the name of an operator")),
            Some(Ok(_)) => {}
        }
        let options =
            findings.mapping(fields.get("with").filter(|_| is_filled).unwrap_or(&Json::Null), &place.at("with"));
        let operator = entry
            .filter(|_| is_filled)
            .and_then(|entry| options::configure(entry, options.clone(), &place.at("with"), findings));
        let (from, mut options) = (fields.remove("from").unwrap_or_default(), Json::Object(options));
        options.sort_all_objects();
        Draft { name, copy, axes, place, from, entry, options, operator, inputs: Vec::new(), programs: Vec::new() }
    }

    /// The node as the run folder keeps it: with everything but its axes filled in.
    pub fn resolved(&self, node: &Json, copies: &[Assignment]) -> Json {
        let first = self.params.with(copies[0].clone());
        let (chosen, place) = self.chosen(node, &Place::default(), &first);
        let (entry, open) = (
            self.entry(chosen, &first),
            self.params.with(copies[0].iter().map(|(axis, _)| (axis.clone(), axis_placeholder(axis).into()))),
        );
        let (mut fields, _) = self.fields(chosen, entry, &place, &open, &mut Findings::default());
        if let Json::Object(mut axes) = self.params.quietly_filled(&node["for_each"]) {
            // An axis that lists files must list them from anywhere.
            let paths = fields
                .get("with")
                .and_then(Json::as_object)
                .into_iter()
                .flatten()
                .filter(|(option, _)| entry.is_some_and(|entry| entry.is_path(option)));
            let paths: Vec<&str> = paths.filter_map(|(_, path)| path.as_str()).collect();
            for (_, values) in
                axes.iter_mut().filter(|(axis, _)| paths.iter().any(|path| path.starts_with(&axis_placeholder(axis))))
            {
                values
                    .as_array_mut()
                    .into_iter()
                    .flatten()
                    .for_each(|path| *path = self.absolute(path, &Json::Null).unwrap_or_default());
            }
            fields.insert("for_each".into(), axes.into());
        }
        fields.into()
    }
}
