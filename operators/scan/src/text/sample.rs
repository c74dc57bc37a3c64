//! The first lines of a text file, from which its layout is judged.

use std::io::{BufRead, BufReader, Read};

use anyhow::{Result, ensure};

use super::chunks::count_lines;
use super::records::Dialect;
use super::source::Source;
use crate::cells::{Content, Missing, after_spreadsheet_error};
use crate::limits::{MOST_LINE_BYTES, check_columns, check_line};

const USUAL_BYTES: usize = 1 << 16;
const FEWEST_LINES: usize = 40;
const MOST_LINES: usize = 2000;
const COMMENT_MARKS: [&str; 5] = ["#", "//", "%", "!", "```"];

pub(crate) struct Sample {
    pub text: Vec<u8>,
    /// The bytes and lines before it.
    pub skipped_bytes: usize,
    skipped_lines: usize,
    pub is_whole: bool,
}

/// A record of the sample that is not blank.
pub(crate) struct Line<'a> {
    pub number: usize,
    pub start: usize,
    pub text: &'a [u8],
    pub cells: Vec<&'a [u8]>,
    pub contents: Vec<Content>,
    pub follows_blank: bool,
}

/// What follows the mark of a comment. A spreadsheet's `#N/A` or `#DIV/0!` is no comment.
pub(crate) fn uncommented(text: &[u8]) -> Option<&[u8]> {
    let rest = COMMENT_MARKS.iter().find_map(|mark| text.trim_ascii_start().strip_prefix(mark.as_bytes()))?;
    after_spreadsheet_error(text.trim_ascii_start()).is_none().then_some(rest)
}

impl Sample {
    /// Whole lines, from line `skipped_lines + 1`.
    pub fn read(source: &Source, skipped_lines: usize) -> Result<Self> {
        let (mut reader, mut skipped_bytes) = (BufReader::new(source.reader()?), 0);
        let line_end =
            if reader.fill_buf()?.contains(&b'\n') || !reader.buffer().contains(&b'\r') { b'\n' } else { b'\r' };
        for line in 0..skipped_lines {
            let bytes = reader.skip_until(line_end)?;
            ensure!(bytes > 0, "it has only {line} lines");
            skipped_bytes += bytes;
        }
        let (mut text, mut is_whole) = (Vec::new(), false);
        while !is_whole && count_lines(&text) < FEWEST_LINES && text.len() <= MOST_LINE_BYTES {
            let wanted = USUAL_BYTES.max(text.len());
            is_whole = (&mut reader).take(wanted as u64).read_to_end(&mut text)? < wanted;
        }
        let unfinished = memchr::memrchr2(b'\n', b'\r', &text).map_or(0, |end| end + 1);
        check_line(text.len() - unfinished, skipped_lines + count_lines(&text) + 1)?;
        if let Some(end) = memchr::memchr_iter(line_end, &text).nth(MOST_LINES).or((!is_whole).then_some(unfinished)) {
            text.truncate(end);
            is_whole = false;
        }
        ensure!(!text.trim_ascii().is_empty(), "the file is empty");
        Ok(Self { text, skipped_bytes, skipped_lines, is_whole })
    }

    /// The number of the line that starts at byte `start`.
    pub fn line_at(&self, start: usize) -> usize {
        self.skipped_lines + count_lines(&self.text[..start]) + 1
    }

    pub fn lines(&self, dialect: Dialect, missing: &Missing) -> Result<Vec<Line<'_>>> {
        let (mut lines, mut start, mut follows_blank) = (Vec::new(), 0, false);
        let (mut number, has_line_feeds) = (self.skipped_lines + 1, self.text.contains(&b'\n'));
        while start < self.text.len() {
            let mut cells = Vec::new();
            let end = dialect.record(&self.text, start, &mut cells);
            check_columns(cells.len())?;
            let (text, is_blank) = (&self.text[start..end], cells.iter().all(|cell| cell.is_empty()));
            if !is_blank {
                let mut line = Line { number, start, text, cells: Vec::new(), contents: Vec::new(), follows_blank };
                line.set_cells(cells, missing);
                lines.push(line);
            }
            number += if has_line_feeds && !text.contains(&b'\n') { 0 } else { count_lines(text) };
            (start, follows_blank) = (end, is_blank);
        }
        Ok(lines)
    }
}

impl<'a> Line<'a> {
    pub fn set_cells(&mut self, cells: Vec<&'a [u8]>, missing: &Missing) {
        self.contents = cells.iter().map(|cell| Content::of(cell, missing)).collect();
        self.cells = cells;
    }

    pub fn count(&self, content: Content) -> usize {
        self.contents.iter().filter(|other| **other == content).count()
    }

    pub fn is_comment(&self) -> bool {
        uncommented(self.text).is_some()
    }

    /// How many cells it has, up to the last that is not empty.
    pub fn filled(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }
}
