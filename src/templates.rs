//! The shipped pipelines, as templates for `init`.

use clap::builder::{PossibleValue, PossibleValuesParser};

/// The name and text of each file in pipelines/.
const TEMPLATES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/templates.rs"));

/// Without the line that points editors to a schema which only the repository has.
fn standalone(template: &str) -> String {
    let lines = template.lines().skip_while(|line| line.contains("yaml-language-server") || *line == "#");
    lines.map(|line| format!("{line}\n")).collect()
}

/// Each template's help is the first sentence of its opening comment.
pub fn choices() -> PossibleValuesParser {
    PossibleValuesParser::new(TEMPLATES.iter().map(|(name, text)| {
        let comment: String = standalone(text).lines().map_while(|line| line.strip_prefix('#')).collect();
        let sentence = comment.split(". ").next().and_then(|sentence| sentence.split(":  ").next());
        PossibleValue::new(name).help(sentence.unwrap_or_default().trim().trim_end_matches('.').to_owned())
    }))
}

pub fn text(name: &str) -> Option<String> {
    TEMPLATES.iter().find(|(other, _)| *other == name).map(|(_, text)| standalone(text))
}
