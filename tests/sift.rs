//! `sift`, on simulated data with known drivers.

use crate::support::{Frame, Log, Noise, Workspace, recall};

#[test]
fn nearly_all_planted_drivers_reach_the_top_three_with_and_without_lags() {
    for lags in ["", "1, 2, 3"] {
        let shares = recall("sift", lags, 10);
        let mean = shares.iter().map(|(_, share)| share).sum::<f64>() / 9.0;
        println!("{mean:.3} {shares:.2?}");
        assert!(mean >= 0.98);
    }
}

fn ranking(log: &Log, lags: &str) -> Frame {
    let workspace = Workspace::new();
    log.write(&workspace.path("log.parquet"));
    workspace.sensift(&format!("rank log.parquet --target y --target-lags {lags} --out out")).succeeds();
    workspace.table("ranking")
}

#[test]
fn unrelated_sensors_all_weigh_nothing_in_nine_runs_of_ten() {
    for (rows, sensor_memory, target_memory, lags) in [
        (3000, 0.0, 0.0, "0"),
        (3000, 1.0, 1.0, "0"),
        (3000, 1.0, 1.0, "3"),
        (3000, 0.9, 0.99, "0"),
        (300, 1.0, 1.0, "0"),
    ] {
        let is_silent = |&seed: &u64| {
            let mut noise = Noise(seed);
            let log = (0..20)
                .fold(Log::default(), |log, sensor| log.with(&format!("x{sensor}"), noise.series(rows, sensor_memory)));
            ranking(&log.with("y", noise.series(rows, target_memory)), lags)
                .numbers("weight")
                .iter()
                .all(|&weight| weight == 0.0)
        };
        let silent = (0..40).filter(is_silent).count();
        println!("{rows} {sensor_memory} {target_memory} {lags}: {silent}");
        assert!(
            silent >= 36,
            "{silent} of 40 with {rows} rows, memories {sensor_memory} and {target_memory}, {lags} lags"
        );
    }
}

#[test]
fn weights_are_shares_of_variance_and_a_copy_adds_nothing() {
    // With a and b of variance 1.96, 2a - b plus noise has variance 7.84 + 1.96 + 0.25.
    let log = Log::driven(20_000, 1);
    let ranking = ranking(&log.clone().with("twin", log.column("a").iter().map(|a| 3.0 * a + 1e6)), "0");
    let weights = ranking.numbers("weight");
    assert!(
        (weights[0] - 0.78).abs() < 0.02 && (weights[1] - 0.195).abs() < 0.02 && weights[2..] == [0.0; 4],
        "{ranking:?}"
    );
}

#[test]
fn a_late_driver_is_found_under_a_drift_that_dwarfs_it() {
    let (log, drift) = (Log::driven(8000, 2), Noise(3).series(8000, 1.0));
    let y = (0..8000_usize).map(|row| 0.3 * drift[row] + log.column("c")[row.saturating_sub(14)]);
    let ranking = ranking(&log.clone().with("y", y).with("e", Noise(4).series(8000, 1.0)), "0");
    assert_eq!(
        (ranking.text("sensor")[0].as_str(), ranking.numbers("delay")[0], ranking.numbers("weight")[1]),
        ("c", 14.0, 0.0)
    );
}
