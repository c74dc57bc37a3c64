//! What a node's outputs depend on: the program, its options and seed, its files' content, and its inputs.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use blake3::{Hash, Hasher};
use serde_json::json;

use crate::threads::Threads;
use crate::{InputFile, Link, Plan, Settings};

const MOST_HASHED_BYTES: u64 = 500_000_000;

/// The files that one node reads, as they were before it ran.
pub(crate) struct Fingerprints {
    pub files: Vec<InputFile>,
    stamps: Vec<(PathBuf, Option<(u64, SystemTime)>)>,
}

fn stamp(path: &PathBuf) -> Option<(u64, SystemTime)> {
    fs::metadata(path).and_then(|metadata| Ok((metadata.len(), metadata.modified()?))).ok()
}

/// What the system knows of a file's history. No edit keeps its change time, which a program cannot set.
fn history(file: &File) -> std::io::Result<String> {
    let metadata = file.metadata()?;
    #[cfg(unix)]
    let changed =
        (std::os::unix::fs::MetadataExt::ctime(&metadata), std::os::unix::fs::MetadataExt::ctime_nsec(&metadata));
    #[cfg(not(unix))]
    let changed = metadata.created().ok();
    Ok(format!("{} {:?} {changed:?}", metadata.len(), metadata.modified()?))
}

fn fingerprint(path: &Path, is_large: bool) -> std::io::Result<InputFile> {
    let (file, mut hasher) = (File::open(path)?, Hasher::new());
    let bytes = file.metadata()?.len();
    if is_large {
        hasher.update(history(&file)?.as_bytes())
    } else {
        hasher.update_reader(file)?
    };
    Ok(InputFile { path: path.display().to_string(), bytes, fingerprint: hasher.finalize().to_string() })
}

impl Fingerprints {
    /// Hashes the content, since an edit can keep a file's size and date, unless that would cost a scan of an archive.
    pub fn of(paths: Vec<PathBuf>, remote: Vec<InputFile>, threads: &Threads) -> Result<Self> {
        let stamps: Vec<_> = paths.iter().map(|path| (path.clone(), stamp(path))).collect();
        let is_large = stamps.iter().filter_map(|(_, stamp)| Some(stamp.as_ref()?.0)).sum::<u64>() > MOST_HASHED_BYTES;
        let of_file =
            |path: &PathBuf| fingerprint(path, is_large).with_context(|| format!("cannot read {}", path.display()));
        Ok(Self { files: [threads.map(&paths, of_file)?, remote].concat(), stamps })
    }

    /// False if a file is still being written, so that what was read is not what was hashed.
    pub fn still_hold(&self, paths: &[PathBuf]) -> bool {
        paths.iter().map(|path| (path.clone(), stamp(path))).eq(self.stamps.iter().cloned())
    }
}

/// A key for each node. Its name is no part of it.
pub(crate) fn keys(plan: &Plan, fingerprints: &[Fingerprints], settings: &Settings) -> Vec<Hash> {
    // Two builds can share a version.
    let program = format!("{} {:?}", env!("CARGO_PKG_VERSION"), std::env::current_exe().ok().as_ref().and_then(stamp));
    // The memory decides which tables are held, and what learners are given.
    let program = format!("{program} {:?}", (settings.memory, settings.held_bytes, settings.sample_rows));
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
