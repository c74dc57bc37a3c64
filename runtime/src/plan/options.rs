//! Reads a node's `with` into its operator, and finds every bad option rather than the first.

use sensift_schemas::unknown;
use serde_json::{Map, Value as Json};

use super::problem::Findings;
use super::yaml::Place;
use crate::Entry;
use crate::registry::Configured;

/// The operator, set up without whichever options were refused so that the others can still be checked.
pub(super) fn configure(
    entry: &Entry,
    mut options: Map<String, Json>,
    place: &Place,
    findings: &mut Findings,
) -> Option<Box<dyn Configured>> {
    let mut has_refused = false;
    loop {
        let refusal = match (entry.configure)(Json::Object(options.clone())) {
            Ok(operator) => return Some(operator),
            Err(refusal) => refusal,
        };
        let message = refusal.inner().to_string();
        let names: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
        let Some(serde_path_to_error::Segment::Map { key }) = refusal.path().iter().next() else {
            // A required option that was refused above is not reported again as missing.
            if !has_refused {
                let option = names.first().unwrap_or(&"");
                findings.at_key(place, format!("`{}` needs the option `{option}` under `with`", entry.about.name));
            }
            return None;
        };
        if message.starts_with("invalid type: string") && options.get_mut(key).is_some_and(unquote_numbers) {
            continue;
        }
        let place = place.at(key);
        match names.split_first() {
            Some((name, known)) if message.starts_with("unknown field") => {
                let place = if name == key { place } else { place.at(name) };
                findings.at_key(&place, format!("`{}`: {}", entry.about.name, unknown("option", name, known.to_vec())));
            }
            Some((name, known)) if message.starts_with("unknown variant") => {
                findings.at_value(&place, unknown(&format!("`{key}` called"), name, known.to_vec()));
            }
            _ => findings.at_value(&place, format!("`{key}`: {}", in_plain_words(&message))),
        }
        options.shift_remove(key)?;
        has_refused = true;
    }
}

/// Makes numbers of those that were written in quotes, and returns whether there were any.
fn unquote_numbers(value: &mut Json) -> bool {
    match value {
        Json::String(text) => text.trim().parse().map(|number| *value = Json::Number(number)).is_ok(),
        Json::Array(items) => items.iter_mut().map(unquote_numbers).filter(|&changed| changed).count() > 0,
        _ => false,
    }
}

/// Swaps Rust's names for types for the user's.
fn in_plain_words(message: &str) -> String {
    const WORDS: [(&str, &str); 9] = [
        ("invalid type: ", "found "),
        ("invalid value: ", "found "),
        ("expected usize", "expected a whole number, 0 or more"),
        ("expected u64", "expected a whole number, 0 or more"),
        ("expected f64", "expected a number"),
        ("expected a string", "expected text; put quotes around a name that looks like a number"),
        ("expected a boolean", "expected true or false"),
        ("floating point", "number"),
        ("sequence", "list"),
    ];
    WORDS.iter().fold(message.to_owned(), |message, (theirs, ours)| message.replace(theirs, ours))
}
