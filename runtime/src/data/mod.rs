//! What travels along an edge.

mod batch;
mod parquet;
mod table;

pub use batch::{Batch, Run, numbers};
pub use table::Table;
