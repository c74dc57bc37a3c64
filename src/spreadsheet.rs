//! CSV in which a spreadsheet finds no formula, whatever the columns are called.

use std::fmt::Write;

use anyhow::Result;
use arrow::array::ArrayRef;
use arrow::util::display::{ArrayFormatter, FormatOptions};

/// Without it Excel takes UTF-8 for the system's code page.
const BYTE_ORDER_MARK: char = '\u{feff}';
/// Some East Asian spreadsheets accept the full-width signs too.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];
/// Where a cell can begin for a spreadsheet that expects another separator, as it does in much of Europe.
const OTHER_SEPARATORS: [char; 4] = [';', '\t', '\r', '\n'];

/// A cell of text. An apostrophe goes before whatever could be taken for a formula.
pub fn text(text: &str) -> String {
    let mut safe = String::new();
    for piece in text.split_inclusive(OTHER_SEPARATORS) {
        if piece
            .trim_start_matches(|c: char| c.is_whitespace() || c.is_control() || c == '"')
            .starts_with(FORMULA_STARTS)
        {
            safe.push('\'');
        }
        safe += piece;
    }
    if safe.contains([',', '"']) || safe.contains(OTHER_SEPARATORS) {
        format!("\"{}\"", safe.replace('"', "\"\""))
    } else {
        safe
    }
}

pub fn line(cells: impl Iterator<Item = String>) -> String {
    cells.collect::<Vec<_>>().join(",") + "\r\n"
}

/// The start of a file.
pub fn header<'a>(names: impl Iterator<Item = &'a str>) -> String {
    format!("{BYTE_ORDER_MARK}{}", line(names.map(text)))
}

/// The rows of `columns`, with numbers at full precision and missing values blank.
pub fn lines(columns: &[ArrayRef]) -> Result<String> {
    let formatters = columns.iter().map(|column| ArrayFormatter::try_new(column, &FormatOptions::new()));
    let (formatters, mut lines) = (formatters.collect::<Result<Vec<_>, _>>()?, String::new());
    for row in 0..columns.first().map_or(0, |column| column.len()) {
        for (place, (column, formatter)) in columns.iter().zip(&formatters).enumerate() {
            lines += if place > 0 { "," } else { "" };
            if column.data_type().is_numeric() {
                write!(lines, "{}", formatter.value(row))?;
            } else {
                lines += &text(&formatter.value(row).try_to_string()?);
            }
        }
        lines += "\r\n";
    }
    Ok(lines)
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_cell_starts_a_formula_under_any_separator() {
        assert_eq!(
            ["=1+1", " @SUM(A1)", "a;=1+1", "\t-2", "a \"b\", c", "x-1", "温度"].map(super::text),
            ["'=1+1", "' @SUM(A1)", "\"a;'=1+1\"", "\"\t'-2\"", "\"a \"\"b\"\", c\"", "x-1", "温度"]
        );
    }
}
