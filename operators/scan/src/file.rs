//! One data file.

use std::collections::HashSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::{DataType, Schema};

use crate::cells::{BadCell, Missing, convert, usable_type};
use crate::engine::Scan;
use crate::text::Dialect;

const PARQUET_MAGIC: &[u8] = b"PAR1";

/// A column, and the type to read it as: `Float64`, a timestamp, `Boolean` or `Utf8`.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub name: String,
    pub data_type: DataType,
}

pub struct DataFile {
    path: PathBuf,
    /// None for Parquet.
    dialect: Option<Dialect>,
    stored: Schema,
    missing: Missing,
    /// The columns that can be read.
    pub fields: Vec<Field>,
}

/// Rows as the file stores them. Decoding is apart from scanning, so that chunks can be decoded side by side.
pub struct Chunk {
    stored: RecordBatch,
    first_row: usize,
}

impl DataFile {
    /// Reads only as much as shows the columns. `separator` overrides the guess for a text file.
    pub fn open(path: &Path, separator: Option<u8>, missing: &Missing) -> Result<Self> {
        let describe = || {
            let mut magic = Vec::new();
            std::fs::File::open(path)?.take(PARQUET_MAGIC.len() as u64).read_to_end(&mut magic)?;
            let (dialect, stored, fields);
            if magic == PARQUET_MAGIC || path.extension().is_some_and(|extension| extension == "parquet") {
                dialect = None;
                stored = Scan::new(path, None, 1)?.stored_schema()?.as_ref().clone();
                let usable = |field: &arrow::datatypes::FieldRef| {
                    Some(Field { name: field.name().clone(), data_type: usable_type(field.data_type())? })
                };
                fields = stored.fields().iter().filter_map(usable).collect::<Vec<_>>();
            } else {
                let found = separator.map_or_else(|| Dialect::sniff(path), |separator| Ok(Dialect { separator }))?;
                (dialect, fields) = (Some(found), found.fields(path, missing)?);
                let as_text = |field: &Field| arrow::datatypes::Field::new(&field.name, DataType::Utf8, true);
                stored = Schema::new(fields.iter().map(as_text).collect::<Vec<_>>());
            }
            let mut names = HashSet::new();
            for Field { name, .. } in &fields {
                ensure!(names.insert(name), "two columns are named `{name}`");
            }
            Ok(Self { path: path.to_owned(), dialect, stored, missing: missing.clone(), fields })
        };
        describe().with_context(|| cannot_read(path))
    }

    /// The `wanted` columns, in the order of the file's rows.
    pub fn scan<'a>(
        &'a self,
        wanted: &[Field],
        batch_rows: usize,
    ) -> Result<Box<dyn Iterator<Item = Result<Chunk>> + Send + 'a>> {
        let start = || {
            let position = |Field { name, .. }: &Field| {
                self.stored.index_of(name).map_err(|_| anyhow!("it has no column `{name}`"))
            };
            let mut positions = wanted.iter().map(position).collect::<Result<Vec<_>>>()?;
            positions.sort_unstable();
            Scan::new(&self.path, self.dialect, batch_rows)?.batches(self.stored.clone(), positions)
        };
        let mut rows = 0;
        let number = move |stored: Result<RecordBatch>| {
            let explain = |error| {
                self.dialect.and_then(|dialect| dialect.find_damage(&self.path)).map_or(error, anyhow::Error::msg)
            };
            let stored = stored.map_err(explain).with_context(|| cannot_read(&self.path))?;
            let first_row = rows;
            rows += stored.num_rows();
            Ok(Chunk { stored, first_row })
        };
        Ok(Box::new(start().with_context(|| cannot_read(&self.path))?.map(number)))
    }

    /// An array for each of the `wanted` columns that the chunk was scanned for.
    pub fn decode(&self, chunk: &Chunk, wanted: &[Field]) -> Result<Vec<ArrayRef>> {
        let column = |Field { name, data_type }: &Field| {
            let stored =
                chunk.stored.column_by_name(name).with_context(|| format!("column `{name}` was not scanned"))?;
            convert(stored, data_type, &self.missing).map_err(|BadCell { row, complaint }| {
                anyhow!("{}, column `{name}`: {complaint}", self.locate(chunk.first_row + row))
            })
        };
        wanted.iter().map(column).collect()
    }

    /// Names the file, and the line or row in it.
    pub fn locate(&self, row: usize) -> String {
        match self.dialect.and_then(|dialect| dialect.line_of(&self.path, row)) {
            Some(line) => format!("{}, line {line}", self.path.display()),
            None => format!("{}, row {row}", self.path.display()),
        }
    }
}

fn cannot_read(path: &Path) -> String {
    format!("cannot read {}", path.display())
}
