//! Learns how long a gap is, and cuts a table into segments at its gaps.

use std::ops::Range;

use anyhow::{Context as _, Result};
use sensift_runtime::{Block, Context, Run, Summary, Table};
use sensift_scan::DateOrder;
use sensift_schemas::{Column, Role, Split, counted};
use serde::{Deserialize, Serialize};

use crate::excerpts::{MOST_EXACT_ROWS, stretches};
use crate::gaps::{Gap, Pace};
use crate::span::{Span, ticks_per_second};
use crate::timeline::{NO_TIME, Timeline};

/// Not a whole number, so that rounding never decides whether a step of an even clock is a gap.
const GAP_IN_STEPS: f64 = 10.5;
/// So that a unit of a few rows still shows its rate.
const FEWEST_STEPS: usize = 4;
const GAP_STRETCHES: usize = 256;
const GAP_STRETCH_ROWS: usize = 1024;
/// How far back a block looks for the clock's latest time and step.
const PACE_ROWS: usize = 2048;

/// What is saved with a run.
#[derive(Serialize)]
pub struct SavedGap {
    /// A longer step starts a segment: in seconds for timestamps, and otherwise in the time's own unit.
    gap: Option<f64>,
    /// So that new data need not show it again.
    #[serde(skip_serializing_if = "Option::is_none")]
    date_order: Option<DateOrder>,
}

impl SavedGap {
    pub fn new(ticks: f64, time: &Column, date_order: Option<DateOrder>) -> Self {
        Self { gap: ticks.is_finite().then(|| ticks / ticks_per_second(time).unwrap_or(1.0)), date_order }
    }
}

impl Timeline {
    /// The `stated` gap in ticks, or else the learned one. Either is saved with the run.
    pub fn gap(&self, stated: Option<&Span>, context: &Context) -> Result<f64> {
        settle_gap(&self.column, stated, || Ok(self.early_gap()), context)
    }

    /// It reads times alone, and only in the first half of each unit, which no usual split by time holds out.
    fn early_gap(&self) -> f64 {
        let early = |unit: &Range<usize>| self.steps(unit.clone()).take((unit.len() / 2).max(FEWEST_STEPS));
        gap_of(self.units.iter().flat_map(early))
    }
}

/// About ten times the step that 95% of steps stay within, and up to twice that where rows come in bursts.
fn gap_of(steps: impl Iterator<Item = (usize, f64)>) -> f64 {
    let mut steps: Vec<f64> = steps.map(|(_, step)| step).filter(|step| *step > 0.0).collect();
    let Some(last) = steps.len().checked_sub(1) else { return f64::INFINITY };
    let [usual, long] = [last / 2, last * 95 / 100].map(|place| *steps.select_nth_unstable_by(place, f64::total_cmp).1);
    GAP_IN_STEPS * (2.0 * long - usual)
}

/// Of a long table, stretches of the early halves are enough.
fn learn_gap(table: &Table, context: &Context) -> Result<f64> {
    let times = table.retain_columns(|column| column.role == Role::Time);
    if table.len() <= MOST_EXACT_ROWS {
        return Ok(Timeline::of(&context.hold(&times)?)?.early_gap());
    }
    let half = |run: Run| Run {
        rows: run.rows.start..run.rows.start + (run.rows.len() / 2 + 1).max(FEWEST_STEPS).min(run.rows.len()),
        ..run
    };
    let early: Vec<Run> = table.runs().into_iter().map(half).collect();
    let timeline =
        Timeline::of_runs(&context.hold(&times.cut_to(&stretches(&early, GAP_STRETCHES, GAP_STRETCH_ROWS))?)?)?;
    Ok(gap_of(timeline.units.iter().flat_map(|stretch| timeline.steps(stretch.clone()))))
}

fn settle_gap(
    time: &Column,
    stated: Option<&Span>,
    learn: impl FnOnce() -> Result<f64>,
    context: &Context,
) -> Result<f64> {
    let gap = stated.map_or_else(learn, |span| span.ticks(time).map_err(anyhow::Error::msg))?;
    context.save(&SavedGap::new(gap, time, None))?;
    Ok(gap)
}

/// Finds where segments start, in a table whose segments are its units.
#[derive(Serialize, Deserialize)]
pub struct Breaks(Gap);

impl Summary for Breaks {
    const KIND: &'static str = "breaks";
    /// Each row that starts one, with whether the clock went forward there.
    type State = Vec<(usize, bool)>;

    fn look_back(&self) -> usize {
        PACE_ROWS
    }

    fn update(&self, block: &Block) -> Self::State {
        let (times, mut breaks) = (&block.columns[0], Vec::new());
        for stretch in &block.stretches {
            let mut pace = Pace::default();
            for row in stretch.rows.clone() {
                if pace.step(times[row], self.0) && row >= block.start {
                    breaks.push((block.offset + row - block.start, pace.stride > 0.0));
                }
            }
        }
        breaks
    }

    fn merge(&self, state: &mut Self::State, next: Self::State) {
        state.extend(next);
    }
}

/// Cuts `table`, whose rows are in order and whose segments are its units, at its gaps. Returns it with the gap in ticks.
pub fn cut_at_gaps(table: &Table, stated: Option<&Span>, context: &Context) -> Result<(Table, f64)> {
    let time = table.schema().first(Role::Time).context(NO_TIME)?;
    let ticks = settle_gap(time, stated, || learn_gap(table, context), context)?;
    let breaks = context.summarise(table, &[&time.name], Breaks(Gap { ticks, is_learned: stated.is_none() }))?;
    let (mut runs, mut starts) = (Vec::new(), breaks.iter().map(|(row, _)| *row).peekable());
    for (unit, rows) in (0..).zip(table.unit_rows()) {
        let mut start = rows.start;
        while start < rows.end {
            let end = starts.next_if(|&row| row < rows.end).unwrap_or(rows.end);
            runs.push(Run { rows: start..end, unit, segment: runs.len() as u32, split: Split::Train });
            start = end;
        }
    }
    let gaps = breaks.iter().filter(|(_, is_forward)| *is_forward).count();
    if gaps > 0 {
        let (name, length) = (&time.name, Span::spell(ticks, time));
        context.note(format!("`{name}` has {} longer than {length}; no lag reaches across one.", counted(gaps, "gap")));
    }
    Ok((table.with_runs(&runs), ticks))
}
