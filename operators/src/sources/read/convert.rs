//! The job behind `sensift convert`: `read`, with the rows going to a Parquet file in place of memory.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use anyhow::{Result, ensure};
use arrow::array::AsArray;
use arrow::datatypes::Float64Type;
use schemars::JsonSchema;
use sensift_runtime::{About, Context, Family, Intake, Mistakes, Operator, ParquetFile, Port, Value};
use sensift_scan::{Chunk, ChunkSize, Missing, to_numbers};
use sensift_schemas::{Role, Schema, counted};
use serde::Deserialize;

use super::archive::find_paths;
use super::loading::load;
use super::options::Read;
use super::rows::{Progress, Reader};
use crate::sources::arrange::Steps;
use crate::staging::write_whole;

/// Each chunk becomes a row group.
const CHUNK: ChunkSize = ChunkSize { bytes: 4 << 20, rows: 1 << 16 };

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Convert {
    read: Read,
    out: PathBuf,
}

/// What each chunk hands to the next, between being decoded and being encoded.
#[derive(Default)]
struct Baton {
    progress: Progress,
    steps: Steps,
    latest: Option<(f64, usize)>,
}

#[derive(Debug, thiserror::Error)]
#[error("the rows are out of order")]
struct OutOfOrder;

/// Writes the rows as they come, and returns how many there were.
fn stream(reader: &Reader, path: &Path, context: &Context) -> Result<usize> {
    let (schema, candidate) = (&reader.layout.schema, reader.layout.time_candidate.as_ref());
    let time = schema.columns.iter().position(|column| column.role == Role::Time || Some(&column.name) == candidate);
    let (mut file, encoder) = ParquetFile::create(path, schema)?;
    let (start, mut last) = sync_channel(1);
    let _ = start.send(Baton::default());
    let chunks = (0..reader.archive.files.len()).flat_map(|file| {
        reader
            .scan(file, CHUNK)
            .unwrap_or_else(|error| Box::new([Err(error)].into_iter()))
            .map(move |chunk| (file, chunk))
    });
    let relay = chunks.map(|chunk| {
        let (onward, next) = sync_channel(1);
        (chunk, std::mem::replace(&mut last, next), onward)
    });
    // Waiting for the baton cannot starve the chunk before, since this is the run's only node.
    let work = |((file, chunk), before, onward): ((usize, Result<Chunk>), Receiver<Baton>, SyncSender<Baton>)| {
        let mut piece = reader.decode(file, &chunk?)?;
        let mut baton = before.recv()?;
        reader.finish(&mut piece, &mut baton.progress)?;
        if let Some(time) = time {
            for &time in
                to_numbers(&piece.rows.columns[time], &Missing::default())?.as_primitive::<Float64Type>().values()
            {
                baton.steps.add(&mut baton.latest, time, file);
            }
        }
        ensure!(baton.steps.is_in_order() || candidate.is_some(), OutOfOrder);
        let _ = onward.send(baton);
        encoder.encode([&piece.rows.columns[..]])
    };
    context.stream(relay, work, |group| file.append(group))?;
    file.close()?;
    let Baton { progress, steps, .. } = last.recv()?;
    let (rows, time) = (progress.rows, time.filter(|_| candidate.is_none() || steps.looks_like_time()));
    ensure!(time.is_none() || steps.is_in_order(), OutOfOrder);
    reader.conclude(progress, context)?;
    if let Some(time) = time {
        steps.report(&schema.columns[time].name, context);
        reader.note_time(&schema.columns[time].name, context);
    }
    Ok(rows)
}

/// Rows that have to be sorted are loaded first.
fn write(reader: &Reader, path: &Path, context: &Context) -> Result<usize> {
    if reader.layout.schema.with_roles(&[Role::Unit, Role::Internal]).is_empty() {
        match stream(reader, path, context) {
            Err(error) if error.is::<OutOfOrder>() => {}
            outcome => return outcome,
        }
    }
    let (table, _) = load(reader, context)?;
    context.write_parquet(&table, path).map(|()| table.len())
}

impl Operator for Convert {
    const ABOUT: About = About { name: "convert", family: Family::Sources, example: "" };
    const INPUTS: &'static [Port] = &[];
    const OUTPUTS: &'static [Port] = &[];
    const INTAKE: Intake = Intake::Stream;

    fn check(&self, _: Option<&Schema>, mistakes: &mut Mistakes) -> Option<Schema> {
        let (shown, existing) = (self.out.display(), self.out.canonicalize().ok());
        let is_input = |path: &PathBuf| existing.is_some() && path.canonicalize().ok() == existing;
        if !self.out.extension().is_some_and(|found| found.eq_ignore_ascii_case("parquet") || found == "pq") {
            mistakes.add("out", format!("the name of the file to write must end in .parquet, and {shown} does not"));
        } else if find_paths(&self.read).is_ok_and(|paths| paths.iter().any(is_input)) {
            mistakes.add("out", format!("{shown} is among the files to read; write to another place"));
        }
        self.read.check(None, mistakes)
    }

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        let reader = Reader::open(&self.read, context)?;
        let rows = write_whole(&self.out, |path| write(&reader, path, context))?;
        context.note(format!("Wrote {} to {}", counted(rows, "row"), self.out.display()));
        Ok(Vec::new())
    }
}
