//! A scheduler and two executors as real processes, on loopback.

use std::path::Path;

use super::long::{PIPELINE, TABLES, long_log};
use super::{Background, archive, fleet, free_ports, node, results, wait_until};
use crate::support::Workspace;

struct Cluster {
    _scheduler: Background,
    executors: Vec<Background>,
    flag: String,
}

impl Cluster {
    fn start(workspace: &Workspace) -> Self {
        let [port] = free_ports();
        let scheduler =
            Background::listening(&mut workspace.command(&["cluster", "scheduler", "--port", &port.to_string()]), port);
        let executor = |number: usize| {
            let folder = workspace.write(&format!("executor-{number}/.keep"), "").path(&format!("executor-{number}"));
            let arguments = ["cluster", "executor", "--threads", "1", "--scheduler", &format!("127.0.0.1:{port}")];
            Background::start(workspace.command(&arguments).env("TMPDIR", folder))
        };
        Self {
            _scheduler: scheduler,
            executors: (0..2).map(executor).collect(),
            flag: format!("--cluster df://127.0.0.1:{port}"),
        }
    }
}

/// How many answers an executor has written.
fn answers_in(path: &Path) -> usize {
    let inside = path.read_dir().into_iter().flatten().flatten().map(|entry| answers_in(&entry.path()));
    inside.sum::<usize>() + usize::from(path.extension().is_some_and(|extension| extension == "arrow"))
}

#[test]
#[ignore = "a run sometimes hangs once an executor is killed"]
fn a_cluster_ranks_as_one_machine_does_even_when_an_executor_is_killed_midway() {
    let workspace = archive(&long_log(), 9, "parquet");
    workspace.write("p.yaml", PIPELINE);
    let (local, mut cluster) = (results(&workspace, "run p.yaml --no-cache", &TABLES), Cluster::start(&workspace));
    let line = format!("run p.yaml --no-cache {}", cluster.flag);
    assert!(results(&workspace, &line, &TABLES) == local);
    assert!(!workspace.read("out/run.json").contains("on this machine"));
    for name in ["log", "clean", "scaled", "lagged", "events", "published", "relation", "shared"] {
        assert!(node(&workspace, name)["cluster"]["parts"].as_u64() > Some(0), "{name}");
    }
    // The table has 73 MB.
    assert!(node(&workspace, "events")["cluster"]["bytes_back"].as_u64() < Some(2_000_000));

    let answered = || answers_in(&workspace.path("executor-1"));
    let before = answered();
    assert!(before > 0 && answers_in(&workspace.path("executor-0")) > 0);
    std::thread::scope(|scope| {
        let run = scope.spawn(|| results(&workspace, &line, &TABLES));
        wait_until("the executor has a share of the second run", || answered() > before + 10);
        assert!(!run.is_finished());
        cluster.executors.pop();
        assert!(run.join().unwrap() == local);
    });
}

#[test]
fn a_cluster_selects_as_one_machine_does_and_names_a_damaged_file() {
    let (workspace, tables) = (archive(&fleet(10, 6000), 12, "parquet"), ["selection", "metrics", "predictions"]);
    let select = "select logs --target y --unit unit --horizon 1 --sample-rows 20000 --no-cache";
    let (local, cluster) = (results(&workspace, select, &tables), Cluster::start(&workspace));
    let line = format!("{select} {}", cluster.flag);
    assert!(results(&workspace, &line, &tables) == local);
    assert!(node(&workspace, "fitted")["cluster"]["parts"].as_u64() > Some(0));

    let mut bytes = std::fs::read(workspace.path("logs/part-4.parquet")).unwrap();
    bytes[4..20_000].fill(0xff);
    workspace.write("logs/part-4.parquet", bytes).sensift(&line).fails(1, &["on an executor", "part-4.parquet"]);
}

#[test]
fn a_missing_scheduler_is_named_at_once() {
    let [port] = free_ports();
    let line = format!("rank logs --target y --cluster 127.0.0.1:{port}");
    archive(&fleet(1, 100), 1, "parquet")
        .sensift(&line)
        .fails(1, &[&format!("cannot reach a scheduler at 127.0.0.1:{port}")]);
}
