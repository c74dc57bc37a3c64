//! A DAG with one node a line and its edges as arcs beside them, so that no edge crosses a label.

use maud::html;

use super::text::{self, Anchor, label};
use super::{BLUE, Drawing, GREY, INK, SKY, WIDTH, px, rectangle};

const ROW: f64 = 26.0;
const SPINE: f64 = 110.0;
const LONGEST_BAR: f64 = 260.0;

pub struct Step {
    /// The positions of earlier steps.
    pub inputs: Vec<usize>,
    /// One for each heading.
    pub cells: [String; 5],
    pub seconds: f64,
}

pub fn graph(headings: [&str; 5], steps: &[Step]) -> Drawing {
    let y = |step: usize| ROW * (step as f64 + 1.5);
    let widths: [f64; 5] = std::array::from_fn(|column| {
        let widest = text::widest(steps.iter().map(|step| &step.cells[column]));
        widest.max(1.15 * text::width(headings[column])).min([190.0, 180.0, 80.0, 100.0, 70.0][column])
    });
    let left = |column: usize| SPINE + 16.0 + widths[..column].iter().map(|width| width + 14.0).sum::<f64>();
    let cells = |cells: [&str; 5], y: f64| {
        html! { @for (column, cell) in cells.into_iter().enumerate() { (label(cell, (left(column), y), Anchor::Start, widths[column])) } }
    };
    let slowest = steps.iter().map(|step| step.seconds).fold(f64::MIN_POSITIVE, f64::max);
    let longest_bar = (WIDTH - left(5) - 4.0).min(LONGEST_BAR);
    let body = html! {
        g font-weight="bold" { (cells(headings, ROW / 2.0)) }
        @for (to, step) in steps.iter().enumerate() {
            @for &from in &step.inputs {
                @let reach = px(SPINE - 1.3 * (SPINE - 6.0) * (1.0 - (-(to.abs_diff(from) as f64 - 1.0) / 5.0).exp()));
                path d={ "M" (SPINE) " " (y(from)) "C" (reach) " " (y(from)) " " (reach) " " (y(to)) " " (SPINE) " " (y(to)) }
                    fill="none" stroke=(GREY) stroke-width="1.4" {}
            }
        }
        @for (row, step) in steps.iter().enumerate() {
            circle cx=(SPINE) cy=(y(row)) r="5" fill=(if step.inputs.is_empty() { INK } else { BLUE }) {}
            (cells(step.cells.each_ref().map(String::as_str), y(row)))
            (rectangle(left(5), y(row) - 6.0, longest_bar * step.seconds / slowest, 12.0, SKY))
        }
    };
    Drawing { width: WIDTH, height: y(steps.len()), body }
}
