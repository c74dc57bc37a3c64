//! Rows on their way out of a scan.

use anyhow::{Context as _, Result};
use arrow::array::{ArrayRef, AsArray};
use arrow::compute::concat;
use arrow::datatypes::Float64Type;

const BARE_ROWS: usize = 1 << 14;

/// Some neighbouring rows of the columns that were asked for.
#[derive(Clone, Debug, Default)]
pub struct Chunk {
    pub rows: usize,
    pub columns: Vec<ArrayRef>,
}

pub type Chunks<'a> = Box<dyn Iterator<Item = Result<Chunk>> + Send + 'a>;

/// The chunks of each of `parts` in turn. A part is opened only once those before it are read.
pub fn chain<'a>(parts: impl Iterator<Item = Result<Chunks<'a>>> + Send + 'a) -> Chunks<'a> {
    Box::new(parts.flat_map(|part| part.unwrap_or_else(|error| Box::new([Err(error)].into_iter()))))
}

/// Rows with no columns.
pub(super) fn bare(rows: usize) -> Chunks<'static> {
    let chunk = move |start: usize| Ok(Chunk { rows: BARE_ROWS.min(rows - start), columns: Vec::new() });
    Box::new((0..rows).step_by(BARE_ROWS).map(chunk))
}

impl Chunk {
    pub fn slice(&self, start: usize, rows: usize) -> Self {
        Self { rows, columns: self.columns.iter().map(|column| column.slice(start, rows)).collect() }
    }
}

/// Hands out rows in the amounts that its reader wants, whatever chunks they come in.
pub struct Cursor<'a> {
    chunks: Chunks<'a>,
    current: Chunk,
    used: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(chunks: Chunks<'a>) -> Self {
        Self { chunks, current: Chunk::default(), used: 0 }
    }

    /// Moves on by at least one row and at most `most`. Returns the chunk that has them, and where they are in it.
    pub fn advance(&mut self, most: usize) -> Result<(&Chunk, std::ops::Range<usize>)> {
        while self.used == self.current.rows {
            self.current = self.chunks.next().context("the rows ended early; has a file changed?")??;
            self.used = 0;
        }
        let start = self.used;
        self.used = self.current.rows.min(start.saturating_add(most));
        Ok((&self.current, start..self.used))
    }

    /// At least one row and at most `most`, with nothing copied.
    pub fn take(&mut self, most: usize) -> Result<Chunk> {
        let (chunk, rows) = self.advance(most)?;
        Ok(if rows.len() == chunk.rows { chunk.clone() } else { chunk.slice(rows.start, rows.len()) })
    }

    /// The next `rows` of chunks that have `width` columns of numbers.
    pub fn take_numbers(&mut self, rows: usize, width: usize) -> Result<Vec<Vec<f64>>> {
        let (mut columns, mut left): (Vec<_>, _) = ((0..width).map(|_| Vec::with_capacity(rows)).collect(), rows);
        while left > 0 {
            let (chunk, taken) = self.advance(left)?;
            for (values, array) in columns.iter_mut().zip(&chunk.columns) {
                values.extend_from_slice(&array.as_primitive::<Float64Type>().values()[taken.clone()]);
            }
            left -= taken.len();
        }
        Ok(columns)
    }

    /// `rows` is at least 1.
    pub fn take_exactly(&mut self, rows: usize) -> Result<Chunk> {
        let (mut pieces, mut left) = (Vec::new(), rows);
        while left > 0 {
            pieces.push(self.take(left)?);
            left -= pieces[pieces.len() - 1].rows;
        }
        let join = |column: usize| concat(&pieces.iter().map(|it| it.columns[column].as_ref()).collect::<Vec<_>>());
        match &pieces[..] {
            [only] => Ok(only.clone()),
            _ => Ok(Chunk { rows, columns: (0..pieces[0].columns.len()).map(join).collect::<Result<_, _>>()? }),
        }
    }
}
