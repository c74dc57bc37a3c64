//! Builds a column from the text of its cells.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, StringBuilder, TimestampMicrosecondBuilder};
use chrono::{DateTime, NaiveDate, NaiveDateTime};

use super::number::{Marks, boolean};
use super::time::{SECOND, clock, stamp};
use super::{Field, Kind, Missing, is_number};
use crate::DateOrder;

/// A column to read, and how.
///
/// Numbers, booleans and clocks come as `Float64` with NaN for a missing value. Dates and timestamps come as
/// microseconds with no zone: in UTC if the file gives a zone, and otherwise as its clock showed them.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Request {
    pub name: String,
    pub kind: Kind,
    /// A unit or a time. No number stands for a missing one, and a unit cannot be missing at all.
    pub is_key: bool,
    pub date_order: Option<DateOrder>,
    /// In the notation of strftime.
    pub time_format: Option<String>,
}

impl Request {
    pub fn new(name: &str, kind: Kind) -> Self {
        Self { name: name.into(), kind, is_key: false, date_order: None, time_format: None }
    }

    pub(crate) fn missing<'a>(&self, missing: &'a Missing) -> Cow<'a, Missing> {
        if self.is_key { Cow::Owned(missing.without_numbers()) } else { Cow::Borrowed(missing) }
    }
}

enum Values {
    Numbers(Vec<f64>),
    Clocks(Vec<f64>),
    Times(TimestampMicrosecondBuilder),
    Text(StringBuilder),
}

pub(crate) struct Builder<'a> {
    request: &'a Request,
    field: &'a Field,
    missing: Cow<'a, Missing>,
    values: Values,
    /// Whether a spreadsheet's error was read as a missing value.
    pub has_failed_formula: bool,
}

/// A cell as text, or none if it is not UTF-8.
fn text_of(cell: &[u8]) -> Option<&str> {
    std::str::from_utf8(cell).ok().map(str::trim)
}

impl<'a> Builder<'a> {
    pub fn new(request: &'a Request, field: &'a Field, missing: &'a Missing, rows: usize) -> Self {
        let values = match request.kind {
            Kind::Blank | Kind::Boolean | Kind::Number => Values::Numbers(Vec::with_capacity(rows)),
            Kind::Clock => Values::Clocks(Vec::with_capacity(rows)),
            Kind::Date | Kind::Timestamp => Values::Times(TimestampMicrosecondBuilder::with_capacity(rows)),
            Kind::Text => Values::Text(StringBuilder::with_capacity(rows, 0)),
        };
        Self { request, field, missing: request.missing(missing), values, has_failed_formula: false }
    }

    /// Whether a row is of no use without this cell.
    pub fn is_required(&self) -> bool {
        self.request.is_key && self.holds_text()
    }

    pub fn holds_text(&self) -> bool {
        matches!(self.values, Values::Text(_))
    }

    /// Returns whether the cell could be read; if not, [`Builder::complaint`] says why.
    #[inline]
    pub fn push(&mut self, cell: &[u8]) -> bool {
        if let Values::Numbers(values) = &mut self.values
            && let Some(value) = self.field.marks.parse(cell)
        {
            values.push(self.missing.number(value));
            return true;
        }
        self.push_other(cell).is_some()
    }

    fn push_other(&mut self, cell: &[u8]) -> Option<()> {
        self.has_failed_formula |= !self.holds_text() && self.missing.is_failed_formula(cell);
        let or_missing = |value: Option<f64>| value.or_else(|| self.missing.is_word(cell).then_some(f64::NAN));
        match &mut self.values {
            Values::Numbers(values) => values.push(or_missing(boolean(cell).map(f64::from))?),
            Values::Clocks(values) => values.push(or_missing(clock(cell).map(|time| time as f64 / SECOND as f64))?),
            Values::Times(times) => match time(cell, self.request, self.field) {
                Some(time) => times.append_value(time),
                None => self.missing.is_word(cell).then(|| times.append_null())?,
            },
            // "None" or "NA" can be a real name or class, so in text only a blank or a listed word is missing.
            Values::Text(texts) if cell.is_empty() || self.missing.is_listed(cell) => {
                (!self.request.is_key).then(|| texts.append_null())?
            }
            Values::Text(texts) if cell.is_ascii() => texts.append_value(text_of(cell)?),
            // Else two units could differ by a space that looks like any other.
            Values::Text(texts) => texts.append_value(text_of(cell)?.replace('\u{a0}', " ")),
        }
        Some(())
    }

    pub fn complaint(&self, cell: &[u8]) -> String {
        let shown: String = String::from_utf8_lossy(cell).chars().take(40).collect();
        let if_missing = "if it means a missing value, list it under `missing` (--missing)";
        let has_offset = stamp(cell).map(|stamp| stamp.offset.is_some());
        let problem = match (&self.values, &self.request.time_format) {
            _ if text_of(cell).is_none() => {
                format!("`{shown}` is not UTF-8; give the file's `encoding` (--encoding), such as windows-1252")
            }
            (Values::Text(_), _) => "the unit is missing".into(),
            (Values::Numbers(_), _) if is_number(cell) => format!(
                "{}; set `decimal` (--decimal) to point or comma",
                match self.field.marks {
                    Marks::Either { .. } => format!("the comma in `{shown}` may mark decimals or thousands"),
                    _ => format!("`{shown}` does not have the decimal mark that the other numbers have"),
                }
            ),
            (Values::Numbers(_), _) => format!(
                "`{shown}` is not a number; {if_missing}, and if the column is not a sensor, under `text` (--text)"
            ),
            (Values::Clocks(_), _) => format!("`{shown}` is not a time of day such as 13:45:00; {if_missing}"),
            (_, Some(format)) => format!("`{shown}` does not fit the time format `{format}`"),
            _ if has_offset == Some(self.field.zone.is_none()) => {
                format!("of `{shown}` and the other times, some have a zone and some have none")
            }
            _ if has_offset.is_some() => format!(
                "`{shown}` is not a date in the order of the others; if that was misjudged, set `date_order` (--date-order)"
            ),
            _ => format!("`{shown}` is not a time such as 2024-01-31 13:45:00; {if_missing}"),
        };
        format!("column `{}`: {problem}", self.request.name)
    }

    pub fn finish(self) -> ArrayRef {
        match self.values {
            Values::Numbers(values) | Values::Clocks(values) => Arc::new(Float64Array::from(values)),
            Values::Times(mut times) => Arc::new(times.finish()),
            Values::Text(mut texts) => Arc::new(texts.finish()),
        }
    }
}

fn time(cell: &[u8], request: &Request, field: &Field) -> Option<i64> {
    if let Some(format) = &request.time_format {
        let text = text_of(cell)?;
        let time = DateTime::parse_from_str(text, format)
            .map(|time| time.naive_utc())
            .or_else(|_| NaiveDateTime::parse_from_str(text, format))
            .or_else(|_| NaiveDate::parse_from_str(text, format).map(NaiveDateTime::from));
        return Some(time.ok()?.and_utc().timestamp_micros());
    }
    let stamp = stamp(cell).filter(|stamp| stamp.offset.is_some() == field.zone.is_some())?;
    let date = stamp.date?;
    Some(date.midnight(date.order.or(request.date_order)?)? + stamp.clock.unwrap_or(0) - stamp.offset.unwrap_or(0))
}
