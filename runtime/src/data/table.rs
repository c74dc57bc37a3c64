use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Result, anyhow, ensure};
use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use arrow::util::display::array_value_to_string;
use sensift_schemas::{Column, Record, Role, Schema, Split};

use super::{Batch, Run};

/// The axes of `for_each` that a row belongs to, each with its value.
pub type Axes<'a> = Vec<(&'a str, String)>;

/// Ordered batches with a schema. It can be read any number of times, so the branches of a diamond never wait on
/// each other, and cloning shares the values.
#[derive(Clone, Debug)]
pub struct Table {
    id: u64,
    schema: Arc<Schema>,
    batches: Arc<[Batch]>,
}

impl Table {
    pub fn new(schema: Schema, mut batches: Vec<Batch>) -> Self {
        static TABLES_MADE: AtomicU64 = AtomicU64::new(0);
        batches.retain(|batch| !batch.is_empty());
        Self { id: TABLES_MADE.fetch_add(1, Ordering::Relaxed), schema: Arc::new(schema), batches: batches.into() }
    }

    /// Cuts whole columns into batches: training rows of a single segment, numbered from 0.
    pub fn from_columns(schema: Schema, columns: &[ArrayRef], batch_rows: usize) -> Self {
        let rows = columns.first().map_or(0, |column| column.len());
        let batch = |start: usize| {
            Batch::new(columns.iter().map(|column| column.slice(start, batch_rows.min(rows - start))).collect(), start)
        };
        Self::new(schema, (0..rows).step_by(batch_rows).map(batch).collect())
    }

    pub fn from_records<R: Record>(records: &[R]) -> Self {
        let describe =
            |(name, array): (&str, ArrayRef)| (Column::new(name, array.data_type().clone(), Role::Other), array);
        let (columns, arrays) = R::to_columns(records).into_iter().map(describe).unzip();
        Self::new(Schema::new(columns), vec![Batch::new(arrays, 0)])
    }

    pub fn records<R: Record>(&self) -> Result<Vec<R>> {
        let mut records = Vec::new();
        for batch in self.batches() {
            let column = |name: &str| self.schema.position(name).ok().map(|position| &batch.columns[position]);
            let read = R::from_columns(batch.len(), column);
            records.extend(read.map_err(|name| anyhow!("the {} table lacks a usable column `{name}`", R::KIND))?);
        }
        Ok(records)
    }

    /// The values of the axes in one row of `batch`, each with its axis.
    pub fn axes_at(&self, batch: &Batch, row: usize) -> Axes<'_> {
        let axes = self.schema.columns.iter().zip(&batch.columns).filter(|(column, _)| column.role == Role::Axis);
        axes.map(|(column, values)| (column.name.as_str(), array_value_to_string(values, row).unwrap_or_default()))
            .collect()
    }

    /// Each record with the values of its axes.
    pub fn labelled_records<R: Record>(&self) -> Result<Vec<(Axes<'_>, R)>> {
        let labels = self.batches().flat_map(|batch| (0..batch.len()).map(move |row| self.axes_at(batch, row)));
        Ok(labels.zip(self.records()?).collect())
    }

    /// Tables of one kind, one below the other.
    pub fn stack(tables: &[&Table]) -> Result<Self> {
        let first = tables.first().ok_or_else(|| anyhow!("there are no tables to stack"))?;
        ensure!(tables.iter().all(|table| table.schema == first.schema), "the tables to stack differ in their columns");
        Ok(Self::new(first.schema().clone(), tables.iter().flat_map(|table| table.batches()).cloned().collect()))
    }

    /// Tells this table and its clones from every other, for keys of [`Context::shared`](crate::Context::shared).
    pub fn id(&self) -> u64 {
        self.id
    }

    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    pub fn batches(&self) -> std::slice::Iter<'_, Batch> {
        self.batches.iter()
    }

    pub fn len(&self) -> usize {
        self.batches().map(Batch::len).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.batches.is_empty()
    }

    /// The runs of the whole table, with rows counted from its start and no trace of batch edges.
    pub fn runs(&self) -> Vec<Run> {
        let (mut runs, mut offset) = (Vec::new(), 0);
        for batch in self.batches() {
            for run in batch.runs.iter() {
                Run { rows: offset + run.rows.start..offset + run.rows.end, ..*run }.append_to(&mut runs);
            }
            offset += batch.len();
        }
        runs
    }

    /// Those of [`Table::runs`] that are for training.
    pub fn training_runs(&self) -> Vec<Run> {
        self.runs().into_iter().filter(|run| run.split == Split::Train).collect()
    }

    /// The same rows under other `runs`, which cover the table as those of [`Table::runs`] do.
    pub fn with_runs(&self, runs: &[Run]) -> Self {
        let mut end = 0;
        let relabel = |batch: &Batch| {
            let start = end;
            end += batch.len();
            let overlapping = runs[runs.partition_point(|run| run.rows.end <= start)..].iter();
            let clip =
                |run: &Run| Run { rows: run.rows.start.max(start) - start..run.rows.end.min(end) - start, ..*run };
            Batch { runs: overlapping.take_while(|run| run.rows.start < end).map(clip).collect(), ..batch.clone() }
        };
        Self::new(self.schema().clone(), self.batches().map(relabel).collect())
    }

    /// Where a column of numbers stands in each batch.
    pub fn number_position(&self, name: &str) -> Result<usize> {
        let position = self.schema.position(name).map_err(anyhow::Error::msg)?;
        ensure!(self.schema.columns[position].data_type == DataType::Float64, "column `{name}` does not hold numbers");
        Ok(position)
    }

    /// A whole column in memory.
    pub fn values(&self, name: &str) -> Result<Vec<f64>> {
        let position = self.number_position(name)?;
        Ok(self.batches().map(|batch| batch.numbers(position)).collect::<Vec<_>>().concat())
    }

    /// A column's training rows in memory.
    pub fn training_values(&self, name: &str) -> Result<Vec<f64>> {
        Ok(Batch::split_values(&self.batches, self.number_position(name)?, Split::Train))
    }

    /// With `values` for every row as `column`, in place of any column of that name.
    pub fn with_column(&self, column: Column, values: &ArrayRef) -> Self {
        let mut start = 0;
        let slice = |batch: &Batch| {
            start += batch.len();
            values.slice(start - batch.len(), batch.len())
        };
        self.with_columns(vec![(column, self.batches().map(slice).collect())])
    }

    /// With further columns, each as an array for each batch, in place of any of the same names.
    pub(crate) fn with_columns(&self, added: Vec<(Column, Vec<ArrayRef>)>) -> Self {
        let (mut schema, mut batches) = (self.schema().clone(), self.batches.to_vec());
        for (column, arrays) in added {
            let position = schema.put(column);
            for (batch, array) in batches.iter_mut().zip(arrays) {
                match batch.columns.get_mut(position) {
                    Some(replaced) => *replaced = array,
                    None => batch.columns.push(array),
                }
            }
        }
        Self::new(schema, batches)
    }

    /// The rows for which `keep` is true, each in the segment that it had.
    pub fn filter(&self, mut keep: &[bool]) -> Result<Self> {
        let filter = |batch: &Batch| batch.filter(keep.split_off(..batch.len()).unwrap_or_default());
        Ok(Self::new(self.schema().clone(), self.batches().map(filter).collect::<Result<_>>()?))
    }

    /// Only the rows of `runs`, which rise, with their splits. Rows that did not follow each other start a new segment.
    pub fn cut_to(&self, runs: &[Run]) -> Result<Self> {
        let (mut keep, mut kept, mut segment) = (vec![false; self.len()], Vec::<Run>::new(), 0);
        for (at, run) in runs.iter().enumerate() {
            keep[run.rows.clone()].fill(true);
            segment +=
                u32::from(at > 0 && (runs[at - 1].segment, runs[at - 1].rows.end) != (run.segment, run.rows.start));
            let start = kept.last().map_or(0, |last| last.rows.end);
            Run { rows: start..start + run.rows.len(), segment, ..*run }.append_to(&mut kept);
        }
        Ok(self.filter(&keep)?.with_runs(&kept))
    }

    /// The same values under a schema that differs in names or roles.
    pub fn with_schema(&self, schema: Schema) -> Self {
        Self::new(schema, self.batches.to_vec())
    }

    pub fn retain_columns(&self, keep: impl Fn(&Column) -> bool) -> Self {
        let (positions, columns): (Vec<usize>, Vec<Column>) =
            self.schema.columns.iter().cloned().enumerate().filter(|(_, column)| keep(column)).unzip();
        let project =
            |batch: &Batch| batch.with_columns(positions.iter().map(|&at| batch.columns[at].clone()).collect());
        Self::new(Schema::new(columns), self.batches().map(project).collect())
    }
}
