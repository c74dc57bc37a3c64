//! All that another crate needs to add operators and models, and so to be its own `sensift` program.
//!
//! `docs/plugins.md` is the guide, and `examples/plugin.rs` the example.

pub use anyhow::{self, Result};
pub use sensift_kernels::scores::Outputs;
pub use sensift_operators::{Estimator, Examples, Predicts, register_model, registry};
pub use sensift_runtime::{
    About, Batch, Context, Derived, Family, FilePath, Filter, Intake, Mistakes, OneOrMany, Operator, Port, Registry,
    Replay, Table, Transform, Value,
};
pub use sensift_schemas::{Column, Ranking, Record, Role, Schema, Selection, Split};
pub use serde::{self, Deserialize, Serialize};
pub use {arrow, schemars, schemars::JsonSchema};
pub use {sensift_kernels as kernels, sensift_runtime as runtime, sensift_schemas as schemas};
