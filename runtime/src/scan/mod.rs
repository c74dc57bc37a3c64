//! Rows that are worked out again whenever they are read: a source, and layers that pick rows or add columns.

mod added;
mod chunks;
mod filtered;
mod packed;
mod ranges;

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use serde::{Deserialize, Serialize};

pub(crate) use added::{Added, Conversion};
pub use chunks::{Chunk, Chunks, Cursor, chain};
pub(crate) use filtered::{Filtered, FilteredColumn, Memories};
pub use packed::Packed;
pub use ranges::Ranges;

use crate::{Program, Registry, SavedProgram};

/// Stored rows, of which any can be read without those before.
pub trait Source: Send + Sync {
    /// The rows of `ranges`, one after another. `columns` are distinct, and there is at least one.
    fn read(&self, ranges: Vec<Range<usize>>, columns: Vec<usize>) -> Result<Chunks<'_>>;

    /// Its [`SourceKind`] and what that loads, if another process can read it too.
    fn save(&self) -> Option<(&'static str, serde_json::Value)> {
        None
    }
}

/// How to bring a saved source back.
#[derive(Clone, Copy)]
pub struct SourceKind {
    pub name: &'static str,
    pub load: fn(serde_json::Value) -> Result<Arc<dyn Source>>,
}

#[derive(Clone, Serialize, Deserialize)]
enum Layer<P> {
    /// Some of the rows below, in any order.
    Picked(Arc<Ranges>),
    /// The columns below, and others numbered from `first`.
    Added { first: usize, added: Arc<Added<P>> },
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Scan<S = Arc<dyn Source>, P = Program> {
    source: S,
    layers: Vec<Layer<P>>,
    width: usize,
}

pub(crate) type SavedScan = Scan<(String, serde_json::Value), SavedProgram>;

impl<S, P> Scan<S, P> {
    fn convert<T, Q>(&self, source: T, program: &dyn Fn(&P) -> Result<Q>) -> Result<Scan<T, Q>> {
        let layer = |layer: &Layer<P>| {
            Ok(match layer {
                Layer::Picked(ranges) => Layer::Picked(ranges.clone()),
                Layer::Added { first, added } => Layer::Added { first: *first, added: added.convert(program)?.into() },
            })
        };
        Ok(Scan { source, layers: self.layers.iter().map(layer).collect::<Result<_>>()?, width: self.width })
    }
}

impl SavedScan {
    pub fn load(&self, registry: &Registry) -> Result<Scan> {
        let (kind, source) = &self.source;
        self.convert((registry.source(kind)?.load)(source.clone())?, &|program| program.load(registry))
    }
}

impl Scan {
    pub fn new(source: Arc<dyn Source>, width: usize) -> Self {
        Self { source, layers: Vec::new(), width }
    }

    pub fn save(&self) -> Result<SavedScan> {
        let (kind, source) = self.source.save().context("its rows exist only in this process")?;
        self.convert((kind.to_owned(), source), &Program::save)
    }

    pub fn pick(&mut self, ranges: Ranges) {
        self.layers.push(Layer::Picked(ranges.into()));
    }

    /// Returns the numbers of the new columns.
    pub fn add(&mut self, added: Added<Program>) -> Range<usize> {
        let first = self.width;
        self.width += added.width();
        self.layers.push(Layer::Added { first, added: added.into() });
        first..self.width
    }

    pub fn top_filters(&self) -> Result<&Filtered<Program>> {
        if let Some(Layer::Added { added, .. }) = self.layers.last()
            && let Added::Filtered(filtered) = &**added
        {
            return Ok(filtered);
        }
        anyhow::bail!("the scan does not end in filters")
    }

    /// Any `columns`, in any order.
    pub fn read(&self, ranges: Vec<Range<usize>>, columns: &[usize]) -> Result<Chunks<'_>> {
        Below { source: &*self.source, layers: &self.layers }.read(ranges, columns)
    }
}

/// A scan up to some layer.
#[derive(Clone, Copy)]
struct Below<'a> {
    source: &'a dyn Source,
    layers: &'a [Layer<Program>],
}

impl<'a> Below<'a> {
    fn read(self, mut ranges: Vec<Range<usize>>, columns: &[usize]) -> Result<Chunks<'a>> {
        ranges.retain(|range| !range.is_empty());
        let mut distinct = columns.to_vec();
        distinct.sort_unstable();
        distinct.dedup();
        let places: Vec<usize> = columns.iter().map(|column| distinct.partition_point(|it| it < column)).collect();
        let chunks = self.read_rising(ranges, distinct)?;
        if places.iter().copied().eq(0..places.len()) {
            return Ok(chunks);
        }
        let arrange = move |Chunk { rows, columns }: Chunk| Chunk {
            rows,
            columns: places.iter().map(|&place| columns[place].clone()).collect(),
        };
        Ok(Box::new(chunks.map(move |chunk| chunk.map(&arrange))))
    }

    fn read_rising(self, ranges: Vec<Range<usize>>, mut columns: Vec<usize>) -> Result<Chunks<'a>> {
        if columns.is_empty() {
            return Ok(chunks::bare(ranges.iter().map(ExactSizeIterator::len).sum()));
        }
        let Some((top, layers)) = self.layers.split_last() else { return self.source.read(ranges, columns) };
        let below = Below { layers, ..self };
        match top {
            Layer::Picked(picked) => {
                below.read_rising(ranges.into_iter().flat_map(|range| picked.resolve(range)).collect(), columns)
            }
            Layer::Added { first, added } => {
                let own = columns.split_off(columns.partition_point(|column| column < first));
                if own.is_empty() {
                    return below.read_rising(ranges, columns);
                }
                added.read(below, ranges, columns, own.iter().map(|column| column - first).collect())
            }
        }
    }
}
