//! Results as CSV or as JSON Lines.

use anyhow::Result;
use arrow::array::{Array, ArrayRef};
use arrow::util::display::{ArrayFormatter, FormatOptions};
use sensift_schemas::predictions::UNIT;
use serde_json::Value as Json;

use crate::arguments::Format;
use crate::spreadsheet;

pub struct Encoder {
    names: Vec<String>,
    /// Each name as JSON, between what stands before it and its value.
    keys: Vec<String>,
    format: Format,
}

impl Encoder {
    pub fn new(names: Vec<String>, format: Format) -> Self {
        let key = |(place, name): (usize, &String)| {
            format!("{}{}:", if place == 0 { '{' } else { ',' }, Json::from(name.as_str()))
        };
        Self { keys: names.iter().enumerate().map(key).collect(), names, format }
    }

    pub fn header(&self) -> String {
        match self.format {
            Format::Csv => spreadsheet::plain_header(self.names.iter().map(String::as_str)),
            Format::Jsonl => String::new(),
        }
    }

    pub fn lines(&self, columns: &[ArrayRef]) -> Result<String> {
        if self.format == Format::Csv {
            return spreadsheet::plain_lines(columns);
        }
        let options = FormatOptions::new().with_null("null");
        let formatters = columns.iter().map(|column| ArrayFormatter::try_new(column, &options));
        let (formatters, mut lines, mut cell) = (formatters.collect::<Result<Vec<_>, _>>()?, Vec::new(), String::new());
        for row in 0..columns[0].len() {
            for (place, (column, formatter)) in columns.iter().zip(&formatters).enumerate() {
                cell.clear();
                formatter.value(row).write(&mut cell)?;
                lines.extend(self.keys[place].as_bytes());
                let is_numbered_unit =
                    || self.names[place] == UNIT && cell.parse::<i32>().is_ok_and(|it| it.to_string() == cell);
                if column.data_type().is_numeric() || column.is_null(row) || is_numbered_unit() {
                    lines.extend(cell.as_bytes());
                } else {
                    serde_json::to_writer(&mut lines, &cell)?;
                }
            }
            lines.extend(b"}\n");
        }
        Ok(String::from_utf8(lines)?)
    }
}
