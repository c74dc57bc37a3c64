//! How to run a plan.

use std::path::PathBuf;
use std::sync::Arc;

use crate::{Cache, Cluster, Stop};

/// Only `memory` and `sample_rows` can change a result, and only through the size of the learners' sample.
#[derive(Clone)]
pub struct Settings {
    pub threads: usize,
    pub batch_rows: usize,
    /// How many bytes the run may take.
    pub memory: u64,
    /// How many bytes of tables may stay in memory, if not a quarter of `memory`. Larger tables are scanned.
    pub held_bytes: Option<u64>,
    /// About how many rows learners get, if not as many as `memory` allows.
    pub sample_rows: Option<usize>,
    /// Where rows go that fit in no memory.
    pub spill_folder: PathBuf,
    pub cache: Option<Cache>,
    pub cluster: Option<Arc<dyn Cluster>>,
    pub stop: Stop,
}

impl Default for Settings {
    fn default() -> Self {
        // On many systems /tmp is itself memory.
        let on_disk = Some(PathBuf::from("/var/tmp")).filter(|it| std::env::var_os("TMPDIR").is_none() && it.is_dir());
        Self {
            threads: std::thread::available_parallelism().map_or(1, usize::from),
            batch_rows: 1 << 14,
            memory: u64::MAX,
            held_bytes: None,
            sample_rows: None,
            spill_folder: on_disk.unwrap_or_else(std::env::temp_dir),
            cache: None,
            cluster: None,
            stop: Stop::default(),
        }
    }
}
