//! What the user says about a file, in place of a guess.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Missing;

/// Whatever is left unset is worked out from the file.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    pub missing: Missing,
    /// A space stands for any run of spaces and tabs.
    pub separator: Option<u8>,
    pub quote: Option<u8>,
    pub encoding: Option<String>,
    pub decimal: Option<Decimal>,
    /// The line of the names, from 1, or 0 if there is none.
    pub header_line: Option<usize>,
    /// The line of the first row, from 1.
    pub data_line: Option<usize>,
    pub names: Vec<String>,
    pub sheet: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Decimal {
    /// 1,234.5
    Point,
    /// 1.234,5
    Comma,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DateOrder {
    /// 31/01/2024
    Dmy,
    /// 01/31/2024
    Mdy,
    /// 24/01/31
    Ymd,
}
