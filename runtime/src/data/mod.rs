//! What travels along an edge.

mod batch;
mod parquet;
mod table;

pub use batch::{Batch, Run, class_names, numbers};
pub use table::Table;
