//! Saves a table as Parquet.

use std::fs::File;
use std::iter::repeat_n;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};
use arrow::array::{Array, ArrayRef, AsArray, Float64Array, Int64Array, StringArray};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Float64Type, SchemaRef};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{ArrowColumnChunk, ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::basic::Compression;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use sensift_schemas::{Column, Role, Schema, Split};

use super::{Batch, Table, class_names, numbers};
use crate::passes::parts;
use crate::threads::Threads;
use crate::{Chunk, Context};

/// Several row groups are in memory at once, so those of a wide table are shorter.
const ROW_GROUP_CELLS: usize = 1 << 21;
const ROW_GROUP_ROWS: Range<usize> = 1 << 12..1 << 17;
/// A thread encodes this much of a row group at a time.
const SHARE_CELLS: usize = 1 << 16;

impl Table {
    /// Sensor data as it is saved: with classes by name and, if it was split, with each row's number and split.
    pub(crate) fn spelled_out(&self) -> Result<Table> {
        let mut table = self.clone();
        for (position, column) in self.schema().columns.iter().enumerate().filter(|(_, it)| !it.classes.is_empty()) {
            let names =
                class_names(&column.classes, &numbers((0..column.classes.len()).map(|code| code as f64).collect()))?;
            table =
                table.with_names(Column::new(&column.name, names.data_type().clone(), column.role), position, names)?;
        }
        let runs = self.runs();
        if runs.iter().any(|run| run.split != Split::Train) {
            let column = |name, data_type| Column::new(self.schema().free_name(name), data_type, Role::Other);
            let splits = Arc::new(StringArray::from_iter_values(runs.iter().map(|run| run.split.name())));
            table = table.with_numbers_as(column("row", DataType::Int64))?;
            table =
                table.with_repeated(column("split", DataType::Utf8), splits, runs.iter().map(|run| run.rows.len()))?;
        }
        Ok(table)
    }

    /// Encodes side by side, and writes in order.
    pub(crate) fn write_parquet(&self, path: &Path, threads: &Threads) -> Result<()> {
        let table = self.retain_columns(|column| column.role != Role::Internal);
        let group_rows = ROW_GROUP_CELLS / table.schema().columns.len().max(1);
        let groups = parts(0..table.len(), group_rows.clamp(ROW_GROUP_ROWS.start, ROW_GROUP_ROWS.end));
        let (mut file, encoder) = ParquetFile::create(path, table.schema())?;
        let encode = |rows: Range<usize>, writers: Vec<(usize, ArrowColumnWriter)>| {
            let positions: Vec<usize> = writers.iter().map(|(position, _)| *position).collect();
            let chunks: Vec<Chunk> = table.read(vec![rows], &positions)?.collect::<Result<_>>()?;
            let column = |(at, writer)| encoder.encode_column(writer, chunks.iter().map(|chunk| &chunk.columns[at]));
            writers.into_iter().enumerate().map(column).collect::<Result<Vec<_>>>()
        };
        if !table.is_held() || groups.clone().count() > 4 * threads.count() {
            let whole = |rows| encode(rows, encoder.writers()?.collect()).map(RowGroup);
            threads.stream(groups, whole, |group| file.append(group))?;
            return file.close();
        }
        // Too few row groups to keep the threads busy, so they share the columns of each.
        for rows in groups {
            let (mut writers, mut group) = (encoder.writers()?, file.0.next_row_group()?);
            let shares = parts(0..writers.len(), SHARE_CELLS.div_ceil(rows.len()));
            threads.stream(
                shares.map(|share| writers.by_ref().take(share.len()).collect()),
                |writers| encode(rows.clone(), writers),
                |chunks| Ok(chunks.into_iter().try_for_each(|chunk| chunk.append_to_row_group(&mut group))?),
            )?;
            group.close()?;
        }
        file.close()
    }
}

impl Context<'_> {
    pub fn write_parquet(&self, table: &Table, path: &Path) -> Result<()> {
        table.write_parquet(path, &self.resources.threads)
    }
}

/// A file being written, one row group after another.
pub struct ParquetFile(SerializedFileWriter<File>);

/// Makes the row groups of one file, on any thread.
pub struct ParquetEncoder {
    schema: SchemaRef,
    factory: ArrowRowGroupWriterFactory,
}

pub struct RowGroup(Vec<ArrowColumnChunk>);

impl ParquetFile {
    pub fn create(path: &Path, schema: &Schema) -> Result<(Self, ParquetEncoder)> {
        let schema = schema.to_arrow();
        let mut properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_statistics_enabled(EnabledStatistics::Chunk);
        // Measured values seldom repeat, and trying a dictionary on them takes most of the time of writing.
        for field in schema.fields().iter().filter(|field| field.data_type().is_primitive()) {
            properties = properties.set_column_dictionary_enabled(field.name().as_str().into(), false);
        }
        let writer = ArrowWriter::try_new(File::create(path)?, schema.clone(), Some(properties.build()))?;
        let (file, factory) = writer.into_serialized_writer()?;
        ensure!(file.schema_descr().num_columns() == schema.fields().len(), "a column of records cannot be saved");
        Ok((Self(file), ParquetEncoder { schema, factory }))
    }

    pub fn append(&mut self, RowGroup(chunks): RowGroup) -> Result<()> {
        if chunks.first().is_some_and(|chunk| chunk.close().rows_written > 0) {
            let mut group = self.0.next_row_group()?;
            chunks.into_iter().try_for_each(|chunk| chunk.append_to_row_group(&mut group))?;
            group.close()?;
        }
        Ok(())
    }

    pub fn close(self) -> Result<()> {
        Ok(self.0.close().map(drop)?)
    }
}

impl ParquetEncoder {
    /// Each batch is its columns.
    pub fn encode<'a>(&self, batches: impl IntoIterator<Item = &'a [ArrayRef]>) -> Result<RowGroup> {
        let batches: Vec<&[ArrayRef]> = batches.into_iter().collect();
        let column = |(at, writer)| self.encode_column((at, writer), batches.iter().map(|columns| &columns[at]));
        Ok(RowGroup(self.writers()?.map(column).collect::<Result<_>>()?))
    }

    /// Each with its column's position. No column is a record, so each has one writer.
    fn writers(&self) -> Result<impl ExactSizeIterator<Item = (usize, ArrowColumnWriter)> + use<>> {
        // Only encryption needs the group's true index.
        Ok(self.factory.create_column_writers(0)?.into_iter().enumerate())
    }

    fn encode_column<'a>(
        &self,
        (position, mut writer): (usize, ArrowColumnWriter),
        arrays: impl Iterator<Item = &'a ArrayRef>,
    ) -> Result<ArrowColumnChunk> {
        let field = self.schema.field(position);
        for array in arrays {
            let leaves = compute_leaves(field, &nan_to_null(&cast(array, field.data_type())?))?;
            leaves.iter().try_for_each(|leaf| writer.write(leaf))?;
        }
        Ok(writer.close()?)
    }
}

impl Batch {
    pub fn row_numbers(&self) -> ArrayRef {
        Arc::new(Int64Array::new(self.rows.inner().clone().into(), None))
    }

    pub fn split_names(&self) -> ArrayRef {
        let names = self.runs.iter().flat_map(|run| repeat_n(run.split.name(), run.rows.len()));
        Arc::new(StringArray::from(names.collect::<Vec<_>>()))
    }
}

/// Kernels read NaN as missing; other programs expect null.
pub fn nan_to_null(array: &ArrayRef) -> ArrayRef {
    // Without an early exit, the loop vectorises.
    let has_nan = |values: &[f64]| values.iter().fold(false, |found, value| found | value.is_nan());
    match array.as_primitive_opt::<Float64Type>() {
        Some(floats) if floats.null_count() == 0 && has_nan(floats.values()) => {
            let present = BooleanBuffer::collect_bool(floats.len(), |row| !floats.value(row).is_nan());
            Arc::new(Float64Array::new(floats.values().clone(), Some(NullBuffer::new(present))))
        }
        _ => array.clone(),
    }
}
