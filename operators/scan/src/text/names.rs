//! Gives each column of a text file its name.

use std::collections::HashSet;

use anyhow::{Result, ensure};

use super::header::Body;
use super::records::{Dialect, SPACES};
use super::sample::Line;
use crate::cells::Content;

/// A name for each cell of a row, or none for one that only numbers the rows. A column with no name has an empty one.
pub(crate) type Names = Vec<Option<String>>;

/// With its spaces plain, so that it can be typed.
fn name(cell: &[u8], dialect: Dialect) -> String {
    let cell = dialect.unescaped(cell);
    String::from_utf8_lossy(&cell).replace("\r\n", " ").replace(['\n', '\r', '\u{a0}'], " ").trim().to_owned()
}

fn counts_rows(rows: &[&Line], first: usize) -> bool {
    rows.len() > 1 && rows.iter().zip(first..).all(|(row, number)| row.cells[0] == number.to_string().as_bytes())
}

/// R leaves the name of its row names out of the header.
fn has_row_names(rows: &[&Line], dialect: Dialect) -> bool {
    let is_distinct = rows.iter().map(|row| row.cells[0]).collect::<HashSet<_>>().len() == rows.len();
    let is_name = |row: &&Line| {
        row.contents[0] == Content::Word
            || (row.text[0] == dialect.quote && row.cells[0].iter().all(u8::is_ascii_digit))
    };
    counts_rows(rows, 1) || (is_distinct && rows.iter().all(is_name))
}

/// `above` is the line over the header, which may name groups of columns.
pub(crate) fn from_header(
    header: &Line,
    above: Option<&Line>,
    rows: &[Line],
    body: &Body,
    dialect: Dialect,
) -> Result<Names> {
    let mut names: Vec<String> = header.cells.iter().map(|cell| name(cell, dialect)).collect();
    if let Some(groups) = above.filter(|above| above.cells.len() == names.len() && !header.follows_blank) {
        let (plain, mut group) = (names.clone(), String::new());
        for (own, cell) in names.iter_mut().zip(&groups.cells) {
            group = if cell.is_empty() { group } else { name(cell, dialect) };
            if !own.is_empty() && !group.is_empty() && plain.iter().filter(|other| *other == own).count() > 1 {
                *own = format!("{group} {own}");
            }
        }
    }
    let mut names: Names = names.into_iter().map(Some).collect();
    let rows: Vec<&Line> = rows.iter().filter(|row| row.cells.len() == body.cells && !row.is_comment()).collect();
    let Some(row) = rows.first() else { return Ok(names) };
    if names.len() + 1 == body.cells && body.filled() == body.cells {
        match body.clock {
            // The space within a timestamp cut it in two.
            Some(clock) => names.insert(clock, Some(String::new())),
            None if has_row_names(&rows, dialect) => names.insert(0, None),
            None => {}
        }
    } else if header.cells[0].is_empty() && (counts_rows(&rows, 0) || counts_rows(&rows, 1)) {
        names[0] = None;
    }
    ensure!(
        names.len() >= body.filled() && (dialect.separator != SPACES || names.len() == body.cells),
        "line {} has {} cells, but the header on line {} has {}; if that is not the header, set `header_line` (--header-line), or give the `names` (--names)",
        row.number,
        body.cells,
        header.number,
        names.len()
    );
    Ok(names)
}
