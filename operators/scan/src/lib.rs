//! Reads CSV and Parquet files into columns of numbers, times and text.
//!
//! DataFusion is slow to compile against, so it stays behind this crate's few non-generic functions.

mod cells;
mod engine;
mod file;
mod listing;
mod text;

pub use cells::Missing;
pub use file::{Chunk, DataFile, Field};
pub use listing::find_files;
