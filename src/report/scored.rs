//! The predictions that the report draws: those of the headline's model, on the most independent split.

use std::ops::Range;

use anyhow::Result;
use arrow::array::AsArray;
use arrow::compute::cast;
use arrow::datatypes::{DataType, Float64Type, TimeUnit};
use sensift_runtime::{Batch, Table};
use sensift_schemas::{Split, predictions};

use super::chart::{Axis, Spacing};
use super::run::{Run, identity_at, text_at, variant_at};

/// Neighbouring rows of one batch and segment.
struct Piece<'a> {
    /// How many scored rows come before it.
    start: usize,
    batch: &'a Batch,
    run: &'a sensift_runtime::Run,
}

pub struct Scored<'a> {
    pub output: &'a str,
    pub table: &'a Table,
    pub model: String,
    pub selector: String,
    pub split: Split,
    /// The positions of each unit's rows.
    pub units: Vec<Range<usize>>,
    pieces: Vec<Piece<'a>>,
}

impl<'a> Scored<'a> {
    /// One for each table of predictions.
    pub fn all(run: &Run<'a>) -> Vec<Self> {
        run.tables(predictions::KIND).filter_map(|(output, table)| Self::of(run, output, table)).collect()
    }

    fn of(run: &Run, output: &'a str, table: &'a Table) -> Option<Self> {
        let key = |batch: &Batch| (identity_at(table, batch, 0), variant_at(table, batch, 0));
        let lead = run.lead().map(|lead| [lead.model.clone(), lead.selector.clone()]);
        let first = table.batches().position(|batch| Some(key(batch).0) == lead).unwrap_or(0);
        let batches = &table.batches().as_slice()[first..];
        let wanted = key(batches.first()?);
        let batches = &batches[..batches.iter().take_while(|batch| key(batch) == wanted).count()];
        let runs = || batches.iter().flat_map(|batch| batch.runs.iter().map(move |run| (batch, run)));
        let (split, mut pieces, mut start) = (runs().map(|(_, run)| run.split).max()?, Vec::new(), 0);
        for (batch, run) in runs().filter(|(_, run)| run.split == split && !run.rows.is_empty()) {
            pieces.push(Piece { start, batch, run });
            start += run.rows.len();
        }
        let span = |unit: &[Piece]| {
            unit[0].start..unit[0].start + unit.iter().map(|piece| piece.run.rows.len()).sum::<usize>()
        };
        let units = pieces.chunk_by(|a, b| a.run.unit == b.run.unit).map(span).collect();
        let [model, selector] = wanted.0;
        (start > 0).then_some(Self { output, table, model, selector, split, units, pieces })
    }

    pub fn classes(&self) -> &[String] {
        self.table.schema().column(predictions::ACTUAL_CODE).map_or(&[], |codes| &codes.classes)
    }

    pub fn values(&self, column: &str) -> Result<Vec<f64>> {
        let position = self.table.number_position(column)?;
        Ok(self
            .pieces
            .iter()
            .map(|piece| &piece.batch.numbers(position)[piece.run.rows.clone()])
            .collect::<Vec<_>>()
            .concat())
    }

    /// The piece that holds the row at `position`, and the row's place in its batch.
    fn locate(&self, position: usize) -> (&Piece<'a>, usize) {
        let piece = &self.pieces[self.pieces.partition_point(|piece| piece.start <= position) - 1];
        (piece, piece.run.rows.start + position - piece.start)
    }

    pub fn segment(&self, position: usize) -> u32 {
        self.locate(position).0.run.segment
    }

    pub fn unit_name(&self, position: usize) -> String {
        let (piece, row) = self.locate(position);
        let column = self.table.schema().position(predictions::UNIT);
        column.map(|column| text_at(&piece.batch.columns[column], row)).unwrap_or_default()
    }

    fn time_column(&self) -> Option<(usize, &DataType)> {
        let columns = &self.table.schema().columns;
        let position = columns.iter().position(|column| column.name == predictions::TIME)?;
        let data_type = &columns[position].data_type;
        (data_type.is_numeric() || matches!(data_type, DataType::Timestamp(..))).then_some((position, data_type))
    }

    pub fn time_axis(&self) -> Axis {
        match self.time_column() {
            Some((_, DataType::Timestamp(_, zone))) => {
                Spacing::Clock.axis(if zone.is_some() { "time (UTC)" } else { "time" })
            }
            Some(_) => Spacing::Linear.axis("time, in the log's units"),
            None => Spacing::Whole.axis("row of the log"),
        }
    }

    /// Where the row at `position` stands on [`Scored::time_axis`].
    pub fn time(&self, position: usize) -> f64 {
        let (piece, row) = self.locate(position);
        let Some((column, data_type)) = self.time_column() else { return piece.batch.rows[row] as f64 };
        let ticks_a_second = match data_type {
            DataType::Timestamp(TimeUnit::Millisecond, _) => 1e3,
            DataType::Timestamp(TimeUnit::Microsecond, _) => 1e6,
            DataType::Timestamp(TimeUnit::Nanosecond, _) => 1e9,
            _ => 1.0,
        };
        let time = cast(&piece.batch.columns[column].slice(row, 1), &DataType::Float64).ok();
        time.and_then(|time| time.as_primitive::<Float64Type>().iter().next()?).unwrap_or(f64::NAN) / ticks_a_second
    }

    /// A line through `values` at `rows`, broken at gaps. `x` places a row.
    pub fn trace(
        &self,
        values: &[f64],
        rows: Range<usize>,
        buckets: usize,
        x: impl Fn(usize) -> f64,
    ) -> Vec<(f64, f64)> {
        let kept = extremes(values, rows, buckets);
        let stretches: Vec<&[usize]> = kept.chunk_by(|a, b| self.segment(*a) == self.segment(*b)).collect();
        // Breaks at every few pixels would leave dust in place of a line.
        let stretches = if stretches.len() * 4 > kept.len() { vec![&kept[..]] } else { stretches };
        let points = |stretch: &&[usize]| stretch.iter().map(|&row| (x(row), values[row])).collect::<Vec<_>>();
        stretches.iter().map(points).collect::<Vec<_>>().join(&(f64::NAN, f64::NAN))
    }
}

/// `rows` in at most `count` nearly equal parts.
pub fn parts(rows: Range<usize>, count: usize) -> impl Iterator<Item = Range<usize>> {
    let count = count.min(rows.len());
    (0..count).map(move |part| rows.start + part * rows.len() / count..rows.start + (part + 1) * rows.len() / count)
}

/// The rows with the lowest and the highest value in each bucket, in order, so that no spike is lost.
fn extremes(values: &[f64], rows: Range<usize>, buckets: usize) -> Vec<usize> {
    let mut kept = Vec::new();
    for bucket in parts(rows, buckets) {
        let (mut lowest, mut highest) = ((bucket.start, f64::INFINITY), (bucket.start, f64::NEG_INFINITY));
        for (row, &value) in bucket.clone().zip(&values[bucket]) {
            lowest = if value < lowest.1 { (row, value) } else { lowest };
            highest = if value >= highest.1 { (row, value) } else { highest };
        }
        kept.extend([lowest.0.min(highest.0), lowest.0.max(highest.0)]);
    }
    kept.dedup();
    kept
}

#[cfg(test)]
mod tests {
    #[test]
    fn thinning_keeps_single_spikes_in_both_directions() {
        let mut values: Vec<f64> = (0..100_000).map(|row| f64::from(row).sin()).collect();
        (values[31_337], values[31_338]) = (50.0, -50.0);
        let kept = super::extremes(&values, 0..values.len(), 100);
        assert!(kept.len() <= 200 && kept.is_sorted() && kept.contains(&31_337) && kept.contains(&31_338));
        assert_eq!(super::extremes(&values, 5..9, 100), [5, 6, 7, 8]);
    }
}
