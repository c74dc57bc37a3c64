//! What a node's outputs depend on: the program, its options and seed, its files' content, and its inputs.

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Context, Result};
use blake3::{Hash, Hasher};
use serde_json::json;

use crate::threads::Threads;
use crate::{InputFile, Link, Plan};

/// The files that one node reads, as they were before it ran.
pub(crate) struct Fingerprints {
    pub files: Vec<InputFile>,
    stamps: Vec<(PathBuf, Option<(u64, SystemTime)>)>,
}

fn stamp(path: &PathBuf) -> Option<(u64, SystemTime)> {
    fs::metadata(path).and_then(|metadata| Ok((metadata.len(), metadata.modified()?))).ok()
}

impl Fingerprints {
    /// Hashes the content, since an edit can keep a file's size and date.
    pub fn of(paths: Vec<PathBuf>, threads: &Threads) -> Result<Self> {
        let stamps = paths.iter().map(|path| (path.clone(), stamp(path))).collect();
        let files = threads.map(&paths, |path| {
            let mut hasher = Hasher::new();
            File::open(path)
                .and_then(|file| hasher.update_reader(file).map(drop))
                .with_context(|| format!("cannot read {}", path.display()))?;
            Ok(InputFile {
                path: path.display().to_string(),
                bytes: hasher.count(),
                fingerprint: hasher.finalize().to_string(),
            })
        })?;
        Ok(Self { files, stamps })
    }

    /// False if a file is still being written, so that what was read is not what was hashed.
    pub fn still_hold(&self, paths: &[PathBuf]) -> bool {
        paths.iter().map(|path| (path.clone(), stamp(path))).eq(self.stamps.iter().cloned())
    }
}

/// A key for each node. Its name is no part of it.
pub(crate) fn keys(plan: &Plan, fingerprints: &[Fingerprints]) -> Vec<Hash> {
    // Two builds can share a version.
    let program = format!("{} {:?}", env!("CARGO_PKG_VERSION"), std::env::current_exe().ok().as_ref().and_then(stamp));
    let mut keys: Vec<Hash> = Vec::new();
    for (node, read) in plan.nodes.iter().zip(fingerprints) {
        let source = |link: &Link| json!([keys[link.node].to_string(), link.port, plan.nodes[link.node].axes]);
        let mut inputs: Vec<(&str, Vec<_>)> =
            node.inputs.iter().map(|(port, links)| (port.name, links.iter().map(source).collect())).collect();
        inputs.sort_by_key(|(port, _)| *port);
        let everything = json!([program, node.entry.about.name, node.options, plan.seed_of(node), read.files, inputs]);
        keys.push(blake3::hash(everything.to_string().as_bytes()));
    }
    keys
}
