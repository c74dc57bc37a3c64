//! Reads text in pieces that end where a record does, so that they can be parsed side by side.

use std::io::Read;

use anyhow::Result;

use super::records::{Dialect, LONGEST_QUOTED};
use super::source::Reader;
use crate::limits::check_line;

/// Enough to see a quote close, and to keep a footer within the last chunk.
const LOOK_AHEAD: usize = 2 * LONGEST_QUOTED;

pub(crate) struct TextChunk {
    pub text: Vec<u8>,
    /// The number of the line on which it starts, from 1.
    pub line: usize,
    pub lines: usize,
    pub is_last: bool,
}

/// Lone carriage returns end lines only in text that has no line feed.
pub(crate) fn count_lines(text: &[u8]) -> usize {
    match memchr::memchr_iter(b'\n', text).count() {
        0 => memchr::memchr_iter(b'\r', text).count(),
        lines => lines,
    }
}

pub(crate) struct Chunks {
    reader: Option<Reader>,
    dialect: Dialect,
    bytes: usize,
    line: usize,
    ahead: Vec<u8>,
}

impl Chunks {
    /// `reader` stands at the start of line `line`. A chunk has about `bytes`.
    pub fn new(reader: Reader, dialect: Dialect, line: usize, bytes: usize) -> Self {
        Self { reader: Some(reader), dialect, bytes: bytes.max(1), line, ahead: Vec::new() }
    }

    fn read(&mut self, mut reader: Reader) -> Result<TextChunk> {
        let (mut text, mut limit) = (std::mem::take(&mut self.ahead), self.bytes);
        loop {
            let wanted = (limit + LOOK_AHEAD).saturating_sub(text.len());
            text.reserve_exact(wanted + 1);
            if (&mut reader).take(wanted as u64).read_to_end(&mut text)? < wanted {
                break;
            }
            if let Some(end) = self.dialect.last_record_end(&text, limit) {
                self.ahead = text.split_off(end + usize::from(text[end - 1..].starts_with(b"\r\n")));
                self.reader = Some(reader);
                break;
            }
            check_line(limit, self.line)?;
            limit *= 2;
        }
        let (line, lines) = (self.line, count_lines(&text));
        self.line += lines;
        Ok(TextChunk { text, line, lines, is_last: self.reader.is_none() })
    }
}

impl Iterator for Chunks {
    type Item = Result<TextChunk>;

    fn next(&mut self) -> Option<Self::Item> {
        self.reader.take().map(|reader| self.read(reader))
    }
}
