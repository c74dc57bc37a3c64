//! Finds the line of names and the first row among titles, settings, comments and units.
//!
//! Where a line could be a row, it is taken for one: a wrong cell is then reported, and never skipped.

use std::collections::{BTreeMap, HashSet};

use super::records::{Dialect, SPACES};
use super::sample::{Line, uncommented};
use super::titles::{is_remark, is_title};
use crate::cells::Content::{self, Value, Word};
use crate::cells::Missing;

/// Summaries above a header can look like rows. More than these are a table that has no header.
const MOST_ROWS_ABOVE: usize = 10;
const UNITS: &str = "- s sec secs seconds ms us min h hr m mm cm km g kg t n nm v mv kv volt volts a ma amps w kw mw wh kwh \
    hz khz rpm pa hpa kpa mpa bar mbar psi c f k degc degf deg degrees rad l ml ppm ppb db lux ohm pct percent unit units \
    count counts ts rn utc";

/// The shape of the table's rows.
pub(crate) struct Body {
    /// How many cells most rows have.
    pub cells: usize,
    /// What each column mostly holds; `Missing` if nothing.
    pub columns: Vec<Content>,
    usual_values: usize,
    pub is_spaced: bool,
    /// Whether every row could be one number with a decimal comma, or a row's name and its value.
    pub could_be_one_column: bool,
    /// Where spaces set cells apart, a time of day at this place may be the second half of a timestamp.
    pub clock: Option<usize>,
}

impl Body {
    pub fn of(lines: &[Line], dialect: Dialect) -> Self {
        let rows = || lines.iter().filter(|line| !line.is_comment());
        let mut weights = BTreeMap::<usize, (usize, usize)>::new();
        for line in rows() {
            let (values, cells) = weights.entry(line.cells.len()).or_default();
            (*values, *cells) = (*values + line.count(Value), *cells + line.cells.len());
        }
        let (cells, (values, _)) = weights.into_iter().max_by_key(|(_, weight)| *weight).unwrap_or_default();
        let fitting: Vec<&Line> =
            rows().filter(|line| line.cells.len() == cells && (values == 0 || line.count(Value) > 0)).collect();
        let later = &fitting[fitting.len().saturating_sub(1) / 2..];
        let column = |position: usize| {
            let count = |content| later.iter().filter(|line| line.contents[position] == content).count();
            match (count(Value), count(Word)) {
                (0, 0) => Content::Missing,
                (values, words) if values >= words => Value,
                _ => Word,
            }
        };
        let usual_values = later.iter().map(|line| line.count(Value)).min().unwrap_or(0);
        let is_clock = |line: &Line, at: usize| line.contents[at] == Value && line.cells[at].contains(&b':');
        let is_spaced = dialect.separator == SPACES;
        let clock = later.first().filter(|_| is_spaced).and_then(|line| (1..cells).find(|&at| is_clock(line, at)));
        let is_whole = |cell: &&[u8]| cell.iter().all(|byte| byte.is_ascii_digit() || *byte == b'-');
        let is_one_value = |line: &&Line| {
            line.text[0] == dialect.quote || (dialect.separator == b',' && line.cells.iter().all(is_whole))
        };
        let could_be_one_column = cells == 2 && later.iter().all(is_one_value);
        Self { cells, clock, is_spaced, could_be_one_column, columns: (0..cells).map(column).collect(), usual_values }
    }

    /// How many columns there are, up to the last that holds something.
    pub fn filled(&self) -> usize {
        self.columns.iter().rposition(|column| *column != Content::Missing).map_or(0, |last| last + 1)
    }

    /// The line's cells in the columns of numbers and times.
    fn in_value_columns<'a>(&'a self, line: &'a Line) -> impl Iterator<Item = Content> + 'a {
        line.contents.iter().zip(&self.columns).filter(|(_, column)| **column == Value).map(|(content, _)| *content)
    }

    pub fn count(&self, line: &Line, content: Content) -> usize {
        self.in_value_columns(line).filter(|other| *other == content).count()
    }

    fn is_clean_row(&self, line: &Line) -> bool {
        let is_labelled = line.contents[0] == Word && self.columns.first() != Some(&Word);
        (line.cells.len() >= self.filled() && line.filled() <= self.cells + 1)
            && (!is_labelled && !line.is_comment())
            && self.count(line, Word) == 0
            && 2 * self.count(line, Value) >= self.usual_values.max(1)
    }

    fn fits(&self, line: &Line) -> bool {
        (self.filled()..=self.cells).contains(&line.filled())
            || (line.cells.len() + 1 == self.cells && (self.clock.is_some() || !line.is_comment()))
    }

    fn could_be_names(&self, line: &Line) -> bool {
        let used_columns = self.columns.iter().filter(|column| **column != Content::Missing).count();
        2 * line.count(Word) >= used_columns
            && self.in_value_columns(line).next() != Some(Value)
            && (self.count(line, Word) > self.count(line, Value) || (line.count(Value) == 0 && self.fits(line)))
            && (!line.is_comment() || self.fits(line))
    }

    /// Whether a line under the header holds units or the like, and no readings.
    fn is_caption(&self, line: &Line) -> bool {
        let has_readings = self.count(line, Value) > 0 && !(self.could_be_names(line) && is_units(line));
        let is_dashes = line.cells.iter().all(|cell| cell.iter().all(|byte| *byte == b'-'));
        line.is_comment() || is_dashes || (self.count(line, Word) > 0 && !has_readings)
    }

    /// Channels may be named by numbers: `time,400,410`, or `0,1,2` as pandas writes.
    fn is_numbered_header(&self, line: &Line, next: Option<&Line>) -> bool {
        let counts_from = |line: &Line, first: usize| {
            let cells = line.cells.iter().skip(usize::from(line.cells[0].is_empty()));
            cells.zip(first..).all(|(cell, number)| *cell == number.to_string().as_bytes())
        };
        let has_fractions = |line: &Line| line.cells.iter().skip(1).all(|cell| !cell.iter().all(u8::is_ascii_digit));
        let is_distinct = line.cells.iter().collect::<HashSet<_>>().len() == line.cells.len();
        let is_named = self.in_value_columns(line).next() == Some(Word) && line.contents[0] == Word;
        (is_named && is_distinct) || (line.cells.len() > 2 && counts_from(line, 0) && next.is_some_and(has_fractions))
    }
}

fn is_units(line: &Line) -> bool {
    let is_unit = |cell: &&[u8]| {
        let cell = String::from_utf8_lossy(cell).to_lowercase();
        cell.starts_with(['(', '[', '°', '%', 'µ'])
            || (cell.len() <= 8 && cell.contains(['/', '²', '³', '^']))
            || UNITS.split(' ').any(|unit| unit == cell)
    };
    let cells = || line.cells.iter().copied().filter(|cell| !cell.is_empty());
    // Names such as V, A and T pass for units too, but no column of times is named `s`.
    let starts_with_seconds = [&b"s"[..], b"ms", b"sec", b"-"].contains(&line.cells[0]);
    starts_with_seconds || 5 * cells().filter(is_unit).count() >= 4 * cells().count()
}

/// Cuts a line of words again as a header would be: with no comment mark, and with the spaces within aligned names.
pub(crate) fn recut_as_names(line: &mut Line, body: &Body, dialect: Dialect, missing: &Missing) {
    let (mut text, mut cells) = (line.text, line.cells.clone());
    if let Some(rest) =
        uncommented(text).filter(|rest| rest.first() != Some(&dialect.separator) || dialect.separator == SPACES)
    {
        dialect.record(rest, 0, &mut cells);
        text = rest;
    }
    if dialect.separator == SPACES && cells.len() + usize::from(body.clock.is_some()) > body.cells {
        let text = text.trim_ascii();
        let at_wide_gaps: fn(&[u8]) -> bool = |rest| matches!(rest, [b'\t', ..] | [b' ', b' ' | b'\t', ..]);
        let before_names: fn(&[u8]) -> bool =
            |rest| matches!(rest, [b' ' | b'\t', next, ..] if !b"([ \t".contains(next));
        let cut = |is_edge: fn(&[u8]) -> bool| {
            let edges: Vec<usize> =
                (0..=text.len()).filter(|&at| at % text.len() == 0 || is_edge(&text[at..])).collect();
            let names = edges.windows(2).map(|edge| text[edge[0]..edge[1]].trim_ascii());
            names.filter(|name| !name.is_empty()).collect::<Vec<_>>()
        };
        let fits = |names: &Vec<&[u8]>| names.len() == body.cells || names.len() + 1 == body.cells;
        cells = [at_wide_gaps, before_names].into_iter().map(cut).find(fits).unwrap_or(cells);
    }
    if !cells.is_empty() {
        line.set_cells(cells, missing);
    }
}

/// The best of the lines of words that end with `lines[last]`.
fn choose(lines: &[Line], last: usize, body: &Body) -> usize {
    let is_settings = |line: &Line| !line.is_comment() && !body.could_be_names(line) && line.count(Value) > 0;
    let first = lines[..last].iter().rposition(is_settings).map_or(0, |before| before + 1);
    let paragraph = lines[..=last].iter().rposition(|line| line.follows_blank).unwrap_or(0);
    let merit = |&index: &usize| {
        let line = &lines[index];
        let words = line.cells.iter().zip(&line.contents).filter(|(_, content)| **content == Word);
        let distinct = words.map(|(cell, _)| cell).collect::<HashSet<_>>().len();
        // Names stand above their descriptions, but below comments, pairs of settings, and titles cut at spaces.
        let place = if line.is_comment() || body.cells <= 2 || body.is_spaced { index } else { last - index };
        // A comment that happens to have the right number of words yields to a plain line of names.
        let is_plain_names = !line.is_comment() && !is_units(line) && distinct == line.cells.len();
        (body.fits(line), is_plain_names, distinct, !is_units(line), !line.is_comment(), index >= paragraph, place)
    };
    (first..=last).filter(|&index| body.could_be_names(&lines[index])).max_by_key(merit).unwrap_or(last)
}

/// Which of `lines` has the names, if any.
pub(crate) fn find_header(lines: &[Line], body: &Body) -> Option<usize> {
    if !body.columns.contains(&Value) {
        return lines.iter().position(|line| !line.is_comment() && line.cells.len() >= body.cells);
    }
    let clean: Vec<usize> = (0..lines.len()).filter(|&index| body.is_clean_row(&lines[index])).collect();
    let is_candidate = |index: &usize| {
        body.could_be_names(&lines[*index])
            && (!lines[*index].is_comment() || clean.first().is_none_or(|row| index < row))
    };
    if let Some(first) = (0..lines.len()).find(is_candidate) {
        let rows_above = clean.partition_point(|&row| row < first);
        if rows_above == 0 || (rows_above <= MOST_ROWS_ABOVE && 2 * rows_above < clean.len()) {
            let first_row = clean.get(rows_above).copied().unwrap_or(first + 1);
            let header = choose(lines, (first..first_row).rfind(is_candidate)?, body);
            return (!is_title(lines, header, first_row, body)).then_some(header);
        }
    }
    let top = find_first_row(lines, None, body);
    lines.get(top).is_some_and(|line| body.is_numbered_header(line, lines.get(top + 1))).then_some(top)
}

/// Which of `lines` is the first row. It is their number if none is.
pub(crate) fn find_first_row(lines: &[Line], header: Option<usize>, body: &Body) -> usize {
    let clean = lines.iter().position(|line| body.is_clean_row(line)).unwrap_or(0);
    let is_row = |&index: &usize| {
        let line = &lines[index];
        match header {
            Some(_) => !body.is_caption(line),
            None => {
                !line.is_comment()
                    && line.cells.len() >= body.filled()
                    && (body.count(line, Value) > 0 || line.count(Word) == 0 || body.usual_values == 0)
                    && !(index < clean && is_remark(lines, index, clean, body))
            }
        }
    };
    (header.map_or(0, |header| header + 1)..lines.len()).find(is_row).unwrap_or(lines.len())
}
