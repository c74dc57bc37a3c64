//! Splitting, imputing and deriving columns, against values worked by hand.

use crate::support::{Log, Workspace};

const BLANK: f64 = f64::NAN;

fn series(values: &[f64]) -> Workspace {
    Workspace::with_log(&Log::default().with("t", (0..values.len()).map(|row| row as f64)).with("x", values.to_vec()))
}

#[test]
fn the_last_fifth_tests_and_the_last_tenth_of_the_rest_validates() {
    let table = series(&[1.0; 100]).through("", &[("split", "")]);
    assert_eq!(table.text("split"), [vec!["train"; 72], vec!["validation"; 8], vec!["test"; 20]].concat());
}

#[test]
fn with_enough_units_whole_ones_are_held_out() {
    let log = Log::driven(200, 1).with("id", (0..200).map(|row| f64::from(row / 10)));
    let table = Workspace::with_log(&log).through("unit: id", &[("split", "")]);
    assert!(table.text("split").chunks(10).all(|unit| unit.iter().all(|split| *split == unit[0])));
    assert_eq!(["train", "validation", "test"].map(|split| table.only(&[("split", split)]).len()), [140, 20, 40]);
}

#[test]
fn no_label_lies_across_a_splits_edge() {
    let values: Vec<f64> = (10..20).map(f64::from).collect();
    let table = series(&values).through(
        "target: x",
        &[("split", "test: 0.4, validation: 0, horizon: 2"), ("lag", "columns: target, steps: [1, 2]")],
    );
    assert_eq!(table.text("x[t+2]"), ["12.0", "13.0", "14.0", "15.0", "", "", "18.0", "19.0", "", ""]);
    assert_eq!((table.numbers("x[t]")[4], table.numbers("x[t-1]")[4]), (14.0, 13.0));
}

#[test]
fn blanks_are_filled_from_training_rows() {
    let workspace = series(&[BLANK, 1.0, 2.0, BLANK, 9.0, 100.0, BLANK]);
    let impute = |with| workspace.through("", &[("split", "test: 0.2, validation: 0"), ("impute", with)]).numbers("x");
    assert_eq!(impute("strategy: median"), [2.0, 1.0, 2.0, 2.0, 9.0, 100.0, 2.0]);
    assert_eq!(impute("strategy: mean"), [4.0, 1.0, 2.0, 4.0, 9.0, 100.0, 4.0]);
    assert_eq!(impute("strategy: forward_fill"), [2.0, 1.0, 2.0, 2.0, 9.0, 100.0, 100.0]);
}

#[test]
fn no_difference_reaches_across_dropped_rows() {
    let table = series(&[1.0, 3.0, BLANK, 9.0, 14.0]).through("", &[("impute", "strategy: drop"), ("difference", "")]);
    assert_eq!(table.text("x[diff 1]"), ["", "2.0", "", "5.0"]);
}

#[test]
fn a_feature_of_the_present_target_is_refused() {
    let yaml = "nodes:\n  log: { op: read, with: { path: log.csv, target: x } }\n  steps: { op: difference, from: log, with: { columns: target } }";
    series(&[1.0, 2.0]).run(yaml).fails(2, &["give the answer away"]);
}

#[test]
fn dropping_or_keeping_a_sensor_goes_for_its_features_too() {
    let workspace = Workspace::with_log(&Log::driven(50, 1).with("c", [0.1; 50]));
    let table = workspace.through("target: y", &[("lag", ""), ("keep", "sensors: [a, c]"), ("drop_constant", "")]);
    assert_eq!(table.0.keys().collect::<Vec<_>>(), ["a", "a[t-1]", "y"]);
}

#[test]
fn mutual_information_is_that_of_the_classes_and_near_nothing_by_chance() {
    let log = Log::driven(4000, 1);
    let workspace = Workspace::with_log(&log.clone().with("b", log.column("a").iter().map(|a| a.exp())));
    let table = workspace.through("sensors: [a, b, c]", &[("mutual_information", "bins: 4")]);
    let nats = table.numbers("nats");
    assert!((nats[0] - (4.0_f64.ln() - 9.0 / 8000.0)).abs() < 1e-12 && nats[1] < 0.005, "{table:?}");
}
