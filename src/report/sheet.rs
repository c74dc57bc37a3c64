//! A table on the page, with a link that saves it as CSV.

use maud::{Markup, html};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use unicode_width::UnicodeWidthStr;

use crate::spreadsheet;
use crate::summary::figure;

/// Of a longer table, the rest is folded away.
const OPEN_ROWS: usize = 25;
/// These two bound the size of the page.
const MOST_ROWS: usize = 1000;
const MOST_BYTES: usize = 100_000;
/// Shorter text is never broken across lines.
const SHORT_TEXT: usize = 22;
const ESCAPED_IN_LINKS: &AsciiSet = &NON_ALPHANUMERIC.remove(b',').remove(b'.').remove(b'-').remove(b'_');

pub enum Cell {
    Blank,
    Text(String),
    Count(usize),
    Number(f64),
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        if text.is_empty() { Self::Blank } else { Self::Text(text.into()) }
    }
}

impl From<&String> for Cell {
    fn from(text: &String) -> Self {
        text.as_str().into()
    }
}

impl From<usize> for Cell {
    fn from(count: usize) -> Self {
        Self::Count(count)
    }
}

impl From<f64> for Cell {
    fn from(number: f64) -> Self {
        if number.is_nan() { Self::Blank } else { Self::Number(number) }
    }
}

impl From<bool> for Cell {
    fn from(holds: bool) -> Self {
        if holds { "yes" } else { "no" }.into()
    }
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Blank, Into::into)
    }
}

/// A row of cells, from values of mixed types.
macro_rules! cells {
    ($($value:expr),+ $(,)?) => { vec![$($crate::report::sheet::Cell::from($value)),+] };
}
pub(super) use cells;

/// With commas between the thousands.
pub fn thousands(count: usize) -> String {
    if count < 1000 { count.to_string() } else { format!("{},{:03}", thousands(count / 1000), count % 1000) }
}

impl Cell {
    fn markup(&self) -> Markup {
        match self {
            Self::Blank => html! { td {} },
            Self::Text(text) => {
                html! { td class=(if text.width() <= SHORT_TEXT { "short" } else { "long" }) { (text) } }
            }
            Self::Count(count) => html! { td.number { (thousands(*count)) } },
            Self::Number(number) => html! { td.number { (figure(*number)) } },
        }
    }

    fn csv(&self) -> String {
        match self {
            Self::Blank => String::new(),
            Self::Text(text) => spreadsheet::text(text),
            Self::Count(count) => count.to_string(),
            Self::Number(number) => format!("{number:?}"),
        }
    }
}

pub struct Sheet {
    header: Vec<String>,
    rows: Vec<Vec<Cell>>,
    left_out: usize,
}

impl Sheet {
    /// A short row ends in blanks.
    pub fn new(header: &[impl AsRef<str>], rows: impl IntoIterator<Item = Vec<Cell>>) -> Self {
        let (mut rows, mut kept, mut bytes) = (rows.into_iter(), Vec::new(), 0);
        while let Some(mut row) = (kept.len() < MOST_ROWS && bytes < MOST_BYTES).then(|| rows.next()).flatten() {
            bytes += row.iter().map(|cell| if let Cell::Text(text) = cell { text.len() } else { 8 }).sum::<usize>();
            row.resize_with(header.len(), || Cell::Blank);
            kept.push(row);
        }
        Self {
            header: header.iter().map(|name| name.as_ref().to_owned()).collect(),
            rows: kept,
            left_out: rows.count(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Columns that are blank throughout are left out.
    pub fn markup(&self, caption: &str, file: &str) -> Markup {
        let has = |column: usize, test: fn(&Cell) -> bool| self.rows.iter().any(|row| test(&row[column]));
        let columns: Vec<usize> =
            (0..self.header.len()).filter(|&column| has(column, |cell| !matches!(cell, Cell::Blank))).collect();
        let table = |rows: &[Vec<Cell>]| {
            html! { div.sheet { table {
                thead { tr { @for &column in &columns {
                    th.number[!has(column, |cell| matches!(cell, Cell::Text(_)))] { (self.header[column]) }
                } } }
                tbody { @for row in rows { tr { @for cell in columns.iter().map(|&column| &row[column]) { (cell.markup()) } } } }
            } } }
        };
        let mut csv = spreadsheet::header(columns.iter().map(|&column| self.header[column].as_str()));
        for row in &self.rows {
            csv += &spreadsheet::line(columns.iter().map(|&column| &row[column]).map(Cell::csv));
        }
        let (open, folded) =
            self.rows.split_at(if self.rows.len() > OPEN_ROWS + 5 { OPEN_ROWS } else { self.rows.len() });
        html! {
            (table(open))
            @if !folded.is_empty() { details { summary { (folded.len()) " more rows" } (table(folded)) } }
            p.aside {
                (caption) " "
                @if self.left_out > 0 { "A further " (thousands(self.left_out)) " rows are only in the run's tables. " }
                a.save download=(file) href={ "data:text/csv;charset=utf-8," (utf8_percent_encode(&csv, ESCAPED_IN_LINKS).to_string()) } {
                    "Save as CSV"
                }
            }
        }
    }
}
