//! An archive of Parquet files as a source of rows, any of which can be read without those before.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use sensift_runtime::{Chunk, Chunks, Mistakes, Ranges, Source, SourceKind, chain};
use sensift_scan::{DataFile, Overrides};
use sensift_schemas::Schema;
use serde::{Deserialize, Serialize};

use super::clock::{Memory, TimeSource};
use super::options::Read;
use super::plan::FilePlan;

pub const ARCHIVE: SourceKind =
    SourceKind { name: "archive", load: |saved| Ok(Arc::new(ScannedArchive::new(serde_json::from_value(saved)?))) };

/// Batches have about this many cells, and at most the run's rows.
const BATCH_CELLS: usize = 1 << 19;

#[derive(Serialize, Deserialize)]
pub struct StoredFile {
    pub path: PathBuf,
    pub rows: usize,
    /// Which of the plans is its own. Most files share one.
    pub plan: usize,
    /// For each of the schema's columns that its path gives, the value.
    pub constants: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Description {
    pub read: Read,
    pub schema: Schema,
    pub time: Option<TimeSource>,
    pub plans: Vec<FilePlan>,
    pub files: Vec<StoredFile>,
    pub batch_rows: usize,
}

pub struct ScannedArchive {
    description: Description,
    overrides: Overrides,
    lengths: Ranges,
}

impl ScannedArchive {
    pub fn new(description: Description) -> Self {
        let lengths = Ranges::of_lengths(description.files.iter().map(|file| file.rows));
        Self { overrides: description.read.overrides(&mut Mistakes::default()), lengths, description }
    }

    fn read_file(&self, file: usize, ranges: Vec<Range<usize>>, columns: Vec<usize>) -> Result<Chunks<'_>> {
        let Description { schema, time, plans, files, batch_rows, .. } = &self.description;
        let StoredFile { path, rows, plan, constants } = &files[file];
        let (plan, mut opened) = (&plans[*plan], DataFile::open(path, &self.overrides)?);
        ensure!(opened.stored_rows() == Some(*rows), "{} has changed since the run began", path.display());
        let requests = plan.requests_for(schema, &columns);
        opened.survey(|name| requests.iter().any(|request| request.name == name))?;
        let mut chunks = opened.scan_rows(&requests, ranges, (BATCH_CELLS / columns.len()).clamp(1, *batch_rows))?;
        let mut next = move || {
            let Some(chunk) = chunks.next() else { return Ok(None) };
            let decoded = opened.decode(&chunk?, &requests)?;
            let (rows, mut piece) = (decoded.rows, plan.arrange(schema, &columns, constants, decoded)?);
            piece.finish_time(time.as_ref(), path, &mut Memory::default())?;
            Ok(Some(Chunk { rows, columns: piece.columns }))
        };
        Ok(Box::new(std::iter::from_fn(move || next().transpose())))
    }
}

impl Source for ScannedArchive {
    fn read(&self, ranges: Vec<Range<usize>>, columns: Vec<usize>) -> Result<Chunks<'_>> {
        let files = self.lengths.group(ranges).into_iter();
        Ok(chain(files.map(move |(file, ranges)| self.read_file(file, ranges, columns.clone()))))
    }

    fn save(&self) -> Option<(&'static str, serde_json::Value)> {
        Some((ARCHIVE.name, serde_json::to_value(&self.description).ok()?))
    }
}
