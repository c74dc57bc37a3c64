//! New rows, in which units may take turns.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// How a stretch follows on from its unit's earlier rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Start {
    Continues,
    AfterGap,
    /// Whatever is remembered under its number was of another unit.
    NewUnit,
}

/// Neighbouring rows of one unit, with no gap between them. It may be empty.
#[derive(Clone, Debug)]
pub struct Stretch {
    pub rows: Range<usize>,
    /// A small number under which the unit is remembered.
    pub unit: usize,
    pub start: Start,
}

#[derive(Clone, Debug, Default)]
pub struct Rows {
    pub columns: Vec<Vec<f64>>,
    /// Cover the rows in order.
    pub stretches: Vec<Stretch>,
}

impl Rows {
    pub fn len(&self) -> usize {
        self.stretches.last().map_or(0, |last| last.rows.end)
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Covers `count` more rows.
    pub fn extend(&mut self, count: usize, unit: usize, start: Start) {
        let end = self.len();
        match self.stretches.last_mut() {
            Some(last) if last.unit == unit && start == Start::Continues => last.rows.end += count,
            _ => self.stretches.push(Stretch { rows: end..end + count, unit, start }),
        }
    }
}

/// Keeps the `values` whose place in `keep` is true.
pub(super) fn retain<T>(values: &mut Vec<T>, keep: &[bool]) {
    let mut keep = keep.iter();
    values.retain(|_| keep.next() == Some(&true));
}
