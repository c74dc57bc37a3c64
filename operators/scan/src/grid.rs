//! Writes the cells of a sheet or of JSON as lines of text, so that one reader judges headers, numbers and times.

use std::io::Write;

use anyhow::Result;

use crate::Overrides;
use crate::cells::Marks;
use crate::limits::check_cells;
use crate::text::Source;

/// Each row keeps its number as a line.
#[derive(Default)]
pub(crate) struct Grid {
    /// Each with how many separators it has.
    lines: Vec<(Vec<u8>, usize)>,
    columns: usize,
    pub numbers: usize,
}

impl Grid {
    /// Cells of a row come from left to right.
    fn cell(&mut self, row: usize, column: usize) -> Result<&mut Vec<u8>> {
        self.columns = self.columns.max(column + 1);
        // An empty row costs about what a row of 16 cells does.
        check_cells(self.lines.len().max(row + 1), self.columns.max(16))?;
        self.lines.resize_with(self.lines.len().max(row + 1), Default::default);
        let (line, separators) = &mut self.lines[row];
        anyhow::ensure!(line.is_empty() || column > *separators, "the cells of row {} are out of order", row + 1);
        line.extend(std::iter::repeat_n(b',', column - *separators));
        *separators = column;
        Ok(line)
    }

    pub fn text(&mut self, row: usize, column: usize, text: &str) -> Result<()> {
        let text = text.replace("\r\n", " ").replace(['\n', '\r'], " ").replace('"', "\"\"");
        Ok(write!(self.cell(row, column)?, "\"{text}\"")?)
    }

    pub fn number(&mut self, row: usize, column: usize, number: impl ToString) -> Result<()> {
        let text = number.to_string();
        // A further zero keeps 1.234 from passing for thousands beside text with decimal commas.
        let is_open = text.contains('.') && Marks::DecimalComma.parse(text.as_bytes()).is_some();
        self.numbers += 1;
        Ok(write!(self.cell(row, column)?, "{text}{}", if is_open { "0" } else { "" })?)
    }

    /// The text, and how to read it.
    pub fn finish(self, overrides: &Overrides) -> (Source, Overrides) {
        let mut text = Vec::new();
        for (line, separators) in self.lines {
            text.extend(&line);
            text.extend(std::iter::repeat_n(b',', if line.is_empty() { 0 } else { self.columns - 1 - separators }));
            text.push(b'\n');
        }
        (Source::Memory(text.into()), Overrides { separator: Some(b','), quote: Some(b'"'), ..overrides.clone() })
    }
}
