//! From lines to columns. A line that cannot be read costs only itself.

use std::borrow::Cow;

use anyhow::{Result, bail};
use arrow::array::ArrayRef;

use super::syntax::{Syntax, member, names, object};
use crate::cells::{Builder, Field, Profile, Request, describe};
use crate::text::uncommented;
use crate::{Decimal, Overrides};

pub struct LineFormat {
    pub(super) names: Vec<String>,
    pub(super) syntax: Syntax,
    pub(super) overrides: Overrides,
}

pub struct DecodedLines {
    pub columns: Vec<ArrayRef>,
    /// Each row's line. A row with none could not be read, and has been complained of.
    pub numbers: Vec<Option<u64>>,
    /// Why no line after these rows can be read.
    pub failure: Option<anyhow::Error>,
}

/// Whether the cells may be those of a header, which comes again where files were joined.
fn has_no_digit_first(cells: &[&[u8]]) -> bool {
    cells.iter().all(|cell| !matches!(cell, [b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..]))
}

impl Syntax {
    /// Calls `take` with the cell of each of `columns`, by its place among them, unless the line is not a row.
    fn cells<'a>(
        &self,
        line: &'a [u8],
        (known, columns): (&[String], &[usize]),
        cells: &mut Vec<&'a [u8]>,
        mut take: impl FnMut(usize, &[u8]),
    ) -> Result<bool, String> {
        let Syntax::Cells { dialect, places, width } = self else {
            let object = object(line)?;
            columns.iter().enumerate().for_each(|(at, &column)| take(at, &member(&object, &known[column])));
            return Ok(true);
        };
        dialect.record(line, 0, cells);
        // A name such as `#3` may begin a row.
        let is_comment = !line[0].is_ascii_digit()
            && uncommented(line).is_some_and(|rest| cells.len() < *width || rest.starts_with(b" "));
        if is_comment || cells.iter().all(|cell| cell.is_empty()) {
            return Ok(false);
        }
        if cells.len() < *width || cells[*width..].iter().any(|cell| !cell.is_empty()) {
            return Err(format!("it has {} cells, but there are {width} columns", cells.len()));
        }
        let is_quoted = memchr::memchr(dialect.quote, line).is_some();
        for (at, &column) in columns.iter().enumerate() {
            let cell = places[column].map_or(&[][..], |place| cells[place]);
            take(at, &if is_quoted { dialect.unescaped(cell) } else { Cow::Borrowed(cell) });
        }
        Ok(true)
    }

    /// If the line is a header, the rows after it follow its order. It must have all of `columns`.
    fn follow_header(&mut self, line: &[u8], known: &[String], columns: &[usize]) -> Result<bool> {
        let Syntax::Cells { dialect, places, width } = self else { return Ok(false) };
        let names = names(line, *dialect);
        let found: Vec<Option<usize>> = known.iter().map(|name| names.iter().position(|it| it == name)).collect();
        match columns.iter().find(|&&column| found[column].is_none()) {
            None if found.iter().any(Option::is_some) => (*places, *width) = (found, names.len()),
            Some(&column) if 2 * found.iter().flatten().count() > known.len() => {
                bail!("a new header lacks the column `{}`", known[column])
            }
            _ => return Ok(false),
        }
        Ok(true)
    }
}

impl LineFormat {
    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub fn is_json(&self) -> bool {
        matches!(self.syntax, Syntax::Json)
    }

    /// Later objects may have keys that the first lacked.
    pub fn expect_keys(&mut self, names: &[String]) {
        for name in names {
            if self.is_json() && !self.names.contains(name) {
                self.names.push(name.clone());
            }
        }
    }

    /// What each column holds, going by one line, if that is a row.
    pub fn fields(&self, line: &[u8]) -> Result<Option<Vec<Field>>, String> {
        let mut profiles: Vec<_> = self.names.iter().map(|name| (name.clone(), Profile::new(name))).collect();
        let all: Vec<usize> = (0..self.names.len()).collect();
        let add = |at: usize, cell: &[u8]| profiles[at].1.add(cell, &self.overrides.missing);
        let is_row = self.syntax.cells(line, (&self.names, &all), &mut Vec::new(), add)?;
        let (decimal, trusts_comma) = match self.syntax {
            Syntax::Json => (Some(Decimal::Point), false),
            Syntax::Cells { dialect, .. } => (self.overrides.decimal, dialect.separator == b';'),
        };
        Ok(is_row.then(|| describe(&profiles, decimal, trusts_comma)))
    }

    /// Each of `wanted` starts with its column's place among the names. No line is empty.
    pub fn decode(
        &mut self,
        lines: &[(u64, &[u8])],
        wanted: &[(usize, Request, Field)],
        mut complain: impl FnMut(u64, String),
    ) -> DecodedLines {
        let Self { names, syntax, overrides } = self;
        let columns: Vec<usize> = wanted.iter().map(|(column, ..)| *column).collect();
        let mut builders: Vec<Builder> = wanted
            .iter()
            .map(|(_, request, field)| Builder::new(request, field, &overrides.missing, lines.len()))
            .collect();
        let (mut cells, mut numbers, mut failure) = (Vec::new(), Vec::with_capacity(lines.len()), None);
        for &(number, line) in lines {
            let mut complaint = None;
            let outcome = syntax.cells(line, (names, &columns), &mut cells, |at, cell| {
                let builder = &mut builders[at];
                if !builder.push(cell) {
                    complaint.get_or_insert_with(|| builder.complaint(cell));
                    // Something has to keep the columns level.
                    let _ = builder.push(b"") || builder.push(b"unread");
                }
            });
            if outcome == Ok(true) {
                numbers.push(complaint.is_none().then_some(number));
            }
            let Some(reason) = outcome.err().or(complaint) else { continue };
            match has_no_digit_first(&cells).then(|| syntax.follow_header(line, names, &columns)) {
                Some(Ok(true)) => {}
                Some(Err(error)) => {
                    failure = Some(error.context(format!("line {number}")));
                    break;
                }
                _ => complain(number, reason),
            }
        }
        DecodedLines { columns: builders.into_iter().map(Builder::finish).collect(), numbers, failure }
    }
}
