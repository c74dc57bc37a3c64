//! Real exports. The expected counts are those that come with the data, and the sums are pandas'.

use crate::support::{Workspace, shared_data};

/// Each with its rows, a column, and that column's sum.
const FILES: [(&str, usize, &str, f64); 11] = [
    ("air-quality.csv", 9357, "AH", -63979.4573),
    ("debutanizer.txt", 2394, "column_8", 641.08400495),
    ("flight-cut-short.csv", 6891, "speed", 872328.28),
    ("labview.lvm", 16384, "m_2", 3986.95993654),
    ("long-format.csv", 5272, "value", 127702.3),
    ("occupancy.txt", 8143, "CO2", 4939106.05833333),
    ("phyphox.csv", 7138, "Absolute field (µT)", 336519.05547492),
    ("sonde-utf16.csv", 10, "Temp °C", 9.471),
    ("tennessee-eastman.dat", 960, "column_52", 17498.786),
    ("vofa+.csv", 976, "I1", 124288.54252),
    ("weather-toa5.dat", 7115, "RH", 363809.01),
];

#[test]
#[ignore = "needs ../shared/data"]
fn every_messy_file_converts_with_no_options() {
    for (file, rows, column, sum) in FILES {
        let workspace = Workspace::new();
        workspace.call(&["convert", &shared_data(&format!("messy/{file}")), "out/log.parquet"]).succeeds();
        let values = workspace.table("log").numbers(column);
        let found: f64 = values.iter().filter(|value| !value.is_nan()).sum();
        assert!(values.len() == rows && (found / sum - 1.0).abs() < 1e-9, "{file}: {} rows, sum {found}", values.len());
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn the_long_file_pivots_to_five_series_that_hold_every_reading() {
    let workspace = Workspace::new();
    std::fs::copy(shared_data("messy/long-format.csv"), workspace.path("log.csv")).unwrap();
    let mut wide = workspace.through("", &[("pivot", "")]);
    wide.0.remove("date");
    assert_eq!((wide.0.len(), wide.0.values().flatten().filter(|cell| !cell.is_empty()).count()), (5, 5272));
}

#[test]
#[ignore = "needs ../shared/data"]
fn the_sentinel_of_the_air_quality_log_stops_select_until_it_is_named() {
    let (workspace, file) = (Workspace::new(), shared_data("messy/air-quality.csv"));
    let select = ["select", &file, "--target", "CO(GT)", "--out", "out"];
    workspace.call(&select).fails(1, &["--missing -200", "--not-missing -200"]);
    workspace.call(&[&select[..], &["--missing", "-200"]].concat()).succeeds();
    assert!(workspace.table("metrics").test_score("lightgbm", "all", "rmse") < 1.0);
}

#[test]
#[ignore = "needs ../shared/data"]
fn occupancy_is_classified_and_bursty_timestamps_are_one_segment() {
    let workspace = Workspace::new();
    workspace
        .call(&["select", &shared_data("messy/occupancy.txt"), "--target", "Occupancy", "--out", "out"])
        .succeeds();
    assert!(workspace.table("metrics").test_score("lightgbm", "all", "accuracy") > 0.9);
    assert!(workspace.call(&["inspect", &shared_data("logs/imu-static.csv")]).succeeds().contains("and 1 segment."));
}
