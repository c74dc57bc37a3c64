//! Work on a table in parts that stand alone, so that each can run on any thread or machine.

mod checkpoints;
mod fetch;
mod remote;
mod summary;

use std::ops::Range;

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use remote::{Cluster, Job, PassKind};
pub use summary::{Block, Stretch, Summary};

use crate::{Context, Table};

/// A scan keeps a page of each column, a dictionary and a few batches.
const SCAN_BYTES_A_COLUMN: u64 = 3 << 20;
/// Long enough that opening files and skipping to a row cost little beside it.
pub const PART_ROWS: usize = 1 << 20;
/// For a pass that gives back its rows, so that few are on their way at once.
pub const BULKY_PART_ROWS: usize = 1 << 17;

/// The passes that the runtime makes itself.
pub(crate) const PASSES: &[PassKind] = &[PassKind::of::<fetch::Fetch>(), PassKind::of::<checkpoints::Checkpoints>()];

/// One reading of a table. To run on a cluster it must be among the [`Operator::PASSES`](crate::Operator::PASSES) of
/// some operator.
pub trait Pass: Serialize + DeserializeOwned + Sync {
    /// Tells it from every other pass.
    const KIND: &'static str;
    /// Whether its outputs grow with the rows.
    const IS_BULKY: bool = false;

    type Part: Serialize + DeserializeOwned + Send;
    type Output: Serialize + DeserializeOwned + Send;

    /// How many of the table's columns a part reads at once.
    fn width(&self, table: &Table) -> usize {
        table.schema().columns.len()
    }

    /// Whether it needs something that only this process has.
    fn is_local(&self) -> bool {
        false
    }

    fn run(&self, table: &Table, part: Self::Part) -> Result<Self::Output>;
}

/// `rows` in parts of `length`.
pub fn parts(rows: Range<usize>, length: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    rows.clone().step_by(length).map(move |start| start..rows.end.min(start + length))
}

impl Context<'_> {
    /// Runs `pass` on each of `parts` side by side, and hands the outputs to `sink` in order.
    pub fn pass<P: Pass>(
        &self,
        table: &Table,
        pass: &P,
        parts: Vec<P::Part>,
        mut sink: impl FnMut(P::Output) -> Result<()>,
    ) -> Result<()> {
        self.expect_steps(parts.len());
        let sink = |output| sink(output).inspect(|()| self.step());
        if let Some((cluster, job)) = self.for_cluster(table, pass) {
            return self.pass_on_cluster::<P>(cluster, &job, &parts, sink);
        }
        let run = |part| {
            let _scan = (!table.is_held()).then(|| self.reserve(pass.width(table) as u64 * SCAN_BYTES_A_COLUMN));
            pass.run(table, part)
        };
        self.stream(parts, run, sink)
    }

    /// The outputs of [`Context::pass`], for a pass whose outputs are small.
    pub fn outputs<P: Pass>(&self, table: &Table, pass: &P, parts: Vec<P::Part>) -> Result<Vec<P::Output>> {
        let mut outputs = Vec::new();
        self.pass(table, pass, parts, |output| {
            outputs.push(output);
            Ok(())
        })?;
        Ok(outputs)
    }
}
