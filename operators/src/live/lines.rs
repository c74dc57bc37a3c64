//! Cuts bytes into lines, however they arrive, and never holds more than one line of a bounded length.

pub const MOST_LINE_BYTES: usize = 1 << 20;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

#[derive(Default)]
pub struct Lines {
    /// The start of a line whose end has not come. Past the limit it stops growing.
    unfinished: Vec<u8>,
    /// The line that the latest bytes completed.
    joined: Vec<u8>,
    ended: u64,
    follows_return: bool,
}

impl Lines {
    /// The lines that `bytes` complete and that are not blank, each with its number. One that is too long is cut just
    /// past the limit.
    pub fn split<'a>(&'a mut self, bytes: &'a [u8]) -> Vec<(u64, &'a [u8])> {
        let Self { unfinished, joined, ended, follows_return } = self;
        let keep =
            |line: &mut Vec<u8>, more: &[u8]| line.extend(&more[..more.len().min(MOST_LINE_BYTES + 1 - line.len())]);
        let mut ends = memchr::memchr2_iter(b'\n', b'\r', bytes).peekable();
        if let Some(&end) = ends.peek() {
            keep(unfinished, &bytes[..end]);
            std::mem::swap(unfinished, joined);
            unfinished.clear();
        }
        let (mut lines, mut start) = (Vec::new(), 0);
        for end in ends {
            let line = if start == 0 { &joined[..] } else { &bytes[start..end.min(start + MOST_LINE_BYTES + 1)] };
            *ended += u64::from(!(*follows_return && line.is_empty() && bytes[end] == b'\n'));
            (*follows_return, start) = (bytes[end] == b'\r', end + 1);
            let text = line.strip_prefix(BYTE_ORDER_MARK).filter(|_| line.len() <= MOST_LINE_BYTES).unwrap_or(line);
            if text.len() > MOST_LINE_BYTES || text.iter().any(|byte| *byte > b' ') {
                lines.push((*ended, text));
            }
        }
        keep(unfinished, &bytes[start..]);
        lines
    }
}
