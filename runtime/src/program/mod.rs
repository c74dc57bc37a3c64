//! Filters chained into a program, which is how a saved run, a stream and a scan of an archive compute their columns.

mod filter;
mod formula;

pub use filter::{AnyFilter, Filter, FilterKind};
pub use formula::{Formula, Program, ProgramState, SavedProgram, WarmUp};
