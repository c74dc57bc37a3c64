//! What travels along an edge.

mod batch;
mod parquet;
mod rows;
mod table;

pub use batch::{Batch, Run, class_names, numbers};
pub use parquet::{ParquetEncoder, ParquetFile, RowGroup};
pub use table::Table;
