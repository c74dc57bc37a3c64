//! What a running node can reach.

use std::any::Any;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use anyhow::{Result, anyhow};
use sensift_schemas::Record;
use serde::Serialize;

use crate::memory::{Memory, Reservation};
use crate::threads::{self, Threads, lock};
use crate::{Intake, NodeRecord, Port, Registry, Settings, Table, Value};

/// Hears how a run is going. Calls come from any thread.
pub trait Observer: Sync {
    fn started(&self, _node: &str) {}
    /// The node found that it has this many more steps to take.
    fn expects(&self, _node: &str, _steps: usize) {}
    fn stepped(&self, _node: &str) {}
    fn finished(&self, _node: &str) {}
}

impl Observer for () {}

/// A shared value, once it exists, and the seconds that it took.
type Slot = Arc<Mutex<Option<(Arc<dyn Any + Send + Sync>, f64)>>>;

/// What all nodes of a run share.
pub(crate) struct Resources<'a> {
    pub threads: Threads,
    pub observer: &'a dyn Observer,
    pub settings: &'a Settings,
    pub registry: &'a Registry,
    pub memory: Memory,
    pub shared: Mutex<HashMap<String, Slot>>,
}

pub struct Context<'a> {
    pub(crate) resources: &'a Resources<'a>,
    pub(crate) node: &'a str,
    pub(crate) seed: u64,
    pub(crate) intake: Intake,
    pub(crate) inputs: Vec<(&'static str, Value)>,
    pub(crate) wanted: Vec<&'static str>,
    pub(crate) record: Mutex<NodeRecord>,
}

impl Context<'_> {
    fn input(&self, port: &str) -> Option<&Value> {
        self.inputs.iter().find(|(name, _)| *name == port).map(|(_, value)| value)
    }

    pub fn has_input(&self, port: &str) -> bool {
        self.input(port).is_some()
    }

    pub fn table(&self, port: &str) -> Result<&Table> {
        match self.input(port) {
            Some(Value::Table(table)) => Ok(table),
            _ => Err(anyhow!("it needs a table as its input `{port}`")),
        }
    }

    pub fn data(&self) -> Result<&Table> {
        self.table(Port::DATA.name)
    }

    /// The input that [`Port::of`] declares.
    pub fn records<R: Record>(&self) -> Result<Vec<R>> {
        self.table(R::KIND)?.records()
    }

    pub fn model<M: serde::de::DeserializeOwned>(&self) -> Result<M> {
        let Some(Value::Model(json)) = self.input(Port::MODEL.name) else { return Err(anyhow!("it needs a model")) };
        serde_json::from_str(json).map_err(|error| anyhow!("it cannot use the model that it was given: {error}"))
    }

    /// Whether another node or the pipeline's `outputs` take this output.
    pub fn is_wanted(&self, output: &str) -> bool {
        self.wanted.contains(&output)
    }

    /// The seconds of computing that the calling work has had so far, over all threads. Unlike the wall clock, it does
    /// not depend on what else is running.
    pub fn busy_seconds(&self) -> f64 {
        threads::busy_seconds()
    }

    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// How many rows a source puts in a batch.
    pub fn batch_rows(&self) -> usize {
        self.resources.settings.batch_rows.max(1)
    }

    /// The limit in bytes, for work whose need is not known beforehand.
    pub fn memory(&self) -> u64 {
        self.resources.memory.limit
    }

    /// Whether a further table of `bytes` may stay in memory.
    pub fn may_hold(&self, bytes: u64) -> bool {
        bytes <= self.resources.memory.room()
    }

    /// Sets `bytes` aside for some work, first waiting for other work to end if that is needed. Work that has a
    /// reservation must not ask for another.
    pub fn reserve(&self, bytes: u64) -> Reservation<'_> {
        self.resources.threads.waiting(|| self.resources.memory.reserve(bytes))
    }

    /// Where temporary files go.
    pub fn spill_folder(&self) -> &std::path::Path {
        &self.resources.settings.spill_folder
    }

    /// Whether scans run on other machines.
    pub fn has_cluster(&self) -> bool {
        self.resources.settings.cluster.is_some()
    }

    /// Fails, before any work is done, if `what` needs more `bytes` than the run may take.
    pub fn ensure_memory(&self, bytes: u64, what: impl std::fmt::Display) -> Result<()> {
        let [needed, limit] = [bytes, self.memory()].map(|bytes| bytes.div_ceil(1_000_000));
        anyhow::ensure!(
            bytes <= self.memory(),
            "{what} needs about {needed} MB, but the limit is {limit} MB; use less data or raise --memory"
        );
        Ok(())
    }

    /// Fails once the run was asked to stop. Call it in any loop that can outlast a blink.
    pub fn check_stop(&self) -> Result<()> {
        Ok(self.resources.threads.stop.check()?)
    }

    /// Does `work` on the items side by side, within the run's thread budget, and keeps their order.
    pub fn map<T, U: Send>(
        &self,
        items: impl IntoIterator<Item = T, IntoIter: Send>,
        work: impl Fn(T) -> Result<U> + Sync,
    ) -> Result<Vec<U>> {
        self.resources.threads.map(items, work)
    }

    /// Like [`Context::map`], but hands each result to `sink` in turn, so that few exist at once.
    pub fn stream<T, U: Send>(
        &self,
        items: impl IntoIterator<Item = T, IntoIter: Send>,
        work: impl Fn(T) -> Result<U> + Sync,
        sink: impl FnMut(U) -> Result<()>,
    ) -> Result<()> {
        self.resources.threads.stream(items.into_iter(), work, sink)
    }

    /// Computes a value once in a run, however many nodes ask for the same `key` and seed. Its time counts for each.
    pub fn shared<T: Any + Send + Sync>(&self, key: String, compute: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        let slot = lock(&self.resources.shared).entry(format!("{} {key}", self.seed)).or_default().clone();
        let mut slot = self.resources.threads.waiting(|| lock(&slot));
        let began = self.busy_seconds();
        let (value, _) = match &*slot {
            Some(known) => {
                threads::charge(known.1);
                known.clone()
            }
            None => slot.insert((Arc::new(compute()?), self.busy_seconds() - began)).clone(),
        };
        value.downcast().map_err(|_| anyhow!("two kinds of value share a key"))
    }

    /// Lengthens the node's progress bar.
    pub fn expect_steps(&self, steps: usize) {
        self.resources.observer.expects(self.node, steps);
    }

    pub fn step(&self) {
        self.resources.observer.stepped(self.node);
    }

    /// Tells the user, in the summary and in `run.json`, what the node decided or did to the data.
    pub fn note(&self, sentence: impl Into<String>) {
        lock(&self.record).notes.push(sentence.into());
    }

    pub(crate) fn note_once(&self, sentence: String) {
        self.record(|record| record.notes.extend((!record.notes.contains(&sentence)).then_some(sentence)));
    }

    pub(crate) fn record(&self, change: impl FnOnce(&mut NodeRecord)) {
        change(&mut lock(&self.record));
    }

    /// Keeps what the node learned, for the run folder.
    pub fn save(&self, state: &impl Serialize) -> Result<()> {
        lock(&self.record).learned = Some(serde_json::to_string(state)?);
        Ok(())
    }
}
