use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use anyhow::{Result, anyhow, ensure};
use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use sensift_schemas::{Schema, Split};

use super::scanned::{Held, Scanned};
use super::{Batch, Run};
use crate::parts;
use crate::scan::{Chunks, Cursor, Source};

/// Ordered rows with a schema. It can be read any number of times, so the branches of a diamond never wait on each
/// other, and cloning shares the values.
///
/// Its rows are either held in memory or scanned: worked out from files whenever they are read. Only an operator
/// whose [`Intake`](crate::Intake) is `Stream` is ever given a scanned table.
#[derive(Clone)]
pub struct Table {
    id: u64,
    schema: Arc<Schema>,
    pub(super) rows: Rows,
    /// The sample that learners were last given, with its seed.
    pub(crate) sample: Arc<Mutex<Option<(u64, Table)>>>,
}

#[derive(Clone)]
pub(super) enum Rows {
    Held(Arc<Held>),
    Scanned(Scanned),
}

impl std::fmt::Debug for Table {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} rows of {:?}", self.len(), self.schema)
    }
}

impl Table {
    pub(super) fn of(schema: Schema, rows: Rows) -> Self {
        static TABLES_MADE: AtomicU64 = AtomicU64::new(0);
        Self { id: TABLES_MADE.fetch_add(1, Ordering::Relaxed), schema: schema.into(), rows, sample: Arc::default() }
    }

    pub fn new(schema: Schema, batches: Vec<Batch>) -> Self {
        Self::of(schema, Rows::Held(Held::new(batches).into()))
    }

    /// Cuts whole columns into batches: training rows of a single segment, numbered from 0.
    pub fn from_columns(schema: Schema, columns: &[ArrayRef], batch_rows: usize) -> Self {
        Self::new(schema, Batch::cut(columns, 0, batch_rows).collect())
    }

    /// The `rows` of `source`, which has the columns of `schema`: training rows of a single segment, numbered from 0.
    pub fn from_source(schema: Schema, source: Arc<dyn Source>, rows: usize) -> Self {
        let scanned = Scanned::numbering(source, schema.columns.len(), rows);
        Self::of(schema, Rows::Scanned(scanned))
    }

    /// Tables of one kind, one below the other.
    pub fn stack(tables: &[&Table]) -> Result<Self> {
        let first = tables.first().ok_or_else(|| anyhow!("there are no tables to stack"))?;
        ensure!(tables.iter().all(|table| table.schema == first.schema), "the tables to stack differ in their columns");
        Ok(if tables.iter().all(|table| table.is_held()) {
            Self::new(first.schema().clone(), tables.iter().flat_map(|table| table.batches()).cloned().collect())
        } else {
            let parts = tables.iter().map(|table| table.scanned()).collect();
            Self::of(first.schema().clone(), Rows::Scanned(Scanned::stack(parts)))
        })
    }

    /// Tells this table and its clones from every other, for keys of [`Context::shared`](crate::Context::shared).
    pub fn id(&self) -> u64 {
        self.id
    }

    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    pub fn is_held(&self) -> bool {
        matches!(self.rows, Rows::Held(_))
    }

    /// Of a table that [`Table::is_held`].
    pub fn batches(&self) -> std::slice::Iter<'_, Batch> {
        match &self.rows {
            Rows::Held(held) => held.batches.iter(),
            Rows::Scanned(_) => unreachable!("an operator that streams must read a table, or hold it first"),
        }
    }

    pub fn len(&self) -> usize {
        match &self.rows {
            Rows::Held(held) => held.lengths.rows(),
            Rows::Scanned(scanned) => scanned.runs.last().map_or(0, |run| run.rows.end),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// About how much memory it takes to hold.
    pub fn bytes(&self) -> u64 {
        (self.len() as u64).saturating_mul(((self.schema.columns.len() + 1) * size_of::<f64>()) as u64)
    }

    /// Runs that cover the table and may end anywhere, but always do where tables were stacked.
    pub fn pieces(&self) -> Arc<[Run]> {
        match &self.rows {
            Rows::Held(held) => held.pieces(),
            Rows::Scanned(scanned) => scanned.runs.clone(),
        }
    }

    /// The runs of the whole table, with rows counted from its start and no trace of batch edges.
    pub fn runs(&self) -> Vec<Run> {
        let mut runs = Vec::new();
        self.pieces().iter().for_each(|piece| piece.clone().append_to(&mut runs));
        runs
    }

    /// Those of [`Table::runs`] that are for training.
    pub fn training_runs(&self) -> Vec<Run> {
        self.runs().into_iter().filter(|run| run.split == Split::Train).collect()
    }

    /// The rows of each unit.
    pub fn unit_rows(&self) -> Vec<Range<usize>> {
        let rows = |unit: &[Run]| unit[0].rows.start..unit[unit.len() - 1].rows.end;
        self.pieces().chunk_by(|a, b| a.unit == b.unit).map(rows).collect()
    }

    /// Where a column of numbers stands in each batch.
    pub fn number_position(&self, name: &str) -> Result<usize> {
        let position = self.schema.position(name).map_err(anyhow::Error::msg)?;
        ensure!(self.schema.columns[position].data_type == DataType::Float64, "column `{name}` does not hold numbers");
        Ok(position)
    }

    /// The rows of `ranges` in turn, in the columns at `positions`. The position after the last has the rows' numbers.
    pub fn read(&self, ranges: Vec<Range<usize>>, positions: &[usize]) -> Result<Chunks<'_>> {
        match &self.rows {
            Rows::Held(held) => held.read(ranges, positions.to_vec()),
            Rows::Scanned(scanned) => scanned.read(ranges, positions),
        }
    }

    /// `rows`, in batches of at most `batch_rows`.
    pub fn read_batches(&self, rows: Range<usize>, batch_rows: usize) -> Result<impl Iterator<Item = Result<Batch>>> {
        let (runs, all): (_, Vec<usize>) = (self.pieces(), (0..=self.schema.columns.len()).collect());
        let mut cursor = Cursor::new(self.read(vec![rows.clone()], &all)?);
        let batch =
            move |rows: Range<usize>| Ok(Batch::of_chunk(cursor.take_exactly(rows.len())?, Run::covering(&runs, rows)));
        Ok(parts(rows, batch_rows).map(batch))
    }

    /// The values in `ranges` of the column of numbers at `position`.
    pub fn values_in(&self, ranges: Vec<Range<usize>>, position: usize) -> Result<Vec<f64>> {
        let rows = ranges.iter().map(ExactSizeIterator::len).sum();
        Ok(Cursor::new(self.read(ranges, &[position])?).take_numbers(rows, 1)?.remove(0))
    }

    /// A whole column in memory.
    pub fn values(&self, name: &str) -> Result<Vec<f64>> {
        self.values_in([0..self.len()].into(), self.number_position(name)?)
    }

    /// A column's training rows in memory.
    pub fn training_values(&self, name: &str) -> Result<Vec<f64>> {
        self.values_in(self.training_runs().into_iter().map(|run| run.rows).collect(), self.number_position(name)?)
    }

    /// The same values under a schema that differs in names or roles.
    pub fn with_schema(&self, schema: Schema) -> Self {
        Self::of(schema, self.rows.clone())
    }
}
