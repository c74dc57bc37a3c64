//! Past a million rows, passes have several parts, and quantiles come from a sample.

use super::{archive, results};
use crate::support::{Log, Noise};

const ROWS: usize = 2_300_000;

/// One unit. `y` follows `a` three rows late, and `b` has blanks, a slow trend and nothing to do with it.
pub fn long_log() -> Log {
    let mut noise = Noise(11);
    let a = noise.series(ROWS, 0.6);
    let b: Vec<f64> =
        (0..ROWS).map(|row| if row % 50 == 7 { f64::NAN } else { row as f64 / 1e6 + noise.normal() }).collect();
    let y: Vec<f64> = (0..ROWS).map(|row| a[row.saturating_sub(3)] + 0.5 * noise.normal()).collect();
    Log::default().with("time", (0..ROWS).map(|row| row as f64)).with("a", a).with("b", b).with("y", y)
}

pub const PIPELINE: &str = "nodes:
  log: { op: read, with: { path: logs, target: y } }
  parts: { op: split, from: log, with: { test: 0.02, validation: 0.01 } }
  clean: { op: impute, from: parts, with: { strategy: forward_fill } }
  scaled: { op: scale, from: clean }
  lagged: { op: lag, from: scaled, with: { columns: target, steps: [1, 2] } }
  sift: { op: sift, from: lagged }
  events: { op: eventtracker, from: lagged }
  published: { op: eventtracker_published, from: lagged }
  relation: { op: response_relation, from: scaled }
  shared: { op: mutual_information, from: parts }
outputs: { ranking: [sift, events, published, relation], shared: shared, granger: relation.granger }
";
pub const TABLES: [&str; 3] = ["ranking", "shared", "granger"];

#[test]
fn one_long_unit_gives_the_same_results_held_or_scanned_and_its_median_is_close() {
    let log = long_log();
    let workspace = archive(&log, 9, "parquet");
    workspace.write("p.yaml", PIPELINE);
    let held = results(&workspace, "run p.yaml --no-cache --threads 1", &TABLES);
    assert!(results(&workspace, "run p.yaml --no-cache --memory 100MB --threads 3", &TABLES) == held);
    for selector in ["sift", "eventtracker"] {
        let best = held[0].only(&[("selector", selector), ("rank", "1")]);
        assert_eq!([&best.text("sensor")[0], &best.text("delay")[0]], ["a", "3"]);
    }
    assert!(held[1].numbers("nats")[0] < 1e-4);

    let learned: serde_json::Value = serde_json::from_str(&workspace.read("out/clean.learned.json")).unwrap();
    let median = learned[1]["filter"]["value"].as_f64().unwrap();
    let training = log.column("b")[..(ROWS as f64 * 0.98 * 0.99) as usize].iter().filter(|value| !value.is_nan());
    let below = training.clone().filter(|&&value| value < median).count() as f64 / training.count() as f64;
    assert!((below - 0.5).abs() < 0.003, "{below}");
}
