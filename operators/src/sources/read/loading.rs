//! Reads a whole archive into memory, in order of unit and time.

use anyhow::Result;
use arrow::array::Array;
use sensift_runtime::{Batch, Context, Table};
use sensift_scan::ChunkSize;
use sensift_schemas::Role;

use super::rows::{Progress, Reader};
use crate::sources::arrange::{Origins, arrange};
use crate::timeline::cut_at_gaps;

const CHUNK_BYTES: usize = 1 << 20;

/// Also returns the gap in ticks, if there is a time.
pub fn load(reader: &Reader, context: &Context) -> Result<(Table, Option<f64>)> {
    let (files, size) = (reader.archive.files.len(), ChunkSize { bytes: CHUNK_BYTES, rows: context.batch_rows() });
    context.expect_steps(files);
    let contents = context.map(0..files, |file| {
        context.map(reader.scan(file, size)?, |chunk| reader.decode(file, &chunk?)).inspect(|_| context.step())
    })?;
    let (mut batches, mut progress) = (Vec::new(), Progress::default());
    let mut origins = Origins { paths: reader.archive.paths(), starts: Vec::new() };
    for pieces in contents {
        origins.starts.push(progress.rows);
        for mut piece in pieces {
            let (first_row, rows) = (progress.rows, piece.columns[0].len());
            reader.finish(&mut piece, &mut progress)?;
            for start in (0..rows).step_by(size.rows) {
                let columns = piece.columns.iter().map(|column| column.slice(start, size.rows.min(rows - start)));
                batches.push(Batch::new(columns.collect(), first_row + start));
            }
        }
    }
    reader.conclude(progress, context)?;
    let table = Table::new(reader.layout.schema.clone(), batches);
    let table = arrange(table, reader.layout.time_candidate.as_deref(), &origins, context)?;
    let table = table.retain_columns(|column| column.role != Role::Internal);
    let Some(time) = table.schema().first(Role::Time) else { return Ok((table, None)) };
    reader.note_time(&time.name, context);
    cut_at_gaps(&table, reader.read.gap.as_ref(), context).map(|(table, gap)| (table, Some(gap)))
}
