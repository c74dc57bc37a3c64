//! Which sensors nearly repeat a better-ranked one, so that a report can say why they were dropped.

use sensift_kernels::moments::Moments;
use sensift_kernels::sampling::thinned;
use sensift_kernels::vectors::dot;
use sensift_runtime::Table;
use sensift_schemas::Ranking;

const LEAST_CORRELATION: f64 = 0.95;
/// Puts a correlation of 0.95 within about 0.01.
const SAMPLED_ROWS: usize = 1024;
/// With fewer, unrelated sensors would pass by chance.
const LEAST_ROWS: usize = 20;
/// Pairs grow with the square of the sensors, so only this many of the best can be originals.
const MOST_ORIGINALS: usize = 64;

/// An even sample of the training rows, each as its batch and its place there.
fn sampled_rows(data: &Table) -> Vec<(usize, usize)> {
    let runs = data.training_runs();
    let stride = (runs.iter().map(|run| run.rows.len()).sum::<usize>() / SAMPLED_ROWS).max(1);
    let (batches, mut batch, mut start) = (data.batches().as_slice(), 0, 0);
    let locate = |row: usize| {
        while row >= start + batches[batch].len() {
            (batch, start) = (batch + 1, start + batches[batch].len());
        }
        (batch, row - start)
    };
    runs.into_iter().flat_map(|run| thinned(run.rows, stride)).map(locate).collect()
}

/// Sets `copy_of` and `correlation` in `ranking`, which is best first.
pub fn mark(ranking: &mut [Ranking], data: &Table) {
    let (rows, batches) = (sampled_rows(data), data.batches().as_slice());
    if rows.len() < LEAST_ROWS {
        return;
    }
    let mut originals: Vec<(String, Vec<f64>)> = Vec::new();
    for row in ranking {
        let Ok(position) = data.number_position(&row.sensor) else { continue };
        let values: Vec<f64> = rows.iter().map(|&(batch, row)| batches[batch].numbers(position)[row]).collect();
        let scores = Moments::of(&values).standardise(&values);
        let correlations = originals.iter().map(|(name, other)| (name, dot(&scores, other) / rows.len() as f64));
        let close = correlations.filter(|(_, correlation)| correlation.abs() >= LEAST_CORRELATION);
        match close.max_by(|a, b| a.1.abs().total_cmp(&b.1.abs())) {
            Some((name, correlation)) => (row.copy_of, row.correlation) = (Some(name.clone()), Some(correlation)),
            None if originals.len() < MOST_ORIGINALS => originals.push((row.sensor.clone(), scores)),
            None => {}
        }
    }
}
