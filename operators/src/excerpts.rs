//! Even samples of a long table, for what needs no more than some of its rows.

use anyhow::Result;
use sensift_kernels::sampling::thinned;
use sensift_runtime::{Block, Context, PassKind, Ranges, Run, Summary, Table};
use serde::{Deserialize, Serialize};

/// Up to this many training rows, medians and bins are exact.
pub const MOST_EXACT_ROWS: usize = 1 << 20;
/// Beyond, they come from this many, which puts 95% of them within 0.3 percentiles.
const THINNED_ROWS: usize = 1 << 17;
pub const COLUMNS_A_PASS: usize = 64;

pub const THINNING: PassKind = PassKind::summary::<Thinning>();

pub fn row_count(runs: &[Run]) -> usize {
    runs.iter().map(|run| run.rows.len()).sum()
}

/// One stretch of `length` rows from each of `count` equal parts of `runs`. Far less is read for these than for as
/// many scattered rows, since files are compressed in pages.
pub fn stretches(runs: &[Run], count: usize, length: usize) -> Vec<Run> {
    let laid: Ranges = runs.iter().map(|run| run.rows.clone()).collect();
    let places = laid.rows() / length;
    if places <= count {
        return runs.to_vec();
    }
    let rows = thinned(0..places, places / count).flat_map(|place| laid.locate(place * length..(place + 1) * length));
    rows.map(|(run, rows)| Run { rows, ..runs[run] }).collect()
}

/// The training rows of `data` or, if they are many, about `count` stretches of them.
pub fn excerpt(data: &Table, count: usize, length: usize) -> Result<Table> {
    let runs = data.training_runs();
    if row_count(&runs) <= MOST_EXACT_ROWS { Ok(data.clone()) } else { data.cut_to(&stretches(&runs, count, length)) }
}

/// A summary with a state for each of `columns`, in passes over few enough that a scan has little open.
pub fn by_column<T, S: Summary<State = Vec<T>>>(
    data: &Table,
    columns: &[&str],
    context: &Context,
    summary: impl Fn() -> S,
) -> Result<Vec<T>> {
    let groups = columns.chunks(COLUMNS_A_PASS).map(|columns| context.summarise(data, columns, summary()));
    Ok(groups.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

/// Some of a column's training rows.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Thinned {
    pub values: Vec<f64>,
    /// Among all the training rows.
    pub missing: usize,
}

#[derive(Serialize, Deserialize)]
struct Thinning {
    stride: usize,
}

impl Summary for Thinning {
    const KIND: &'static str = "thinning";
    type State = Vec<Thinned>;

    fn update(&self, block: &Block) -> Vec<Thinned> {
        let rows: Vec<usize> = thinned(block.offset..block.offset + block.len(), self.stride).collect();
        let thin = |values: &Vec<f64>| Thinned {
            values: rows.iter().map(|row| values[row - block.offset]).collect(),
            missing: values.iter().filter(|value| value.is_nan()).count(),
        };
        block.columns.iter().map(thin).collect()
    }

    fn merge(&self, state: &mut Vec<Thinned>, next: Vec<Thinned>) {
        for (column, next) in state.iter_mut().zip(next) {
            column.values.extend(next.values);
            column.missing += next.missing;
        }
    }
}

/// Does `work` on each of `columns`, with the same one to two times `rows` of the training rows, or with all.
pub fn with_thinned<T: Send>(
    data: &Table,
    columns: &[&str],
    rows: usize,
    context: &Context,
    work: impl Fn(Thinned) -> T + Sync,
) -> Result<Vec<T>> {
    let training = row_count(&data.training_runs());
    if training == 0 {
        return Ok(columns.iter().map(|_| work(Thinned::default())).collect());
    }
    let (stride, mut results) = ((training / rows).max(1), Vec::new());
    for columns in columns.chunks(context.columns_at_once(2 * training / stride)) {
        results.extend(context.map(context.summarise(data, columns, Thinning { stride })?, |it| Ok(work(it)))?);
    }
    Ok(results)
}

/// From how many of the training rows to take quantiles.
pub fn quantile_rows(data: &Table) -> usize {
    if row_count(&data.training_runs()) <= MOST_EXACT_ROWS { MOST_EXACT_ROWS } else { THINNED_ROWS }
}
