//! A pipeline before it is checked.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use serde_json::Value as Json;

use super::{Plan, Problems, checker, params, yaml};
use crate::Registry;

const MOST_BYTES: u64 = 4 << 20;

#[derive(Clone, Debug)]
pub struct Pipeline {
    /// What messages call it.
    pub(super) file: PathBuf,
    pub(super) text: String,
    pub(super) settings: Vec<(String, String)>,
}

/// Writes a document in which all text is literal.
pub(super) fn to_yaml(mut document: Json) -> Result<String> {
    params::escape(&mut document);
    Ok(serde_saphyr::to_string(&document)?)
}

impl Pipeline {
    /// Paths in `text` start from the folder of `file`.
    pub fn from_text(file: impl Into<PathBuf>, text: &str) -> Self {
        Self { file: file.into(), text: text.to_owned(), settings: Vec::new() }
    }

    pub fn open(file: &Path) -> Result<Self> {
        let read = || {
            let (opened, mut text) = (File::open(file)?, String::new());
            ensure!(opened.metadata()?.len() <= MOST_BYTES, "it is over the limit of {} MiB", MOST_BYTES >> 20);
            opened.take(MOST_BYTES).read_to_string(&mut text)?;
            Ok(text)
        };
        let text = read().with_context(|| format!("cannot read the pipeline {}", file.display()))?;
        Ok(Self::from_text(file, &yaml::tidied(&text)))
    }

    /// A pipeline that a program put together. Its text is literal, and its paths start from the current folder.
    pub fn from_document(document: Json) -> Result<Self> {
        Ok(Self::from_text("pipeline.yaml", &to_yaml(document)?))
    }

    /// Overrides a param. A path given this way starts from the current folder.
    pub fn set(mut self, param: &str, value: &str) -> Self {
        self.settings.push((param.to_owned(), value.to_owned()));
        self
    }

    /// Finds every mistake that shows without reading rows.
    pub fn plan(&self, registry: &Registry) -> Result<Plan, Problems> {
        checker::check(self, registry).map_err(|mut problems| {
            problems.sort_by_key(|problem| (problem.span.as_ref().map(|span| span.start), problem.message.clone()));
            // Each copy of a node has the same mistakes.
            problems.dedup();
            Problems { file: self.file.display().to_string(), text: self.text.clone(), problems }
        })
    }
}
