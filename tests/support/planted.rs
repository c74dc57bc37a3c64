//! Selectors on simulated logs with known drivers.

use super::Workspace;

const PLANTED: [&str; 9] =
    ["linear", "delayed", "nonlinear", "interacting", "weak", "near_copies", "mixtures", "random_walks", "held"];

/// The share of three planted drivers that `method` puts in its top three of twenty, for each planted kind.
pub fn recall(method: &str, lags: &str, seeds: u64) -> Vec<(&'static str, f64)> {
    let workspace = Workspace::new();
    let found = |planted: &str, seed: u64| {
        let drivers = [8 + seed % 4, 12 + seed % 5, 17 + seed % 3].map(|channel| format!("I{channel}"));
        let yaml = format!(
            "seed: {seed}
nodes:
  log: {{ op: simulate, with: {{ rows: 20000, channels: 21, planted: {planted}, drivers: {drivers:?} }} }}
  parts: {{ op: split, from: log }}
  lagged: {{ op: lag, from: parts, with: {{ columns: target, steps: [{lags}] }} }}
  weights: {{ op: {method}, from: lagged }}
outputs: {{ ranking: weights }}"
        );
        workspace.run(&yaml).succeeds();
        workspace.table("ranking").text("sensor")[..3].iter().filter(|sensor| drivers.contains(sensor)).count()
    };
    PLANTED
        .map(|planted| {
            (planted, (0..seeds).map(|seed| found(planted, seed)).sum::<usize>() as f64 / (3 * seeds) as f64)
        })
        .into()
}
