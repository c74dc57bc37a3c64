//! Labels that fit their room. The reader's font is unknown, so widths are estimated on the wide side.

use maud::{Markup, html};
use unicode_width::UnicodeWidthChar;

use super::px;

pub const SIZE: f64 = 13.0;
/// This many characters stay before the place where two names part.
const LEAD_IN: usize = 2;

fn advance(character: char) -> f64 {
    SIZE * match character {
        'i' | 'j' | 'l' | 'I' | '.' | ',' | ':' | ' ' | '\'' => 0.32,
        'f' | 'r' | 't' | '(' | ')' | '[' | ']' | '-' | '/' => 0.42,
        'm' | 'w' | 'M' | 'W' | '%' | '@' | '…' => 1.0,
        '=' | '+' | '<' | '>' | '#' | '&' | '~' | '^' => 0.84,
        _ if character.width() == Some(2) => 1.05,
        _ if character.is_uppercase() || !character.is_ascii() => 0.78,
        _ => 0.64,
    }
}

pub fn width(text: &str) -> f64 {
    text.chars().map(advance).sum()
}

pub fn widest<'a>(texts: impl IntoIterator<Item = &'a String>) -> f64 {
    texts.into_iter().map(|text| width(text)).fold(0.0, f64::max)
}

/// Cuts the middle out, since the names of a plant's sensors tend to differ at their ends.
fn shortened(text: &str, room: f64) -> String {
    if width(text) <= room + 0.01 {
        return text.to_owned();
    }
    let half = |characters: &mut dyn Iterator<Item = char>| {
        let mut left = (room - advance('…')) / 2.0;
        let fits = |character: &char| {
            left -= advance(*character);
            left >= 0.0
        };
        characters.take_while(fits).collect::<Vec<char>>()
    };
    half(&mut text.chars()).into_iter().chain(['…']).chain(half(&mut text.chars().rev()).into_iter().rev()).collect()
}

#[derive(Clone, Copy)]
pub enum Anchor {
    Start,
    Middle,
    End,
}

/// `name` cut to `room`. If that would hide the first character that sets it apart from its closest relative among
/// `names`, the start that they share goes instead.
fn shortened_among<'a>(name: &str, names: impl Iterator<Item = &'a String>, room: f64) -> String {
    let plain = shortened(name, room);
    let shared =
        |other: &String| name.chars().zip(other.chars()).take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum();
    let fork: usize = names.filter(|other| *other != name).map(shared).max().unwrap_or(0);
    // A number is kept whole.
    let fork = name[..fork].trim_end_matches(|c: char| c.is_ascii_digit()).len();
    match plain.split_once('…') {
        Some((head, tail)) if plain != name && (head.len()..name.len().saturating_sub(tail.len())).contains(&fork) => {
            let start = name[..fork].char_indices().rev().nth(LEAD_IN - 1).map_or(0, |(start, _)| start);
            shortened(&format!("…{}", &name[start..]), room)
        }
        _ => plain,
    }
}

/// If it was cut, pointing at it shows the `whole`.
fn element(shown: &str, whole: &str, (x, y): (f64, f64), anchor: Anchor) -> Markup {
    let anchor = ["start", "middle", "end"][anchor as usize];
    html! {
        @if !whole.is_empty() {
            text x=(px(x)) y=(px(y + 0.35 * SIZE)) text-anchor=(anchor) { (shown) @if shown != whole { title { (whole) } } }
        }
    }
}

/// A line of text, centred on the height of `at` and cut to `room`.
pub fn label(text: &str, at: (f64, f64), anchor: Anchor, room: f64) -> Markup {
    element(&shortened(text, room), text, at, anchor)
}

/// One of a list of `names`, ending at `at`.
pub fn listed<'a>(name: &str, names: impl Iterator<Item = &'a String>, at: (f64, f64), room: f64) -> Markup {
    element(&shortened_among(name, names, room), name, at, Anchor::End)
}

/// Turns what `draw` puts at a point so that it reads upward.
pub fn upright((x, y): (f64, f64), draw: impl FnOnce((f64, f64)) -> Markup) -> Markup {
    html! { g transform={ "rotate(-90 " (px(x)) " " (px(y)) ")" } { (draw((x, y))) } }
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_that_differ_only_in_the_middle_stay_apart_when_cut() {
        let names = [1, 15, 17]
            .map(|channel| format!("一号锅炉主蒸汽出口温度传感器第{channel}通道测量值（摄氏度）经过滤波之后"));
        for (name, channel) in names.iter().zip(["第1通", "第15", "第17"]) {
            let shown = super::shortened_among(name, names.iter(), 220.0);
            assert!(shown.contains(channel) && super::width(&shown) <= 220.0, "{shown}");
        }
    }
}
