//! The time column as numbers: lengths of time, and the gaps that end a segment.

use std::ops::Range;

use anyhow::{Context as _, Result};
use arrow::datatypes::{DataType, TimeUnit};
use schemars::JsonSchema;
use sensift_runtime::{Run, Table};
use sensift_schemas::{Column, Role, Schema, Split};
use serde::{Deserialize, Serialize};

use crate::sources::target::times;

/// With their seconds.
const UNITS: [(&str, f64); 6] = [("d", 86_400.0), ("h", 3600.0), ("min", 60.0), ("s", 1.0), ("ms", 1e-3), ("us", 1e-6)];
const GAP_IN_STEPS: f64 = 10.0;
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

pub fn time_column(schema: &Schema) -> Result<&Column, String> {
    schema.first(Role::Time).ok_or_else(|| "the data has no time column; name one with `time` where it is read".into())
}

/// The rows of each unit.
pub fn unit_rows(table: &Table) -> Vec<Range<usize>> {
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
pub struct Gap {
    /// A longer step starts a segment: in seconds for timestamps, and otherwise in the time's own unit.
    gap: Option<f64>,
}

impl Timeline {
    pub fn of(table: &Table) -> Result<Self> {
        let column = time_column(table.schema()).map_err(anyhow::Error::msg)?.clone();
        Ok(Self { column, ticks: times(table)?.context("the data has no time column")?, units: unit_rows(table) })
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

    /// Ten times the step that 95% of steps stay within, and up to twenty where rows come in bursts.
    ///
    /// It reads times alone, and only in the first half of each unit, which no usual split by time holds out.
    pub fn learn_gap(&self) -> f64 {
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
    pub fn segments(&self, gap: f64, is_learned: bool) -> Vec<Run> {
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

    pub fn saved(&self, gap: f64) -> Gap {
        Gap { gap: gap.is_finite().then(|| gap / ticks_per_second(&self.column).unwrap_or(1.0)) }
    }
}

/// Cuts `table`, whose rows are in order, at its gaps. Returns it with the gap in ticks.
pub fn cut_at_gaps(table: &Table, stated: Option<&Span>, context: &sensift_runtime::Context) -> Result<(Table, f64)> {
    let timeline = Timeline::of(table)?;
    let gap = match stated {
        Some(span) => span.ticks(&timeline.column).map_err(anyhow::Error::msg)?,
        None => timeline.learn_gap(),
    };
    let runs = timeline.segments(gap, stated.is_none());
    context.save(&timeline.saved(gap))?;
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

pub fn counted(count: usize, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}
