//! Turns YAML into a checked plan and runs it on threads. It knows no operator.

mod actions;
mod cache;
mod context;
mod data;
mod execute;
mod folder;
mod manifest;
mod memory;
mod mistakes;
mod operator;
mod option_types;
mod passes;
mod plan;
mod program;
mod registry;
mod replay;
mod sample;
mod saved;
mod scan;
mod settings;
mod stacking;
mod threads;
mod transform;

pub use actions::Action;
pub use cache::Cache;
pub use context::{Context, Observer};
pub use data::{
    Axes, Batch, Collector, ParquetEncoder, ParquetFile, RowGroup, Run, Table, as_numbers, class_names, nan_to_null,
    numbers,
};
pub use execute::{Finished, execute};
pub use folder::{Document, REPORT, RunFolder};
pub use manifest::{ClusterWork, InputFile, NodeRecord};
pub use memory::Reservation;
pub use mistakes::Mistakes;
pub use operator::{About, Family, Intake, Kind, Operator, Options, Port, Value};
pub use option_types::{FilePath, OneOrMany, QueryText};
pub use passes::{BULKY_PART_ROWS, Block, Cluster, Job, PART_ROWS, Pass, PassKind, Stretch, Summary, parts};
pub use plan::{Link, Node, Pipeline, Plan, Problem, Problems, SEED_AXIS, axis_placeholder, json_schema};
pub use program::{AnyFilter, Filter, FilterKind, Formula, Program, ProgramState, SavedProgram, WarmUp};
pub use registry::{Entry, Registry};
pub use replay::{Replay, SavedNode};
pub use saved::SavedRun;
pub use scan::{Chunk, Chunks, Cursor, Packed, Ranges, Source, SourceKind, chain};
pub use settings::Settings;
pub use threads::{Stop, Stopped};
pub use transform::{Derived, Transform};
