//! Any rows and columns of a Parquet file, on this machine or in a bucket.

use std::fs::File;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use arrow::array::{Array, AsArray};
use arrow::compute::{cast, concat};
use arrow::datatypes::{DataType, Float64Type, SchemaRef};
use parquet::DecodeResult;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use parquet::arrow::arrow_reader::{
    ArrowReaderBuilder, ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder, RowSelection,
};
use parquet::arrow::push_decoder::ParquetPushDecoderBuilder;
use parquet::file::metadata::ParquetMetaDataPushDecoder;

use crate::bucket::{Object, is_remote};
use crate::stored::Batches;

/// Enough for most footers, so that one request finds them.
const FOOTER_BYTES: u64 = 1 << 16;

enum Place {
    Local(std::path::PathBuf),
    Remote(Object),
}

pub(crate) struct ParquetFile {
    place: Place,
    metadata: ArrowReaderMetadata,
    /// The rows of each row group.
    groups: Vec<Range<usize>>,
}

fn open_remote(path: &Path) -> Result<(Place, ArrowReaderMetadata)> {
    let (object, tail) = Object::open(path, FOOTER_BYTES)?;
    ensure!(tail.ends_with(b"PAR1"), "it is cut short or not Parquet, which is the only format read from a bucket");
    let mut decoder = ParquetMetaDataPushDecoder::try_new(object.bytes)?;
    decoder = decoder.with_page_index_policy(parquet::file::metadata::PageIndexPolicy::Skip);
    decoder.push_range(object.bytes - tail.len() as u64..object.bytes, tail)?;
    loop {
        match decoder.try_decode()? {
            DecodeResult::NeedsData(ranges) => decoder.push_ranges(ranges.clone(), object.read(ranges)?)?,
            DecodeResult::Data(metadata) => {
                return Ok((
                    Place::Remote(object),
                    ArrowReaderMetadata::try_new(metadata.into(), ArrowReaderOptions::new())?,
                ));
            }
            DecodeResult::Finished => bail!("the file is damaged"),
        }
    }
}

impl ParquetFile {
    pub fn open(path: &Path) -> Result<Self> {
        let (place, metadata) = if is_remote(path) {
            open_remote(path)?
        } else {
            (Place::Local(path.into()), ArrowReaderMetadata::load(&File::open(path)?, ArrowReaderOptions::new())?)
        };
        let mut end: usize = 0;
        let rows = |group: &parquet::file::metadata::RowGroupMetaData| {
            let start = end;
            // A damaged footer must not promise rows that no column has.
            group.columns().iter().all(|column| column.num_values() >= group.num_rows()).then_some(())?;
            end = usize::try_from(group.num_rows()).ok().and_then(|rows| start.checked_add(rows))?;
            Some(start..end)
        };
        let groups = metadata.metadata().row_groups().iter().map(rows).collect::<Option<_>>();
        Ok(Self { place, groups: groups.context("the file is damaged")?, metadata })
    }

    pub fn schema(&self) -> SchemaRef {
        self.metadata.schema().clone()
    }

    pub fn rows(&self) -> usize {
        self.groups.last().map_or(0, |last| last.end)
    }

    /// The lowest and highest value of a column of numbers in each row group, if the footer has them all.
    pub fn extents(&self, name: &str) -> Option<Vec<f64>> {
        let statistics =
            StatisticsConverter::try_new(name, self.metadata.schema(), self.metadata.parquet_schema()).ok()?;
        let groups = self.metadata.metadata().row_groups();
        let ends =
            concat(&[&statistics.row_group_mins(groups).ok()?, &statistics.row_group_maxes(groups).ok()?]).ok()?;
        let ends = cast(&ends, &DataType::Float64).ok().filter(|_| ends.data_type().is_numeric())?;
        ends.as_primitive::<Float64Type>().iter().map(|end| end.filter(|end| end.is_finite())).collect()
    }

    fn narrowed<T>(
        &self,
        builder: ArrowReaderBuilder<T>,
        ranges: &[Range<usize>],
        positions: Vec<usize>,
    ) -> ArrowReaderBuilder<T> {
        let (mut groups, mut selected, mut rows) = (Vec::new(), Vec::new(), 0);
        for (index, group) in self.groups.iter().enumerate().filter(|(_, group)| !group.is_empty()) {
            let (before, later) = (selected.len(), &ranges[ranges.partition_point(|range| range.end <= group.start)..]);
            let place = |row: usize| rows + row.clamp(group.start, group.end) - group.start;
            selected
                .extend(later.iter().take_while(|it| it.start < group.end).map(|it| place(it.start)..place(it.end)));
            if selected.len() > before {
                groups.push(index);
                rows += group.len();
            }
        }
        let columns = ProjectionMask::roots(builder.parquet_schema(), positions);
        let selection = RowSelection::from_consecutive_ranges(selected.into_iter(), rows);
        builder.with_projection(columns).with_row_groups(groups).with_row_selection(selection)
    }

    /// The rows of the rising `ranges`, in the columns at the rising `positions`.
    pub fn batches(&self, ranges: &[Range<usize>], positions: Vec<usize>, batch_rows: usize) -> Result<Batches> {
        let object = match &self.place {
            Place::Remote(object) => object.clone(),
            Place::Local(path) => {
                let builder =
                    ParquetRecordBatchReaderBuilder::new_with_metadata(File::open(path)?, self.metadata.clone());
                let reader = self.narrowed(builder, ranges, positions).with_batch_size(batch_rows).build()?;
                return Ok(Box::new(reader.map(|batch| Ok(batch?))));
            }
        };
        let builder = ParquetPushDecoderBuilder::new_with_metadata(self.metadata.clone());
        let mut decoder = self.narrowed(builder, ranges, positions).with_batch_size(batch_rows).build()?;
        let mut next = move || loop {
            match decoder.try_decode()? {
                DecodeResult::NeedsData(ranges) => decoder.push_ranges(ranges.clone(), object.read(ranges)?)?,
                DecodeResult::Data(batch) => return Ok(Some(batch)),
                DecodeResult::Finished => return Ok(None),
            }
        };
        Ok(Box::new(std::iter::from_fn(move || next().transpose())))
    }
}
