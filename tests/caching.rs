//! The cache never changes a result, and spares exactly the nodes that did not change.

use std::fs::{self, File};
use std::process::Stdio;

use crate::support::{Frame, Log, Workspace};

const SELECT: &str = "select log.csv --target y --target-lags 1 --out out";

/// Runs a command, and returns the nodes that it computed.
fn computed(workspace: &Workspace, line: &str) -> Vec<String> {
    workspace.sensift(line).succeeds();
    let manifest: serde_json::Value = serde_json::from_str(&workspace.read("out/run.json")).unwrap();
    let nodes = manifest["nodes"].as_array().unwrap().iter();
    nodes.filter(|node| node["cached"] == false).map(|node| node["name"].as_str().unwrap().to_owned()).collect()
}

fn results(workspace: &Workspace) -> ([Frame; 5], String) {
    let tables =
        ["ranking", "selection", "predictions", "metrics", "comparison"].map(|name| workspace.table(name).timeless());
    (tables, workspace.read("out/model.learned.json"))
}

#[test]
fn a_second_run_computes_nothing_and_a_change_only_what_follows_from_it() {
    let workspace = Workspace::with_log(&Log::driven(600, 1));
    let (all, first) = (computed(&workspace, SELECT), results(&workspace));
    assert!(computed(&workspace, SELECT).is_empty() && results(&workspace) == first);
    let capped = format!("{SELECT} --max-sensors 1");
    assert_eq!(computed(&workspace, &capped), ["subset", "model", "fitted", "scores", "verdict", "swaps"]);
    let partly_cached = results(&workspace);
    assert_eq!(computed(&workspace, &format!("{capped} --no-cache")), all);
    assert!(results(&workspace) == partly_cached);
    assert_eq!(computed(&workspace, &format!("{SELECT} --seed 1")), all);
}

#[test]
fn an_edit_that_keeps_a_files_name_size_and_date_is_seen_and_so_is_a_new_file() {
    let workspace = Workspace::new();
    let yaml = "nodes: { log: { op: read, with: { path: logs } } }\noutputs: { log: log }";
    workspace.write("logs/a.csv", "x,z\n5,1\n3,1\n").run(yaml).succeeds();
    let date = fs::metadata(workspace.path("logs/a.csv")).unwrap().modified().unwrap();
    workspace.write("logs/a.csv", "x,z\n7,1\n3,1\n");
    File::options().write(true).open(workspace.path("logs/a.csv")).unwrap().set_modified(date).unwrap();
    workspace.run(yaml).succeeds();
    assert_eq!(workspace.table("log").numbers("x"), [7.0, 3.0]);
    workspace.write("logs/b.csv", "x,z\n2,1\n").run(yaml).succeeds();
    assert_eq!(workspace.table("log").numbers("x"), [7.0, 3.0, 2.0]);
}

#[test]
fn damaged_cut_and_lost_files_are_recomputed() {
    let workspace = Workspace::with_log(&Log::driven(600, 2));
    let (_, sound) = (computed(&workspace, SELECT), results(&workspace));
    for round in 0..3 {
        for (file, turn) in workspace.cache_files().into_iter().zip(round..) {
            let mut bytes = fs::read(&file).unwrap();
            let middle = bytes.len() / 2;
            bytes[middle] ^= 1;
            match turn % 4 {
                0 => fs::write(file, bytes).unwrap(),
                1 => fs::write(file, &bytes[..middle]).unwrap(),
                2 => fs::remove_file(file).unwrap(),
                _ => {}
            }
        }
        assert!(!computed(&workspace, SELECT).is_empty() && results(&workspace) == sound);
    }
    assert!(computed(&workspace, SELECT).is_empty());
}

#[test]
fn a_killed_run_and_two_runs_at_once_leave_it_sound() {
    let workspace = Workspace::with_log(&Log::driven(5000, 3));
    let start = |out: &str| {
        workspace
            .command(&SELECT.replace("t out", out).split(' ').collect::<Vec<_>>())
            .stdout(Stdio::null())
            .spawn()
            .unwrap()
    };
    let mut killed = start("t killed");
    while workspace.cache_files().is_empty() {
        std::thread::yield_now();
    }
    killed.kill().and_then(|()| killed.wait()).unwrap();
    assert!([start("t one"), start("t two")].map(|mut child| child.wait().unwrap().success()) == [true; 2]);
    assert!(computed(&workspace, SELECT).is_empty());
    let cached = results(&workspace);
    computed(&workspace, &format!("{SELECT} --no-cache"));
    assert!(results(&workspace) == cached);
}

#[test]
fn it_keeps_to_its_size_and_clearing_spares_other_files() {
    let workspace = Workspace::with_log(&Log::driven(2000, 4));
    let status = workspace
        .command(&SELECT.split(' ').collect::<Vec<_>>())
        .env("SENSIFT_CACHE_SIZE", "300KB")
        .output()
        .unwrap()
        .status;
    let size: u64 = workspace.cache_files().iter().map(|file| fs::metadata(file).unwrap().len()).sum();
    assert!(status.success() && (1..=300_000).contains(&size), "{size}");
    let mine = workspace.cache_files()[0].with_file_name("mine.txt");
    fs::write(&mine, "mine").unwrap();
    assert!(workspace.sensift("cache --clear").succeeds().contains("holds 0 B"));
    assert_eq!(workspace.cache_files(), [mine]);
}
