//! Which sensors nearly repeat a better-ranked one, so that a report can say why they were dropped.

use anyhow::Result;
use sensift_kernels::moments::Moments;
use sensift_kernels::vectors::dot;
use sensift_runtime::{Context, Table};
use sensift_schemas::{Ranking, Role};

use crate::excerpts::{MOST_EXACT_ROWS, row_count, stretches};

const LEAST_CORRELATION: f64 = 0.95;
/// Puts a correlation of 0.95 within about 0.01.
const SAMPLED_ROWS: usize = 1024;
/// Each place in a long table costs a page of every column, so there they come in stretches.
const STRETCH_ROWS: usize = 16;
/// With fewer, unrelated sensors would pass by chance.
const LEAST_ROWS: usize = 20;
/// Pairs grow with the square of the sensors, so only this many of the best can be originals.
const MOST_ORIGINALS: usize = 64;

/// An even sample of the sensors' training rows.
fn sampled_rows(data: &Table) -> Result<Table> {
    let runs = data.training_runs();
    let length = if row_count(&runs) > MOST_EXACT_ROWS { STRETCH_ROWS } else { 1 };
    data.retain_columns(|column| column.role == Role::Sensor).cut_to(&stretches(&runs, SAMPLED_ROWS / length, length))
}

/// Sets `copy_of` and `correlation` in `ranking`, which is best first.
pub fn mark(ranking: &mut [Ranking], data: &Table, context: &Context) -> Result<()> {
    let rows = context.hold(&sampled_rows(data)?)?;
    let mut originals: Vec<(String, Vec<f64>)> = Vec::new();
    for row in ranking.iter_mut().filter(|_| rows.len() >= LEAST_ROWS) {
        let Ok(values) = rows.values(&row.sensor) else { continue };
        let scores = Moments::of(&values).standardise(&values);
        let correlations = originals.iter().map(|(name, other)| (name, dot(&scores, other) / rows.len() as f64));
        let close = correlations.filter(|(_, correlation)| correlation.abs() >= LEAST_CORRELATION);
        match close.max_by(|a, b| a.1.abs().total_cmp(&b.1.abs())) {
            Some((name, correlation)) => (row.copy_of, row.correlation) = (Some(name.clone()), Some(correlation)),
            None if originals.len() < MOST_ORIGINALS => originals.push((row.sensor.clone(), scores)),
            None => {}
        }
    }
    Ok(())
}
