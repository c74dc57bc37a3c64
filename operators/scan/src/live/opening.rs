//! Finds a stream's columns in its first lines, without waiting for any later one.

use super::LineFormat;
use super::syntax::{Syntax, keys, names, object};
use crate::Overrides;
use crate::cells::Content;
use crate::limits::MOST_COLUMNS;
use crate::text::Dialect;

const SEPARATORS: [u8; 5] = [b';', b'\t', b'|', b',', b' '];

/// What a line is, while the columns are not known.
pub enum Opening {
    /// A title, a comment, or a header that lacks some wanted name. These are its cells.
    Words(Vec<String>),
    /// Why it is of no use.
    Bad(String),
    Header(LineFormat),
    /// A row with no header before it, or a JSON object.
    Row(LineFormat),
}

impl Opening {
    /// A header is known by having all the `wanted` names. Rows with none get `headless_names`, if those fit.
    pub fn of(line: &[u8], wanted: &[String], headless_names: &[String], overrides: &Overrides) -> Self {
        let format = |names: Vec<String>, syntax| LineFormat { names, syntax, overrides: overrides.clone() };
        let count_wanted = |names: &[String]| wanted.iter().filter(|name| names.contains(name)).count();
        if line.trim_ascii_start().starts_with(b"{") {
            let mut names = Vec::new();
            match object(line) {
                Ok(object) => object.into_iter().for_each(|(key, value)| keys(key, &value, &mut names)),
                Err(reason) => return Opening::Bad(reason),
            }
            let is_row = (wanted.is_empty() || count_wanted(&names) > 0) && names.len() <= MOST_COLUMNS;
            return if is_row { Opening::Row(format(names, Syntax::Json)) } else { Opening::Words(names) };
        }
        let cut = |separator: u8| {
            let dialect = Dialect { separator, quote: overrides.quote.unwrap_or(b'"') };
            (dialect, names(line, dialect))
        };
        let cuts: Vec<_> = overrides.separator.into_iter().chain(SEPARATORS).map(cut).collect();
        let best = cuts.iter().rev().max_by_key(|(_, names)| (count_wanted(names), names.len() > 1));
        let (dialect, cells) = best.unwrap_or(&cuts[0]);
        if cells.len() > MOST_COLUMNS {
            return Opening::Bad(format!("it has more cells than the limit of {MOST_COLUMNS}"));
        }
        let by_place = |names: Vec<String>| {
            let (places, width) = ((0..names.len()).map(Some).collect(), names.len());
            format(names, Syntax::Cells { dialect: *dialect, places, width })
        };
        let count = |kind| cells.iter().filter(|cell| Content::of(cell.as_bytes(), &overrides.missing) == kind).count();
        let is_row = count(Content::Value) > count(Content::Word) && cells.len() >= wanted.len();
        if count_wanted(cells) == wanted.len() && !(wanted.is_empty() && is_row) {
            Opening::Header(by_place(cells.clone()))
        } else if !is_row {
            Opening::Words(cells.clone())
        } else if !overrides.names.is_empty() {
            Opening::Row(by_place(overrides.names.clone()))
        } else if headless_names.len() == cells.len() {
            Opening::Row(by_place(headless_names.to_vec()))
        } else {
            Opening::Row(by_place((1..=cells.len()).map(|number| format!("column_{number}")).collect()))
        }
    }
}
