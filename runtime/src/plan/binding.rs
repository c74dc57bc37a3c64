//! Keeps params out of the text of a query.

use serde_json::{Map, Value as Json};

use super::params::{Part, parts};
use crate::Entry;

/// The option that holds the values of a query's placeholders.
const VALUES: &str = "params";

/// Rewrites each `${name}` in a query as the placeholder `$name`, and lists the param among the query's values.
pub(super) fn bind_queries(entry: &Entry, options: &mut Map<String, Json>) {
    let mut values = Map::new();
    for (_, query) in options.iter_mut().filter(|(option, _)| entry.is_query(option)) {
        let parts = parts(query.as_str().unwrap_or_default());
        // A param may be the whole query.
        if parts.len() < 2 {
            continue;
        }
        let mut spell = |part: &Part| match *part {
            Part::Text(text) => text.replace("${", "$${"),
            Part::Param(name) => {
                let placeholder = name.replace(|letter: char| !letter.is_alphanumeric(), "_");
                values.insert(placeholder.clone(), format!("${{{name}}}").into());
                format!("${placeholder}")
            }
        };
        let text: String = parts.iter().map(&mut spell).collect();
        // People quote a param that holds text, as they would in a template.
        *query = values.keys().fold(text, |text, name| text.replace(&format!("'${name}'"), &format!("${name}"))).into();
    }
    if !values.is_empty()
        && let Json::Object(given) = options.entry(VALUES).or_insert_with(|| Map::new().into())
    {
        given.extend(values);
    }
}
