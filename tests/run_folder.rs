//! A run folder appears whole or not at all, and harms no other file.

use std::collections::BTreeMap;
use std::process::Stdio;
use std::time::Duration;

use crate::support::{Log, Workspace, signal};

const RANK: &str = "rank log.csv --target y --out out";
/// Would boost for hours.
const ENDLESS: &str = "
  big: { op: simulate, with: { rows: 50000 } }
  model: { op: train, from: big, with: { model: { lightgbm: { rounds: 100000, patience: 0, rate: 0.0001, leaves: [100, 200, 300] } } } }
";

/// Every file under the workspace's `folder`, hidden ones too.
fn contents(workspace: &Workspace, folder: &str) -> BTreeMap<String, Vec<u8>> {
    let entries = workspace.path(folder).read_dir().unwrap().map(Result::unwrap);
    entries
        .map(|entry| (entry.file_name().into_string().unwrap(), std::fs::read(entry.path()).unwrap_or_default()))
        .collect()
}

#[test]
fn the_manifest_describes_the_run_and_its_pipeline_repeats_it() {
    let workspace = Workspace::with_log(&Log::driven(600, 1));
    workspace.sensift("select log.csv --target y --out out --seed 5").succeeds();
    let manifest: serde_json::Value = serde_json::from_str(&workspace.read("out/run.json")).unwrap();
    assert_eq!((&manifest["format_version"], &manifest["seed"]), (&1.into(), &5.into()));
    assert_eq!(manifest["inputs"][0]["bytes"], workspace.read("log.csv").len());
    let first = &manifest["nodes"][0];
    assert_eq!((&first["op"], &first["rows"], &first["cached"]), (&"read".into(), &600.into(), &false.into()));

    workspace.sensift("run out/pipeline.yaml --out again --no-cache").succeeds();
    let [mut first, mut again] = ["out", "again"].map(|folder| contents(&workspace, folder));
    for timed in ["run.json", "metrics.parquet", "comparison.parquet", "report.html", "figure-the-pipeline.svg"] {
        assert!(first.remove(timed).is_some() && again.remove(timed).is_some());
    }
    assert!(first == again && first.contains_key("model.learned.json"));
}

#[test]
fn a_folder_of_other_files_is_refused_untouched() {
    let workspace = Workspace::with_log(&Log::driven(100, 1));
    workspace.write("out/thesis.txt", "mine").write("out/run.json", "{\"files\": [\"thesis.txt\"]}");
    let before = contents(&workspace, "out");
    workspace.sensift(RANK).fails(2, &["not a run's"]);
    workspace.sensift("rank log.csv --target y --out log.csv").fails(2, &["not a folder"]);
    workspace.sensift("rank log.csv --target y --out .").fails(2, &["current folder"]);
    assert_eq!(contents(&workspace, "out"), before);
}

#[test]
fn a_new_run_replaces_the_old_one_and_keeps_what_the_user_added() {
    let workspace = Workspace::with_log(&Log::driven(300, 1));
    workspace.sensift("select log.csv --target y --out out").succeeds();
    workspace.write("out/notes/today.txt", "mine");
    workspace.sensift(RANK).succeeds();
    assert_eq!(workspace.read("out/notes/today.txt"), "mine");
    assert!(!workspace.path("out/metrics.parquet").exists());

    workspace.write("out/metrics.parquet", "mine too");
    workspace.sensift("select log.csv --target y --out out").fails(2, &["metrics.parquet is not a run's file"]);
    assert_eq!(workspace.read("out/metrics.parquet"), "mine too");
    assert_eq!(contents(&workspace, "").into_keys().collect::<Vec<_>>(), ["log.csv", "out"]);
}

#[test]
fn a_run_does_not_replace_its_own_input() {
    let workspace = Workspace::new();
    workspace.run("nodes: { log: { op: simulate, with: { rows: 100 } } }\noutputs: { log: log }").succeeds();
    workspace.sensift("rank out/log.parquet --target I4 --out out").fails(1, &["which this run reads"]);
    assert_eq!(workspace.table("log").len(), 100);
}

#[test]
fn the_first_error_stops_the_other_nodes_and_leaves_the_previous_run() {
    let workspace = Workspace::with_log(&Log::driven(300, 1));
    workspace.sensift(RANK).succeeds();
    let before = contents(&workspace, "out");
    workspace.write("bad.csv", Log::driven(100_000, 1).csv() + "oops,1,1,1,1,1\n");
    workspace.write("p.yaml", format!("nodes:{ENDLESS}  bad: {{ op: read, with: {{ path: bad.csv }} }}"));
    workspace.sensift("run p.yaml --out out --threads 2").fails(1, &["node `bad`", "`oops`"]);
    assert_eq!(contents(&workspace, "out"), before);
}

#[test]
#[cfg(unix)]
fn ctrl_c_stops_the_run_and_leaves_nothing() {
    let workspace = Workspace::new();
    workspace.write("p.yaml", format!("nodes:{ENDLESS}"));
    let child = workspace.command(&["run", "p.yaml", "--out", "out"]).stderr(Stdio::piped()).spawn().unwrap();
    std::thread::sleep(Duration::from_secs(2));
    signal(&child, "INT");
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(130), &b"error: the run was stopped\n"[..]));
    assert_eq!(contents(&workspace, "").into_keys().collect::<Vec<_>>(), ["p.yaml"]);
}
