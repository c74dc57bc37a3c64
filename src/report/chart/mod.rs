//! Charts as SVG. Margins follow from the labels, so that long or wide names neither overlap nor clip.

mod bars;
mod graph;
mod heatmap;
mod plot;
mod scale;
mod text;

use maud::{Markup, html};

pub use bars::{Bar, bars};
pub use graph::{Step, graph};
pub use heatmap::{Heatmap, Tile};
pub use plot::{Mark, Plot, Series};
pub use scale::{Axis, Spacing};

/// Of a chart that spans the page.
pub const WIDTH: f64 = 880.0;

// Okabe and Ito's palette, which readers with any common kind of colour blindness can tell apart.
pub const BLUE: &str = "#0072b2";
pub const ORANGE: &str = "#e69f00";
pub const RED: &str = "#d55e00";
pub const SKY: &str = "#56b4e9";
pub const INK: &str = "#222222";
pub const GREY: &str = "#999999";
const FAINT: &str = "#e4e4e4";
const PALETTE: [&str; 7] = [BLUE, ORANGE, "#009e73", "#cc79a7", SKY, RED, INK];

pub struct Drawing {
    width: f64,
    height: f64,
    body: Markup,
}

/// A tenth of a pixel is finer than any screen or printer shows, and keeps files small.
fn px(value: f64) -> f64 {
    (value * 10.0).round() / 10.0
}

fn line(from: (f64, f64), to: (f64, f64), colour: &str) -> Markup {
    html! { line x1=(px(from.0)) y1=(px(from.1)) x2=(px(to.0)) y2=(px(to.1)) stroke=(colour) {} }
}

fn rectangle(x: f64, y: f64, width: f64, height: f64, colour: &str) -> Markup {
    html! { rect x=(px(x)) y=(px(y)) width=(px(width)) height=(px(height)) fill=(colour) {} }
}

impl Drawing {
    /// Side by side, in as many rows as they need.
    pub fn panels(panels: Vec<Drawing>) -> Self {
        let (mut whole, mut x, mut y) = (Self { width: 0.0, height: 0.0, body: html! {} }, 0.0, 0.0);
        for panel in panels {
            if x > 0.0 && x + panel.width > WIDTH + 1.0 {
                (x, y) = (0.0, whole.height + 8.0);
            }
            whole.body.0 += &html! { g transform={ "translate(" (px(x)) " " (px(y)) ")" } { (panel.body) } }.0;
            x += panel.width;
            (whole.width, whole.height) = (whole.width.max(x), whole.height.max(y + panel.height));
        }
        whole
    }

    /// The same markup serves inside the page and as a file.
    pub fn svg(&self, title: &str) -> Markup {
        let (width, height) = (self.width.ceil(), self.height.ceil());
        html! {
            svg xmlns="http://www.w3.org/2000/svg" role="img" width=(width) height=(height)
                viewBox={ "0 0 " (width) " " (height) } font-family="Helvetica, Arial, sans-serif"
                font-size=(text::SIZE) fill=(INK) {
                title { (title) }
                (rectangle(0.0, 0.0, width, height, "#ffffff"))
                (self.body)
            }
        }
    }
}
