//! A grid of tiles in one hue, which reads the same to every eye and in grey print.

use maud::html;

use super::text::{self, Anchor, label, listed, upright};
use super::{Drawing, INK, WIDTH, rectangle};

const ROW: f64 = 24.0;
/// Left of the rows' names, for their axis's label.
const MARGIN: f64 = 26.0;
const KEY_STEPS: u8 = 8;

pub struct Tile {
    /// From 0 to 1.
    pub depth: f64,
    pub text: String,
}

pub struct Heatmap<'a> {
    pub title: &'a str,
    /// Each is the axis's label and its names.
    pub rows: (&'a str, &'a [String]),
    pub columns: (&'a str, &'a [String]),
    /// What the lightest and the darkest colour mean.
    pub key: (&'a str, &'a str),
}

fn shade(depth: f64) -> String {
    let mix = |light: f64, dark: f64| (light + (dark - light) * depth.clamp(0.0, 1.0)) as u8;
    format!("#{:02x}{:02x}{:02x}", mix(236.0, 0.0), mix(244.0, 78.0), mix(250.0, 138.0))
}

impl Heatmap<'_> {
    /// Takes at most one of `parts` equal parts of the page's width. `tile` is given a row and a column.
    pub fn draw(&self, parts: usize, tile: impl Fn(usize, usize) -> Option<Tile>) -> Drawing {
        let (width, rows, columns) = (WIDTH / parts as f64, self.rows.1, self.columns.1);
        let names = text::widest(rows).min(0.32 * width);
        let left = MARGIN + names + 8.0;
        let step = ((width - left - 12.0) / columns.len().max(1) as f64).min(180.0);
        let is_level = text::widest(columns) <= step - 4.0;
        let heads = if is_level { 16.0 } else { text::widest(columns).min(190.0) };
        let top = if self.title.is_empty() { 4.0 } else { 26.0 };
        let row_height = ROW.max(72.0 / rows.len().max(1) as f64);
        let (bottom, span) = (top + row_height * rows.len() as f64, step * columns.len() as f64);
        let (middle, key) = (left + span / 2.0, bottom + heads + 44.0);
        let key_left = left.max(text::width(self.key.0) + 10.0);
        let body = html! {
            g font-weight="bold" { (label(self.title, (MARGIN, 12.0), Anchor::Start, 0.88 * (width - MARGIN))) }
            (upright((11.0, (top + bottom) / 2.0), |at| label(self.rows.0, at, Anchor::Middle, bottom - top + 8.0)))
            @for (row, name) in rows.iter().enumerate() {
                @let y = top + row_height * (row as f64 + 0.5);
                (listed(name, rows.iter(), (left - 6.0, y), names))
                @for (column, Tile { depth, text }) in (0..columns.len()).filter_map(|column| Some((column, tile(row, column)?))) {
                    @let x = left + step * column as f64;
                    (rectangle(x, y - row_height / 2.0, step - 1.0, row_height - 1.0, &shade(depth)))
                    @if !text.is_empty() && text::width(&text) < step {
                        g fill=(if depth > 0.68 { "#ffffff" } else { INK }) { (label(&text, (x + step / 2.0, y), Anchor::Middle, step)) }
                    }
                }
            }
            @for (column, name) in columns.iter().enumerate() {
                @let x = left + step * (column as f64 + 0.5);
                @if is_level { (label(name, (x, bottom + 12.0), Anchor::Middle, step)) }
                @else { (upright((x, bottom + 5.0), |at| listed(name, columns.iter(), at, heads))) }
            }
            (label(self.columns.0, (middle, bottom + heads + 18.0), Anchor::Middle, span + 24.0))
            (label(self.key.0, (key_left - 6.0, key), Anchor::End, f64::MAX))
            @for place in (0..KEY_STEPS).map(f64::from) {
                (rectangle(key_left + 12.0 * place, key - 6.0, 12.0, 12.0, &shade(place / f64::from(KEY_STEPS - 1))))
            }
            @let key_right = key_left + 12.0 * f64::from(KEY_STEPS) + 6.0;
            (label(self.key.1, (key_right, key), Anchor::Start, width - key_right))
        };
        Drawing { width, height: key + 12.0, body }
    }
}
