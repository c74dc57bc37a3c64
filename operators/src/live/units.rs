//! Follows the clock of each unit of a stream, for a bounded number of units.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::gaps::{Gap, Pace};
use crate::replay::Start;

/// Where no gap is known, a clock that goes back by more than this many of its steps has started again.
const LATE_STEPS: f64 = 10.5;

#[derive(Clone, Default, Serialize, Deserialize)]
struct Unit {
    name: String,
    pace: Pace,
    /// Its rows since the clock last moved, which is all of them if there is no time.
    rows_at_latest: u64,
    /// The stream's row at which it was last seen.
    seen: u64,
    /// While its rows are ones that it has had before: how many of those at its latest time have come again.
    #[serde(skip)]
    repeated: Option<u64>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Units {
    units: Vec<Unit>,
    places: HashMap<String, usize>,
    /// How many rows have been let in.
    pub rows: u64,
    #[serde(skip)]
    latest: usize,
    #[serde(skip)]
    pub forgotten: u64,
}

pub(super) enum Verdict {
    Row { unit: usize, start: Start, has_restarted: bool },
    Repeat,
    Late,
}

impl Unit {
    fn is_repeat(&mut self, time: f64) -> bool {
        let Some(repeated) = self.repeated else { return false };
        let is_earlier = self.pace.latest.is_some_and(|latest| time < latest || (time.is_nan() && repeated == 0));
        let is_at_latest = time.is_nan() || self.pace.latest == Some(time);
        if !is_earlier {
            self.repeated = Some(repeated + 1).filter(|&repeated| is_at_latest && repeated < self.rows_at_latest);
        }
        is_earlier || is_at_latest
    }
}

impl Units {
    /// From now on, each unit passes over its rows until one is later than all that it has had.
    pub fn expect_repeats(&mut self) {
        self.units.iter_mut().for_each(|unit| unit.repeated = Some(0));
    }

    /// Once there are `most`, a new unit takes the place of the one that has been silent for longest.
    fn add(&mut self, name: &str, most: usize) -> usize {
        let oldest = || (0..self.units.len()).min_by_key(|&place| self.units[place].seen);
        let place = (self.units.len() >= most).then(oldest).flatten().unwrap_or(self.units.len());
        let unit = Unit { name: name.into(), ..Unit::default() };
        match self.units.get_mut(place) {
            Some(old) => {
                self.places.remove(&std::mem::replace(old, unit).name);
                self.forgotten += 1;
            }
            None => self.units.push(unit),
        }
        self.places.insert(name.into(), place);
        place
    }

    /// `time` is NaN where there is none.
    pub fn admit(&mut self, name: &str, time: f64, gap: Gap, most: usize) -> Verdict {
        // `==` on two empty names calls memcmp with no memory behind it, which stalls some processors.
        let is_same = self.units.get(self.latest).is_some_and(|unit| unit.name.bytes().eq(name.bytes()));
        let known = if is_same { Some(self.latest) } else { self.places.get(name).copied() };
        self.latest = known.unwrap_or_else(|| self.add(name, most));
        let unit = &mut self.units[self.latest];
        if unit.is_repeat(time) {
            return Verdict::Repeat;
        }
        let back = unit.pace.latest.map_or(0.0, |latest| latest - time);
        if back > 0.0 && back <= if gap.ticks.is_finite() { gap.ticks } else { LATE_STEPS * unit.pace.stride } {
            return Verdict::Late;
        }
        let has_moved = !time.is_nan() && unit.pace.latest != Some(time);
        (unit.rows_at_latest, unit.seen) = (if has_moved { 1 } else { unit.rows_at_latest + 1 }, self.rows);
        self.rows += 1;
        let start = match (known, unit.pace.step(time, gap)) {
            (None, _) => Start::NewUnit,
            (_, true) => Start::AfterGap,
            _ => Start::Continues,
        };
        Verdict::Row { unit: self.latest, start, has_restarted: back > 0.0 }
    }
}
