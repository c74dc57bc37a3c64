//! Lengths of time, as users write them.

use arrow::datatypes::{DataType, TimeUnit};
use schemars::JsonSchema;
use sensift_schemas::Column;
use serde::{Deserialize, Serialize};

/// With their seconds.
const UNITS: [(&str, f64); 6] = [("d", 86_400.0), ("h", 3600.0), ("min", 60.0), ("s", 1.0), ("ms", 1e-3), ("us", 1e-6)];

/// A length of time: a number in the unit of the time column, which for timestamps is seconds, or text such as
/// `500ms`, `10s`, `5min`, `1h` or `2d`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a number, or a length of time such as 10s")]
pub enum Span {
    Number(f64),
    Text(String),
}

/// How many of a column's ticks make a second, if it holds timestamps.
pub fn ticks_per_second(time: &Column) -> Option<f64> {
    match time.data_type {
        DataType::Timestamp(TimeUnit::Second, _) => Some(1.0),
        DataType::Timestamp(TimeUnit::Millisecond, _) => Some(1e3),
        DataType::Timestamp(TimeUnit::Microsecond, _) => Some(1e6),
        DataType::Timestamp(TimeUnit::Nanosecond, _) => Some(1e9),
        _ => None,
    }
}

impl Span {
    /// In the ticks of `time`. The word `never` is longer than any.
    pub fn ticks(&self, time: &Column) -> Result<f64, String> {
        let (per_second, text) = match self {
            Span::Number(number) => (ticks_per_second(time), number.to_string()),
            Span::Text(text) if text == "never" => return Ok(f64::INFINITY),
            Span::Text(text) => (ticks_per_second(time), text.trim().to_lowercase()),
        };
        let number = text.trim_end_matches(char::is_alphabetic);
        let unit = UNITS.iter().find(|(name, _)| *name == &text[number.len()..]).map(|(_, seconds)| seconds);
        let length = number.trim().parse::<f64>().ok().filter(|_| unit.is_some() || number == text);
        let ticks = match (length, unit, per_second) {
            (None, ..) => {
                return Err(format!("`{text}` is not a length of time; the units are us, ms, s, min, h and d"));
            }
            (Some(length), None, None) => length,
            (Some(length), unit, Some(per_second)) => (length * unit.unwrap_or(&1.0) * per_second).round(),
            (_, Some(_), None) => {
                let name = &time.name;
                return Err(format!(
                    "`{name}` holds plain numbers, so give a plain number too, or read it with `time_unit`"
                ));
            }
        };
        if ticks > 0.0 { Ok(ticks) } else { Err(format!("a length of time must be above 0, and `{text}` is not")) }
    }

    /// The shortest way to say `ticks` of `time`, to three digits or so.
    pub fn spell(ticks: f64, time: &Column) -> String {
        let rounded = |number: f64| format!("{number:.2e}").parse::<f64>().unwrap_or(number);
        let Some(seconds) = ticks_per_second(time).map(|per_second| ticks / per_second) else {
            return rounded(ticks).to_string();
        };
        let (name, size) = UNITS.into_iter().find(|(_, size)| seconds >= *size).unwrap_or(UNITS[5]);
        format!("{}{name}", rounded(seconds / size))
    }
}
