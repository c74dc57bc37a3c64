//! A pass as bytes, for another machine.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::summary::Summarising;
use super::{Pass, Summary};
use crate::data::SavedTable;
use crate::{Context, Registry, Stop, Table};

/// How many parts are sent at a time. All their outputs come back together.
const PARTS_A_JOB: usize = 4096;
const BULKY_PARTS_A_JOB: usize = 32;

/// Machines that do the parts of passes.
pub trait Cluster: std::fmt::Debug + Send + Sync {
    /// What [`Job::perform`] gives for each of `parts`, in their order.
    fn run(&self, job: &[u8], parts: Vec<Vec<u8>>, stop: &Stop) -> Result<Vec<Vec<u8>>>;
}

/// From a pass, its table and one part, to that part's state.
type Perform = fn(&[u8], &Table, &[u8]) -> Result<Vec<u8>>;

/// How to run a pass that came as bytes.
#[derive(Clone, Copy)]
pub struct PassKind {
    pub(crate) name: &'static str,
    perform: Perform,
}

impl PassKind {
    pub const fn of<P: Pass>() -> Self {
        Self {
            name: P::KIND,
            perform: |pass, table, part| {
                Ok(rmp_serde::to_vec_named(
                    &rmp_serde::from_slice::<P>(pass)?.run(table, rmp_serde::from_slice(part)?)?,
                )?)
            },
        }
    }

    pub const fn summary<S: Summary>() -> Self {
        Self::of::<Summarising<S>>()
    }
}

/// What all parts of a pass share. The pass itself follows it.
#[derive(Serialize, Deserialize)]
struct Header {
    version: String,
    kind: String,
    table_bytes: usize,
}

/// A pass and its table, on the machine that does some of its parts.
pub struct Job<'a> {
    kind: PassKind,
    table: Table,
    pass: &'a [u8],
}

impl<'a> Job<'a> {
    fn encode<P: Pass>(table: &Table, pass: &P) -> Result<Vec<u8>> {
        let table = rmp_serde::to_vec_named(&table.save()?)?;
        let header =
            Header { version: env!("CARGO_PKG_VERSION").into(), kind: P::KIND.into(), table_bytes: table.len() };
        Ok([rmp_serde::to_vec_named(&header)?, table, rmp_serde::to_vec_named(pass)?].concat())
    }

    pub fn decode(mut job: &'a [u8], registry: &Registry) -> Result<Self> {
        let (Header { version, kind, table_bytes }, own) = (rmp_serde::from_read(&mut job)?, env!("CARGO_PKG_VERSION"));
        ensure!(version == own, "the client has version {version} of sensift, but an executor has {own}");
        ensure!(table_bytes <= job.len(), "the job is cut short");
        let (table, pass) = job.split_at(table_bytes);
        Ok(Self {
            kind: registry.pass(&kind)?,
            table: rmp_serde::from_slice::<SavedTable>(table)?.load(registry)?,
            pass,
        })
    }

    pub fn perform(&self, part: &[u8]) -> Result<Vec<u8>> {
        (self.kind.perform)(self.pass, &self.table, part)
    }
}

impl Context<'_> {
    /// The run's cluster and the job for it, if there is one and it can do this pass.
    pub(super) fn for_cluster<P: Pass>(&self, table: &Table, pass: &P) -> Option<(&dyn Cluster, Vec<u8>)> {
        let cluster = self.resources.settings.cluster.as_deref().filter(|_| !table.is_held() && !pass.is_local())?;
        let checked = |job: Vec<u8>| Job::decode(&job, self.resources.registry).map(drop).map(|()| job);
        let job = Job::encode(table, pass).and_then(checked).inspect_err(|reason| {
            self.note_once(format!("A scan ran on this machine rather than the cluster: {reason}."));
        });
        Some((cluster, job.ok()?))
    }

    pub(super) fn pass_on_cluster<P: Pass>(
        &self,
        cluster: &dyn Cluster,
        job: &[u8],
        parts: &[P::Part],
        mut sink: impl FnMut(P::Output) -> Result<()>,
    ) -> Result<()> {
        let threads = &self.resources.threads;
        for parts in parts.chunks(if P::IS_BULKY { BULKY_PARTS_A_JOB } else { PARTS_A_JOB }) {
            let parts: Vec<_> = parts.iter().map(rmp_serde::to_vec_named).collect::<Result<_, _>>()?;
            let (count, outputs) = (parts.len(), threads.waiting(|| cluster.run(job, parts, &threads.stop))?);
            ensure!(outputs.len() == count, "the cluster answered {} of {count} parts", outputs.len());
            self.record(|record| {
                let work = record.cluster.get_or_insert_default();
                work.parts += count;
                work.bytes_back += outputs.iter().map(Vec::len).sum::<usize>();
            });
            outputs.into_iter().try_for_each(|output| sink(rmp_serde::from_slice(&output)?))?;
        }
        Ok(())
    }
}
