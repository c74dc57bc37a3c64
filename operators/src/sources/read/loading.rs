//! Makes a table of an archive, in order of unit and time.

use std::sync::Arc;

use anyhow::Result;
use sensift_runtime::{Batch, Context, Table};
use sensift_scan::{Chunk, ChunkSize, is_remote};
use sensift_schemas::Role;

use super::rows::{Progress, Reader};
use super::scanned::{Description, ScannedArchive};
use crate::segments::cut_at_gaps;
use crate::sources::arrange::{Origins, arrange};

const CHUNK_BYTES: usize = 1 << 20;
/// Files up to this size are decoded side by side, and larger ones a chunk at a time.
const SMALL_FILE_BYTES: u64 = 8 << 20;
/// A file of this many rows is worth opening for each column.
const LONG_FILE_ROWS: usize = 1 << 15;

/// Decodes every file once, into memory or onto disk. Also returns the rows of each file.
fn decode_all(reader: &Reader, context: &Context) -> Result<(Table, Vec<usize>)> {
    type Chunks<'a> = Box<dyn Iterator<Item = Result<Chunk>> + Send + 'a>;
    let (files, size) = (&reader.archive.files, ChunkSize { bytes: CHUNK_BYTES, rows: context.batch_rows() });
    let tasks = (0..files.len()).flat_map(|file| -> Box<dyn Iterator<Item = (usize, Option<Result<Chunk>>)> + Send> {
        if files.len() > 1 && files[file].path.metadata().is_ok_and(|it| it.len() <= SMALL_FILE_BYTES) {
            return Box::new([(file, None)].into_iter());
        }
        let chunks: Chunks = reader.scan(file, size).unwrap_or_else(|error| Box::new([Err(error)].into_iter()));
        Box::new(chunks.map(move |chunk| (file, Some(chunk))))
    });
    let decode = |(file, chunk): (usize, Option<Result<Chunk>>)| match chunk {
        Some(chunk) => Ok(vec![reader.decode(file, &chunk?)?]),
        None => reader.scan(file, size)?.map(|chunk| reader.decode(file, &chunk?)).collect(),
    };
    let (mut table, mut lengths) = (context.collector(reader.layout.schema.clone()), vec![0; files.len()]);
    let mut progress = Progress::default();
    context.stream(tasks, decode, |pieces| {
        for mut piece in pieces {
            let first_row = progress.rows;
            reader.finish(&mut piece, &mut progress)?;
            lengths[piece.file] += progress.rows - first_row;
            Batch::cut(&piece.rows.columns, first_row, size.rows).try_for_each(|batch| table.push(batch))?;
        }
        Ok(())
    })?;
    reader.conclude(progress, context)?;
    if context.has_cluster() {
        context.note("These files were read on this machine. A cluster scans Parquet as `sensift convert` writes it.");
    }
    Ok((table.finish(), lengths))
}

/// Leaves the rows in their files, unless they fit in memory.
fn scan(reader: &Reader, description: Description, context: &Context) -> Result<(Table, Vec<usize>)> {
    let lengths: Vec<usize> = description.files.iter().map(|file| file.rows).collect();
    let mut progress = Progress::default();
    let rows = lengths.iter().fold(0, |all: usize, &rows| all.saturating_add(rows));
    progress.rows = rows;
    reader.conclude(progress, context)?;
    let table = Table::from_source(reader.layout.schema.clone(), Arc::new(ScannedArchive::new(description)), rows);
    if context.has_cluster() || !context.may_hold(table.bytes()) {
        return Ok((table, lengths));
    }
    let are_long = rows / lengths.len() >= LONG_FILE_ROWS && !is_remote(&reader.read.path.0);
    Ok((if are_long { context.hold_by_column(&table)? } else { context.hold(&table)? }, lengths))
}

/// Also returns the gap in ticks, if there is a time.
pub fn load(reader: &Reader, context: &Context) -> Result<(Table, Option<f64>)> {
    let (table, lengths) = match reader.describe(context.batch_rows()) {
        Some(description) => scan(reader, description, context)?,
        None => decode_all(reader, context)?,
    };
    let starts = lengths.iter().scan(0, |end, rows| Some(std::mem::replace(end, *end + rows))).collect();
    let origins = Origins { paths: reader.archive.paths(), starts };
    let table = arrange(table, reader.layout.time_candidate.as_deref(), &origins, context)?;
    let table = table.retain_columns(|column| column.role != Role::Internal);
    let Some(time) = table.schema().first(Role::Time) else { return Ok((table, None)) };
    reader.note_time(&time.name, context);
    cut_at_gaps(&table, reader.read.gap.as_ref(), context).map(|(table, gap)| (table, Some(gap)))
}
