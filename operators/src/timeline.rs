//! The time column as numbers: lengths of time, and the gaps that end a segment.

use std::ops::Range;

use anyhow::{Context as _, Result};
use arrow::datatypes::{DataType, TimeUnit};
use schemars::JsonSchema;
use sensift_runtime::{Context, Run, Table};
use sensift_schemas::{Column, Role, Split};
use serde::{Deserialize, Serialize};

use crate::sources::target::times;

/// With their seconds.
const UNITS: [(&str, f64); 6] = [("d", 86_400.0), ("h", 3600.0), ("min", 60.0), ("s", 1.0), ("ms", 1e-3), ("us", 1e-6)];
/// Not a whole number, so that rounding never decides whether a step of an even clock is a gap.
const GAP_IN_STEPS: f64 = 10.5;
const MOST_GRID_CELLS: f64 = 1e9;
/// So that a unit of a few rows still shows its rate.
const FEWEST_STEPS: usize = 4;

/// A length of time: a number in the unit of the time column, which for timestamps is seconds, or text such as
/// `500ms`, `10s`, `5min`, `1h` or `2d`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a number, or a length of time such as 10s")]
pub enum Span {
    Number(f64),
    Text(String),
}

/// How many of a column's ticks make a second, if it holds timestamps.
fn ticks_per_second(time: &Column) -> Option<f64> {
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

/// The rows of each unit.
fn unit_rows(table: &Table) -> Vec<Range<usize>> {
    let runs = table.runs();
    runs.chunk_by(|a, b| a.unit == b.unit).map(|unit| unit[0].rows.start..unit[unit.len() - 1].rows.end).collect()
}

/// A table's times in ticks, with NaN where a row has none.
pub struct Timeline {
    pub column: Column,
    pub ticks: Vec<f64>,
    pub units: Vec<Range<usize>>,
}

/// What is saved with a run.
#[derive(Serialize)]
struct Gap {
    /// A longer step starts a segment: in seconds for timestamps, and otherwise in the time's own unit.
    gap: Option<f64>,
}

impl Timeline {
    pub fn of(table: &Table) -> Result<Self> {
        let found = table.schema().first(Role::Time).cloned().zip(times(table)?);
        let (column, ticks) = found.context("the data has no time column; name one with `time` where it is read")?;
        Ok(Self { column, ticks, units: unit_rows(table) })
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

    /// About ten times the step that 95% of steps stay within, and up to twice that where rows come in bursts.
    ///
    /// It reads times alone, and only in the first half of each unit, which no usual split by time holds out.
    fn learn_gap(&self) -> f64 {
        let early = |unit: &Range<usize>| self.steps(unit.clone()).take((unit.len() / 2).max(FEWEST_STEPS));
        let mut steps: Vec<f64> =
            self.units.iter().flat_map(early).map(|(_, step)| step).filter(|step| *step > 0.0).collect();
        let Some(last) = steps.len().checked_sub(1) else { return f64::INFINITY };
        let [usual, long] =
            [last / 2, last * 95 / 100].map(|place| *steps.select_nth_unstable_by(place, f64::total_cmp).1);
        GAP_IN_STEPS * (2.0 * long - usual)
    }

    /// A segment ends where the clock goes back, or at a step above `gap`. A learned gap does not cut a logger that
    /// has slowed down into single rows: a long step is no gap if the one before it was about as long.
    fn segments(&self, gap: f64, is_learned: bool) -> Vec<Run> {
        let mut runs = Vec::new();
        for (unit, rows) in (0..).zip(&self.units) {
            let mut before = 0.0;
            let is_break = |&(_, step): &(usize, f64)| {
                let is_new_rate = is_learned && before > gap && step < 2.0 * before;
                before = if step == 0.0 { before } else { step };
                step < 0.0 || (step > gap && !is_new_rate)
            };
            let mut start = rows.start;
            for end in self.steps(rows.clone()).filter(is_break).map(|(row, _)| row).chain([rows.end]) {
                runs.push(Run { rows: start..end, unit, segment: runs.len() as u32, split: Split::Train });
                start = end;
            }
        }
        runs
    }

    /// The `stated` gap in ticks, or else the learned one. Either is saved with the run.
    pub fn gap(&self, stated: Option<&Span>, context: &Context) -> Result<f64> {
        let gap = stated.map_or_else(|| Ok(self.learn_gap()), |span| span.ticks(&self.column));
        let gap = gap.map_err(anyhow::Error::msg)?;
        context.save(&Gap { gap: gap.is_finite().then(|| gap / ticks_per_second(&self.column).unwrap_or(1.0)) })?;
        Ok(gap)
    }
}

/// Cuts `table`, whose rows are in order, at its gaps. Returns it with the gap in ticks.
pub fn cut_at_gaps(table: &Table, stated: Option<&Span>, context: &Context) -> Result<(Table, f64)> {
    let timeline = Timeline::of(table)?;
    let gap = timeline.gap(stated, context)?;
    let runs = timeline.segments(gap, stated.is_none());
    let is_gap = |pair: &&[Run]| {
        pair[0].unit == pair[1].unit && timeline.ticks[pair[1].rows.start] > timeline.ticks[pair[0].rows.end - 1]
    };
    let gaps = runs.windows(2).filter(is_gap).count();
    if gaps > 0 {
        let (name, length) = (&timeline.column.name, Span::spell(gap, &timeline.column));
        context.note(format!("`{name}` has {} longer than {length}; no lag reaches across one.", counted(gaps, "gap")));
    }
    Ok((table.with_runs(&runs), gap))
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
