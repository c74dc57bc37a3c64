//! What travels along an edge.

mod batch;
mod parquet;
mod rows;
mod table;

pub use batch::{Batch, Run, class_names, numbers};
pub use parquet::{ParquetEncoder, ParquetFile, RowGroup, nan_to_null};
pub use table::{Axes, Table};
