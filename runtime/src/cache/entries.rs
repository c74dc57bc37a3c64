//! A node's outputs as cache files, and back.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use anyhow::{Context, Result, ensure};
use arrow::array::{Array, ArrayRef, AsArray, UInt64Array};
use arrow::datatypes::UInt64Type;
use blake3::Hash;
use sensift_schemas::Schema;
use serde::{Deserialize, Serialize};

use super::Cache;
use crate::data::SavedTable;
use crate::threads::lock;
use crate::{Batch, NodeRecord, Packed, Registry, Run, Table, Value};

type Name = [u8; blake3::OUT_LEN];
type Known = (Name, Vec<Weak<dyn Array>>);

#[derive(Serialize, Deserialize)]
enum Stored {
    Table {
        schema: Schema,
        columns: Vec<Name>,
        rows: Name,
        runs: Vec<Vec<Run>>,
    },
    /// Not its rows, but where they are and what is done to them.
    Scanned(Name),
    Model(String),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Entry {
    /// The outputs that were asked for, and so are complete.
    wanted: Vec<String>,
    outputs: Vec<Stored>,
    rows: usize,
    notes: Vec<String>,
    learned: Option<String>,
    sample_rows: Option<usize>,
}

impl Entry {
    pub fn restore(&self, record: NodeRecord) -> NodeRecord {
        NodeRecord {
            rows: self.rows,
            notes: self.notes.clone(),
            learned: self.learned.clone(),
            sample_rows: self.sample_rows,
            cached: true,
            ..record
        }
    }
}

/// One run's use of the cache.
pub(crate) struct Entries<'a> {
    cache: &'a Cache,
    registry: &'a Registry,
    /// The columns that this run has stored or loaded, by the addresses of their arrays. Holding those weakly keeps the
    /// addresses from being used again, without keeping the values.
    known: Mutex<HashMap<Vec<usize>, Known>>,
}

fn addresses(arrays: &[ArrayRef]) -> Vec<usize> {
    arrays.iter().map(|array| Arc::as_ptr(array).addr()).collect()
}

impl<'a> Entries<'a> {
    pub fn new(cache: &'a Cache, registry: &'a Registry) -> Self {
        Self { cache, registry, known: Mutex::default() }
    }

    fn remember(&self, arrays: &[ArrayRef], name: Name) {
        lock(&self.known).insert(addresses(arrays), (name, arrays.iter().map(Arc::downgrade).collect()));
    }

    fn store_column(&self, arrays: Vec<ArrayRef>) -> Result<Name> {
        if let Some((name, _)) = lock(&self.known).get(&addresses(&arrays)) {
            return Ok(*name);
        }
        let name = self.store_bytes(&Packed(arrays.clone()).to_bytes()?)?;
        self.remember(&arrays, name);
        Ok(name)
    }

    fn store_bytes(&self, contents: &[u8]) -> Result<Name> {
        let name = blake3::hash(contents);
        self.cache.write(&name, contents).map(|()| name.into())
    }

    fn load_column(&self, name: Name) -> Result<Vec<ArrayRef>> {
        let Packed(arrays) = Packed::from_bytes(&self.cache.read(&name.into())?)?;
        self.remember(&arrays, name);
        Ok(arrays)
    }

    fn store_table(&self, table: &Table, check_stop: &dyn Fn() -> Result<()>) -> Result<Stored> {
        if !table.is_held() {
            return self.store_bytes(&rmp_serde::to_vec_named(&table.save()?)?).map(Stored::Scanned);
        }
        // A table that would push out most of the cache, itself included, is not worth the writing.
        ensure!(table.bytes() <= self.cache.most_bytes / 2, "the table is too large to cache");
        let column = |position: usize| {
            check_stop().and_then(|()| {
                self.store_column(table.batches().map(|batch| batch.columns[position].clone()).collect())
            })
        };
        Ok(Stored::Table {
            schema: table.schema().clone(),
            columns: (0..table.schema().columns.len()).map(column).collect::<Result<_>>()?,
            rows: self.store_column(
                table.batches().map(|batch| Arc::new(UInt64Array::new(batch.rows.clone(), None)) as ArrayRef).collect(),
            )?,
            runs: table.batches().map(|batch| batch.runs.to_vec()).collect(),
        })
    }

    pub fn store(
        &self,
        key: &Hash,
        wanted: &[&str],
        outputs: &[Value],
        record: &NodeRecord,
        check_stop: &dyn Fn() -> Result<()>,
    ) -> Result<()> {
        let store = |output: &Value| match output {
            Value::Table(table) => self.store_table(table, check_stop),
            Value::Model(model) => Ok(Stored::Model(model.to_string())),
        };
        let entry = Entry {
            wanted: wanted.iter().map(|name| name.to_string()).collect(),
            outputs: outputs.iter().map(store).collect::<Result<_>>()?,
            rows: record.rows,
            notes: record.notes.clone(),
            learned: record.learned.clone(),
            sample_rows: record.sample_rows,
        };
        self.cache.write(key, &serde_json::to_vec(&entry)?)
    }

    /// The entry under `key`, if it is sound and has the `wanted` outputs.
    pub fn find(&self, key: &Hash, wanted: &[&str]) -> Option<Entry> {
        let entry: Entry = serde_json::from_slice(&self.cache.read(key).ok()?).ok()?;
        wanted.iter().all(|name| entry.wanted.iter().any(|stored| stored == name)).then_some(entry)
    }

    pub fn load(&self, entry: &Entry) -> Result<Vec<Value>> {
        let load = |stored: &Stored| match stored {
            Stored::Model(json) => Ok(Value::Model(json.as_str().into())),
            Stored::Scanned(name) => {
                Ok(rmp_serde::from_slice::<SavedTable>(&self.cache.read(&(*name).into())?)?.load(self.registry)?.into())
            }
            Stored::Table { schema, columns, rows, runs } => {
                let columns: Vec<Vec<ArrayRef>> =
                    columns.iter().map(|name| self.load_column(*name)).collect::<Result<_>>()?;
                let batch = |(at, (rows, runs)): (usize, (ArrayRef, &Vec<Run>))| {
                    let rows =
                        rows.as_primitive_opt::<UInt64Type>().context("a cache entry is damaged")?.values().clone();
                    Ok(Batch {
                        columns: columns.iter().map(|arrays| arrays[at].clone()).collect(),
                        rows,
                        runs: runs[..].into(),
                    })
                };
                let batches = self.load_column(*rows)?.into_iter().zip(runs).enumerate().map(batch);
                Ok(Table::new(schema.clone(), batches.collect::<Result<_>>()?).into())
            }
        };
        entry.outputs.iter().map(load).collect()
    }
}
