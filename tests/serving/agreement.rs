//! `predict` and `stream` give the run's own predictions, however the input is cut, and across a kill.

use super::{assert_agrees, csv, frame, timed_log, wait_until};
use crate::support::{Frame, Log, Noise, Workspace, repository, shared_data};

fn run_shipped(workspace: &Workspace, name: &str, settings: &str) {
    workspace.write("shipped.yaml", std::fs::read(repository().join(format!("pipelines/{name}.yaml"))).unwrap());
    workspace.sensift(&format!("run shipped.yaml --out out {settings}")).succeeds();
}

/// Streams `input`, kills the program past a checkpoint, and gives it all again. Returns all that both wrote.
fn across_a_kill(workspace: &Workspace, input: &str, header_lines: usize) -> Frame {
    let (command, lines) = ("stream out --checkpoint state --checkpoint-every", input.split_inclusive('\n'));
    let (lines, state) = (lines.collect::<Vec<_>>(), || std::fs::read(workspace.path("state")).unwrap());
    let (third, mut first) = (lines.len() / 3, workspace.start(&format!("{command} 20")));
    first.send(&lines[..header_lines + 1].concat());
    let mut written = first.receive(2);
    let early = state();
    first.send(&lines[header_lines + 1..third].concat());
    written += &first.receive(third - header_lines - 1);
    wait_until("a checkpoint", || state() != early);
    first.send(&lines[third..2 * third].concat());
    written += &first.kill().stdout;

    let second = workspace.stream(&format!("{command} 1000"), input);
    let resumed = frame(&second.stdout);
    assert!(second.status == Some(0) && resumed.numbers("row")[0] > 0.0, "{}", second.stderr);
    let mut all: Vec<&str> = written.lines().skip(1).chain(second.stdout.lines().skip(1)).collect();
    all.sort_unstable();
    all.dedup();
    assert_eq!(all.len(), lines.len() - header_lines, "each row is written, and a repeat is the same line");
    frame(&[&[written.lines().next().unwrap()], &all[..]].concat().join("\n"))
}

/// `file` is in the workspace, or has an absolute path.
fn assert_every_way_agrees(workspace: &Workspace, expected: &Frame, file: &str, header_lines: usize, keys: &[&str]) {
    assert_agrees(expected, &workspace.predict(file), keys);
    let input = workspace.read(file);
    let whole = workspace.stream("stream out", &input).succeeds();
    assert_agrees(expected, &frame(&whole), keys);
    assert!(workspace.stream_in_pieces("stream out", &input, &[1, 70, 3, 5000, 311, 20_000]).succeeds() == whole);

    let (mut one_by_one, mut written) = (workspace.start("stream out"), String::new());
    for (place, line) in input.split_inclusive('\n').take(500).enumerate() {
        one_by_one.send(line);
        written += &one_by_one.receive(if place == 0 { 2 - header_lines } else { 1 });
    }
    assert!(whole.starts_with(&written));
    assert_agrees(expected, &across_a_kill(workspace, &input, header_lines), keys);
}

#[test]
fn the_microsensor_pipeline() {
    let workspace = Workspace::new();
    workspace.run("nodes: { log: { op: simulate, with: { rows: 6000 } } }\noutputs: { log: log }").succeeds();
    let log = workspace.table("log");
    run_shipped(&workspace, "microsensor", "--set rows=6000");
    let chosen = workspace.table("selection").chosen();
    let columns: Vec<&str> = ["time", "I4"].into_iter().chain(chosen.iter().map(String::as_str)).collect();
    workspace.write("raw.csv", csv(&log, &columns));
    assert_every_way_agrees(&workspace, &workspace.own_predictions("lightgbm", "eventtracker"), "raw.csv", 1, &["row"]);
}

#[test]
fn the_cmapss_pipeline_on_simulated_engines_that_take_turns() {
    let workspace = Workspace::new();
    workspace.run("nodes: { log: { op: cmapss, with: { set: FD002 } } }\noutputs: { log: log }").succeeds();
    let engines = workspace.table("log").only(&[("split", "test")]);
    run_shipped(&workspace, "cmapss-rul", "--set set=FD002 --set last_rows=false");
    let chosen = workspace.table("selection").chosen();
    let keys = ["cycle", "unit", "setting1", "setting2", "setting3"];
    let text = csv(&engines, &keys.into_iter().chain(chosen.iter().map(String::as_str)).collect::<Vec<_>>());
    let mut lines: Vec<&str> = text.split_inclusive('\n').collect();
    lines[1..].sort_by_key(|line| line.split('.').next().unwrap().parse::<u32>().unwrap());
    workspace.write("raw.csv", lines.concat());
    let expected = workspace.own_predictions("lightgbm", "sift").only(&[("split", "test")]);
    assert_every_way_agrees(&workspace, &expected, "raw.csv", 1, &["unit", "time"]);
}

#[test]
#[ignore = "needs ../shared/data"]
fn the_cmapss_pipeline_on_nasas_own_files() {
    for set in ["FD001", "FD002"] {
        let (workspace, folder) = (Workspace::new(), shared_data("cmapss"));
        run_shipped(&workspace, "cmapss-rul", &format!("--set data={folder} --set set={set} --set last_rows=false"));
        let expected = workspace.own_predictions("lightgbm", "sift").only(&[("split", "test")]);
        assert_every_way_agrees(&workspace, &expected, &format!("{folder}/test_{set}.txt"), 0, &["unit", "time"]);
    }
}

/// Three units, with blanks, gaps in time, a logger that slows down, and two regimes.
fn awkward_log() -> Log {
    let (log, mut noise) = (timed_log(1500, 3), Noise(4));
    let time = |row: usize| (row + 40 * (row / 170) + 30 * row.saturating_sub(470)) as f64;
    let mut holed =
        |name| log.column(name).iter().map(|&x| if noise.uniform() < 0.03 { f64::NAN } else { x }).collect::<Vec<_>>();
    let (a, y) = (holed("a"), holed("y"));
    let log =
        log.with("time", (0..1500).map(|row| time(row % 500))).with("unit", (0..1500).map(|row| f64::from(row / 500)));
    log.with("a", a).with("y", y).with("load", (0..1500).map(|row| f64::from(row / 20 % 2 * 10) + noise.uniform()))
}

#[test]
fn select_with_units_gaps_blanks_regimes_and_a_horizon() {
    for flags in ["", "--horizon 2 --regimes load", "--target-lags 2 --gap 100 --method eventtracker"] {
        let workspace = Workspace::with_log(&awkward_log());
        workspace.sensift(&format!("select log.csv --target y --unit unit --out out {flags}")).succeeds();
        let expected = workspace.own_predictions("lightgbm", &workspace.table("selection").text("selector")[0]);
        assert_agrees(&expected, &workspace.predict("log.csv"), &["row"]);
        assert_agrees(
            &expected,
            &frame(&workspace.stream("stream out", workspace.read("log.csv")).succeeds()),
            &["row"],
        );
    }
}

/// Runs `steps` between `read` and a model on every sensor.
fn run_through(workspace: &Workspace, read: &str, steps: &[&str], model: &str) -> Frame {
    let mut yaml = format!("nodes:\n  n0: {{ op: read, with: {{ path: log.csv, {read} }} }}\n");
    for (before, step) in steps.iter().enumerate() {
        yaml += &format!("  n{}: {{ from: n{before}, op: {step} }}\n", before + 1);
    }
    let last = steps.len();
    yaml += &format!("  model: {{ op: train, from: n{last}, with: {{ model: {model} }} }}\n");
    yaml += &format!(
        "  fitted: {{ op: predict, from: {{ data: n{last}, model: model }} }}\noutputs: {{ predictions: fitted }}"
    );
    workspace.run(&yaml).succeeds();
    workspace.own_predictions(model, "all")
}

#[test]
fn every_preparation_that_can_stream() {
    const LAGS: &str = "lag, with: { columns: [target, b], steps: [1, 3] }";
    const WINDOWS: &str = "rolling, with: { windows: 4, statistics: [mean, std, max] }";
    let workspace =
        Workspace::with_log(&awkward_log().with("e", (0..1500).map(|row| (f64::from(row) / 90.0).sin() * 50.0)));
    for (steps, model) in [
        (&["split", "impute, with: { strategy: mean }", "scale", "difference", WINDOWS, "trend"][..], "ridge"),
        (&["split", LAGS, "impute, with: { strategy: drop }", WINDOWS], "lightgbm"),
        (&["split", "impute", "stationarize", LAGS, WINDOWS, "trend"], "linear"),
        (&["split", LAGS, "perturb, with: { sensors: c }"], "linear"),
        (&["split", "label, with: { edges: [-1, 1] }"], "logistic"),
        (&["split", "label, with: { edges: 0 }"], "knn"),
        (&["split", "label, with: { edges: 0 }"], "svc"),
        (&["split", "label, with: { edges: 0 }"], "decision_tree"),
    ] {
        let expected = run_through(&workspace, "target: y, unit: unit", steps, model);
        assert_agrees(&expected, &workspace.predict("log.csv"), &["row"]);
        let streamed = workspace.stream_in_pieces("stream out", workspace.read("log.csv"), &[900, 13]).succeeds();
        assert_agrees(&expected, &frame(&streamed), &["row"]);
    }
}

#[test]
fn classes_keep_their_codes_when_new_data_lacks_one() {
    let log = timed_log(900, 5);
    for names in [["cold", "fine", "hot"], ["-1", "0", "2.5"]] {
        let class = |row: usize| names[((log.column("y")[row] / 3.0).round().clamp(-1.0, 1.0) + 1.0) as usize];
        let line = |row: usize| format!("{row},{},{}\n", log.column("a")[row], class(row));
        let workspace = Workspace::new();
        workspace.write("log.csv", "time,a,state\n".to_owned() + &(0..900).map(line).collect::<String>());
        let steps = ["split", "lag, with: { columns: target }"];
        let expected = run_through(&workspace, "target: state, task: classify", &steps, "lightgbm");
        assert_agrees(&expected, &workspace.predict("log.csv"), &["row"]);
        assert_agrees(
            &expected,
            &frame(&workspace.stream("stream out", workspace.read("log.csv")).succeeds()),
            &["row"],
        );

        let row = (1..900).find(|&row| class(row - 1) == names[2] && class(row) == names[2]).unwrap();
        workspace.write("hot.csv", format!("time,a,state\n{}{}", line(row - 1), line(row)));
        assert_agrees(&expected.only(&[("row", &row.to_string())]), &workspace.predict("hot.csv"), &["time"]);
    }
}

#[test]
fn predict_reshapes_as_the_run_did_and_a_stream_names_the_node_that_cannot() {
    const LAGS: &str = "lag, with: { columns: [target, sensors] }";
    let (wide, log) = (Workspace::with_log(&awkward_log()), awkward_log().slice(0..500));
    let reading = |row: usize| {
        ["a", "b", "y"].map(|name| format!("{},{name},{}\n", log.column("time")[row], log.column(name)[row]))
    };
    let long = Workspace::new();
    long.write("log.csv", "time,tag,value\n".to_owned() + &(0..500).flat_map(reading).collect::<String>());
    const QUERY: &str = "sql, with: { query: 'SELECT *, a * b AS power FROM data' }";
    for (workspace, read, steps, blocker) in [
        (&long, "", &["pivot, with: { target: y }", "split", LAGS][..], "`n1` (pivot)"),
        (&wide, "target: y, unit: unit", &["resample, with: { every: 2 }", "split", "impute", LAGS], "`n1` (resample)"),
        (&wide, "target: y, unit: unit", &["split", "impute", "scale", QUERY, LAGS], "`n4` (sql)"),
    ] {
        let (expected, found) = (run_through(workspace, read, steps, "linear"), workspace.predict("log.csv"));
        let keys = if expected.has("unit") { &["unit", "time"][..] } else { &["time"] };
        assert_agrees(&expected, &found, keys);
        // Its input stays open, so it cannot have waited for a row.
        workspace.start("stream out").hear(blocker);
    }
}
