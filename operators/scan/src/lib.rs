//! Reads data files into columns of numbers, times and text, and runs SQL.
//!
//! DataFusion is slow to compile against, so it stays behind this crate's few non-generic functions.

mod bucket;
mod cells;
mod damage;
mod file;
mod format;
mod grid;
mod ipc;
mod json;
mod limits;
mod listing;
mod live;
mod overrides;
mod partitions;
mod query;
mod row_groups;
mod sorting;
mod stored;
mod text;
mod workbook;

pub use bucket::{Listed, is_remote};
pub use cells::{DateEvidence, Field, Kind, Missing, Request, is_number};
pub use file::{Chunk, ChunkSize, Chunks, DataFile, Decoded};
pub use limits::MOST_COLUMNS;
pub use listing::{find_files, find_remote};
pub use live::{DecodedLines, LineFormat, Opening};
pub use overrides::{DateOrder, Decimal, Overrides};
pub use partitions::partitions_of;
pub use query::{Answer, Lineage, MAIN_TABLE, Query};
pub use sorting::Sort;
pub use stored::to_numbers;
