pub mod arrange;
pub mod cmapss;
mod fleet;
pub mod read;
pub mod simulate;
pub mod tally;
pub mod target;
