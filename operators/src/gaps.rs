//! Where a segment ends, judged a row at a time.

use serde::{Deserialize, Serialize};

/// A longer step in time starts a segment.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Gap {
    pub ticks: f64,
    /// A learned gap does not cut a logger that has slowed down into single rows: a long step is no gap if the one
    /// before it was about as long.
    pub is_learned: bool,
}

impl Gap {
    pub const NEVER: Gap = Gap { ticks: f64::INFINITY, is_learned: false };
}

/// How one unit's clock has moved.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Pace {
    pub latest: Option<f64>,
    /// Its latest step that was not 0.
    pub stride: f64,
}

impl Pace {
    /// Takes the next row's time, or NaN, and returns whether that row starts a segment: at a gap, or where the clock
    /// goes back.
    pub fn step(&mut self, time: f64, gap: Gap) -> bool {
        if time.is_nan() {
            return false;
        }
        let step = self.latest.replace(time).map_or(0.0, |latest| time - latest);
        let is_new_rate = gap.is_learned && self.stride > gap.ticks && step < 2.0 * self.stride;
        self.stride = if step == 0.0 { self.stride } else { step };
        step < 0.0 || (step > gap.ticks && !is_new_rate)
    }
}
