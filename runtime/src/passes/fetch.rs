//! Brings the rows of a scanned table into memory.

use std::ops::Range;

use anyhow::Result;
use arrow::array::ArrayRef;
use serde::{Deserialize, Serialize};

use super::{BULKY_PART_ROWS, PART_ROWS, Pass, parts};
use crate::scan::{Chunk, Cursor, Packed};
use crate::{Batch, Context, Run, Table};

/// Wide tables are read this many columns at a time, which bounds the open pages and gives every thread a part.
const COLUMNS_A_PART: usize = 32;
/// Scattered rows cost as much to reach as this many neighbours do to read.
const ROWS_A_JUMP: usize = 1 << 13;

#[derive(Serialize, Deserialize)]
pub(super) struct Fetch {
    batch_rows: usize,
}

impl Pass for Fetch {
    const KIND: &'static str = "fetch";
    const IS_BULKY: bool = true;
    /// Rows and columns.
    type Part = (Range<usize>, Range<usize>);
    type Output = Vec<Packed>;

    fn width(&self, table: &Table) -> usize {
        table.schema().columns.len().min(COLUMNS_A_PART)
    }

    fn run(&self, table: &Table, (rows, columns): Self::Part) -> Result<Vec<Packed>> {
        let mut cursor = Cursor::new(table.read([rows.clone()].into(), &columns.clone().collect::<Vec<_>>())?);
        let mut fetched = vec![Packed(Vec::new()); columns.len()];
        for batch in parts(rows, self.batch_rows) {
            let arrays = cursor.take_exactly(batch.len())?.columns;
            fetched.iter_mut().zip(arrays).for_each(|(column, array)| column.0.push(array));
        }
        Ok(fetched)
    }
}

/// The rows of `table` in parts that take about equally long to read.
fn even_parts(table: &Table) -> Vec<Range<usize>> {
    let (mut all, mut effort) = (Vec::<Range<usize>>::new(), BULKY_PART_ROWS);
    for rows in table.runs().into_iter().flat_map(|run| parts(run.rows, BULKY_PART_ROWS)) {
        let own = rows.len() + if table.len() < BULKY_PART_ROWS { ROWS_A_JUMP } else { 0 };
        match all.last_mut().filter(|_| effort + own <= BULKY_PART_ROWS) {
            Some(last) => (last.end, effort) = (rows.end, effort + own),
            None => {
                all.push(rows);
                effort = own;
            }
        }
    }
    all
}

impl Context<'_> {
    /// Hands `sink` the rows of `table` in order, whatever its size.
    pub fn each_batch(&self, table: &Table, sink: impl FnMut(Batch) -> Result<()>) -> Result<()> {
        if table.is_held() {
            return table.batches().cloned().try_for_each(sink);
        }
        self.fetch(table, even_parts(table), COLUMNS_A_PART, sink)
    }

    /// Each of `rows` is read `columns_a_part` at a time.
    fn fetch(
        &self,
        table: &Table,
        rows: Vec<Range<usize>>,
        columns_a_part: usize,
        mut sink: impl FnMut(Batch) -> Result<()>,
    ) -> Result<()> {
        let (width, runs) = (table.schema().columns.len() + 1, table.pieces());
        let with_columns = |rows: Range<usize>| parts(0..width, columns_a_part).map(move |its| (rows.clone(), its));
        let (all, mut rows) = (rows.iter().cloned().flat_map(with_columns).collect(), rows.into_iter());
        let mut columns: Vec<std::vec::IntoIter<ArrayRef>> = Vec::new();
        self.pass(table, &Fetch { batch_rows: self.batch_rows() }, all, |fetched| {
            columns.extend(fetched.into_iter().map(|column| column.0.into_iter()));
            let Some(rows) = (columns.len() == width).then(|| rows.next()).flatten() else { return Ok(()) };
            for rows in parts(rows, self.batch_rows()) {
                let chunk =
                    Chunk { rows: rows.len(), columns: columns.iter_mut().filter_map(Iterator::next).collect() };
                sink(Batch::of_chunk(chunk, Run::covering(&runs, rows)))?;
            }
            columns.clear();
            Ok(())
        })
    }

    /// `table` in memory, or an error if it cannot fit.
    pub fn hold(&self, table: &Table) -> Result<Table> {
        if table.is_held() {
            return Ok(table.clone());
        }
        self.gather(table, even_parts(table), COLUMNS_A_PART)
    }

    /// [`Context::hold`] for a plain scan of long files. A part that begins within a page unpacks it a second time, so
    /// the threads share out columns rather than rows.
    pub fn hold_by_column(&self, table: &Table) -> Result<Table> {
        let columns_a_part =
            (table.schema().columns.len() / (4 * self.resources.threads.count())).clamp(1, COLUMNS_A_PART);
        self.gather(table, parts(0..table.len(), PART_ROWS).collect(), columns_a_part)
    }

    fn gather(&self, table: &Table, parts: Vec<Range<usize>>, columns_a_part: usize) -> Result<Table> {
        let (rows, columns, mut batches) = (table.len(), table.schema().columns.len(), Vec::new());
        self.ensure_memory(2 * table.bytes(), format_args!("working on all {rows} rows of {columns} columns at once"))?;
        self.fetch(table, parts, columns_a_part, |batch| {
            batches.push(batch);
            Ok(())
        })?;
        Ok(Table::new(table.schema().clone(), batches))
    }

    /// Does `work` on each of the columns called `names`, whole. Of a scanned table, few are in memory at once.
    pub fn each_column<T: Send>(
        &self,
        table: &Table,
        names: &[&str],
        work: impl Fn(Vec<f64>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        if table.is_held() {
            return self.map(names, |name| work(table.values(name)?));
        }
        let of_group = |names: &[&str]| {
            let positions: Vec<usize> = names.iter().map(|name| table.number_position(name)).collect::<Result<_>>()?;
            let held = self.hold(&table.project(&positions))?;
            self.map(0..names.len(), |position| work(held.values_in([0..held.len()].into(), position)?))
        };
        let groups = names.chunks(self.columns_at_once(table.len())).map(of_group);
        Ok(groups.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    /// How many columns of `rows` values to gather together.
    pub fn columns_at_once(&self, rows: usize) -> usize {
        (self.memory() / 8 / (rows.max(1) * size_of::<f64>()) as u64).clamp(1, 2 * COLUMNS_A_PART as u64) as usize
    }
}
