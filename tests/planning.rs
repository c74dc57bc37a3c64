//! Params, paths and the mistakes that `check` finds.

use crate::support::{Log, Workspace};

#[test]
fn every_mistake_is_reported_at_once_at_its_line() {
    let workspace = Workspace::with_log(&Log::driven(50, 1));
    let yaml = "\
nodes:
  log:    { op: read, with: { path: log.csv, target: y } }
  parts:  { op: split, from: log, with: { tset: 0.2, validation: 2, horizon: soon } }
  clean:  { op: imptue, from: parts }
  filled: { op: impute, from: parts, with: { strategy: meadian } }
  lagged: { op: lag, from: parts, with: { columns: [a, aa] } }
  scores: { op: evaluate, from: lagged }
  one:    { op: difference, from: two }
  two:    { op: difference, from: one }
  subset: { op: pg_cis, from: lagged, with: { model: { lightgbm: { leafs: 3 } } } }
  late:   { op: lag, from: parts, with: { steps: '${step}' } }
outputs: { metrics: score }
";
    let report = workspace.write("p.yaml", yaml).sensift("check p.yaml").fails(2, &["p.yaml has 12 mistakes"]);
    for (message, line) in [
        ("no option `tset`; did you mean `test`?", 3),
        ("`validation` must be from 0 to 0.9, not 2", 3),
        ("expected a whole number", 3),
        ("no operator `imptue`; did you mean `impute`?", 4),
        ("did you mean `median`?", 5),
        ("no column `aa`; did you mean `a`?", 6),
        ("`lagged` gives sensor data, but input `predictions` of `evaluate` takes the predictions table", 7),
        ("cycle: one -> two -> one", 8),
        ("`pg_cis` needs the ranking table", 10),
        ("did you mean `leaves`?", 10),
        ("no param `step`", 11),
        ("no node `score`; did you mean `scores`?", 12),
    ] {
        let after = report.split_once(message).unwrap_or_else(|| panic!("`{message}` is not in:\n{report}")).1;
        assert!(after.lines().nth(1).unwrap().contains(&format!("p.yaml:{line}:")), "{message}:\n{report}");
    }
}

#[test]
fn broken_yaml_and_unknown_settings_are_mistakes() {
    let workspace = Workspace::new();
    workspace.write("p.yaml", "nodes:\n  a: { op: simulate\n  b: 1\n").sensift("check p.yaml").fails(2, &["p.yaml:"]);
    workspace
        .write("p.yaml", "nodes:\n  a: { op: simulate }\n  a: { op: simulate }\n")
        .sensift("check p.yaml")
        .fails(2, &["p.yaml:3:"]);
    workspace.write("p.yaml", "").sensift("check p.yaml").fails(2, &["`nodes`"]);
    workspace
        .write("p.yaml", "params: { rows: 9 }\nnodes: { a: { op: simulate } }")
        .sensift("check p.yaml --set row=3")
        .fails(2, &["did you mean `rows`?"]);
    workspace
        .write("p.yaml", "nodes: { a: { op: simulate } }\noutputs: { ../up: a }")
        .sensift("check p.yaml")
        .fails(2, &["cannot be a name"]);
    workspace.sensift("check absent.yaml").fails(2, &["absent.yaml"]);
}

#[test]
fn paths_start_from_the_file_and_set_paths_from_the_shell() {
    let workspace = Workspace::with_log(&Log::driven(30, 1));
    Log::driven(20, 1).write(&workspace.path("study/log.csv"));
    workspace.write(
        "study/p.yaml",
        "params: { data: log.csv }\nnodes: { log: { op: read, with: { path: '${data}' } } }\noutputs: { log: log }",
    );
    workspace.sensift("run study/p.yaml --out out").succeeds();
    assert_eq!(workspace.table("log").len(), 20);
    workspace.sensift("run study/p.yaml --out out --set data=log.csv").succeeds();
    assert_eq!(workspace.table("log").len(), 30);
}

#[test]
fn params_keep_their_types_and_names_stay_text() {
    let log = Log::default().with("no", [5.0, 1.0, 4.0]).with("007", [3.0, 1.0, 2.0]).with("y", [1.0, 2.0, 0.0]);
    let workspace = Workspace::with_log(&log);
    let yaml = "\
params: { column: no, steps: [1] }
nodes:
  log: { op: read, with: { path: log.csv, target: y } }
  lagged: { op: lag, from: log, with: { columns: '${column}', steps: '${steps}' } }
outputs: { lagged: lagged }";
    workspace.run(yaml).succeeds();
    assert!(workspace.table("lagged").has("no[t-1]"));
    workspace.sensift("run pipeline.yaml --out out --set column=007 --set steps=1,2").succeeds();
    assert_eq!(workspace.table("lagged").text("007[t-2]"), ["", "", "3.0"]);
}

#[test]
fn check_reads_no_rows() {
    let workspace = Workspace::new();
    workspace.write("log.csv", Log::driven(5000, 1).csv() + "oops,1,1,1,1,1\n");
    workspace.run("nodes: { log: { op: read, with: { path: log.csv } } }").fails(1, &["line 5002"]);
    workspace.sensift("check pipeline.yaml").succeeds();
}

#[test]
fn a_quoted_number_is_a_number_and_an_empty_setting_means_the_default() {
    let workspace = Workspace::new();
    let yaml = "
params: { columns: I0 }
nodes:
  log: { op: simulate, with: { rows: '7' } }
  lagged: { op: lag, from: log, with: { columns: '${columns}', steps: ['1', 2] } }
outputs: { lagged: lagged }";
    workspace.write("p.yaml", yaml).sensift("run p.yaml --set columns= --out out").succeeds();
    let table = workspace.table("lagged");
    assert!(table.len() == 7 && table.has("I7[t-1]") && table.has("I0[t-2]"));
}
