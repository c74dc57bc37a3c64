//! The options of `read`.

use std::collections::BTreeMap;

use arrow::array::timezone::Tz;
use schemars::JsonSchema;
use sensift_runtime::{FilePath, Mistakes, OneOrMany};
use sensift_scan::{DateOrder, Decimal, Missing, Overrides};
use serde::{Deserialize, Serialize};

use crate::sources::target::Task;
use crate::span::Span;

/// Reads text, Excel, JSON Lines, Parquet or Arrow files, and gives each column its role.
///
/// Every column of numbers that has no other role is a sensor, and columns of text are carried along. Rows are put in
/// order of unit and time, and keep the row numbers that they had in the files. A long gap in time starts a new
/// segment. Infinities count as missing. Whatever is not set here is worked out from the files.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Read {
    /// A file, a folder or a glob, on this machine or as `s3://bucket/folder`.
    pub(super) path: FilePath,
    /// The column to predict.
    pub(super) target: Option<String>,
    /// Whether the target is a quantity or a class.
    #[serde(default)]
    pub(super) task: Task,
    /// The column that tells engines, devices or recordings apart, or `file` to make each file a unit.
    pub(super) unit: Option<String>,
    /// The time column, a date column and a clock column, or `none`. By default it is a column of timestamps, one
    /// named like a time, or else a first column that increases.
    #[serde(default)]
    pub(super) time: OneOrMany<String>,
    /// Names or globs of the sensors, if they are not all the remaining columns of numbers. No others are then read.
    pub(super) sensors: Option<OneOrMany<String>>,
    /// Names or globs of columns to leave out.
    #[serde(default)]
    pub(super) ignore: OneOrMany<String>,
    /// Names or globs of columns to carry along as text, whatever they hold.
    #[serde(default)]
    pub(super) text: OneOrMany<String>,
    /// Numbers or words that stand for a missing value, besides blanks, NA, NaN, null and the like.
    #[serde(default)]
    missing: OneOrMany<Spelling>,
    /// Numbers that look like marks for a missing value, but are real readings.
    #[serde(default)]
    pub(super) not_missing: OneOrMany<f64>,
    /// What to do about a likely sentinel: one value, repeated, far outside all of a column's others.
    #[serde(default)]
    pub(super) sentinels: OnSentinel,
    /// A longer step in time starts a new segment, and with `never` none does. By default it is learned.
    pub(crate) gap: Option<Span>,
    /// The values to keep of Hive partitions, as in `{ site: north, year: [2023, 2024] }`. No other file is opened.
    #[serde(default)]
    pub(super) partitions: BTreeMap<String, OneOrMany<Spelling>>,
    /// The order of the parts of a date such as 01/02/2024.
    pub(crate) date_order: Option<DateOrder>,
    /// The spelling of the time column, as for strftime: `%d%m%Y %H%M`.
    pub(crate) time_format: Option<String>,
    /// What a time column of numbers counts, which makes it one of timestamps.
    pub(super) time_unit: Option<Epoch>,
    /// The zone of times that state none, such as `Europe/Berlin` or `+01:00`.
    pub(super) timezone: Option<String>,
    /// The character between cells of a text file, `tab`, or `space` for any run of spaces and tabs.
    separator: Option<String>,
    /// The character around cells of a text file.
    quote: Option<String>,
    /// The decimal mark.
    decimal: Option<Decimal>,
    /// The encoding of a text file, such as `windows-1252` or `utf-16le`.
    encoding: Option<String>,
    /// The line that has the names of the columns, from 1, or 0 if none has.
    header_line: Option<usize>,
    /// The line of the first row, from 1.
    data_line: Option<usize>,
    /// Names for all the columns of a text file or sheet, in place of its own.
    #[serde(default)]
    names: Vec<String>,
    /// The sheet of a workbook.
    sheet: Option<Spelling>,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(untagged, expecting = "expected a number or a word")]
pub(super) enum Spelling {
    Number(f64),
    Word(String),
}

impl Spelling {
    fn text(&self) -> String {
        match self {
            Spelling::Number(number) => number.to_string(),
            Spelling::Word(word) => word.clone(),
        }
    }

    /// The number 1 is also the folder `month=01`.
    pub fn matches(&self, text: &str) -> bool {
        let own = self.text();
        own == text || own.parse::<i64>().is_ok_and(|number| text.parse() == Ok(number))
    }
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum OnSentinel {
    /// Read it as a number, and say so.
    #[default]
    Note,
    /// Fail, until it is listed under `missing` or `not_missing`.
    Stop,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Epoch {
    /// Seconds since 1970.
    S,
    /// Milliseconds since 1970.
    Ms,
    /// Microseconds since 1970.
    Us,
    /// Nanoseconds since 1970.
    Ns,
    /// Days since 1900, as spreadsheets count.
    Excel,
    /// A date and time in one number, such as 20240131 or 202401311345.
    Digits,
    /// Leave the numbers as they are.
    Plain,
}

fn character(option: &'static str, given: Option<&str>, mistakes: &mut Mistakes) -> Option<u8> {
    match given?.as_bytes() {
        b"tab" | b"\\t" => Some(b'\t'),
        b"space" => Some(b' '),
        &[byte] if byte == b'\t' || byte == b' ' || byte.is_ascii_punctuation() => Some(byte),
        _ => mistakes.take(option, Err(format!("`{option}` must be one ASCII punctuation mark, `tab` or `space`"))),
    }
}

impl Read {
    pub(crate) fn overrides(&self, mistakes: &mut Mistakes) -> Overrides {
        let quote = character("quote", self.quote.as_deref(), mistakes);
        let separator = character("separator", self.separator.as_deref(), mistakes);
        if quote.is_some_and(|quote| quote.is_ascii_whitespace()) || separator == quote.or(Some(b'"')) {
            mistakes.add("quote", "`quote` must differ from `separator`, and cannot be a space");
        }
        if let Some(zone) = self.timezone.as_ref().filter(|zone| zone.parse::<Tz>().is_err()) {
            mistakes.add("timezone", format!("there is no time zone `{zone}`; write one as Europe/Berlin or +01:00"));
        }
        if self.time.len() > 2 {
            mistakes.add("time", "`time` takes one column, or a date column and a clock column");
        }
        Overrides {
            missing: Missing::new(self.missing.iter().map(Spelling::text).collect()),
            separator,
            quote,
            encoding: self.encoding.clone(),
            decimal: self.decimal,
            header_line: self.header_line,
            data_line: self.data_line,
            names: self.names.clone(),
            sheet: self.sheet.as_ref().map(Spelling::text),
        }
    }
}
