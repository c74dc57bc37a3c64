//! From cells as a file stores them to the types that operators use.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Float64Array, StringArray};
use arrow::compute::cast;
use arrow::compute::kernels::cast_utils::string_to_timestamp_nanos;
use arrow::datatypes::{DataType, Float64Type, TimeUnit};

const USUAL_MISSING_WORDS: [&str; 9] = ["", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?"];

/// What stands for a missing value, besides the usual words.
#[derive(Clone, Debug, Default)]
pub struct Missing {
    words: Vec<String>,
    numbers: Vec<f64>,
}

impl Missing {
    pub fn new(spellings: Vec<String>) -> Self {
        Self { numbers: spellings.iter().filter_map(|spelling| spelling.parse().ok()).collect(), words: spellings }
    }

    fn is_word(&self, cell: &str) -> bool {
        USUAL_MISSING_WORDS.iter().any(|word| word.eq_ignore_ascii_case(cell))
            || self.words.iter().any(|word| word == cell)
    }

    /// No model can use an infinity, so it is missing too.
    fn number(&self, value: f64) -> f64 {
        if value.is_finite() && !self.numbers.contains(&value) { value } else { f64::NAN }
    }
}

fn boolean(cell: &str) -> Option<bool> {
    ["false", "true"].iter().position(|word| word.eq_ignore_ascii_case(cell)).map(|position| position == 1)
}

/// The type of most of the cells, so that a stray word is later reported rather than turning a sensor into text.
pub(crate) fn guess_type<'a>(cells: impl Iterator<Item = &'a str>, missing: &Missing) -> DataType {
    let cells: Vec<&str> = cells.map(str::trim).filter(|cell| !missing.is_word(cell)).collect();
    let mostly = |fits: &dyn Fn(&str) -> bool| 2 * cells.iter().filter(|cell| fits(cell)).count() >= cells.len();
    if mostly(&|cell| cell.parse::<f64>().is_ok()) {
        DataType::Float64
    } else if mostly(&|cell| string_to_timestamp_nanos(cell).is_ok()) {
        DataType::Timestamp(TimeUnit::Microsecond, None)
    } else if mostly(&|cell| boolean(cell).is_some()) {
        DataType::Boolean
    } else {
        DataType::Utf8
    }
}

/// The type that a stored column is read as, or none for lists and the like.
pub(crate) fn usable_type(stored: &DataType) -> Option<DataType> {
    match stored {
        DataType::Dictionary(_, values) => usable_type(values),
        DataType::Timestamp(..) | DataType::Boolean => Some(stored.clone()),
        DataType::Date32 | DataType::Date64 => Some(DataType::Timestamp(TimeUnit::Millisecond, None)),
        DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => Some(DataType::Utf8),
        _ if stored.is_numeric() || stored.is_null() => Some(DataType::Float64),
        _ => None,
    }
}

/// Why a column could not be converted, and at which of its rows.
pub(crate) struct BadCell {
    pub row: usize,
    pub complaint: String,
}

fn bad_cell(row: usize, cell: &str, wanted: &str) -> BadCell {
    let cell: String = cell.chars().take(40).collect();
    BadCell {
        row,
        complaint: format!("`{cell}` is not {wanted}; if it means a missing value, list it under `missing`"),
    }
}

/// Numbers come back with NaN for a missing value and 1 for true, and other types with null for a missing value.
pub(crate) fn convert(array: &ArrayRef, wanted: &DataType, missing: &Missing) -> Result<ArrayRef, BadCell> {
    let cast_to = |array: &dyn Array, wanted| {
        cast(array, wanted).map_err(|error| BadCell { row: 0, complaint: error.to_string() })
    };
    if usable_type(array.data_type()) != Some(DataType::Utf8) {
        let array = cast_to(array, wanted)?;
        let Some(numbers) = array.as_primitive_opt::<Float64Type>() else { return Ok(array) };
        let mut values: Vec<f64> = numbers.values().iter().map(|&value| missing.number(value)).collect();
        let absent = numbers.nulls().into_iter().flatten().enumerate().filter(|(_, is_present)| !is_present);
        absent.for_each(|(row, _)| values[row] = f64::NAN);
        return Ok(Arc::new(Float64Array::from(values)));
    }
    let text = cast_to(array, &DataType::Utf8)?;
    let cells = text.as_string::<i32>().iter().map(Option::unwrap_or_default);
    let present = cells.clone().map(|cell| Some(cell.trim()).filter(|cell| !missing.is_word(cell)));
    match wanted {
        DataType::Float64 => {
            let mut values = Vec::with_capacity(text.len());
            for (row, cell) in cells.enumerate() {
                values.push(match cell.parse().or_else(|_| cell.trim().parse()) {
                    Ok(value) => missing.number(value),
                    Err(_) if missing.is_word(cell.trim()) => f64::NAN,
                    Err(_) => boolean(cell.trim()).ok_or_else(|| bad_cell(row, cell, "a number"))?.into(),
                });
            }
            Ok(Arc::new(Float64Array::from(values)))
        }
        // "None" or "NA" can be a real name or class, so in text only a blank or a listed word is missing.
        DataType::Utf8 => {
            let is_present = |cell: &&str| !cell.is_empty() && missing.words.iter().all(|word| word != cell);
            Ok(Arc::new(cells.map(|cell| Some(cell.trim()).filter(is_present)).collect::<StringArray>()))
        }
        _ => {
            let text: StringArray = present.collect();
            let times = cast_to(&text, wanted)?;
            match (0..text.len()).find(|&row| text.is_valid(row) && times.is_null(row)) {
                Some(row) => Err(bad_cell(row, text.value(row), "a time such as 2024-01-31 13:45:00")),
                None => Ok(times),
            }
        }
    }
}
