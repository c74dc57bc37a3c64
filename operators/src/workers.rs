//! Lends a node's threads to a kernel.

use sensift_kernels::workers::Workers;
use sensift_runtime::Context;

pub struct Lent<'a>(pub &'a Context<'a>);

impl Workers for Lent<'_> {
    type Error = anyhow::Error;

    fn map<T: Send, U: Send>(&self, items: Vec<T>, work: impl Fn(T) -> U + Sync) -> anyhow::Result<Vec<U>> {
        self.0.map(items, |item| Ok(work(item)))
    }
}
