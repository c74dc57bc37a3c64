//! What travels along an edge.

mod batch;
mod collector;
mod columns;
mod parquet;
mod records;
mod rows;
mod scanned;
mod spill;
mod table;

pub use batch::{Batch, Run, as_numbers, class_names, numbers};
pub use collector::Collector;
pub use parquet::{ParquetEncoder, ParquetFile, RowGroup, nan_to_null};
pub use records::Axes;
pub(crate) use scanned::{SavedTable, Scanned};
pub use table::Table;
