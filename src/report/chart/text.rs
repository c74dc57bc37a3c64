//! Labels that fit their room. The reader's font is unknown, so widths are estimated on the wide side.

use maud::{Markup, html};
use unicode_width::UnicodeWidthChar;

use super::px;

pub const SIZE: f64 = 13.0;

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

/// A line of text, centred on `y`. If it had to be cut to `room`, pointing at it shows the whole.
pub fn label(text: &str, (x, y): (f64, f64), anchor: Anchor, room: f64) -> Markup {
    let (shown, anchor) = (shortened(text, room), ["start", "middle", "end"][anchor as usize]);
    html! {
        @if !text.is_empty() {
            text x=(px(x)) y=(px(y + 0.35 * SIZE)) text-anchor=(anchor) { (shown) @if shown != text { title { (text) } } }
        }
    }
}

/// The same, reading upward.
pub fn upright(text: &str, (x, y): (f64, f64), anchor: Anchor, room: f64) -> Markup {
    html! { g transform={ "rotate(-90 " (px(x)) " " (px(y)) ")" } { (label(text, (x, y), anchor, room)) } }
}
