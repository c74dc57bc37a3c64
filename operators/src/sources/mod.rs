pub mod arrange;
pub mod cmapss;
pub mod fleet;
pub mod read;
pub mod simulate;
pub mod tally;
pub mod target;
