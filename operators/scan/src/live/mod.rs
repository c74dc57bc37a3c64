//! Rows that arrive a line at a time, as CSV or JSON Lines. Their cells are read as those of files are.

mod lines;
mod opening;
mod syntax;

pub use lines::{DecodedLines, LineFormat};
pub use opening::Opening;
