//! How far a prediction can be trusted.

use serde::{Deserialize, Serialize};

/// Where several hold, the last of these is the one that is told.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Ok,
    OutsideRange,
    Stuck,
    Imputed,
    WarmingUp,
    MissingInput,
}

impl Status {
    pub const ALL: [Status; 6] =
        [Status::Ok, Status::OutsideRange, Status::Stuck, Status::Imputed, Status::WarmingUp, Status::MissingInput];

    pub fn name(self) -> &'static str {
        match self {
            Status::Ok => "ok",
            Status::OutsideRange => "outside the training range",
            Status::Stuck => "stuck",
            Status::Imputed => "imputed",
            Status::WarmingUp => "warming up",
            Status::MissingInput => "missing input",
        }
    }

    pub(super) fn raise(&mut self, other: Status) {
        *self = other.max(*self);
    }
}

/// What to look out for in a column that is read.
pub(super) struct Watch {
    pub stuck_after: Option<usize>,
    /// Whether a reading is first used in the row after its own, as the target's is.
    pub is_late: bool,
}

/// A column's latest reading in one unit, and how many times in a row it has come.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Rest {
    value: f64,
    rows: usize,
}

impl Watch {
    pub fn judge(&self, rest: &mut Rest, values: &[f64], statuses: &mut [Status]) {
        let stuck_after = self.stuck_after.unwrap_or(usize::MAX);
        for (&value, status) in values.iter().zip(statuses) {
            let next = Rest { value, rows: if value == rest.value { rest.rows + 1 } else { 1 } };
            let used = if self.is_late { *rest } else { next };
            if used.value.is_nan() {
                status.raise(Status::Imputed);
            } else if used.rows >= stuck_after {
                status.raise(Status::Stuck);
            }
            *rest = next;
        }
    }
}
