//! Tells titles and settings from names and rows, where a table has no header to set them apart.

use super::header::Body;
use super::sample::Line;
use crate::cells::Content::{Value, Word};

/// Whether a blank line stands between `lines[index]` and `lines[row]`, in a file that has none between its rows.
fn stands_apart(lines: &[Line], index: usize, row: usize) -> bool {
    lines.iter().take(row + 1).skip(index + 1).any(|line| line.follows_blank)
        && lines.get(row + 1).is_none_or(|next| !next.follows_blank)
}

/// As in `Rate: 10 Hz`.
fn has_label(line: &Line) -> bool {
    line.contents[0] == Word && line.cells[0].ends_with(b":")
}

/// Whether the line reads as `Plant export` does: a capital, then small letters and single spaces.
fn is_phrase(line: &Line) -> bool {
    let text = String::from_utf8_lossy(line.text.trim_ascii());
    let is_word = |word: &str| word.len() > 1 && word.chars().skip(1).all(char::is_lowercase);
    text.starts_with(char::is_uppercase)
        && text.split(' ').all(is_word)
        && text.split(' ').skip(1).any(|word| word.starts_with(char::is_lowercase))
}

/// Whether `lines[index]`, above the row `lines[row]`, is no row itself. A row with a stray word has the right number
/// of cells and stands with the others.
pub(crate) fn is_remark(lines: &[Line], index: usize, row: usize, body: &Body) -> bool {
    let line = &lines[index];
    let could_number_channels = line.filled() > 2 && line.count(Word) == 1;
    body.count(line, Word) > 0
        && (has_label(line)
            || (line.contents[0] == Word && !(body.filled()..=body.cells).contains(&line.cells.len()))
            || (stands_apart(lines, index, row) && !could_number_channels))
}

/// Whether `lines[index]`, the best that there is for a header, is a title or a setting.
pub(crate) fn is_title(lines: &[Line], index: usize, row: usize, body: &Body) -> bool {
    let line = &lines[index];
    // A spreadsheet pads a title or a setting to the width of the table.
    let is_padded = line.filled() == 1 || (line.filled() == 2 && stands_apart(lines, index, row));
    let words = if is_padded { line.filled() } else { line.cells.len() };
    let lacking = body.filled().saturating_sub(words + usize::from(body.clock.is_some()));
    if stands_apart(lines, index, row) {
        let is_sentence = body.is_spaced && (words > body.cells || line.count(Value) > 0);
        let has_settings_below = (index + 1..row.min(lines.len())).any(|below| {
            !lines[below].follows_blank && lines[below].contents[0] == Word && lines[below].count(Value) > 0
        });
        return lacking > 0 || is_sentence || (words == 2 && (has_label(line) || has_settings_below));
    }
    // One name too few may be R's row names, or a decimal comma that cut a number in two.
    let is_short = lacking > 1 || (lacking == 1 && is_phrase(line));
    if body.is_spaced {
        is_short || (words > body.cells && is_phrase(line)) || (has_label(line) && words != body.cells)
    } else {
        words == 1 && (lacking > 1 || (lacking == 1 && !body.could_be_one_column))
    }
}

/// Whether the header `lines[index]` might as well be a title that has one word for each column.
pub(crate) fn could_be_title(lines: &[Line], index: usize, row: usize, body: &Body) -> bool {
    let line = &lines[index];
    line.is_comment() || (body.is_spaced && is_phrase(line)) || stands_apart(lines, index, row)
}
