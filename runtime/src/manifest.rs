//! The contents of `run.json`.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::SavedNode;

pub(crate) const PROGRAM: &str = "sensift";
pub(crate) const FORMAT_VERSION: u32 = 1;

#[derive(Debug, Serialize)]
pub(crate) struct Manifest<'a> {
    #[serde(flatten)]
    pub contents: Contents,
    pub format_version: u32,
    pub version: &'static str,
    pub name: &'a str,
    pub seed: u64,
    pub seconds: f64,
    pub inputs: Vec<&'a InputFile>,
    pub outputs: Vec<Output>,
    pub nodes: &'a [NodeRecord],
    pub replay: Vec<SavedNode>,
}

/// The part that tells which files of a folder are a run's, and so may be replaced.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Contents {
    pub program: String,
    pub files: Vec<PathBuf>,
}

/// A saved table.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Output {
    pub name: String,
    /// `data`, or the kind of result table.
    pub kind: String,
    /// Its columns that `for_each` added.
    pub axes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InputFile {
    pub path: String,
    pub bytes: u64,
    /// The BLAKE3 hash of the content or, in a large archive, of the file's size and times. In a bucket, its ETag.
    pub fingerprint: String,
}

/// What executors did for a node.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct ClusterWork {
    pub parts: usize,
    pub bytes_back: usize,
}

/// What one node did.
#[derive(Clone, Debug, Default, Serialize)]
pub struct NodeRecord {
    pub name: String,
    pub op: &'static str,
    pub seconds: f64,
    /// Of its first output, or of its data if that output is a model.
    pub rows: usize,
    pub cached: bool,
    /// What it decided or did to the data, in plain words.
    pub notes: Vec<String>,
    /// The `--sample-rows` that repeats its sample, if it learned from one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sample_rows: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<ClusterWork>,
    /// Whether `for_each` made it and it is not the first, so that its notes mostly repeat.
    #[serde(skip)]
    pub is_later_copy: bool,
    #[serde(skip)]
    pub inputs: Vec<InputFile>,
    /// Its learned state, as JSON.
    #[serde(skip)]
    pub learned: Option<String>,
}
