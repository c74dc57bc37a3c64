//! The calibrated EventTracker: grade steps, count how grades coincide, and weigh what the counts show.

mod counts;
mod grades;
mod sliding;
mod weights;

pub use counts::{Counts, Tracker};
pub use grades::{Thresholds, steps};
pub use sliding::Sliding;
pub use weights::Finding;

/// How many rows a step spans, unless the user says otherwise.
pub const SPANS: [usize; 3] = [1, 16, 64];
/// Pairs grow with the square of the sensors, so only this many are compared with each other.
pub const MOST_COMPARED: usize = 64;

/// From a strong fall to a strong rise.
const GRADES: usize = 5;

/// How often each grade of one series met each grade of another.
type Table = [[u64; GRADES]; GRADES];
