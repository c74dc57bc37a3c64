//! The one pass over the rows, which only counts.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::grades::{Planes, counted_rows};
use super::{Table, Thresholds, steps};

/// What to count. Series 0 is the target, and the rest are sensors.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tracker {
    /// How many rows a step spans, rising.
    pub spans: Vec<usize>,
    pub max_delay: usize,
    /// For each series, at each span.
    pub thresholds: Vec<Vec<Thresholds>>,
    /// Whether to count sensors against each other, which redundancy needs.
    pub pairs: bool,
}

/// Incidence tables, at each span.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Counts(pub(super) Vec<SpanCounts>);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct SpanCounts {
    /// Each sensor against the target, at each delay.
    pub with_target: Vec<Vec<Table>>,
    /// Each series against its own past, at each echo lag.
    pub with_itself: Vec<Vec<Table>>,
    /// Each sensor against each one before it.
    pub with_earlier: Vec<Vec<Table>>,
}

/// The lags at which a series is compared with itself, to learn how far from independent its rows are.
pub(super) fn echo_lags(span: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(1), |lag| Some(lag * 2)).take_while(move |&lag| lag <= span.max(32))
}

impl Tracker {
    /// Long steps overlap their neighbours, so a coarser ladder of delays loses nothing.
    pub(super) fn delays(&self, span: usize) -> impl Iterator<Item = usize> {
        (0..=self.max_delay).step_by((span / 4).max(1))
    }

    /// How many rows before a counted row are read.
    pub fn look_back(&self) -> usize {
        self.spans.iter().map(|&span| span + echo_lags(span).fold(self.max_delay, usize::max)).max().unwrap_or(0)
    }

    /// Counts the rows from `start` on. `stretches` cover the rows of each of `series`.
    pub fn count(&self, series: &[Vec<f64>], stretches: &[Range<usize>], start: usize) -> Counts {
        let counted = |delay: usize| (counted_rows(stretches, start, delay), delay);
        let at_span = |(index, &span): (usize, &usize)| {
            let grade = |(values, thresholds): (&Vec<f64>, &Vec<Thresholds>)| {
                Planes::new(&steps(values, stretches, span), thresholds[index])
            };
            let planes: Vec<Planes> = series.iter().zip(&self.thresholds).map(grade).collect();
            let (target, sensors) = (&planes[0], &planes[1..]);

            let targets: Vec<Planes> =
                self.delays(span).map(counted).map(|(rows, delay)| target.advanced(&rows, delay)).collect();
            let with_target = sensors.iter().map(|sensor| targets.iter().map(|target| sensor.cross(target)).collect());

            let echoes: Vec<_> = echo_lags(span).map(counted).collect();
            let with_itself = planes
                .iter()
                .map(|own| echoes.iter().map(|(rows, lag)| own.cross(&own.advanced(rows, *lag))).collect());

            let (all_rows, _) = counted(0);
            let with_earlier = sensors.iter().enumerate().filter(|_| self.pairs).map(|(place, sensor)| {
                let sensor = sensor.advanced(&all_rows, 0);
                sensors[..place].iter().map(|earlier| sensor.cross(earlier)).collect()
            });
            SpanCounts {
                with_target: with_target.collect(),
                with_itself: with_itself.collect(),
                with_earlier: with_earlier.collect(),
            }
        };
        Counts(self.spans.iter().enumerate().map(at_span).collect())
    }
}

impl Counts {
    fn tables(&mut self) -> impl Iterator<Item = &mut Table> {
        self.0
            .iter_mut()
            .flat_map(|span| [&mut span.with_target, &mut span.with_itself, &mut span.with_earlier])
            .flatten()
            .flatten()
    }

    pub fn merge(&mut self, mut next: Counts) {
        for (table, next) in self.tables().zip(next.tables()) {
            table.as_flattened_mut().iter_mut().zip(next.as_flattened()).for_each(|(count, more)| *count += more);
        }
    }
}
