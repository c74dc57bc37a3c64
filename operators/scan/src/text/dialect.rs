//! Which character sets cells apart, and which quotes them.

use super::records::{Dialect, SPACES};
use super::sample::uncommented;
use crate::Overrides;
use crate::cells::{Content, Missing};

const USUAL_SEPARATORS: [u8; 5] = [b';', b'\t', b',', b'|', SPACES];
const JUDGED_LINES: usize = 12;
const SNIFFED_BYTES: usize = 1 << 12;

/// The last lines that are rich in digits, since titles and settings stand at the top.
fn table_lines(sample: &[u8]) -> Vec<&[u8]> {
    let lines = || sample.rsplit(|byte| matches!(byte, b'\n' | b'\r')).filter(|line| !line.trim_ascii().is_empty());
    let is_row = |line: &&[u8]| line.iter().any(u8::is_ascii_digit) && uncommented(line).is_none();
    let mut rows: Vec<&[u8]> = lines().filter(is_row).take(JUDGED_LINES).collect();
    let digits = |line: &&[u8]| line.iter().filter(|byte| byte.is_ascii_digit()).count();
    let most_digits = rows.iter().map(digits).max().unwrap_or(0);
    rows.retain(|line| 3 * digits(line) >= most_digits);
    // A long title with a date has as many digits as a short row, but they are a far smaller share of it.
    let share =
        |line: &&[u8]| digits(line) as f64 / line.iter().filter(|byte| byte.is_ascii_alphanumeric()).count() as f64;
    let mut shares: Vec<f64> = rows.iter().map(share).collect();
    shares.sort_by(f64::total_cmp);
    rows.retain(|line| 3.0 * share(line) >= shares[shares.len() / 2]);
    if rows.is_empty() { lines().take(JUDGED_LINES).collect() } else { rows }
}

/// How a separator cuts some lines.
struct Cut {
    /// Whether most of the text is in lines with one number of cells, above 1.
    is_even: bool,
    /// Letters and digits in cells that are neither numbers nor times.
    unread: usize,
}

impl Cut {
    fn of(lines: &[&[u8]], dialect: Dialect) -> Self {
        let (mut cells, mut widths, mut unread) = (Vec::new(), Vec::new(), 0);
        for line in lines {
            dialect.record(line, 0, &mut cells);
            widths.push((cells.len(), line.len()));
            let words = cells.iter().filter(|cell| Content::of(cell, &Missing::default()) == Content::Word);
            unread += words.flat_map(|cell| cell.iter()).filter(|byte| byte.is_ascii_alphanumeric()).count();
        }
        let bytes = |width: Option<usize>| -> usize {
            widths.iter().filter(|(cells, _)| width.is_none_or(|width| *cells == width)).map(|(_, bytes)| bytes).sum()
        };
        Self { is_even: widths.iter().any(|&(width, _)| width > 1 && 2 * bytes(Some(width)) > bytes(None)), unread }
    }
}

/// Whether, in the rows and in any line that could be their header, every comma stands between digits.
fn has_only_decimal_commas(sample: &[u8], rows: &[&[u8]]) -> bool {
    let commas = |line: &[u8]| memchr::memchr_iter(b',', line).count();
    let in_numbers = |line: &[u8]| line.windows(3).filter(|it| matches!(it, [b'0'..=b'9', b',', b'0'..=b'9'])).count();
    let line_end = if sample.contains(&b'\n') { b'\n' } else { b'\r' };
    let lines: Vec<&[u8]> = sample.split(|byte| *byte == line_end).collect();
    // A title's comma has a space after it, and no line of cells with commas right below.
    let is_title = |pair: &[&[u8]]| memchr::memmem::find(pair[0], b", ").is_some() && commas(pair[1]) == 0;
    let alike = lines.windows(2).filter(|pair| Some(commas(pair[0])) == rows.first().map(|row| commas(row)));
    let alike = alike.filter(|pair| !is_title(pair)).map(|pair| pair[0]);
    alike.chain(rows.iter().copied()).all(|line| commas(line) == in_numbers(line))
}

/// The sniffer knows neither decimal commas nor aligned columns, and takes `1,5;2,5` for three cells. So its answer
/// stands unless a usual separator leaves more of the text readable as numbers and times.
pub(crate) fn detect(sample: &[u8], overrides: &Overrides) -> Dialect {
    let lines = table_lines(sample);
    let shortened: Vec<&[u8]> = lines.iter().map(|line| &line[..line.len().min(SNIFFED_BYTES)]).take(4).collect();
    let sniffed = csv_nose::Sniffer::new().sniff_bytes(&shortened.join(&b'\n')).ok().map(|found| found.dialect);
    let is_single = sniffed.as_ref().is_some_and(|found| found.quote == csv_nose::Quote::Some(b'\''));
    let quote = overrides.quote.unwrap_or(if is_single && !sample.contains(&b'"') { b'\'' } else { b'"' });
    let dialect = |separator| Dialect { separator, quote };
    let stated = match sample {
        [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', separator, b'\r' | b'\n', ..] if separator.is_ascii() => {
            Some(*separator)
        }
        _ => None,
    };
    if let Some(separator) = overrides.separator.or(stated) {
        return dialect(separator);
    }
    // Dates have slashes, and times have a space before them.
    let sniffed = sniffed.map(|found| found.delimiter).filter(|found| found.is_ascii() && !b"/ ".contains(found));
    let cuts = sniffed.into_iter().chain(USUAL_SEPARATORS).map(|it| (it, Cut::of(&lines, dialect(it))));
    let (even, uneven): (Vec<_>, Vec<_>) = cuts.partition(|(_, cut)| cut.is_even);
    // Spaces also stand within names such as `pump 1`, so they beat another separator only by leaving no word at all,
    // or a comma that never stands anywhere but between digits.
    let has_no_rival = even.iter().all(|(it, _)| b", ".contains(it)) && has_only_decimal_commas(sample, &lines);
    let flaws = |(separator, cut): &(u8, Cut)| {
        (*separator == SPACES && cut.unread > 0 && !has_no_rival, cut.unread, !USUAL_SEPARATORS.contains(separator))
    };
    let separator =
        if even.is_empty() { uneven } else { even }.into_iter().min_by_key(flaws).map_or(b',', |best| best.0);
    // One column of numbers has no separator, and its name may have spaces.
    dialect(if lines.iter().any(|line| line.trim_ascii().contains(&separator)) || separator != SPACES {
        separator
    } else {
        b','
    })
}
