//! Reads data files into columns of numbers, times and text, and runs SQL.
//!
//! DataFusion is slow to compile against, so it stays behind this crate's few non-generic functions.

mod cells;
mod damage;
mod engine;
mod file;
mod format;
mod grid;
mod ipc;
mod json;
mod limits;
mod listing;
mod overrides;
mod partitions;
mod query;
mod stored;
mod text;
mod workbook;

pub use cells::{DateEvidence, Field, Kind, Missing, Request, is_number};
pub use file::{Chunk, ChunkSize, Chunks, DataFile, Decoded};
pub use limits::MOST_COLUMNS;
pub use listing::find_files;
pub use overrides::{DateOrder, Decimal, Overrides};
pub use partitions::partitions_of;
pub use query::{Answer, Lineage, MAIN_TABLE, Query};
pub use stored::to_numbers;
