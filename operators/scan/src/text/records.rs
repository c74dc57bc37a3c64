//! Cuts text into records and cells.
//!
//! A general CSV parser will not do: cells may be padded outside their quotes or set apart by runs of spaces, and a
//! stray quote must stay a letter rather than swallow the rows after it.

use std::borrow::Cow;

/// The separator that stands for any run of spaces and tabs.
pub(crate) const SPACES: u8 = b' ';
/// A quote that does not close within this many bytes is an ordinary letter.
pub(crate) const LONGEST_QUOTED: usize = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Dialect {
    pub separator: u8,
    pub quote: u8,
}

fn is_line_end(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

/// The first place from `at` that holds `separator` or a control character, looking at eight bytes at a time.
#[inline]
fn next_stop(text: &[u8], mut at: usize, separator: u8) -> usize {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    while let Some(bytes) = text[at..].first_chunk() {
        let word = u64::from_le_bytes(*bytes);
        let zero_at_separator = word ^ (ONES * u64::from(separator));
        let below = |word: u64, limit: u64| word.wrapping_sub(ONES * limit) & !word & (ONES << 7);
        let stops = below(zero_at_separator, 1) | below(word, 14);
        if stops != 0 {
            return at + stops.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
    at + text[at..].iter().take_while(|&&byte| byte != separator && byte >= 14).count()
}

/// Without padding, which includes the NULs and the Ctrl-Z that loggers leave.
#[inline]
fn trimmed(mut cell: &[u8]) -> &[u8] {
    while let [0..=b' ', rest @ ..] | [rest @ .., 0..=b' '] = cell {
        cell = rest;
    }
    cell
}

impl Dialect {
    fn ends_cell(self, byte: u8) -> bool {
        byte == self.separator || is_line_end(byte) || (self.separator == SPACES && byte == b'\t')
    }

    fn is_padding(self, byte: u8) -> bool {
        matches!(byte, b' ' | b'\t') && !self.ends_cell(byte)
    }

    /// For a quote at the start of a cell, where it closes and where the cell ends.
    fn quoted(self, text: &[u8], open: usize) -> Option<(usize, usize)> {
        let (reach, mut at) = (&text[..text.len().min(open + LONGEST_QUOTED)], open + 1);
        loop {
            let close = at + memchr::memchr(self.quote, reach.get(at..)?)?;
            if text.get(close + 1) != Some(&self.quote) {
                let end = close + 1 + text[close + 1..].iter().take_while(|&&byte| self.is_padding(byte)).count();
                return text.get(end).is_none_or(|&byte| self.ends_cell(byte)).then_some((close, end));
            }
            at = close + 2;
        }
    }

    /// Fills `cells` with the record that starts at `at`, and returns where the next starts.
    pub fn record<'a>(self, text: &'a [u8], mut at: usize, cells: &mut Vec<&'a [u8]>) -> usize {
        cells.clear();
        let is_spaced = self.separator == SPACES;
        loop {
            while text.get(at).is_some_and(|&byte| byte == b' ' || (byte == b'\t' && self.separator != b'\t')) {
                at += 1;
            }
            if let Some((close, end)) = (text.get(at) == Some(&self.quote)).then(|| self.quoted(text, at)).flatten() {
                cells.push(trimmed(&text[at + 1..close]));
                at = end;
            } else {
                let mut end = next_stop(text, at, self.separator);
                while text.get(end).is_some_and(|&byte| !self.ends_cell(byte)) {
                    end = next_stop(text, end + 1, self.separator);
                }
                if end > at || !is_spaced {
                    cells.push(trimmed(&text[at..end]));
                }
                at = end;
            }
            match text[at..] {
                [] => return at,
                [b'\r', b'\n', ..] => return at + 2,
                [byte, ..] if is_line_end(byte) => return at + 1,
                _ => at += 1,
            }
        }
    }

    /// The end of the last record that ends before `limit`. It looks only at quotes, so that one thread can cut
    /// chunks as fast as many can parse them.
    pub fn last_record_end(self, text: &[u8], limit: usize) -> Option<usize> {
        let (mut at, mut outside_from, mut found) = (0, 0, None);
        loop {
            let open = memchr::memchr(self.quote, &text[at.min(limit)..limit]).map_or(limit, |offset| at + offset);
            let before = text[..open].iter().rev().find(|&&byte| !self.is_padding(byte));
            let starts_cell = open < limit && before.is_none_or(|&byte| self.ends_cell(byte));
            let quoted = starts_cell.then(|| self.quoted(text, open)).flatten();
            if quoted.is_some() || open == limit {
                let outside = &text[outside_from.min(open)..open];
                found = memchr::memrchr2(b'\n', b'\r', outside).map(|offset| outside_from + offset + 1).or(found);
            }
            match quoted {
                Some((_, end)) => (at, outside_from) = (end, end),
                None if open == limit => return found,
                None => at = open + 1,
            }
        }
    }

    /// Undoes the doubling of quotes.
    pub fn unescaped(self, cell: &[u8]) -> Cow<'_, [u8]> {
        if !cell.contains(&self.quote) {
            return cell.into();
        }
        let kept = |run: &[u8]| if run[0] == self.quote { run.len().div_ceil(2) } else { run.len() };
        cell.chunk_by(|a, b| a == b).flat_map(|run| &run[..kept(run)]).copied().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chunk_ends_exactly_where_a_record_does() {
        let mut state = 1_u64;
        let mut letter = || {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            b"a1,, \t\"\"\n"[(state >> 33) as usize % 9]
        };
        for separator in [b',', b'\t', SPACES].repeat(700) {
            let (dialect, text) = (Dialect { separator, quote: b'"' }, Vec::from_iter((0..60).map(|_| letter())));
            let next = |&at: &usize| (at < text.len()).then(|| dialect.record(&text, at, &mut Vec::new()));
            let expected = std::iter::successors(Some(0), next).skip(1).filter(|&end| end <= 40).last();
            assert_eq!(dialect.last_record_end(&text, 40), expected, "{:?}", String::from_utf8_lossy(&text));
        }
    }
}
