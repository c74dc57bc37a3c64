//! A filter, with its type and without.

use std::fmt;
use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

/// Computes one column from the present and past of others.
///
/// It never sees a later row, and starts each segment with a fresh memory, so it cannot read the future or another
/// unit. Its output must not depend on how the rows are cut into calls.
pub trait Filter: Clone + Serialize + DeserializeOwned + Send + Sync + 'static {
    /// Its name in a saved run.
    const KIND: &'static str;

    /// What it keeps of a segment's earlier rows.
    type Memory: Default + Serialize + DeserializeOwned + Send;

    /// Whether its memory lasts through the gaps within a unit, as a unit's age does.
    const SPANS_GAPS: bool = false;

    /// Whether any value depends on earlier rows. If none does, a scan can start anywhere.
    fn remembers(&self) -> bool {
        size_of::<Self::Memory>() > 0
    }

    /// How many rows pass, from a fresh memory, before its values are what they would be in mid-stream.
    fn warm_up(&self) -> usize {
        0
    }

    /// Appends a value to `output` for each row of `inputs`. A column with no inputs gets one of zeros, for its length.
    fn apply(&self, memory: &mut Self::Memory, inputs: &[&[f64]], output: &mut Vec<f64>);
}

trait Untyped: Send + Sync {
    fn kind(&self) -> &'static str;
    fn warm_up(&self) -> usize;
    fn spans_gaps(&self) -> bool;
    fn to_json(&self) -> Result<Json>;
    fn start(self: Arc<Self>) -> Box<dyn Active>;
}

/// A filter with its memory.
pub(super) trait Active: Send {
    fn apply(&mut self, inputs: &[&[f64]], output: &mut Vec<f64>);
    fn cross_gap(&mut self, is_new_unit: bool);
    fn memory(&self) -> Result<Vec<u8>>;
    fn restore(&mut self, memory: &[u8]) -> Result<()>;
}

impl<F: Filter> Untyped for F {
    fn kind(&self) -> &'static str {
        F::KIND
    }

    fn warm_up(&self) -> usize {
        Filter::warm_up(self)
    }

    fn spans_gaps(&self) -> bool {
        F::SPANS_GAPS
    }

    fn to_json(&self) -> Result<Json> {
        Ok(serde_json::to_value(self)?)
    }

    fn start(self: Arc<Self>) -> Box<dyn Active> {
        Box::new((self, F::Memory::default()))
    }
}

impl<F: Filter> Active for (Arc<F>, F::Memory) {
    fn apply(&mut self, inputs: &[&[f64]], output: &mut Vec<f64>) {
        self.0.apply(&mut self.1, inputs, output);
    }

    fn cross_gap(&mut self, is_new_unit: bool) {
        if is_new_unit || !F::SPANS_GAPS {
            self.1 = F::Memory::default();
        }
    }

    // MessagePack keeps NaN and the infinities, which JSON cannot.
    fn memory(&self) -> Result<Vec<u8>> {
        Ok(rmp_serde::to_vec(&self.1)?)
    }

    fn restore(&mut self, memory: &[u8]) -> Result<()> {
        self.1 = rmp_serde::from_slice(memory)?;
        Ok(())
    }
}

/// A [`Filter`] with its type forgotten.
#[derive(Clone)]
pub struct AnyFilter(Arc<dyn Untyped>);

impl AnyFilter {
    pub fn new(filter: impl Filter) -> Self {
        Self(Arc::new(filter))
    }

    pub fn kind(&self) -> &'static str {
        self.0.kind()
    }

    pub fn warm_up(&self) -> usize {
        self.0.warm_up()
    }

    pub fn spans_gaps(&self) -> bool {
        self.0.spans_gaps()
    }

    pub fn to_json(&self) -> Result<Json> {
        self.0.to_json()
    }

    pub(super) fn start(&self) -> Box<dyn Active> {
        self.0.clone().start()
    }
}

impl fmt::Debug for AnyFilter {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.kind())
    }
}

/// How to bring a saved filter back.
#[derive(Clone, Copy)]
pub struct FilterKind {
    pub name: &'static str,
    pub load: fn(Json) -> Result<AnyFilter>,
}

impl FilterKind {
    pub const fn of<F: Filter>() -> Self {
        Self { name: F::KIND, load: |json| Ok(AnyFilter::new(serde_json::from_value::<F>(json)?)) }
    }
}
