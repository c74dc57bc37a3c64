//! Rows in a temporary file. The file has no name, so not even a kill leaves it behind.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context as _, Result};
use arrow::array::{ArrayRef, UInt64Array};
use arrow::compute::take;
use sensift_schemas::{is_constant, repeated};

use crate::scan::{Chunk, Chunks, Packed, Ranges, Source, chain};
use crate::threads::lock;

pub(super) struct Spill {
    folder: PathBuf,
    file: Mutex<File>,
    /// For each chunk, its rows and where each of its columns starts and the last ends.
    chunks: Vec<(usize, Vec<u64>)>,
    lengths: Ranges,
}

fn cannot_write(folder: &Path) -> String {
    format!("cannot write a temporary file in {}; free some space there, or set TMPDIR", folder.display())
}

impl Spill {
    pub fn create(folder: &Path) -> Result<Self> {
        let file = tempfile::tempfile_in(folder).with_context(|| cannot_write(folder))?;
        Ok(Self { folder: folder.into(), file: file.into(), chunks: Vec::new(), lengths: Ranges::default() })
    }

    pub fn append(&mut self, Chunk { rows, columns }: Chunk) -> Result<()> {
        let file = self.file.get_mut().unwrap_or_else(PoisonError::into_inner);
        let mut edges = vec![file.stream_position()?];
        for column in columns {
            let bytes =
                Packed(vec![if is_constant(&column) { repeated(&column, 0, 1)? } else { column }]).to_bytes()?;
            file.write_all(&bytes).with_context(|| cannot_write(&self.folder))?;
            edges.push(edges[edges.len() - 1] + bytes.len() as u64);
        }
        self.chunks.push((rows, edges));
        Ok(())
    }

    pub fn finish(self) -> Self {
        Self { lengths: Ranges::of_lengths(self.chunks.iter().map(|(rows, _)| *rows)), ..self }
    }

    /// A constant column is stored as one value.
    fn stored(&self, chunk: usize, column: usize) -> Result<ArrayRef> {
        let (_, edges) = &self.chunks[chunk];
        let mut bytes = vec![0; (edges[column + 1] - edges[column]) as usize];
        let mut file = lock(&self.file);
        file.seek(SeekFrom::Start(edges[column]))
            .and_then(|_| file.read_exact(&mut bytes))
            .with_context(|| format!("cannot read a temporary file in {}", self.folder.display()))?;
        drop(file);
        Ok(Packed::from_bytes(&bytes)?.0.remove(0))
    }
}

/// A slice would keep its whole chunk in memory, and scattered rows would then keep the whole file.
fn copy_of(stored: &ArrayRef, rows: &Range<usize>) -> Result<ArrayRef> {
    Ok(match stored.len() {
        1 => repeated(stored, 0, rows.len())?,
        all if all == rows.len() => stored.clone(),
        _ => take(stored, &UInt64Array::from_iter_values(rows.start as u64..rows.end as u64), None)?,
    })
}

impl Source for Spill {
    fn read(&self, ranges: Vec<Range<usize>>, columns: Vec<usize>) -> Result<Chunks<'_>> {
        Ok(chain(self.lengths.group(ranges).into_iter().map(move |(at, ranges)| {
            let stored: Vec<ArrayRef> = columns.iter().map(|&column| self.stored(at, column)).collect::<Result<_>>()?;
            let chunk = move |rows: Range<usize>| {
                let columns = stored.iter().map(|values| copy_of(values, &rows)).collect::<Result<_>>()?;
                Ok(Chunk { rows: rows.len(), columns })
            };
            Ok(Box::new(ranges.into_iter().map(chunk)) as Chunks)
        })))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numbers;

    #[test]
    fn a_few_rows_keep_none_of_their_neighbours_in_memory() {
        let mut spill = Spill::create(&std::env::temp_dir()).unwrap();
        let columns = vec![numbers((0..10_000).map(f64::from).collect()), numbers(vec![7.0; 10_000])];
        spill.append(Chunk { rows: 10_000, columns }).unwrap();
        let read = spill.finish().read(vec![5..7], vec![0, 1]).unwrap().next().unwrap().unwrap().columns;
        assert_eq!(read, [numbers(vec![5.0, 6.0]), numbers(vec![7.0; 2])]);
        assert!(read.iter().all(|column| column.get_buffer_memory_size() < 1000));
    }
}
