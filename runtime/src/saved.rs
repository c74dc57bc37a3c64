//! Opens a run folder.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use sensift_schemas::{Column, Role, Schema};
use serde::Deserialize;
use serde_json::Value as Json;

use crate::folder::{MANIFEST, PIPELINE, table_file};
use crate::manifest::{FORMAT_VERSION, Output};
use crate::{Batch, InputFile, Table};

#[derive(Debug, Deserialize)]
pub struct SavedRun {
    #[serde(skip)]
    folder: PathBuf,
    format_version: u32,
    pub version: String,
    pub inputs: Vec<InputFile>,
    outputs: Vec<Output>,
}

impl SavedRun {
    pub fn open(folder: &Path) -> Result<Self> {
        let read = || anyhow::Ok(serde_json::from_slice::<Self>(&fs::read(folder.join(MANIFEST))?)?);
        let run = read().with_context(|| format!("{} is not a run folder", folder.display()))?;
        ensure!(
            run.format_version <= FORMAT_VERSION,
            "{} was saved by the later version {}",
            folder.display(),
            run.version
        );
        Ok(Self { folder: folder.to_owned(), ..run })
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
