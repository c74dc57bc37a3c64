//! Rows in a temporary file. The file has no name, so not even a kill leaves it behind.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context as _, Result};
use arrow::array::ArrayRef;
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

    fn column(&self, chunk: usize, column: usize) -> Result<ArrayRef> {
        let (rows, edges) = &self.chunks[chunk];
        let mut bytes = vec![0; (edges[column + 1] - edges[column]) as usize];
        let mut file = lock(&self.file);
        file.seek(SeekFrom::Start(edges[column]))
            .and_then(|_| file.read_exact(&mut bytes))
            .with_context(|| format!("cannot read a temporary file in {}", self.folder.display()))?;
        drop(file);
        let values = Packed::from_bytes(&bytes)?.0.remove(0);
        Ok(if values.len() == *rows { values } else { repeated(&values, 0, *rows)? })
    }
}

impl Source for Spill {
    fn read(&self, ranges: Vec<Range<usize>>, columns: Vec<usize>) -> Result<Chunks<'_>> {
        Ok(chain(self.lengths.group(ranges).into_iter().map(move |(at, ranges)| {
            let columns = columns.iter().map(|&column| self.column(at, column)).collect::<Result<_>>()?;
            let chunk = Chunk { rows: self.chunks[at].0, columns };
            Ok(Box::new(ranges.into_iter().map(move |rows| Ok(chunk.slice(rows.start, rows.len())))) as Chunks)
        })))
    }
}
