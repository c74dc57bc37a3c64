//! Lines, dots and columns on two axes.

use std::fmt::Write;

use maud::{Markup, html};

use super::scale::{Axis, Scale, is_drawable};
use super::text::{self, Anchor, label, upright};
use super::{Drawing, FAINT, GREY, INK, PALETTE, WIDTH, line, px, rectangle};

const LEGEND_LINE: f64 = 20.0;
const LEGEND_KEY: f64 = 28.0;
/// Around a point, so that series differ in print and beyond the palette too.
const SHAPES: [&str; 4] =
    ["m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0", "m-3.5-3.5h7v7h-7z", "m0-5l4.5 8h-9z", "m0-5l5 5l-5 5l-5-5z"];

#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    /// A point that is NaN breaks it.
    Line,
    Dashes,
    Dots,
    DottedLine,
    /// Around a point of another series.
    Rings,
    /// Evenly spaced, rising from 0.
    Columns,
    /// The outline of an area, which is tinted.
    Band,
}

pub struct Series {
    /// With no name it is left out of the legend.
    name: String,
    mark: Mark,
    colour: &'static str,
    shape: &'static str,
    points: Vec<(f64, f64)>,
    /// Each is x, and the lowest and highest y.
    pub intervals: Vec<(f64, f64, f64)>,
}

impl Series {
    pub fn new(name: &str, mark: Mark, colour: &'static str, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let points = points.into_iter().collect();
        Self { name: name.into(), mark, colour, shape: SHAPES[0], points, intervals: Vec::new() }
    }

    /// The one at `place` among several of equal standing.
    pub fn nth(place: usize, name: &str, mark: Mark, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self { shape: SHAPES[place % SHAPES.len()], ..Self::new(name, mark, PALETTE[place % PALETTE.len()], points) }
    }

    /// `floor` is where columns start.
    fn strokes(&self, pixels: &[(f64, f64)], floor: f64) -> Markup {
        let is_missing = |point: &(f64, f64)| point.0.is_nan() || point.1.is_nan();
        let present = || pixels.iter().filter(|point| !is_missing(point)).map(|&(x, y)| (px(x), px(y)));
        let mut path = String::new();
        for stretch in pixels.split(is_missing) {
            for (place, (x, y)) in stretch.iter().enumerate() {
                let _ = write!(path, "{}{} {}", if place == 0 { 'M' } else { 'L' }, px(*x), px(*y));
            }
            // A lone point would otherwise not show.
            path += if stretch.len() == 1 { "h1" } else { "" };
        }
        html! {
            @if self.mark == Mark::Band { path d=(path) fill=(self.colour) fill-opacity="0.22" {} }
            @if matches!(self.mark, Mark::Line | Mark::Dashes | Mark::DottedLine) {
                path d=(path) fill="none" stroke=(self.colour) stroke-linejoin="round"
                    stroke-width=(if pixels.len() > 500 { 0.9 } else { 1.6 })
                    stroke-dasharray=[(self.mark == Mark::Dashes).then_some("5 4")] {}
            }
            @if matches!(self.mark, Mark::Dots | Mark::DottedLine) {
                path d=(present().map(|(x, y)| format!("M{x} {y}{}", self.shape)).collect::<String>())
                    fill=(self.colour) fill-opacity="0.85" {}
            }
            @if self.mark == Mark::Rings {
                @for (x, y) in present() { circle cx=(x) cy=(y) r="8" fill="none" stroke=(self.colour) stroke-width="2" {} }
            }
            @if self.mark == Mark::Columns {
                @let width = pixels.get(1).map_or(12.0, |second| 0.9 * (second.0 - pixels[0].0).abs());
                // A single outlier among millions of rows stays visible.
                @for (x, y) in present().filter(|(_, y)| *y != px(floor)) {
                    (rectangle(x - width / 2.0, y.min(floor - 1.0), width, (floor - y).max(1.0), self.colour))
                }
            }
        }
    }
}

pub struct Plot {
    pub title: String,
    pub x: Axis,
    pub y: Axis,
    pub series: Vec<Series>,
    /// Words above points. One that would overlap an earlier one is left out.
    pub notes: Vec<(f64, f64, String)>,
}

impl Plot {
    pub fn new(x: Axis, y: Axis, series: Vec<Series>) -> Self {
        Self { title: String::new(), x, y, series, notes: Vec::new() }
    }

    pub fn titled(self, title: impl Into<String>) -> Self {
        Self { title: title.into(), ..self }
    }

    /// The title and the legend, and the height that they take.
    fn heading(&self, width: f64) -> (Markup, f64) {
        let mut markup =
            html! { g font-weight="bold" { (label(&self.title, (width / 2.0, 11.0), Anchor::Middle, 0.88 * width)) } };
        let (mut x, mut top) = (width, if self.title.is_empty() { 0.0 } else { LEGEND_LINE });
        for series in self.series.iter().filter(|series| !series.name.is_empty()) {
            let room = text::width(&series.name).min(width - LEGEND_KEY - 24.0).min(380.0);
            if x + LEGEND_KEY + room > width {
                (x, top) = (16.0, top + LEGEND_LINE);
            }
            let y = top - LEGEND_LINE / 2.0 + 1.0;
            let key = match series.mark {
                Mark::Line | Mark::Dashes => vec![(x, y), (x + 22.0, y)],
                Mark::Band => vec![(x, y - 5.0), (x + 22.0, y - 5.0), (x + 22.0, y + 5.0), (x, y + 5.0)],
                _ => vec![(x + 13.0, y)],
            };
            markup.0 += &html! { (series.strokes(&key, y + 6.0)) (label(&series.name, (x + LEGEND_KEY, y), Anchor::Start, room)) }.0;
            x += LEGEND_KEY + room + 12.0;
        }
        (markup, top)
    }

    fn notes(&self, across: &Scale, up: &Scale) -> Markup {
        let mut taken: Vec<(f64, f64, f64)> = Vec::new();
        let mut markup = html! {};
        for (x, y, note) in self.notes.iter().filter(|(x, y, _)| is_drawable(*x) && is_drawable(*y)) {
            let half = text::width(note) / 2.0;
            let (x, y) = (across.at(*x).min(across.ends.1 - half).max(across.ends.0 + half), up.at(*y) - 18.0);
            if taken.iter().all(|other| (other.0 - x).abs() > other.2 + half || (other.1 - y).abs() > 16.0) {
                taken.push((x, y, half));
                markup.0 += &label(note, (x, y), Anchor::Middle, f64::MAX).0;
            }
        }
        markup
    }

    /// Takes one of `columns` equal parts of the page's width.
    pub fn draw(&self, columns: usize, height: f64) -> Drawing {
        let width = WIDTH / columns as f64;
        let (heading, top) = self.heading(width);
        let top = top + if self.notes.is_empty() { 10.0 } else { 28.0 };
        let (bottom, right) = (top + height, width - 16.0);
        let points = || self.series.iter().flat_map(|series| &series.points).filter(|point| is_drawable(point.1));
        let intervals = self.series.iter().flat_map(|series| &series.intervals);
        let heights = points().map(|point| point.1).chain(intervals.flat_map(|&(_, low, high)| [low, high]));
        let up = Scale::covering(heights, self.y.spacing, (bottom, top));
        let levels = up.ticks(24.0);
        let left = 32.0 + text::widest(levels.iter().map(|(_, label)| label)).max(24.0);
        let across = Scale::covering(points().map(|point| point.0), self.x.spacing, (left, right));
        let pixel = |&(x, y): &(f64, f64)| (across.at(x), if is_drawable(y) { up.at(y) } else { f64::NAN });
        let body = html! {
            (heading)
            @for (y, tick) in &levels {
                (line((left, *y), (right, *y), if tick == "0" { GREY } else { FAINT }))
                (label(tick, (left - 6.0, *y), Anchor::End, f64::MAX))
            }
            (line((left, bottom), (right, bottom), INK))
            @for (x, tick) in across.level_ticks(width) {
                (line((x, bottom), (x, bottom + 4.0), INK))
                (label(&tick, (x, bottom + 15.0), Anchor::Middle, f64::MAX))
            }
            (label(&self.x.label, ((left + right) / 2.0, bottom + 34.0), Anchor::Middle, right - left + 24.0))
            (upright((11.0, top + height / 2.0), |at| label(&self.y.label, at, Anchor::Middle, height + 18.0)))
            @for series in &self.series {
                @for &(x, low, high) in series.intervals.iter().filter(|(x, low, high)| is_drawable(x + low + high)) {
                    (line(pixel(&(x, low)), pixel(&(x, high)), series.colour))
                }
                (series.strokes(&series.points.iter().map(pixel).collect::<Vec<_>>(), bottom))
            }
            g stroke="#ffffff" stroke-width="4" paint-order="stroke" { (self.notes(&across, &up)) }
        };
        Drawing { width, height: bottom + 46.0, body }
    }
}
