//! Level bars, each with its name before it and its value after it.

use maud::html;

use super::scale::{Scale, Spacing, is_drawable};
use super::text::{self, Anchor, label, listed};
use super::{Drawing, FAINT, INK, WIDTH, line, rectangle};

const ROW: f64 = 24.0;

pub struct Bar {
    pub name: String,
    /// 0 or more.
    pub value: f64,
    pub interval: Option<(f64, f64)>,
    pub colour: &'static str,
    pub note: String,
}

pub fn bars(bars: &[Bar], axis: &str) -> Drawing {
    let names = text::widest(bars.iter().map(|bar| &bar.name)).min(330.0);
    let notes = text::widest(bars.iter().map(|bar| &bar.note)).min(290.0);
    let (left, right, bottom) = (names + 12.0, WIDTH - notes - 12.0, ROW * bars.len() as f64 + 4.0);
    let ends = bars.iter().flat_map(|bar| [bar.value, bar.interval.map_or(0.0, |interval| interval.1)]);
    let scale = Scale::covering(ends, Spacing::FromZero, (left, right));
    let body = html! {
        @for (x, tick) in scale.level_ticks(WIDTH) {
            (line((x, 0.0), (x, bottom), FAINT))
            (label(&tick, (x, bottom + 12.0), Anchor::Middle, f64::MAX))
        }
        @for (row, bar) in bars.iter().enumerate() {
            @let y = ROW * (row as f64 + 0.5) + 2.0;
            (listed(&bar.name, bars.iter().map(|bar| &bar.name), (left - 8.0, y), names))
            @if is_drawable(bar.value) { (rectangle(left, y - 8.0, scale.at(bar.value) - left, 16.0, bar.colour)) }
            @if let Some((low, high)) = bar.interval.filter(|(low, high)| is_drawable(low + high)) {
                (line((scale.at(low), y), (scale.at(high), y), INK))
                @for x in [scale.at(low), scale.at(high)] { (line((x, y - 5.0), (x, y + 5.0), INK)) }
            }
            (label(&bar.note, (right + 8.0, y), Anchor::Start, notes))
        }
        (line((left, 0.0), (left, bottom), INK))
        (label(axis, ((left + right) / 2.0, bottom + 31.0), Anchor::Middle, (left + right).min(2.0 * WIDTH - left - right)))
    };
    Drawing { width: WIDTH, height: bottom + 42.0, body }
}
