//! One data file, whatever its format.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::Float64Type;
use sensift_schemas::quoted_list;

use crate::Overrides;
use crate::cells::{Builder, Field, Kind, Profile, Request, describe};
use crate::damage::contained;
use crate::format::{self, Contents, Opened};
use crate::stored::{self, Batches};
use crate::text::TextChunk;

/// How much is read at a time while a column's kind is still open.
const SURVEYED: ChunkSize = ChunkSize { bytes: 1 << 18, rows: 1024 };

pub struct DataFile {
    pub path: PathBuf,
    opened: Opened,
    overrides: Overrides,
    /// The columns that can be read.
    pub fields: Vec<Field>,
    positions: HashMap<String, usize>,
}

/// Text is cut by bytes, and Parquet by rows.
#[derive(Clone, Copy)]
pub struct ChunkSize {
    pub bytes: usize,
    pub rows: usize,
}

/// Rows as the file stores them. Decoding is apart from scanning, so that chunks can be decoded side by side.
pub struct Chunk(Piece);

enum Piece {
    Text(TextChunk),
    Stored { batch: RecordBatch, first_row: usize },
}

pub struct Decoded {
    pub columns: Vec<ArrayRef>,
    pub rows: usize,
    /// What was odd about the end of the file.
    pub note: Option<String>,
}

pub type Chunks<'a> = Box<dyn Iterator<Item = Result<Chunk>> + Send + 'a>;

fn cannot_read(path: &Path) -> String {
    format!("cannot read {}", path.display())
}

impl DataFile {
    /// Reads only as much as shows the columns.
    pub fn open(path: &Path, overrides: &Overrides) -> Result<Self> {
        let opened = format::open(path, overrides).with_context(|| cannot_read(path))?;
        let mut file = Self {
            path: path.into(),
            opened,
            overrides: overrides.clone(),
            fields: Vec::new(),
            positions: HashMap::new(),
        };
        if let Contents::Stored(table) = &file.opened.contents {
            let mut unreadable = Vec::new();
            for column in table.schema.fields() {
                match stored::field(column.name(), column.data_type()) {
                    Some(field) => file.fields.push(field),
                    None => unreadable.push(column.name()),
                }
            }
            let note = format!("Left out for holding lists, records or bytes: {}.", quoted_list(&unreadable));
            file.opened.notes.extend((!unreadable.is_empty()).then_some(note));
            let spelt = file.fields.iter().filter(|field| field.kind == Kind::Text);
            file.opened.profiles = spelt.map(|field| (field.name.clone(), Profile::new(&field.name))).collect();
            file.index_fields();
            file.profile_further(|_| true, 1)?;
        }
        file.judge();
        file.index_fields();
        let mut names = HashSet::new();
        for Field { name, .. } in &file.fields {
            ensure!(
                names.insert(name),
                "{}: two columns are named `{name}`; a text file can be given other `names` (--names)",
                cannot_read(path)
            );
        }
        Ok(file)
    }

    fn index_fields(&mut self) {
        self.positions = self.fields.iter().map(|field| field.name.clone()).zip(0..).collect();
    }

    /// Sets the fields from the profiles.
    fn judge(&mut self) {
        let Opened { contents, profiles, .. } = &self.opened;
        let trusts_comma = matches!(contents, Contents::Text(table) if table.suggests_decimal_commas());
        let judged = describe(profiles, self.overrides.decimal, trusts_comma);
        if matches!(contents, Contents::Text(_)) {
            self.fields = judged;
            return;
        }
        for (judged, (_, profile)) in judged.into_iter().zip(profiles) {
            // Whoever stored whole numbers as text meant them as names.
            let is_names = judged.kind == Kind::Number && profile.has_only_whole_numbers();
            if let Some(field) = self.fields.iter_mut().find(|field| field.name == judged.name) {
                *field = if is_names { Field::typed(&judged.name, Kind::Text) } else { judged };
            }
        }
    }

    /// Reads up to `most_chunks`, for as long as a wanted column is open.
    fn profile_further(&mut self, is_wanted: impl Fn(&str) -> bool, most_chunks: usize) -> Result<()> {
        let mut profiles = self.opened.profiles.clone();
        let mut open: Vec<_> = profiles.iter_mut().filter(|(name, it)| it.is_open() && is_wanted(name)).collect();
        if open.is_empty() {
            return Ok(());
        }
        let requests: Vec<Request> = open.iter().map(|(name, _)| Request::new(name, Kind::Text)).collect();
        for chunk in self.scan(&requests, SURVEYED)?.take(most_chunks) {
            for ((_, profile), cells) in open.iter_mut().zip(self.decode(&chunk?, &requests)?.columns) {
                let cells = cells.as_string::<i32>().iter().flatten();
                cells.for_each(|cell| profile.add(cell.as_bytes(), &self.overrides.missing));
            }
            if open.iter().all(|(_, profile)| !profile.is_open()) {
                break;
            }
        }
        self.opened.profiles = profiles;
        Ok(())
    }

    /// Reads on wherever the first rows leave a wanted column open: it was empty, or its dates fit two orders.
    pub fn survey(&mut self, is_wanted: impl Fn(&str) -> bool) -> Result<()> {
        if !matches!(&self.opened.contents, Contents::Text(table) if table.is_sampled_whole) {
            self.profile_further(is_wanted, usize::MAX)?;
            self.judge();
        }
        Ok(())
    }

    /// Whether the column has neither a name nor, as far as is known, a value.
    pub fn is_filler(&self, field: &Field) -> bool {
        field.kind == Kind::Blank
            && matches!(&self.opened.contents, Contents::Text(table) if table.unnamed.contains(&field.name))
    }

    /// The first number of a column. A typed file has to be read for it.
    pub fn first_number(&self, field: &Field) -> Result<Option<f64>> {
        if !field.is_typed || field.kind != Kind::Number {
            return Ok(field.first_number);
        }
        let requests = [Request::new(&field.name, Kind::Number)];
        let Some(chunk) = self.scan(&requests, SURVEYED)?.next() else { return Ok(None) };
        let numbers = self.decode(&chunk?, &requests)?.columns.remove(0);
        Ok(numbers.as_primitive::<Float64Type>().values().iter().copied().find(|number| !number.is_nan()))
    }

    fn position(&self, name: &str) -> Result<usize> {
        self.positions.get(name).copied().ok_or_else(|| {
            anyhow!(
                "{}: it has no column `{name}`; to do without it, list it under `ignore` (--ignore)",
                cannot_read(&self.path)
            )
        })
    }

    pub fn ensure_columns(&self, requests: &[Request]) -> Result<()> {
        requests.iter().try_for_each(|request| self.position(&request.name).map(drop))
    }

    /// How many rows it has, if it is Parquet.
    pub fn stored_rows(&self) -> Option<usize> {
        let Contents::Stored(table) = &self.opened.contents else { return None };
        table.parquet.as_ref().map(|parquet| parquet.rows())
    }

    /// Values of a column, among which are its lowest and highest, if the file tells them without being read.
    pub fn extents(&self, name: &str) -> Option<Vec<f64>> {
        let Contents::Stored(table) = &self.opened.contents else { return None };
        contained(|| Ok(table.parquet.as_ref().and_then(|parquet| parquet.extents(name)))).ok()?
    }

    /// The rows in the file's order. Of a typed file, only the requested columns are read.
    pub fn scan(&self, requests: &[Request], size: ChunkSize) -> Result<Chunks<'_>> {
        let Contents::Text(table) = &self.opened.contents else {
            return self.scan_rows(requests, [0..self.stored_rows().unwrap_or(usize::MAX)].into(), size.rows);
        };
        self.ensure_columns(requests)?;
        let chunks = table.chunks(size.bytes).with_context(|| cannot_read(&self.path))?;
        Ok(Box::new(
            chunks.map(|chunk| chunk.map(|it| Chunk(Piece::Text(it))).with_context(|| cannot_read(&self.path))),
        ))
    }

    /// The rows of the rising `ranges`, of a file that has [`DataFile::stored_rows`].
    pub fn scan_rows(
        &self,
        requests: &[Request],
        ranges: Vec<Range<usize>>,
        batch_rows: usize,
    ) -> Result<Chunks<'static>> {
        self.ensure_columns(requests)?;
        let (Contents::Stored(table), failure) = (&self.opened.contents, cannot_read(&self.path)) else {
            return Err(anyhow!("text cannot be read from the middle"));
        };
        let names = requests.iter().map(|request| request.name.as_str());
        let mut batches = Some(contained(|| table.batches(names, &ranges, batch_rows)).context(failure.clone())?);
        let expected = self.stored_rows().map(|_| ranges.iter().map(ExactSizeIterator::len).sum::<usize>());
        let (first, mut rows) = (ranges.first().map_or(0, |range| range.start), 0);
        let mut next = move |batches: &mut Batches| {
            let batch = batches.next().transpose()?;
            let start = rows;
            rows += batch.as_ref().map_or(0, RecordBatch::num_rows);
            ensure!(batch.is_some() || expected.is_none_or(|all| all == rows), "the file is damaged");
            Ok(batch.map(|batch| Chunk(Piece::Stored { first_row: first + start, batch })))
        };
        Ok(Box::new(std::iter::from_fn(move || {
            let mut open = batches.take()?;
            let chunk = contained(|| next(&mut open)).with_context(|| failure.clone()).transpose()?;
            batches = chunk.is_ok().then_some(open);
            Some(chunk)
        })))
    }

    /// An array for each of the `requests` that the chunk was scanned for.
    pub fn decode(&self, chunk: &Chunk, requests: &[Request]) -> Result<Decoded> {
        let (missing, line) = (&self.overrides.missing, self.opened.line);
        let positions = requests.iter().map(|request| self.position(&request.name)).collect::<Result<Vec<_>>>()?;
        let wanted =
            positions.into_iter().zip(requests).map(|(position, request)| (position, request, &self.fields[position]));
        let fault = |number: usize, problem: String| anyhow!("{}, {line} {number}{problem}", self.path.display());
        match (&chunk.0, &self.opened.contents) {
            (Piece::Text(chunk), Contents::Text(table)) => {
                let most_rows = chunk.lines.min(chunk.text.len() / self.fields.len().max(1)) + 1;
                let mut builders: Vec<_> = wanted
                    .map(|(position, request, field)| (position, Builder::new(request, field, missing, most_rows)))
                    .collect();
                let (rows, end) =
                    table.decode(chunk, &mut builders, missing).map_err(|(number, problem)| fault(number, problem))?;
                let note = end.map(|(number, ending)| ending.note(&format!("{line} {number}")));
                Ok(Decoded { columns: builders.into_iter().map(|(_, builder)| builder.finish()).collect(), rows, note })
            }
            (Piece::Stored { batch, first_row }, _) => {
                let column = |(_, request, field): (usize, &Request, &Field)| {
                    let array = batch.column_by_name(&request.name).context("a column was not scanned")?;
                    contained(|| stored::convert(array, request, field, missing))
                        .with_context(|| cannot_read(&self.path))?
                        .map_err(|(row, complaint)| fault(first_row + row + 1, format!(", {complaint}")))
                };
                Ok(Decoded { columns: wanted.map(column).collect::<Result<_>>()?, rows: batch.num_rows(), note: None })
            }
            (Piece::Text(_), Contents::Stored(_)) => Err(anyhow!("the chunk is of another file")),
        }
    }

    /// How the file is read, as a phrase.
    pub fn description(&self) -> String {
        let has_commas = self.fields.iter().any(Field::has_decimal_commas);
        format!("{}{}", self.opened.description, if has_commas { " and decimal commas" } else { "" })
    }

    /// What was skipped or left out on opening it.
    pub fn notes(&self) -> &[String] {
        &self.opened.notes
    }
}
