//! CSV in which a spreadsheet finds no formula, whatever the columns are called.

use anyhow::Result;
use arrow::array::{Array, ArrayRef, AsArray, Float64Array};
use arrow::util::display::{ArrayFormatter, FormatOptions};

/// Without it Excel takes UTF-8 for the system's code page.
const BYTE_ORDER_MARK: char = '\u{feff}';
/// Some East Asian spreadsheets accept the full-width signs too.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];
/// Where a cell can begin for a spreadsheet that expects another separator, as it does in much of Europe.
const OTHER_SEPARATORS: [char; 4] = [';', '\t', '\r', '\n'];
const USUAL_CELL_BYTES: usize = 20;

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

/// The start of a file that is for programs first, with no byte order mark or carriage returns.
pub fn plain_header<'a>(names: impl Iterator<Item = &'a str>) -> String {
    names.map(text).collect::<Vec<_>>().join(",") + "\n"
}

/// The rows of `columns`, with numbers at full precision and missing values blank.
pub fn lines(columns: &[ArrayRef]) -> Result<String> {
    lines_ended_by("\r\n", columns)
}

/// The rows that follow a [`plain_header`].
pub fn plain_lines(columns: &[ArrayRef]) -> Result<String> {
    lines_ended_by("\n", columns)
}

/// Whether [`text`] is sure to leave `cell` as it is.
fn is_harmless(cell: &str) -> bool {
    cell.starts_with(|c: char| c.is_ascii_alphanumeric())
        && cell.bytes().all(|byte| byte >= b' ' && !matches!(byte, b',' | b'"' | b';'))
}

fn lines_ended_by(end: &str, columns: &[ArrayRef]) -> Result<String> {
    let formatters = columns.iter().map(|column| ArrayFormatter::try_new(column, &FormatOptions::new()));
    let (formatters, rows) = (formatters.collect::<Result<Vec<_>, _>>()?, columns.first().map_or(0, |it| it.len()));
    let floats: Vec<Option<&Float64Array>> = columns.iter().map(|column| column.as_primitive_opt()).collect();
    let (mut lines, mut digits) = (String::with_capacity(rows * columns.len() * USUAL_CELL_BYTES), zmij::Buffer::new());
    for row in 0..rows {
        for (place, (column, formatter)) in columns.iter().zip(&formatters).enumerate() {
            if place > 0 {
                lines.push(',');
            }
            // Most cells are these, and Arrow spells them more slowly.
            if let Some(floats) = floats[place] {
                lines += if floats.is_valid(row) { digits.format(floats.value(row)) } else { "" };
                continue;
            }
            let start = lines.len();
            formatter.value(row).write(&mut lines)?;
            if !column.data_type().is_numeric() && !is_harmless(&lines[start..]) {
                let safe = text(&lines.split_off(start));
                lines += &safe;
            }
        }
        lines += end;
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
