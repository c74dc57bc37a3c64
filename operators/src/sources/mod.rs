pub mod cmapss;
mod fleet;
pub mod arrange;
pub mod read;
pub mod simulate;
pub mod target;
