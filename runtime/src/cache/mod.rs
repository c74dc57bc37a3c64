//! Keeps each node's outputs between runs, under a hash of everything that they depend on.
//!
//! An entry is a small file that lists its columns, and each column is a file named by its content, so a column that
//! passes through many nodes is stored once. Every file is written whole and checked when read. A kill, a second run
//! or damage can therefore only cost a recomputation.

mod entries;
mod files;
mod keys;

use std::path::PathBuf;

use anyhow::Result;

pub(crate) use entries::Entries;
pub(crate) use keys::{Fingerprints, keys};

#[derive(Clone, Debug)]
pub struct Cache {
    pub folder: PathBuf,
    /// After a run, the files used longest ago are removed until the rest fit in this.
    pub most_bytes: u64,
}

impl Cache {
    /// How many bytes it holds.
    pub fn size(&self) -> Result<u64> {
        Ok(self.listing()?.iter().map(|file| file.bytes).sum())
    }

    pub fn clear(&self) -> Result<()> {
        self.shrink_to(0)
    }
}
