//! `params`, `--set` and `${name}`.

use std::collections::HashSet;

use sensift_schemas::unknown;
use serde_json::{Map, Value as Json};

use super::problem::Findings;
use super::yaml::{self, Place};

#[derive(Clone, Default)]
pub(super) struct Params {
    values: Map<String, Json>,
    from_command_line: HashSet<String>,
}

/// Stands for the `${` of an axis in resolved text, where every other `${` is literal. YAML text cannot hold it raw.
pub(super) const AXIS_MARK: char = '\u{ffff}';

/// Text that [`Pipeline::from_document`](super::Pipeline::from_document) writes as `${axis}`.
pub fn axis_placeholder(axis: &str) -> String {
    format!("{AXIS_MARK}{axis}}}")
}

/// Stands for text that could not be filled in, whose mistake is already reported.
pub(super) struct Unresolved;

pub(super) enum Part<'a> {
    Text(&'a str),
    Param(&'a str),
}

/// Cuts text at each `${name}`. `$${` stands for a literal `${`.
pub(super) fn parts(mut text: &str) -> Vec<Part<'_>> {
    let mut parts = Vec::new();
    while let Some((before, after)) = text.split_once("${") {
        if let Some(before) = before.strip_suffix('$') {
            parts.extend([Part::Text(before), Part::Text("${")]);
            text = after;
        } else if let Some((name, rest)) = after.split_once('}') {
            parts.extend([Part::Text(before), Part::Param(name.trim())]);
            text = rest;
        } else {
            break;
        }
    }
    parts.push(Part::Text(text));
    parts.retain(|part| !matches!(part, Part::Text("")));
    parts
}

/// Rewrites all text in `value` so that filling in params gives it back unchanged.
pub(super) fn escape(value: &mut Json) {
    match value {
        Json::String(text) => *text = text.replace("${", "$${").replace(AXIS_MARK, "${"),
        Json::Array(items) => items.iter_mut().for_each(escape),
        Json::Object(entries) => entries.values_mut().for_each(escape),
        _ => {}
    }
}

/// A param whose default is text stays text, whatever it looks like. Any other is read as YAML, and nothing at
/// all empties it.
fn setting(text: &str, default: &Json) -> Json {
    let parsed = |text: &str| yaml::parse(text).ok().map(|(value, _)| value);
    match default {
        _ if text.is_empty() => Some(Json::Null),
        Json::String(_) if !text.starts_with(['[', '{']) => None,
        Json::Array(_) if !text.starts_with('[') => parsed(&format!("[{text}]")),
        _ => parsed(text),
    }
    .unwrap_or_else(|| text.into())
}

impl Params {
    pub fn new(mut values: Map<String, Json>, settings: &[(String, String)], findings: &mut Findings) -> Self {
        for (name, text) in settings {
            match values.get_mut(name) {
                Some(value) => *value = setting(text, value),
                None => {
                    findings.elsewhere(format!("--set: {}", unknown("param", name, values.keys().map(String::as_str))))
                }
            }
        }
        Self { values, from_command_line: settings.iter().map(|(name, _)| name.clone()).collect() }
    }

    /// With the values of some axes too, which hide params of the same names.
    pub fn with(&self, axes: impl IntoIterator<Item = (String, Json)>) -> Self {
        let mut params = self.clone();
        params.values.extend(axes);
        params
    }

    /// For a look ahead, which leaves any mistake to be reported later.
    pub fn quietly_filled(&self, value: &Json) -> Json {
        let mut value = value.clone();
        let _ = self.fill(&mut value, &Place::default(), &mut Findings::default());
        value
    }

    /// Whether `value` begins with something given by `--set`, and so as a path starts from the shell's folder.
    pub fn begins_with_setting(&self, value: &Json) -> bool {
        let parts = parts(value.as_str().unwrap_or_default());
        matches!(parts.first(), Some(Part::Param(name)) if self.from_command_line.contains(*name))
    }

    /// Fills in every param in `value`. Text that is one param and nothing else takes that param's type.
    pub fn fill(&self, value: &mut Json, place: &Place, findings: &mut Findings) -> Result<(), Unresolved> {
        let outcomes: Vec<_> = match value {
            Json::Array(items) => {
                items.iter_mut().enumerate().map(|(index, item)| self.fill(item, &place.at(index), findings)).collect()
            }
            Json::Object(entries) => {
                entries.iter_mut().map(|(key, item)| self.fill(item, &place.at(key), findings)).collect()
            }
            Json::String(text) => {
                *value = self.fill_text(text).map_err(|message| {
                    findings.at_value(place, message);
                    Unresolved
                })?;
                Vec::new()
            }
            _ => Vec::new(),
        };
        outcomes.into_iter().collect()
    }

    fn fill_text(&self, text: &str) -> Result<Json, String> {
        let find =
            |name| self.values.get(name).ok_or_else(|| unknown("param", name, self.values.keys().map(String::as_str)));
        let parts = parts(text);
        if let [Part::Param(name)] = parts[..] {
            return find(name).cloned();
        }
        let spell = |part: &Part| match *part {
            Part::Text(text) => Ok(text.to_owned()),
            Part::Param(name) => match self.values.get(name) {
                Some(Json::String(text)) => Ok(text.clone()),
                Some(Json::Null) => Err(format!("param `{name}` has no value; give it one with --set {name}=VALUE")),
                Some(Json::Array(_) | Json::Object(_)) => {
                    Err(format!("param `{name}` is not text, so it cannot be part of some"))
                }
                Some(scalar) => Ok(scalar.to_string()),
                None => Err(unknown("param", name, self.values.keys().map(String::as_str))),
            },
        };
        parts.iter().map(spell).collect::<Result<String, _>>().map(Json::from)
    }
}
