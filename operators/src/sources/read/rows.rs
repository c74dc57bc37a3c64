//! Reads the rows of an archive, chunk by chunk, as the columns of its layout.

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use arrow::array::{Array, AsArray};
use arrow::datatypes::DataType;
use sensift_runtime::{Context, Mistakes};
use sensift_scan::{
    Chunk, ChunkSize, Chunks, DataFile, DateEvidence, DateOrder, Field, Kind, Request, is_number, partitions_of,
};
use sensift_schemas::{Column, Role, Schema, quoted_list};

use super::archive::{Archive, find_paths};
use super::clock::Memory;
use super::layout::{FILE_AS_UNIT, Layout};
use super::options::Read;
use super::plan::{Arranged, FilePlan, Origin};
use super::scanned::{Description, StoredFile};
use crate::columns::matching;

const MOST_ROWS: u64 = 1_000_000_000_000;

pub struct Reader<'a> {
    pub read: &'a Read,
    pub archive: Archive,
    pub layout: Layout,
    /// One for each file, with the values that its path gives.
    plans: Vec<(FilePlan, Vec<String>)>,
    /// Where the columns stand that were taken for text on the strength of their first rows.
    judged_text: Vec<usize>,
}

/// The rows of one chunk. Its time is as the file has it, until [`Reader::finish`].
pub struct Piece {
    pub file: usize,
    pub rows: Arranged,
    note: Option<String>,
    /// For each column judged as text, by how many its numbers outnumber its words.
    lead_of_numbers: Vec<i64>,
}

/// What the pieces so far leave behind.
#[derive(Default)]
pub struct Progress {
    pub rows: usize,
    clock: Memory,
    lead_of_numbers: Vec<i64>,
    notes: Vec<(usize, String)>,
}

fn field_of<'a>(file: &'a DataFile, name: &str) -> Option<&'a Field> {
    file.fields.iter().find(|field| field.name == name)
}

impl<'a> Reader<'a> {
    /// From the first rows of the first file.
    pub fn expected_schema(read: &Read, mistakes: &mut Mistakes) -> Option<Schema> {
        let mut own = Mistakes::default();
        let overrides = read.overrides(&mut own);
        let first = own.take("path", find_paths(read).and_then(|paths| DataFile::open(&paths[0], &overrides)));
        let archive = first.map(|first| Archive::new(vec![first]));
        let layout = archive.as_ref().map(|archive| Layout::new(read, archive, &mut own));
        // With a role misplaced, every later node would complain of the same thing.
        mistakes.absorb(own).then_some(layout?.schema)
    }

    pub fn open(read: &'a Read, context: &Context) -> Result<Self> {
        let mut mistakes = Mistakes::default();
        let overrides = read.overrides(&mut mistakes);
        let is_wanted = |name: &str| read.ignore.iter().all(|pattern| matching("", pattern, &[name]).is_err());
        let files = context.map(find_paths(read)?, |path| {
            let mut file = DataFile::open(&path, &overrides)?;
            file.survey(is_wanted).map(|()| file)
        })?;
        let archive = Archive::new(files);
        let layout = Layout::new(read, &archive, &mut mistakes);
        mistakes.into_result()?;
        let is_judged = |column: &Column| {
            let is_guess = |field: &Field| field.name == column.name && field.kind == Kind::Text && !field.is_typed;
            (column.role == Role::Target || layout.unused.contains(&column.name)) && archive.fields.iter().any(is_guess)
        };
        let judged_text =
            (0..layout.schema.columns.len()).filter(|&at| is_judged(&layout.schema.columns[at])).collect();
        let mut reader = Self { read, archive, layout, plans: Vec::new(), judged_text };
        let (files, time) = (&reader.archive.files, reader.layout.time.as_ref());
        let pool = DateEvidence::pooled(files.iter().filter_map(|file| Some(&field_of(file, &time?.name)?.dates)));
        let plans = files.iter().zip(reader.archive.short_names()).map(|(file, name)| {
            reader.plan(file, name, &pool).with_context(|| format!("cannot read {}", file.path.display()))
        });
        reader.plans = plans.collect::<Result<_>>()?;
        // A scan might reach a file only minutes into a run.
        reader.archive.files.iter().enumerate().try_for_each(|(at, file)| file.ensure_columns(&reader.requests(at)))?;
        ensure!(!reader.requests(0).is_empty(), "no column of {} is left to read", read.path.0.display());
        Ok(reader)
    }

    fn plan(&self, file: &DataFile, short_name: String, pool: &DateEvidence) -> Result<(FilePlan, Vec<String>)> {
        let (Layout { schema, unit_is_file, time, .. }, partitions) = (&self.layout, partitions_of(&file.path));
        let clock = time.as_ref().and_then(|time| Some(Request::new(time.clock.as_ref()?, Kind::Clock)));
        let (mut plan, mut constants) = (FilePlan { origins: Vec::new(), clock, is_absolute: false }, Vec::new());
        for Column { name, data_type, role, .. } in &schema.columns {
            let constant = if *unit_is_file && name == FILE_AS_UNIT {
                Some(short_name.clone())
            } else {
                let value = partitions.iter().find(|(key, _)| key == name).map(|(_, value)| value.clone());
                self.archive.is_partition(name).then(|| value.unwrap_or_default())
            };
            let kind = match data_type {
                DataType::Utf8 => Kind::Text,
                DataType::Float64 => Kind::Number,
                _ => Kind::Timestamp,
            };
            let mut request = Request { is_key: matches!(role, Role::Unit | Role::Time), ..Request::new(name, kind) };
            if let Some((time, field)) = time.as_ref().filter(|_| *role == Role::Time).zip(field_of(file, name)) {
                (request.kind, request.time_format) = (time.kind, self.read.time_format.clone());
                let is_stated = self.read.date_order.is_some() || request.time_format.is_some();
                request.date_order = if is_stated {
                    self.read.date_order
                } else {
                    field.dates.order(pool).map_err(|date| {
                    anyhow!("nothing in column `{name}` shows whether the day or the month comes first in `{date}`; set `date_order` (--date-order) to dmy, mdy or ymd")
                })?
                };
                plan.is_absolute = time.is_absolute(field, self.read);
                ensure!(
                    self.read.timezone.is_some()
                        || field.kind == Kind::Blank
                        || plan.is_absolute == time.zone.is_some(),
                    "`{name}` has a time zone in some files and none in others; give the missing one as `timezone` (--timezone)"
                );
            }
            plan.origins.push(if constant.is_some() {
                Origin::Constant(constants.len())
            } else {
                Origin::Stored(request)
            });
            constants.extend(constant);
        }
        Ok((plan, constants))
    }

    fn all_columns(&self) -> Vec<usize> {
        (0..self.layout.schema.columns.len()).collect()
    }

    fn requests(&self, file: usize) -> Vec<Request> {
        self.plans[file].0.requests_for(&self.layout.schema, &self.all_columns())
    }

    /// What a scan needs, if every row can be read without those before it.
    pub fn describe(&self, batch_rows: usize) -> Option<Description> {
        let (mut plans, mut files, time) = (Vec::new(), Vec::new(), self.layout.time.clone());
        self.judged_text.is_empty().then_some(())?;
        for (file, (plan, constants)) in self.archive.files.iter().zip(&self.plans) {
            time.as_ref().is_none_or(|time| !time.needs_memory(plan.is_absolute)).then_some(())?;
            plans.extend((!plans.contains(plan)).then(|| plan.clone()));
            let (rows, plan) = (file.stored_rows()?, plans.iter().position(|known| known == plan)?);
            files.push(StoredFile { path: file.path.clone(), rows, plan, constants: constants.clone() });
        }
        Some(Description {
            read: self.read.clone(),
            schema: self.layout.schema.clone(),
            time,
            plans,
            files,
            batch_rows,
        })
    }

    pub fn scan(&self, file: usize, size: ChunkSize) -> Result<Chunks<'_>> {
        self.archive.files[file].scan(&self.requests(file), size)
    }

    /// Chunks can be decoded side by side.
    pub fn decode(&self, file: usize, chunk: &Chunk) -> Result<Piece> {
        let ((plan, constants), mut decoded) =
            (&self.plans[file], self.archive.files[file].decode(chunk, &self.requests(file))?);
        let (note, rows) =
            (decoded.note.take(), plan.arrange(&self.layout.schema, &self.all_columns(), constants, decoded)?);
        let lead = |&position: &usize| {
            rows.columns[position]
                .as_string::<i32>()
                .iter()
                .flatten()
                .map(|cell| if is_number(cell.as_bytes()) { 1 } else { -1 })
                .sum()
        };
        Ok(Piece { file, lead_of_numbers: self.judged_text.iter().map(lead).collect(), rows, note })
    }

    /// Pieces must be finished in their order.
    pub fn finish(&self, piece: &mut Piece, progress: &mut Progress) -> Result<()> {
        piece.rows.finish_time(self.layout.time.as_ref(), &self.archive.files[piece.file].path, &mut progress.clock)?;
        progress.rows += piece.rows.columns[0].len();
        let note = piece.note.take().map(|note| (piece.file, note));
        progress.notes.extend(note.filter(|note| !progress.notes.contains(note)));
        progress.lead_of_numbers.resize(self.judged_text.len(), 0);
        progress.lead_of_numbers.iter_mut().zip(&piece.lead_of_numbers).for_each(|(total, lead)| *total += lead);
        Ok(())
    }

    /// Checks what only all the rows can show, and says what was skipped.
    pub fn conclude(&self, progress: Progress, context: &Context) -> Result<()> {
        ensure!(progress.rows > 0, "{} has no rows", self.read.path.0.display());
        ensure!(
            progress.rows as u64 <= MOST_ROWS,
            "{} has over the limit of {MOST_ROWS} rows",
            self.read.path.0.display()
        );
        // A sensor that begins with words, such as "warming up", is read again as numbers, to name the first word.
        if let Some((&position, _)) = self.judged_text.iter().zip(progress.lead_of_numbers).find(|(_, lead)| *lead > 0)
        {
            let requests = [Request::new(&self.layout.schema.columns[position].name, Kind::Number)];
            for file in &self.archive.files {
                let mut chunks = file.scan(&requests, ChunkSize { bytes: 1 << 20, rows: context.batch_rows() })?;
                chunks.try_for_each(|chunk| file.decode(&chunk?, &requests).map(drop))?;
            }
            bail!("column `{}` holds both words and numbers", requests[0].name);
        }
        let files = self.archive.files.iter().enumerate();
        let mut notes: Vec<(usize, &String)> =
            files.flat_map(|(index, file)| file.notes().iter().map(move |it| (index, it))).collect();
        notes.extend(progress.notes.iter().map(|(file, note)| (*file, note)));
        let names = self.archive.short_names();
        while let Some(&(_, note)) = notes.first() {
            let files: Vec<&String> =
                notes.extract_if(.., |(_, other)| *other == note).map(|(file, _)| &names[file]).collect();
            context.note(if names.len() == 1 { note.clone() } else { format!("In {}: {note}", quoted_list(&files)) });
        }
        let late: Vec<&String> = self.archive.late.iter().collect();
        if !late.is_empty() && self.read.sensors.is_none() {
            context.note(format!("Left out for not being in the first file: {}.", quoted_list(&late)));
        }
        Ok(())
    }

    /// The order of the parts of the time's dates, if they need one.
    pub fn date_order(&self) -> Option<DateOrder> {
        self.plans.iter().flat_map(|(plan, _)| &plan.origins).find_map(|origin| match origin {
            Origin::Stored(request) => request.date_order,
            Origin::Constant(_) => None,
        })
    }

    pub fn note_columns(&self, context: &Context) {
        if !self.layout.unused.is_empty() {
            context.note(format!("Not sensors, since they do not hold numbers: {}.", quoted_list(&self.layout.unused)));
        }
    }

    /// `name` proved to be the time.
    pub fn note_time(&self, name: &str, context: &Context) {
        let time = self.layout.time.as_ref();
        let clock = time.and_then(|time| time.clock.as_ref()).map_or(String::new(), |clock| format!(" with `{clock}`"));
        let epoch =
            time.and_then(|time| time.epoch).map_or(String::new(), |epoch| format!(", in {}", epoch.describe()));
        if self.read.time.is_empty() || !clock.is_empty() || !epoch.is_empty() {
            context.note(format!("Took `{name}`{clock} as the time{epoch}."));
        }
        if time.is_some_and(|time| time.may_be_days) {
            context.note(format!("`{name}` stays plain numbers; if they are a spreadsheet's days, set `time_unit` (--time-unit) to excel."));
        }
    }
}
