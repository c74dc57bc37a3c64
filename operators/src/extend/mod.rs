//! Other programs as steps of a pipeline.

pub mod external;
pub mod interpreter;
pub mod program;
