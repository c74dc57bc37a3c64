//! The rows that a learner gets of a table too large for it.

use anyhow::Result;
use sensift_schemas::Split;

use crate::passes::parts;
use crate::threads::lock;
use crate::{Context, Run, Table};

/// The sample takes this share of the memory, which leaves room for the copies that fits make of it.
const SHARES: u64 = 8;
/// What a learner keeps of each row besides its values, counted in columns.
const BOOKKEEPING: usize = 6;
/// A memory too small for this many rows is refused rather than learned from.
const LEAST_ROWS: usize = 10_000;
/// A unit is taken whole if a split's sample has room for this many like it.
const LEAST_UNITS: usize = 20;
const BLOCKS: usize = 128;
/// A block's first rows lack their past, so they must be few among its rows.
const LEAST_BLOCK_ROWS: usize = 2048;

/// About `quota` rows of `runs`, in whole units where those are short enough and otherwise in blocks of time.
fn draw(runs: &[Run], quota: usize, seed: u64) -> Vec<Run> {
    let rows = |runs: &[Run]| runs.iter().map(|run| run.rows.len()).sum::<usize>();
    let (mut blocks, block_rows) = (Vec::new(), (quota / BLOCKS).max(LEAST_BLOCK_ROWS));
    for unit in runs.chunk_by(|a, b| a.unit == b.unit) {
        if rows(unit) <= block_rows.max(quota / LEAST_UNITS) {
            blocks.push(unit.to_vec());
        } else {
            blocks.extend(
                unit.iter().flat_map(|run| parts(run.rows.clone(), block_rows).map(|rows| vec![Run { rows, ..*run }])),
            );
        }
    }
    let lot =
        |block: &Vec<Run>| *blake3::hash(&[seed, block[0].rows.start as u64].map(u64::to_le_bytes).concat()).as_bytes();
    blocks.sort_by_cached_key(lot);
    let mut taken = 0;
    let is_needed = |block: &Vec<Run>| {
        taken += rows(block);
        taken - rows(block) < quota
    };
    blocks.into_iter().take_while(is_needed).flatten().collect()
}

impl Context<'_> {
    fn sample_limit(&self, table: &Table) -> usize {
        let row_bytes = ((table.schema().columns.len() + BOOKKEEPING) * size_of::<f64>()) as u64;
        let fitting = usize::try_from(self.memory() / SHARES / row_bytes).unwrap_or(usize::MAX);
        self.resources.settings.sample_rows.unwrap_or(fitting.max(LEAST_ROWS))
    }

    /// The rising runs of the learners' sample, which has each split in proportion, or none if they get all of `table`.
    pub fn sample_runs(&self, table: &Table) -> Option<Vec<Run>> {
        let limit = Some(self.sample_limit(table)).filter(|&limit| limit < table.len())?;
        let of_split = |split: Split| {
            let runs: Vec<Run> = table.runs().into_iter().filter(|run| run.split == split).collect();
            let rows: usize = runs.iter().map(|run| run.rows.len()).sum();
            draw(&runs, (rows as u128 * limit as u128).div_ceil(table.len() as u128) as usize, self.seed())
        };
        let mut runs: Vec<Run> = Split::ALL.into_iter().flat_map(of_split).collect();
        runs.sort_by_key(|run| run.rows.start);
        Some(runs)
    }

    /// `table` in memory, or a seeded sample of it if a learner could not work on it all. Every node gets the same.
    pub fn sample(&self, table: &Table) -> Result<Table> {
        let runs = self.sample_runs(table);
        if table.is_held() && runs.is_none() {
            return Ok(table.clone());
        }
        let mut known = self.resources.threads.waiting(|| lock(&table.sample));
        let sample = match known.as_ref().filter(|(seed, _)| *seed == self.seed()) {
            Some((_, sample)) => sample.clone(),
            None => self.hold(&runs.as_ref().map_or_else(|| Ok(table.clone()), |runs| table.cut_to(runs))?)?,
        };
        *known = Some((self.seed(), sample.clone()));
        if runs.is_some() {
            let (rows, all, limit) = (sample.len(), table.len(), self.sample_limit(table));
            self.note_once(format!(
                "Models learn from a seeded sample of {rows} of the {all} rows; --sample-rows {limit} draws the same on any machine."
            ));
            self.record(|record| record.sample_rows = Some(limit));
        }
        Ok(sample)
    }
}
