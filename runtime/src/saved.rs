//! Opens a run folder.

use std::fs::{self, File};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use sensift_schemas::{Column, Role, Schema};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use crate::folder::{MANIFEST, PIPELINE, table_file};
use crate::manifest::{FORMAT_VERSION, Output};
use crate::{Batch, InputFile, SavedNode, Table};

#[derive(Debug, Deserialize)]
pub struct SavedRun {
    #[serde(skip)]
    folder: PathBuf,
    files: Vec<PathBuf>,
    pub version: String,
    pub inputs: Vec<InputFile>,
    outputs: Vec<Output>,
    replay: Vec<SavedNode>,
}

/// The part of the manifest that no later format may change.
#[derive(Deserialize)]
struct Versions {
    format_version: u32,
    version: String,
}

impl SavedRun {
    pub fn open(folder: &Path) -> Result<Self> {
        let is_no_run = || format!("{} is not a run folder", folder.display());
        let manifest = fs::read(folder.join(MANIFEST)).with_context(is_no_run)?;
        let Versions { format_version, version } = serde_json::from_slice(&manifest).with_context(is_no_run)?;
        ensure!(format_version <= FORMAT_VERSION, "{} was saved by the later version {version}", folder.display());
        Ok(Self { folder: folder.to_owned(), ..serde_json::from_slice(&manifest).with_context(is_no_run)? })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The files that the run saved.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.files.iter().map(|file| self.folder.join(file))
    }

    /// The nodes that hold models, in the order that they ran.
    pub fn model_nodes(&self) -> impl Iterator<Item = &SavedNode> {
        self.replay.iter().filter(|node| node.holds_models)
    }

    /// The nodes that the data of `node` passed through, from its source on.
    pub fn way_to<'a>(&'a self, node: &'a SavedNode) -> Vec<&'a SavedNode> {
        let (mut way, mut from) = (Vec::new(), &node.from);
        for earlier in self.replay.iter().rev() {
            if from.as_ref() == Some(&earlier.name) {
                way.insert(0, earlier);
                from = &earlier.from;
            }
        }
        way
    }

    /// What `node` learned, if anything.
    pub fn learned<T: DeserializeOwned>(&self, node: &SavedNode) -> Result<Option<T>> {
        let Some(learned) = &node.learned else { return Ok(None) };
        let path = self.folder.join(&learned.file);
        let read = || {
            let is_inside = matches!(learned.file.components().collect::<Vec<_>>()[..], [Component::Normal(_)]);
            ensure!(is_inside, "it is not in the run's folder");
            let state = fs::read(&path)?;
            ensure!(blake3::hash(&state).to_string() == learned.fingerprint, "it has changed since the run was saved");
            Ok(serde_json::from_slice(&state)?)
        };
        read().map(Some).with_context(|| format!("cannot read {}", path.display()))
    }

    /// The pipeline that ran.
    pub fn pipeline(&self) -> Result<Json> {
        let path = self.folder.join(PIPELINE);
        let read = || crate::plan::parse_yaml(&fs::read_to_string(&path)?).map_err(|problem| anyhow!(problem.message));
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    fn table(&self, output: &Output) -> Result<Table> {
        let reader = ParquetRecordBatchReaderBuilder::try_new(File::open(self.folder.join(table_file(&output.name)))?)?;
        let role = |name: &String| if output.axes.contains(name) { Role::Axis } else { Role::Other };
        let columns = reader
            .schema()
            .fields()
            .iter()
            .map(|field| Column::new(field.name(), field.data_type().clone(), role(field.name())))
            .collect();
        let batches = reader.build()?.map(|batch| Ok(Batch::new(batch?.columns().to_vec(), 0)));
        Ok(Table::new(Schema::new(columns), batches.collect::<Result<_>>()?))
    }

    /// The result tables of one kind, each with its name.
    pub fn tables(&self, kind: &str) -> Result<Vec<(&str, Table)>> {
        let outputs = self.outputs.iter().filter(|output| output.kind == kind);
        let named = |name: &str| format!("cannot read {}", self.folder.join(table_file(name)).display());
        outputs
            .map(|output| Ok((output.name.as_str(), self.table(output).with_context(|| named(&output.name))?)))
            .collect()
    }
}
