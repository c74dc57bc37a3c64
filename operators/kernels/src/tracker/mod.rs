//! The calibrated EventTracker: grade steps, count how grades coincide, and weigh what the counts show.

mod counts;
mod grades;
mod weights;

pub use counts::{Counts, Tracker};
pub use grades::{Thresholds, steps};
pub use weights::Finding;

/// From a strong fall to a strong rise.
const GRADES: usize = 5;

/// How often each grade of one series met each grade of another.
type Table = [[u64; GRADES]; GRADES];
