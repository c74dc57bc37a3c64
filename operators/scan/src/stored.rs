//! Files that state their columns' types: Parquet and Arrow IPC.

use std::fs::File;
use std::io::BufReader;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use arrow::array::{Array, ArrayRef, AsArray, Float64Array, RecordBatch};
use arrow::compute::{CastOptions, cast, cast_with_options};
use arrow::datatypes::{DataType, Float32Type, Float64Type, SchemaRef, TimeUnit, TimestampMicrosecondType};
use arrow::ipc::reader::{FileReader, StreamReader};
use sensift_schemas::Stretches;

use crate::cells::{Builder, Field, Kind, Missing, Request};
use crate::limits::check_columns;
use crate::row_groups::ParquetFile;

pub(crate) type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Container {
    Parquet,
    ArrowFile,
    ArrowStream,
}

pub(crate) struct StoredTable {
    path: PathBuf,
    container: Container,
    pub parquet: Option<ParquetFile>,
    pub schema: SchemaRef,
}

/// The field that a stored column is read as, or none for lists and the like.
pub(crate) fn field(name: &str, stored: &DataType) -> Option<Field> {
    let kind = match stored {
        DataType::Dictionary(_, values) => return field(name, values),
        DataType::Timestamp(_, zone) => {
            return Some(Field { zone: zone.clone(), ..Field::typed(name, Kind::Timestamp) });
        }
        DataType::Date32 | DataType::Date64 => Kind::Date,
        DataType::Time32(_) | DataType::Time64(_) => Kind::Clock,
        DataType::Boolean => Kind::Boolean,
        DataType::Null => Kind::Blank,
        DataType::Duration(_) => Kind::Number,
        _ if stored.is_string() => Kind::Text,
        _ if stored.is_numeric() => Kind::Number,
        _ => return None,
    };
    Some(Field::typed(name, kind))
}

impl StoredTable {
    pub fn open(path: &Path, container: Container) -> Result<Self> {
        if container != Container::Parquet {
            crate::ipc::check_lengths(path, container == Container::ArrowFile)?;
        }
        let parquet = (container == Container::Parquet).then(|| ParquetFile::open(path)).transpose()?;
        let schema = match (&parquet, container) {
            (Some(parquet), _) => parquet.schema(),
            (_, Container::ArrowFile) => FileReader::try_new(File::open(path)?, None)?.schema(),
            _ => StreamReader::try_new(File::open(path)?, None)?.schema(),
        };
        check_columns(schema.fields().len())?;
        Ok(Self { path: path.into(), container, parquet, schema })
    }

    /// Decodes only the columns called `names` and, of Parquet, only the rows of `ranges`.
    pub fn batches<'a>(
        &self,
        names: impl Iterator<Item = &'a str>,
        ranges: &[Range<usize>],
        rows: usize,
    ) -> Result<Batches> {
        let mut positions = names.map(|name| self.schema.index_of(name)).collect::<Result<Vec<_>, _>>()?;
        positions.sort_unstable();
        let file = || File::open(&self.path).map(BufReader::new);
        Ok(match (&self.parquet, self.container) {
            (Some(parquet), _) => parquet.batches(ranges, positions, rows)?,
            (_, Container::ArrowFile) => {
                Box::new(FileReader::try_new(file()?, Some(positions))?.map(|batch| Ok(batch?)))
            }
            _ => Box::new(StreamReader::try_new(file()?, Some(positions))?.map(|batch| Ok(batch?))),
        })
    }
}

/// With NaN for a missing value.
pub fn to_numbers(array: &dyn Array, missing: &Missing) -> Result<ArrayRef> {
    let per_second = match array.data_type() {
        DataType::Time32(unit) | DataType::Time64(unit) | DataType::Duration(unit) => Some(match unit {
            TimeUnit::Second => 1.0,
            TimeUnit::Millisecond => 1e3,
            TimeUnit::Microsecond => 1e6,
            TimeUnit::Nanosecond => 1e9,
        }),
        _ => None,
    };
    let numbers = match (per_second, array.as_primitive_opt::<Float32Type>()) {
        (Some(_), _) => cast(&cast(array, &DataType::Int64)?, &DataType::Float64)?,
        // What loggers mostly store. The general cast checks each value, and so does not vectorise.
        (_, Some(singles)) => std::sync::Arc::new(singles.unary::<_, Float64Type>(f64::from)),
        _ => cast(array, &DataType::Float64)?,
    };
    let (numbers, scale) = (numbers.as_primitive::<Float64Type>(), per_second.unwrap_or(1.0));
    if per_second.is_none() && numbers.null_count() == 0 && !missing.changes_any(numbers.values()) {
        return Ok(std::sync::Arc::new(numbers.clone()));
    }
    let mut values: Vec<f64> = numbers.values().iter().map(|&value| missing.number(value / scale)).collect();
    let absent = numbers.nulls().into_iter().flatten().enumerate().filter(|(_, is_present)| !is_present);
    absent.for_each(|(row, _)| values[row] = f64::NAN);
    Ok(std::sync::Arc::new(Float64Array::from(values)))
}

/// The column as `request` asks, or else the row of the cell that cannot be, with the complaint.
pub(crate) fn convert(
    array: &ArrayRef,
    request: &Request,
    field: &Field,
    missing: &Missing,
) -> Result<Result<ArrayRef, (usize, String)>> {
    let is_time = |kind| matches!(kind, Kind::Date | Kind::Timestamp);
    let is_spelt =
        !field.is_typed || field.kind == Kind::Text || request.kind == Kind::Text || request.time_format.is_some();
    if is_spelt || field.kind == Kind::Blank {
        let Stretches { values, lengths } = Stretches::of(array)?;
        let (text, mut builder) =
            (cast(&values, &DataType::Utf8)?, Builder::new(request, field, missing, values.len()));
        for (stretch, cell) in text.as_string::<i32>().iter().enumerate() {
            let cell = cell.unwrap_or_default().trim().as_bytes();
            if !builder.push(cell) {
                return Ok(Err((lengths[..stretch].iter().sum(), builder.complaint(cell))));
            }
        }
        return Ok(Ok(Stretches { values: builder.finish(), lengths }.unrolled()?));
    }
    if is_time(request.kind) != is_time(field.kind) {
        bail!("column `{}` holds times in some files and numbers in others", request.name);
    } else if !is_time(request.kind) {
        return to_numbers(array, &request.missing(missing)).map(Ok);
    }
    let microseconds = DataType::Timestamp(TimeUnit::Microsecond, field.zone.clone());
    let times = cast_with_options(array, &microseconds, &CastOptions { safe: false, ..CastOptions::default() })?;
    let times = times.as_primitive::<TimestampMicrosecondType>().clone();
    Ok(Ok(std::sync::Arc::new(times.with_timezone_opt(None::<&str>))))
}
