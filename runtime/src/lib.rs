//! Turns YAML into a checked plan and runs it on threads. It knows no operator.

mod cache;
mod context;
mod data;
mod execute;
mod folder;
mod manifest;
mod operator;
mod plan;
mod program;
mod registry;
mod saved;
mod stacking;
mod summary;
mod threads;
mod transform;

pub use cache::Cache;
pub use context::{Context, Observer};
pub use data::{Axes, Batch, ParquetEncoder, ParquetFile, RowGroup, Run, Table, class_names, nan_to_null, numbers};
pub use execute::{Finished, Settings, execute};
pub use folder::{Document, REPORT, RunFolder};
pub use manifest::{InputFile, NodeRecord};
pub use operator::{About, Family, FilePath, Kind, Mistakes, OneOrMany, Operator, Options, Port, QueryText, Value};
pub use plan::{Link, Node, Pipeline, Plan, Problem, Problems, SEED_AXIS, axis_placeholder, json_schema};
pub use program::{AnyFilter, Filter, FilterKind, Formula, Program, ProgramState, SavedProgram};
pub use registry::{Entry, Registry};
pub use saved::SavedRun;
pub use summary::{Block, Stretch, Summary};
pub use threads::{Stop, Stopped};
pub use transform::{Derived, Transform};
