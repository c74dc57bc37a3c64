//! Rows that arrive as they are measured: from bytes to [`Arrivals`], and from those to predictions or a ranking.

mod feed;
mod layout;
mod lines;
mod predictions;
mod ranking;
mod units;

use anyhow::Result;
use arrow::array::ArrayRef;

pub use feed::{Arrivals, Feed, Position};
pub use layout::Needs;
pub use lines::{Lines, MOST_LINE_BYTES};
pub use predictions::Predictions;
pub use ranking::OnlineRanking;

/// What a stream's rows are for. Its results must not depend on how they are cut into calls.
pub trait Listener: Send {
    fn needs(&self) -> Needs;

    /// The names of its results' columns, given those of the [`Arrivals::keys`].
    fn header(&self, keys: &[&str]) -> Result<Vec<String>>;

    /// Returns the results that these rows give rise to, in parts.
    fn take(&mut self, arrivals: Arrivals) -> Result<Vec<Vec<ArrayRef>>>;

    /// Whatever is left to tell when the input ends.
    fn finish(&mut self) -> Result<Vec<Vec<ArrayRef>>> {
        Ok(Vec::new())
    }

    /// Tells its checkpoints from those of any other.
    fn identity(&self) -> String;

    fn save(&self) -> Result<Vec<u8>>;

    fn restore(&mut self, saved: &[u8]) -> Result<()>;
}
