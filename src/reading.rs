//! The flags that say how to read data. Each is an option of `read`.

use clap::Args;
use serde_json::{Map, Value as Json, json};

#[derive(Args)]
#[command(next_help_heading = "Reading")]
pub struct Reading {
    /// A data file, a folder of them, or a quoted glob
    #[arg(help_heading = None::<&str>)]
    pub data: String,
    /// The column that tells engines, devices or recordings apart, or `file`
    #[arg(long, value_name = "COL")]
    unit: Option<String>,
    /// The time column, DATE,CLOCK for two, or `none` [default: timestamps, or an increasing first column]
    #[arg(long, value_name = "COL", value_delimiter = ',')]
    time: Vec<String>,
    /// The sensors to consider [default: every other column of numbers]
    #[arg(long, value_name = "GLOB,..", value_delimiter = ',')]
    pub sensors: Vec<String>,
    /// Columns to leave out
    #[arg(long, value_name = "COL,..", value_delimiter = ',')]
    ignore: Vec<String>,
    /// Columns to carry along as text, whatever they hold
    #[arg(long, value_name = "COL,..", value_delimiter = ',')]
    text: Vec<String>,
    /// Numbers or words that stand for a missing value
    #[arg(long, value_name = "VALUE,..", value_delimiter = ',', allow_hyphen_values = true)]
    missing: Vec<String>,
    /// Numbers that look like marks for a missing value, but are real readings
    #[arg(long, value_name = "VALUE,..", value_delimiter = ',', allow_hyphen_values = true)]
    not_missing: Vec<f64>,
    /// No lag reaches across a longer step in time, such as 30s, or `never` [default: learned]
    #[arg(long, value_name = "SPAN")]
    gap: Option<String>,
    /// Read only these Hive partitions
    #[arg(long, value_name = "KEY=VALUE,..", value_delimiter = ',', value_parser = crate::arguments::name_and_value)]
    partitions: Vec<(String, String)>,
    #[command(flatten)]
    guesses: Guesses,
}

#[derive(Args)]
#[command(next_help_heading = "Overriding what is detected")]
struct Guesses {
    /// The order of the parts of a date such as 01/02/2024
    #[arg(long, value_name = "ORDER", value_parser = ["dmy", "mdy", "ymd"])]
    date_order: Option<String>,
    /// The spelling of the time, as for strftime
    #[arg(long, value_name = "FORMAT")]
    time_format: Option<String>,
    /// What a time column of numbers counts
    #[arg(long, value_name = "UNIT", value_parser = ["s", "ms", "us", "ns", "excel", "digits", "plain"])]
    time_unit: Option<String>,
    /// The zone of times that state none, such as Europe/Berlin or +01:00
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    timezone: Option<String>,
    /// The character between cells, `tab`, or `space` for any run of spaces
    #[arg(long, value_name = "CHAR")]
    separator: Option<String>,
    /// The character around cells
    #[arg(long, value_name = "CHAR")]
    quote: Option<String>,
    /// The decimal mark
    #[arg(long, value_name = "MARK", value_parser = ["point", "comma"])]
    decimal: Option<String>,
    /// The encoding, such as windows-1252 or utf-16le
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// The line with the names of the columns, from 1, or 0 for none
    #[arg(long, value_name = "N")]
    header_line: Option<usize>,
    /// The line of the first row
    #[arg(long, value_name = "N")]
    data_line: Option<usize>,
    /// Names for all the columns, in place of the file's
    #[arg(long, value_name = "NAME,..", value_delimiter = ',')]
    names: Vec<String>,
    /// The sheet of a workbook
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
}

impl Reading {
    /// The options that were given.
    pub fn options(&self) -> Json {
        let mut partitions = Map::new();
        for (key, _) in &self.partitions {
            let values = self.partitions.iter().filter(|(other, _)| other == key).map(|(_, value)| value.as_str());
            partitions.insert(key.clone(), values.collect());
        }
        let Guesses { date_order, time_format, time_unit, timezone, separator, quote, decimal, encoding, .. } =
            &self.guesses;
        given(json!({
            "path": self.data, "unit": self.unit, "time": self.time, "sensors": self.sensors, "ignore": self.ignore,
            "text": self.text, "missing": self.missing, "not_missing": self.not_missing, "gap": self.gap,
            "partitions": partitions, "date_order": date_order, "time_format": time_format, "time_unit": time_unit,
            "timezone": timezone, "separator": separator, "quote": quote, "decimal": decimal, "encoding": encoding,
            "header_line": self.guesses.header_line, "data_line": self.guesses.data_line,
            "names": self.guesses.names, "sheet": self.guesses.sheet,
        }))
    }
}

/// Without the fields that are null or empty, which are left to their defaults.
pub fn given(fields: Json) -> Json {
    let mut fields = fields.as_object().cloned().unwrap_or_default();
    fields.retain(|_, value| ![Json::Null, json!([]), json!({})].contains(value));
    fields.into()
}
