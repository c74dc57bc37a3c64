//! Choosing subsets, fitting and scoring.

use crate::support::{Log, Noise, Workspace};

fn select(log: &Log, flags: &str) -> (Workspace, String) {
    let workspace = Workspace::with_log(log);
    let summary =
        workspace.sensift(&format!("select log.csv --target y --method eventtracker --out out {flags}")).succeeds();
    (workspace, summary)
}

#[test]
fn the_two_drivers_are_kept_and_reach_the_noise() {
    let (workspace, summary) = select(&Log::driven(3000, 1), "");
    assert_eq!(workspace.table("selection").chosen(), ["a", "b"]);
    assert!((workspace.table("metrics").test_score("lightgbm", "eventtracker", "rmse") - 0.5).abs() < 0.04);
    for words in
        ["Keep 2 of 5 sensors: a, b.", "all sensors (", "below always guessing the mean", "from the sensors alone"]
    {
        assert!(summary.contains(words), "{summary}");
    }
}

#[test]
fn metrics_are_those_of_the_saved_predictions_and_baselines_are_what_they_say() {
    let log = Log::driven(1000, 2);
    let (workspace, summary) = select(&log, "--horizon 4");
    assert!(summary.contains("needs the live target"));
    let (predictions, y) = (workspace.table("predictions"), log.column("y"));
    let last = predictions.only(&[("model", "last_value"), ("split", "test")]);
    assert_eq!(last.numbers("row"), (800..996).map(f64::from).collect::<Vec<_>>());
    assert_eq!((last.numbers("predicted"), last.numbers("actual")), (y[800..996].to_vec(), y[804..].to_vec()));
    let mean = predictions.only(&[("model", "mean")]).numbers("predicted")[0];
    assert!((mean - y[6..720].iter().sum::<f64>() / 714.0).abs() < 1e-12);

    let errors: Vec<f64> = (800..996).map(|row| y[row + 4] - y[row]).collect();
    let score = |metric| workspace.table("metrics").test_score("last_value", "none", metric);
    assert!((score("rmse") - (errors.iter().map(|error| error * error).sum::<f64>() / 196.0).sqrt()).abs() < 1e-12);
    assert!((score("mae") - errors.iter().map(|error| error.abs()).sum::<f64>() / 196.0).abs() < 1e-12);
}

#[test]
fn when_no_sensor_helps_the_summary_says_so() {
    let log = Log::driven(2000, 3);
    assert!(select(&log.clone().with("y", Noise(9).series(2000, 0.0)), "").1.contains("No sensor helps"));
    assert!(select(&log.with("y", Noise(9).series(2000, 0.9)), "--target-lags 3").1.contains("No sensor helps"));
}

#[test]
fn a_target_that_drifts_out_of_its_training_range_is_followed() {
    let walk = Noise(4).series(3000, 1.0);
    let log =
        Log::driven(3000, 4).with("y", walk.iter().enumerate().map(|(row, value)| 1e9 + value + 0.2 * row as f64));
    let metrics = select(&log, "--target-lags 3").0.table("metrics");
    assert!(
        metrics.test_score("lightgbm", "eventtracker", "rmse")
            < 1.05 * metrics.test_score("last_value", "none", "rmse")
    );
}

#[test]
fn trees_find_what_a_line_cannot_at_any_scale() {
    let log = Log::driven(40_000, 5);
    let curved = log.column("a").iter().zip(log.column("c")).map(|(a, c)| 1e-12 * (a.abs() + 0.1 * c));
    let workspace = Workspace::with_log(&log.clone().with("y", curved));
    let yaml = "
nodes:
  log: { op: read, with: { path: log.csv, target: y } }
  parts: { op: split, from: log, with: { test: 0.1, validation: 0.05 } }
  model: { op: train, from: parts, with: { model: [lightgbm, linear] } }
  fitted: { op: predict, from: { data: parts, model: model }, with: { splits: test } }
  scores: { op: evaluate, from: fitted }
outputs: { metrics: scores }";
    workspace.run(yaml).succeeds();
    let r2 = |model| workspace.table("metrics").test_score(model, "all", "r2");
    assert!(r2("lightgbm") > 0.99 && r2("linear") < 0.1);
}

#[test]
fn required_sensors_and_the_cap_bind_every_subset() {
    let selection = select(&Log::driven(1000, 6), "--require e --max-sensors 2").0.table("selection");
    assert!(selection.text("sensors").iter().all(|sensors| sensors == "[a, e]"), "{selection:?}");
}

#[test]
fn rows_without_a_target_are_not_scored() {
    let log = Log::driven(1000, 7);
    let sparse = log.column("y").iter().enumerate().map(|(row, &y)| if row % 10 == 5 { f64::NAN } else { y });
    let predictions = select(&log.clone().with("y", sparse), "--target-lags 2").0.table("predictions");
    let rows = predictions.only(&[("selector", "all"), ("split", "test")]).numbers("row");
    assert_eq!(rows, (800..1000).filter(|row| row % 10 != 5).map(f64::from).collect::<Vec<_>>());
}

#[test]
fn scrambling_the_test_rows_changes_no_ranking_subset_or_model() {
    let log = Log::driven(45_000, 8);
    let other = Log::driven(45_000, 9);
    let scrambled = Log(log
        .0
        .iter()
        .map(|(name, values)| (name.clone(), [&values[..36_000], &other.column(name)[36_000..]].concat()))
        .collect());
    let [plain, changed] = [(log, "--threads 1"), (scrambled, "--threads 3")].map(|(log, threads)| {
        let (workspace, _) = select(&log, &format!("--horizon 2 {threads}"));
        (workspace.table("ranking"), workspace.table("selection"), workspace.read("out/model.learned.json"))
    });
    assert!(plain == changed);
}

#[test]
fn the_winner_of_pg_cis_is_an_output() {
    let workspace = Workspace::with_log(&Log::driven(500, 1));
    let yaml = "
nodes:
  log: { op: read, with: { path: log.csv, target: y } }
  parts: { op: split, from: log }
  mine: { op: fixed, from: parts, with: { sensors: [c, a, b, d], name: mine } }
  subset: { op: pg_cis, from: { data: parts, ranking: mine }, with: { model: linear } }
  fitted: { op: predict, from: { data: parts, model: subset.model } }
  scores: { op: evaluate, from: fitted }
outputs: { selection: subset, metrics: scores }";
    workspace.run(yaml).succeeds();
    assert_eq!(workspace.table("selection").chosen(), ["c", "a", "b"]);
    assert!(workspace.table("metrics").test_score("linear", "mine", "rmse") < 0.6);
}

#[test]
fn a_model_too_large_for_the_memory_says_so() {
    Workspace::with_log(&Log::driven(20_000, 1))
        .sensift("select log.csv --target y --memory 100KB")
        .fails(1, &["needs about", "--memory"]);
}

#[test]
fn among_many_sensors_the_model_on_all_still_finds_what_a_poor_choice_missed() {
    let mut noise = Noise(11);
    let log = (0..60).fold(Log::default(), |log, sensor| log.with(&format!("s{sensor}"), noise.series(3000, 0.0)));
    let [first, second, weak] = ["s7", "s31", "s59"].map(|name| log.column(name));
    let y: Vec<f64> = (0..3000)
        .map(|row| first[row].abs() + second[row].abs() + 0.3 * weak[row].abs() + 0.1 * noise.normal())
        .collect();
    let workspace = Workspace::with_log(&log.clone().with("y", y));
    let yaml = "
nodes:
  log: { op: read, with: { path: log.csv, target: y } }
  parts: { op: split, from: log }
  poor: { op: fixed, from: parts, with: { sensors: [s0, s7] } }
  subset: { op: top_k, from: poor }
  model: { op: train, from: { data: parts, selection: subset } }
  fitted: { op: predict, from: { data: parts, model: model } }
  scores: { op: evaluate, from: fitted }
outputs: { metrics: scores }";
    workspace.run(yaml).succeeds();
    // Without the weak sensor, the error could not be under 0.2.
    assert!(workspace.table("metrics").test_score("lightgbm", "all", "rmse") < 0.2);
    let saved = workspace.read("out/model.learned.json");
    let last_feature = saved.split("max_feature_idx=").last().unwrap().split('\\').next().unwrap();
    assert!(last_feature.parse::<usize>().unwrap() < 30, "{last_feature}");
}
