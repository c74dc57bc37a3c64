//! Reads the rows of a chunk of text.

use super::chunks::{TextChunk, count_lines};
use super::sample::uncommented;
use super::table::TextTable;
use crate::cells::{Builder, Content, Missing};

const MOST_FOOTER_LINES: usize = 30;
const TOTALS: [&str; 8] = ["total", "totals", "grand total", "sum", "summe", "gesamt", "合计", "合計"];
/// These could be names in a column of text, so they mark a footer only in one of numbers or times.
const STATISTICS: [&str; 10] =
    ["average", "avg", "mean", "median", "min", "minimum", "max", "maximum", "count", "stdev"];

/// What is wrong, and on which line.
pub(crate) type Fault = (usize, String);

/// How a file ends, if not with a whole row.
pub(crate) enum Ending {
    Footer,
    CutShort,
    /// Too little of a row to keep.
    Scrap,
}

impl Ending {
    /// `place` is such as "line 7".
    pub fn note(&self, place: &str) -> String {
        match self {
            Ending::Footer => format!("Skipped {place} and what follows, as totals or remarks."),
            Ending::CutShort => {
                format!("The last row, on {place}, is cut short; the cells that it lost count as missing.")
            }
            Ending::Scrap => format!("Skipped {place}, a last row cut short."),
        }
    }
}

/// What a user should know of a chunk that could be read.
pub(crate) struct Oddity {
    ending: Option<Ending>,
    has_failed_formula: bool,
}

impl Oddity {
    /// `place` is that of the ending.
    pub fn note(&self, place: &str) -> String {
        let errors = self.has_failed_formula.then(|| "Spreadsheet errors such as `#DIV/0!` count as missing.".into());
        errors.into_iter().chain(self.ending.as_ref().map(|ending| ending.note(place))).collect::<Vec<_>>().join(" ")
    }
}

impl TextTable {
    /// False for blank lines, comments and a header that comes again.
    #[inline]
    pub(super) fn is_row(&self, text: &[u8], cells: &[&[u8]]) -> bool {
        let is_heading = |heading: &Vec<Vec<u8>>| heading.iter().map(Vec::as_slice).eq(cells.iter().copied());
        // A name such as `#3` may begin a row.
        let could_be_name = || {
            self.holds_words[0]
                && cells.len() >= self.fewest_cells
                && self.cells > 1
                && cells[0].get(1) != Some(&b' ')
                && cells[0].len() > 1
        };
        match cells.first().and_then(|cell| cell.first()) {
            Some(b'0'..=b'9') => true,
            _ if cells.iter().all(|cell| cell.is_empty()) || self.headings.iter().any(is_heading) => false,
            Some(b'-') => true,
            _ => uncommented(text).is_none() || could_be_name(),
        }
    }

    /// Whether the line is a total or a closing remark.
    fn is_footer(&self, cells: &[&[u8]], missing: &Missing) -> bool {
        let Some(position) = cells.iter().position(|cell| !cell.is_empty()) else { return false };
        let label = cells[position];
        if label[0].is_ascii_digit() || label[0] == b'-' || Content::of(label, missing) != Content::Word {
            return false;
        }
        let is_one_of = |words: &[&str]| words.iter().any(|word| word.as_bytes().eq_ignore_ascii_case(label));
        let is_out_of_place = cells.len() < self.fewest_cells || self.holds_words.get(position) != Some(&true);
        let stands_alone = self.cells > 1 && cells[position + 1..].iter().all(|cell| cell.is_empty());
        is_one_of(&TOTALS) || (is_out_of_place && (stands_alone || label.ends_with(b":") || is_one_of(&STATISTICS)))
    }

    fn has_only_footers(&self, text: &[u8], mut at: usize, missing: &Missing) -> bool {
        let (mut cells, mut footers) = (Vec::new(), 0);
        while at < text.len() {
            let start = at;
            at = self.dialect.record(text, start, &mut cells);
            if self.is_row(&text[start..at], &cells) {
                footers += 1;
                if footers > MOST_FOOTER_LINES || !self.is_footer(&cells, missing) {
                    return false;
                }
            }
        }
        true
    }

    /// Feeds each builder the cells of the column that it is paired with. Returns the number of rows, and anything
    /// odd, with the line of any odd ending.
    pub fn decode(
        &self,
        chunk: &TextChunk,
        builders: &mut [(usize, Builder)],
        missing: &Missing,
    ) -> Result<(usize, Option<(usize, Oddity)>), Fault> {
        let (text, mut cells, mut at, mut rows) = (&chunk.text[..], Vec::new(), 0, 0);
        let mut ending = None;
        while at < text.len() {
            let start = at;
            let line = || chunk.line + count_lines(&text[..start]);
            at = self.dialect.record(text, start, &mut cells);
            if !self.is_row(&text[start..at], &cells) {
                continue;
            }
            let mut is_short = cells.len() < self.fewest_cells;
            let is_footer = chunk.is_last && self.is_footer(&cells, missing);
            if chunk.is_last && (is_footer || is_short) && self.has_only_footers(text, at, missing) {
                // With no line end, the last cell may have lost digits too.
                cells.truncate(cells.len() - usize::from(!matches!(text[at - 1], b'\n' | b'\r')));
                let lacks_unit =
                    builders.iter().any(|(column, it)| it.is_required() && self.positions[*column] >= cells.len());
                if is_footer || cells.is_empty() || lacks_unit {
                    ending = Some((line(), if is_footer { Ending::Footer } else { Ending::Scrap }));
                    break;
                }
                (is_short, at, ending) = (false, text.len(), Some((line(), Ending::CutShort)));
            }
            if is_short || cells.iter().skip(self.cells).any(|cell| !cell.is_empty()) {
                let others = if self.headings.is_empty() { "the other rows have" } else { "the header has" };
                return Err((line(), format!(" has {} cells, but {others} {}", cells.len(), self.cells)));
            }
            for (column, builder) in builders.iter_mut() {
                let cell = cells.get(self.positions[*column]).copied().unwrap_or_default();
                if !if builder.holds_text() { builder.push(&self.dialect.unescaped(cell)) } else { builder.push(cell) }
                {
                    return Err((line(), format!(", {}", builder.complaint(cell))));
                }
            }
            rows += 1;
        }
        let (line, ending) = ending.unzip();
        let has_failed_formula = builders.iter().any(|(_, builder)| builder.has_failed_formula);
        let is_odd = has_failed_formula || ending.is_some();
        Ok((rows, is_odd.then(|| (line.unwrap_or(chunk.line), Oddity { ending, has_failed_formula }))))
    }
}
