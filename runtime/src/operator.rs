//! What an operator declares: its options, its ports and its check.

use std::fmt::{self, Display};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use schemars::JsonSchema;
use sensift_schemas::{Record, Schema};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Context, FilterKind, InputFile, Mistakes, PassKind, Replay, SourceKind, Table};

/// An operator's type is the struct of its options. Its doc comments are its help, its JSON Schema and its page in
/// the manual.
pub trait Options: DeserializeOwned + JsonSchema + Send + Sync + 'static {}

impl<T: DeserializeOwned + JsonSchema + Send + Sync + 'static> Options for T {}

/// A step of a pipeline. One that only adds or rewrites columns is shorter as a [`Transform`](crate::Transform).
pub trait Operator: Options {
    const ABOUT: About;
    /// The first is the one that a plain `from: node` feeds.
    const INPUTS: &'static [Port] = &[Port::DATA];
    /// The first is the one that the node's plain name stands for.
    const OUTPUTS: &'static [Port] = &[Port::DATA];

    /// Whether it runs once, on the stacked tables of all the copies that `for_each` made before it.
    const GATHERS: bool = false;

    /// The filters that it saves or derives columns with, so that a saved run and a cluster can bring them back.
    const FILTERS: &'static [FilterKind] = &[];

    /// How it takes a table that is too large for memory.
    const INTAKE: Intake = Intake::Whole;
    /// Its passes and summaries, so that a cluster can run them. Any other runs on the client.
    const PASSES: &'static [PassKind] = &[];
    /// The sources of the scanned tables that it makes, so that a cluster and the cache can bring them back.
    const SOURCES: &'static [SourceKind] = &[];

    /// The files that it reads. Their content is part of its cache key, and `run.json` has their fingerprints.
    fn files(&self) -> Result<Vec<PathBuf>> {
        Ok(Vec::new())
    }

    /// Those that it reads from other machines, which it fingerprints itself.
    fn remote_files(&self) -> Result<Vec<InputFile>> {
        Ok(Vec::new())
    }

    /// Reports what is wrong with the options, given the columns of the data input where they are known, and returns
    /// the columns of the data output, or more than those if the rows decide which remain. It reads no rows. It runs
    /// while planning, and again with the actual columns, so `run` need not repeat it.
    fn check(&self, data: Option<&Schema>, _mistakes: &mut Mistakes) -> Option<Schema> {
        data.cloned()
    }

    /// What becomes of it when a saved model that stands behind it is given new data.
    fn replay(&self) -> Replay {
        Replay::Never
    }

    /// Returns the outputs in order. It may end the list after the last that [`Context::is_wanted`].
    fn run(&self, context: &Context) -> Result<Vec<Value>>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intake {
    /// It is given its tables in memory, and the run fails if they do not fit.
    Whole,
    /// It is a learner, and is given a seeded sample of its data in memory.
    Sample,
    /// It may be given scanned tables, and reads them through passes and summaries.
    Stream,
}

#[derive(Clone, Copy, Debug)]
pub struct About {
    pub name: &'static str,
    pub family: Family,
    /// A node that uses the operator, in YAML. The manual shows it and the shared test suite runs it.
    pub example: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Family {
    Sources,
    Shape,
    Prepare,
    Measure,
    Rank,
    Choose,
    Learn,
    Extend,
}

/// What an edge carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Rows of readings.
    Data,
    /// A result table, by the name of its kind.
    Results(&'static str),
    Model,
}

impl Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Kind::Data => f.write_str("sensor data"),
            Kind::Results(kind) => write!(f, "the {kind} table"),
            Kind::Model => f.write_str("a model"),
        }
    }
}

/// A named input or output.
#[derive(Clone, Copy, Debug)]
pub struct Port {
    pub name: &'static str,
    pub kind: Kind,
    pub required: bool,
}

impl Port {
    pub const DATA: Port = Port { name: "data", kind: Kind::Data, required: true };
    pub const MODEL: Port = Port { name: "model", kind: Kind::Model, required: true };

    pub const fn results(kind: &'static str) -> Port {
        Port { name: kind, kind: Kind::Results(kind), required: true }
    }

    pub const fn of<R: Record>() -> Port {
        Port::results(R::KIND)
    }

    pub const fn optional(self) -> Port {
        Port { required: false, ..self }
    }
}

#[derive(Clone)]
pub enum Value {
    Table(Table),
    /// As JSON, so that a fresh model and a cached one are the same thing.
    Model(Arc<str>),
}

impl Value {
    pub fn model(model: &impl Serialize) -> Result<Self> {
        Ok(Value::Model(serde_json::to_string(model)?.into()))
    }
}

impl From<Table> for Value {
    fn from(table: Table) -> Self {
        Value::Table(table)
    }
}

impl<R: Record> From<Vec<R>> for Value {
    fn from(records: Vec<R>) -> Self {
        Value::Table(Table::from_records(&records))
    }
}
