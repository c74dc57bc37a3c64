//! The time column as numbers: lengths of time, and the gaps that end a segment.

use std::ops::Range;

use anyhow::{Context as _, Result};
use arrow::array::AsArray;
use arrow::datatypes::{DataType, Float64Type, TimeUnit};
use schemars::JsonSchema;
use sensift_runtime::{Block, Context, Run, Summary, Table, as_numbers};
use sensift_scan::DateOrder;
use sensift_schemas::{Column, Role, Split};
use serde::{Deserialize, Serialize};

use crate::excerpts::{MOST_EXACT_ROWS, stretches};
use crate::gaps::{Gap, Pace};

/// With their seconds.
const UNITS: [(&str, f64); 6] = [("d", 86_400.0), ("h", 3600.0), ("min", 60.0), ("s", 1.0), ("ms", 1e-3), ("us", 1e-6)];
/// Not a whole number, so that rounding never decides whether a step of an even clock is a gap.
const GAP_IN_STEPS: f64 = 10.5;
const MOST_GRID_CELLS: f64 = 1e9;
/// So that a unit of a few rows still shows its rate.
const FEWEST_STEPS: usize = 4;
const GAP_STRETCHES: usize = 256;
const GAP_STRETCH_ROWS: usize = 1024;
/// How far back a block looks for the clock's latest time and step.
const PACE_ROWS: usize = 2048;
const NO_TIME: &str = "the data has no time column; name one with `time` where it is read";

/// A length of time: a number in the unit of the time column, which for timestamps is seconds, or text such as
/// `500ms`, `10s`, `5min`, `1h` or `2d`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a number, or a length of time such as 10s")]
pub enum Span {
    Number(f64),
    Text(String),
}

/// How many of a column's ticks make a second, if it holds timestamps.
pub fn ticks_per_second(time: &Column) -> Option<f64> {
    match time.data_type {
        DataType::Timestamp(TimeUnit::Second, _) => Some(1.0),
        DataType::Timestamp(TimeUnit::Millisecond, _) => Some(1e3),
        DataType::Timestamp(TimeUnit::Microsecond, _) => Some(1e6),
        DataType::Timestamp(TimeUnit::Nanosecond, _) => Some(1e9),
        _ => None,
    }
}

impl Span {
    /// In the ticks of `time`. The word `never` is longer than any.
    pub fn ticks(&self, time: &Column) -> Result<f64, String> {
        let (per_second, text) = match self {
            Span::Number(number) => (ticks_per_second(time), number.to_string()),
            Span::Text(text) if text == "never" => return Ok(f64::INFINITY),
            Span::Text(text) => (ticks_per_second(time), text.trim().to_lowercase()),
        };
        let number = text.trim_end_matches(char::is_alphabetic);
        let unit = UNITS.iter().find(|(name, _)| *name == &text[number.len()..]).map(|(_, seconds)| seconds);
        let length = number.trim().parse::<f64>().ok().filter(|_| unit.is_some() || number == text);
        let ticks = match (length, unit, per_second) {
            (None, ..) => {
                return Err(format!("`{text}` is not a length of time; the units are us, ms, s, min, h and d"));
            }
            (Some(length), None, None) => length,
            (Some(length), unit, Some(per_second)) => (length * unit.unwrap_or(&1.0) * per_second).round(),
            (_, Some(_), None) => {
                let name = &time.name;
                return Err(format!(
                    "`{name}` holds plain numbers, so give a plain number too, or read it with `time_unit`"
                ));
            }
        };
        if ticks > 0.0 { Ok(ticks) } else { Err(format!("a length of time must be above 0, and `{text}` is not")) }
    }

    /// The shortest way to say `ticks` of `time`, to three digits or so.
    pub fn spell(ticks: f64, time: &Column) -> String {
        let rounded = |number: f64| format!("{number:.2e}").parse::<f64>().unwrap_or(number);
        let Some(seconds) = ticks_per_second(time).map(|per_second| ticks / per_second) else {
            return rounded(ticks).to_string();
        };
        let (name, size) = UNITS.into_iter().find(|(_, size)| seconds >= *size).unwrap_or(UNITS[5]);
        format!("{}{name}", rounded(seconds / size))
    }
}

/// The time column as numbers, in its own unit.
pub fn times(table: &Table) -> Result<Option<Vec<f64>>> {
    let position = table.schema().columns.iter().position(|column| column.role == Role::Time);
    position.map(|at| Ok(as_numbers(&table.column(at)?)?.as_primitive::<Float64Type>().values().to_vec())).transpose()
}

/// A table's times in ticks, with NaN where a row has none.
pub struct Timeline {
    pub column: Column,
    pub ticks: Vec<f64>,
    pub units: Vec<Range<usize>>,
}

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
    pub fn of(table: &Table) -> Result<Self> {
        let found = table.schema().first(Role::Time).cloned().zip(times(table)?);
        let (column, ticks) = found.context(NO_TIME)?;
        Ok(Self { column, ticks, units: table.unit_rows() })
    }

    /// With each run as a unit, so that no step reaches from one stretch of an excerpt to the next.
    pub fn of_runs(table: &Table) -> Result<Self> {
        Ok(Self { units: table.runs().into_iter().map(|run| run.rows).collect(), ..Self::of(table)? })
    }

    /// Each row of `rows` that has a time, with the step from the last that had one.
    pub fn steps(&self, rows: Range<usize>) -> impl Iterator<Item = (usize, f64)> + '_ {
        let timed = rows.filter(|&row| !self.ticks[row].is_nan());
        timed.clone().zip(timed.skip(1)).map(|(before, row)| (row, self.ticks[row] - self.ticks[before]))
    }

    /// For operators that walk along the clock.
    pub fn ensure_rising(&self) -> Result<()> {
        let falls = self.units.iter().any(|unit| self.steps(unit.clone()).any(|(_, step)| step < 0.0));
        anyhow::ensure!(
            !falls,
            "`{}` starts again within a unit; give each recording a unit of its own",
            self.column.name
        );
        Ok(())
    }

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

/// Refuses a table that a mistaken option would make enormous.
pub fn check_grid(rows: f64, columns: usize, context: &Context) -> Result<()> {
    // Bookkeeping takes about as much as four columns do.
    let (width, limit) = ((columns + 4) as f64, MOST_GRID_CELLS / (columns + 4) as f64);
    anyhow::ensure!(
        rows <= limit,
        "that makes a grid of {rows:.0} rows; the limit for {columns} columns is {limit:.0}"
    );
    context.ensure_memory((8.0 * rows * width) as u64, format!("a grid of {rows:.0} rows"))
}

pub fn counted(count: usize, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}
