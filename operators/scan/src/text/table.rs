//! The layout of a text file: where its rows start, and what their cells are called.

use std::io::Read;

use anyhow::{Result, ensure};

use super::chunks::Chunks;
use super::dialect;
use super::header::{Body, find_first_row, find_header, recut_as_names};
use super::names::{self, Names};
use super::records::{Dialect, SPACES};
use super::sample::{Line, Sample};
use super::source::Source;
use super::titles::could_be_title;
use crate::Overrides;
use crate::cells::{Content, Profile};

pub(crate) struct TextTable {
    source: Source,
    pub(super) dialect: Dialect,
    first_byte: usize,
    first_line: usize,
    header_line: Option<usize>,
    /// The header and the lines under it, which come again where files were joined.
    pub(super) headings: Vec<Vec<Vec<u8>>>,
    /// A row has from `fewest_cells` to `cells`, and any number of empty ones after those.
    pub(super) fewest_cells: usize,
    pub(super) cells: usize,
    pub(super) holds_words: Vec<bool>,
    /// For each column, its place in a row.
    pub(super) positions: Vec<usize>,
    /// Columns with no name, which are dropped if they prove empty.
    pub unnamed: Vec<String>,
    pub is_sampled_whole: bool,
    /// What was skipped at the top.
    pub notes: Vec<String>,
}

fn span(lines: &[Line]) -> Option<String> {
    Some(match (lines.first()?.number, lines.last()?.number) {
        (first, last) if first == last => format!("line {first}"),
        (first, last) => format!("lines {first} to {last}"),
    })
}

fn notes(lines: &[Line], header: Option<usize>, first_row: usize, names: &Names) -> Vec<String> {
    let above = span(&lines[..header.unwrap_or(first_row)]).map(|span| format!("Skipped {span}, above the table."));
    let under = header.and_then(|header| span(&lines[header + 1..first_row]));
    let under = under.map(|span| format!("Skipped {span}, under the header, as units or remarks."));
    let is_nameless = header.is_none() && names.iter().flatten().all(String::is_empty);
    let nameless =
        is_nameless.then(|| format!("Found no header, so the columns are `column_1` to `column_{}`.", names.len()));
    let row_names = names.contains(&None).then(|| "Left out the first column, which only names the rows.".to_owned());
    [above, under, nameless, row_names].into_iter().flatten().collect()
}

impl TextTable {
    /// Also returns what the first rows show of each column.
    pub fn open(source: Source, overrides: &Overrides) -> Result<(Self, Vec<(String, Profile)>)> {
        let Overrides { missing, header_line, data_line, .. } = overrides;
        let top = header_line.filter(|&line| line > 0).or(data_line.filter(|_| header_line.is_some()));
        let sample = Sample::read(&source, top.map_or(0, |line| line.saturating_sub(1)))?;
        let dialect = dialect::detect(&sample.text, overrides);
        let mut lines = sample.lines(dialect, missing)?;
        let stated_row = data_line.map(|first| lines.partition_point(|line| line.number < first));
        let body = Body::of(&lines[stated_row.filter(|&row| row < lines.len()).unwrap_or(0)..], dialect);
        for line in lines.iter_mut().filter(|line| line.count(Content::Word) > line.count(Content::Value)) {
            if line.is_comment() || line.count(Content::Value) == 0 {
                recut_as_names(line, &body, dialect, missing);
            }
        }
        let header = match header_line {
            Some(0) => None,
            Some(number) => {
                ensure!(lines.first().is_some_and(|line| line.number == *number), "line {number} is blank");
                Some(0)
            }
            None => find_header(&lines, &body).filter(|&header| stated_row.is_none_or(|row| header < row)),
        };
        let first_row = stated_row.unwrap_or_else(|| find_first_row(&lines, header, &body));
        ensure!(header.is_none_or(|header| header < first_row), "the first row must come after the header");
        let rows = &lines[first_row..];
        let names = match header {
            _ if !overrides.names.is_empty() => {
                let given = overrides.names.len();
                ensure!(given >= body.filled(), "its rows have {} cells, but {given} names were given", body.filled());
                overrides.names.iter().cloned().map(Some).collect()
            }
            Some(header) => names::from_header(&lines[header], lines[..header].last(), rows, &body, dialect)?,
            None => vec![Some(String::new()); body.cells],
        };
        let is_used = |position: &usize| {
            names[*position].as_ref().is_some_and(|name| !name.is_empty())
                || rows
                    .iter()
                    .any(|row| !row.is_comment() && row.cells.get(*position).is_some_and(|cell| !cell.is_empty()))
        };
        let cells = (0..names.len()).rfind(is_used).map_or(0, |last| last + 1);
        ensure!(cells > 0, "it holds no table");
        let first_byte = rows.first().map_or(sample.text.len(), |row| row.start);
        ensure!(
            !rows.is_empty() || sample.is_whole,
            "no row stands within its first lines; set `header_line` (--header-line)"
        );
        let mut table = Self {
            source,
            dialect,
            first_byte: sample.skipped_bytes + first_byte,
            first_line: sample.line_at(first_byte),
            header_line: header.map(|header| lines[header].number),
            headings: lines[header.unwrap_or(first_row)..first_row]
                .iter()
                .map(|line| line.cells.iter().map(|cell| cell.to_vec()).collect())
                .collect(),
            fewest_cells: cells.min(body.cells),
            cells,
            holds_words: (0..cells).map(|position| body.columns.get(position) != Some(&Content::Value)).collect(),
            positions: Vec::new(),
            unnamed: Vec::new(),
            is_sampled_whole: sample.is_whole,
            notes: notes(&lines, header, first_row, &names),
        };
        let guessed = header.filter(|_| header_line.is_none() && overrides.names.is_empty());
        table.notes.extend(guessed.filter(|&header| could_be_title(&lines, header, first_row, &body)).map(|header| {
            let number = lines[header].number;
            format!("Took the names from line {number}; if it is a title, set `header_line` (--header-line) to 0.")
        }));
        let rows: Vec<&Line> = rows
            .iter()
            .filter(|row| table.is_row(row.text, &row.cells) && row.cells.len() >= table.fewest_cells)
            .collect();
        let mut columns = Vec::new();
        for (position, name) in names.into_iter().take(cells).enumerate() {
            let Some(mut name) = name else { continue };
            if name.is_empty() {
                name = format!("column_{}", position + 1);
                table.unnamed.push(name.clone());
            }
            let mut profile = Profile::new(&name);
            rows.iter().filter_map(|row| row.cells.get(position)).for_each(|cell| profile.add(cell, missing));
            table.positions.push(position);
            columns.push((name, profile));
        }
        Ok((table, columns))
    }

    pub fn chunks(&self, bytes: usize) -> Result<Chunks> {
        let mut reader = self.source.reader()?;
        std::io::copy(&mut (&mut reader).take(self.first_byte as u64), &mut std::io::sink())?;
        Ok(Chunks::new(reader, self.dialect, self.first_line, bytes))
    }

    /// Semicolons set cells apart where the comma is the decimal mark.
    pub fn suggests_decimal_commas(&self) -> bool {
        self.dialect.separator == b';'
    }

    pub fn describe_dialect(&self) -> String {
        let separator = match self.dialect.separator {
            SPACES => "spaces".into(),
            b'\t' => "tabs".into(),
            other => format!("`{}`", char::from(other)),
        };
        format!("{} text, separated by {separator}", self.source.encoding())
    }

    /// `line` is what the file calls one.
    pub fn describe_header(&self, line: &str) -> String {
        self.header_line.map_or("no header".into(), |number| format!("the header on {line} {number}"))
    }
}
