//! Mistakes in a pipeline, shown at their lines.

use std::fmt;
use std::ops::Range;

use miette::{GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteDiagnostic, NamedSource, Report};

use super::yaml::{Place, Spans};

#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub message: String,
    /// The bytes of the text to point at.
    pub span: Option<Range<usize>>,
}

/// Every mistake found in one pipeline, in the order of its text.
#[derive(Debug)]
pub struct Problems {
    pub file: String,
    pub text: String,
    pub problems: Vec<Problem>,
}

impl std::error::Error for Problems {}

impl fmt::Display for Problems {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let count = self.problems.len();
        writeln!(f, "{} has {count} {}", self.file, if count == 1 { "mistake" } else { "mistakes" })?;
        let handler =
            GraphicalReportHandler::new_themed(GraphicalTheme::none()).with_wrap_lines(false).with_context_lines(1);
        for Problem { message, span } in &self.problems {
            let diagnostic = MietteDiagnostic::new(message).and_labels(span.clone().map(LabeledSpan::underline));
            let report = Report::new(diagnostic).with_source_code(NamedSource::new(&self.file, self.text.clone()));
            writeln!(f)?;
            handler.render_report(f, report.as_ref())?;
        }
        Ok(())
    }
}

/// Gathers problems by the place in the document that they concern.
#[derive(Default)]
pub(super) struct Findings {
    pub spans: Spans,
    pub problems: Vec<Problem>,
}

impl Findings {
    pub fn at_value(&mut self, place: &Place, message: impl Into<String>) {
        self.problems.push(Problem { message: message.into(), span: self.spans.value(place) });
    }

    pub fn at_key(&mut self, place: &Place, message: impl Into<String>) {
        self.problems.push(Problem { message: message.into(), span: self.spans.key(place) });
    }

    pub fn elsewhere(&mut self, message: impl Into<String>) {
        self.problems.push(Problem { message: message.into(), span: None });
    }

    /// Like [`Findings::mapping`], and any key that is not `known` is a mistake.
    pub fn known_keys(
        &mut self,
        value: &serde_json::Value,
        known: &[&str],
        place: &Place,
    ) -> serde_json::Map<String, serde_json::Value> {
        let entries = self.mapping(value, place);
        for key in entries.keys().filter(|key| !known.contains(&key.as_str())) {
            self.at_key(&place.at(key), sensift_schemas::unknown("key", key, known.iter().copied()));
        }
        entries
    }

    /// The entries of `value`, which should be a mapping or absent.
    pub fn mapping(&mut self, value: &serde_json::Value, place: &Place) -> serde_json::Map<String, serde_json::Value> {
        if !value.is_object() && !value.is_null() {
            let what = place.0.last().map_or("a pipeline".into(), |key| format!("`{key}`"));
            self.at_value(place, format!("{what} must be a mapping of names to values"));
        }
        value.as_object().cloned().unwrap_or_default()
    }
}
