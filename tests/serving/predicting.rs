//! What `predict` needs, writes and refuses.

use super::{assert_agrees, timed_log, with_lagged_run};
use crate::support::{Frame, Log, Workspace};

fn only(log: &Log, names: &[&str]) -> Log {
    Log(log.0.iter().filter(|(name, _)| names.contains(&name.as_str())).cloned().collect())
}

#[test]
fn a_moved_run_needs_only_the_chosen_sensors_and_names_one_that_is_missing() {
    let (log, workspace) = (timed_log(800, 1), Workspace::new());
    log.write(&workspace.path("log.csv"));
    workspace.sensift("select log.csv --target y --out out").succeeds();
    assert_eq!(workspace.table("selection").chosen(), ["a", "b"]);
    let expected = workspace.own_predictions("lightgbm", "sift");
    std::fs::rename(workspace.path("out"), workspace.path("moved")).unwrap();
    std::fs::remove_file(workspace.path("log.csv")).unwrap();

    only(&log, &["b", "a"]).write(&workspace.path("two.parquet"));
    let said = workspace.sensift("predict moved two.parquet --out new/p.parquet").succeeds();
    assert!(
        said.contains("`y` from `a`, `b`") && said.contains("800 rows") && said.contains("no time `time`"),
        "{said}"
    );
    let found = Frame::read(&workspace.path("new/p.parquet"));
    assert!(found.has("lower") && found.has("upper"));
    assert_agrees(&expected, &found, &["row"]);

    only(&log, &["time", "a", "c"]).write(&workspace.path("one.csv"));
    workspace.sensift("predict moved one.csv --out new/p.parquet").fails(1, &["lacks the column `b`"]);
    assert_eq!(Frame::read(&workspace.path("new/p.parquet")), found);
}

#[test]
fn each_row_has_a_status_and_one_with_no_input_has_no_prediction() {
    let workspace = with_lagged_run(&timed_log(2000, 1), "");
    let wavy = |row: usize| (row as f64).sin();
    let (mut a, mut b, mut y) = [0, 100, 200].map(|start| (start..start + 40).map(wavy).collect::<Vec<_>>()).into();
    (a[5], b[8], y[12]) = (f64::NAN, 1e3, f64::NAN);
    (a[15], b[15], y[15]) = (f64::NAN, f64::NAN, f64::NAN);
    a[20..31].fill(0.25);
    let time = (0..40).map(|row| f64::from(if row < 35 { row } else { row + 100 }));
    Log::default().with("time", time).with("a", a).with("b", b).with("y", y).write(&workspace.path("odd.csv"));

    let mut expected = vec!["ok"; 40];
    [0, 1, 35, 36].into_iter().for_each(|row| expected[row] = "warming up");
    // The target's reading is first used in the row after it.
    [5, 13, 16].into_iter().for_each(|row| expected[row] = "imputed");
    (expected[8], expected[15], expected[29], expected[30]) =
        ("outside the training range", "missing input", "stuck", "stuck");
    let found = workspace.predict("odd.csv");
    assert_eq!(found.text("status"), expected);
    assert_eq!(found.keep("predicted", str::is_empty).numbers("row"), [0.0, 1.0, 15.0, 35.0, 36.0]);
    assert_eq!(workspace.stream("stream out", workspace.read("odd.csv")).succeeds(), workspace.read("new.csv"));
}

#[test]
fn data_larger_than_the_memory_gives_the_same_file() {
    let (workspace, log) = (with_lagged_run(&timed_log(300, 1), ""), timed_log(100_000, 2));
    log.slice(0..60_000).write(&workspace.path("archive/1.parquet"));
    log.slice(60_000..100_000).write(&workspace.path("archive/2.parquet"));
    let held = workspace.predict("archive --threads 1");
    assert!(held.len() == 100_000 && held == workspace.predict("archive --memory 3MB"));
}

#[test]
fn a_model_with_lags_asks_for_the_live_target() {
    let log = timed_log(300, 1);
    let workspace = with_lagged_run(&log, "");
    only(&log, &["time", "a", "b"]).write(&workspace.path("blind.csv"));
    workspace.sensift("predict out blind.csv --out new.csv").fails(1, &["lacks the column `y`"]);
    workspace.stream("stream out", workspace.read("blind.csv")).fails(1, &["lacks the column `y`"]);
}

#[test]
fn new_data_is_read_with_the_runs_options_and_the_users_on_top() {
    let (log, workspace) = (timed_log(400, 2), Workspace::new());
    let line = |row: usize| {
        let [a, b, y] = ["a", "b", "y"].map(|name| format!("{:.4}", log.column(name)[row]).replace('.', ","));
        format!("{:02}/02/2024;{:02}:00;{};{b};{y}\n", 1 + row / 24, row % 24, if row % 50 == 9 { "-200" } else { &a })
    };
    let file = |rows: std::ops::Range<usize>| "Date;Time;a;b;y\n".to_owned() + &rows.map(line).collect::<String>();
    // Only the run's later days show that the day comes first.
    workspace.write("log.csv", file(0..400)).write("short.csv", file(0..20));
    workspace.sensift("select log.csv --target y --missing -200 --out out").succeeds();
    let expected = workspace.own_predictions("lightgbm", "sift").keep("row", |row| row.parse::<u32>().unwrap() < 20);
    let found = workspace.predict("short.csv");
    assert_agrees(&expected, &found, &["row", "time"]);
    assert_eq!((&*found.text("time")[1], &*found.text("status")[9]), ("2024-02-01T01:00:00", "imputed"));
    assert_eq!(workspace.stream("stream out", file(0..20)).succeeds(), workspace.read("new.csv"));

    workspace.write("other.csv", file(0..70).replacen("-200", "ERR", 1));
    workspace.sensift("predict out other.csv --out new.csv").fails(1, &["line 11", "`ERR`"]);
    assert_eq!(workspace.predict("other.csv --missing ERR").only(&[("status", "imputed")]).numbers("row"), [9.0, 59.0]);
}

#[test]
fn the_user_picks_among_models_selectors_and_copies() {
    let workspace = Workspace::with_log(&timed_log(600, 1));
    let pipeline = "nodes:
  log:     { op: read, with: { path: log.csv, target: y } }
  parts:   { op: split, from: log, with: { test: '${share}' }, for_each: { share: [0.2, 0.5] } }
  weights: { op: sift, from: parts }
  subset:  { op: top_k, from: weights, with: { k: 1 } }
  model:   { op: train, from: { data: parts, selection: subset }, with: { model: [ridge, lightgbm] } }
  fitted:  { op: predict, from: { data: parts, model: model } }
outputs: { predictions: fitted }";
    workspace.run(pipeline).succeeds();
    for (flags, model, selector, share) in [
        ("", "ridge", "sift", "0.2"),
        ("--model lightgbm --selector all", "lightgbm", "all", "0.2"),
        ("--node model[share=0.5]", "ridge", "sift", "0.5"),
        ("--model mean", "mean", "none", "0.2"),
    ] {
        let expected = workspace.own_predictions(model, selector).only(&[("share", share)]);
        assert_agrees(&expected, &workspace.predict(&format!("log.csv {flags}")), &["row"]);
    }
    assert!(workspace.sensift("predict out log.csv --out new.csv").succeeds().contains("--model"));
    workspace.sensift("predict out log.csv --out new.csv --model svr").fails(2, &["--model ridge --selector sift"]);
    workspace.sensift("predict out log.csv --out new.csv --node modle").fails(2, &["`modle`"]);
}

#[test]
fn it_overwrites_neither_its_input_nor_the_run() {
    let workspace = with_lagged_run(&timed_log(300, 1), "");
    let log = workspace.read("log.csv");
    workspace.write("fresh/day.csv", &log);
    workspace.sensift("predict out fresh --out ./fresh/day.csv").fails(2, &["among the files to read"]);
    workspace.sensift("predict out fresh --out log.csv").fails(2, &["learned from"]);
    workspace.sensift("predict out fresh --out out/predictions.parquet").fails(2, &["run's own files"]);
    workspace.sensift("predict out fresh --out new.xlsx").fails(2, &[".csv or .parquet"]);
    assert!(workspace.read("log.csv") == log && workspace.read("fresh/day.csv") == log);
}

#[test]
fn a_run_that_cannot_be_used_says_why() {
    const PREDICT: &str = "predict out log.csv --out new.csv";
    let workspace = with_lagged_run(&timed_log(300, 1), "");
    workspace.write(
        "out/model.learned.json",
        workspace.read("out/model.learned.json").replace("\"input\":1", "\"input\":99"),
    );
    workspace.sensift(PREDICT).fails(2, &["model.learned.json", "has changed"]);
    workspace.write("out/run.json", r#"{ "format_version": 99, "version": "9.0.0" }"#);
    workspace.sensift(PREDICT).fails(2, &["later version 9.0.0"]);
    std::fs::remove_dir_all(workspace.path("out")).unwrap();
    workspace.sensift(PREDICT).fails(2, &["not a run folder"]);
    workspace.sensift("rank log.csv --target y --out out").succeeds();
    workspace.sensift(PREDICT).fails(2, &["holds no model"]);

    let pipeline = "nodes:
  log:    { op: read, with: { path: log.csv, target: y, sensors: a } }
  slow:   { op: read, with: { path: log.csv, sensors: b } }
  joined: { op: align, from: { data: log, other: slow } }
  model:  { op: train, from: joined, with: { model: linear } }";
    workspace.run(pipeline).succeeds();
    workspace.sensift(PREDICT).fails(2, &["node `joined` (align)"]);
    workspace.sensift("stream out").fails(2, &["node `joined` (align)"]);
}

#[test]
#[cfg(unix)]
fn a_saved_run_starts_a_program_only_when_allowed() {
    let workspace = Workspace::with_log(&timed_log(300, 1));
    let pipeline = "nodes:
  log:    { op: read, with: { path: log.csv, target: y } }
  piped:  { op: external, from: log, with: { command: [cat] } }
  model:  { op: train, from: piped, with: { model: linear } }
  fitted: { op: predict, from: { data: piped, model: model } }
outputs: { predictions: fitted }";
    workspace.write("p.yaml", pipeline).sensift("run p.yaml --out out --allow-external").succeeds();
    workspace.sensift("predict out log.csv --out new.csv").fails(2, &["cat", "--allow-external"]);
    assert_agrees(
        &workspace.own_predictions("linear", "all"),
        &workspace.predict("log.csv --allow-external"),
        &["row"],
    );
    workspace.sensift("stream out --allow-external").fails(2, &["node `piped` (external)"]);
}
