//! A scheduler and two executors as real processes, on loopback.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::long::{PIPELINE, TABLES, long_log};
use super::{Background, archive, fleet, free_ports, node, results, wait_until};
use crate::support::{Frame, Workspace, signal};

struct Cluster {
    scheduler: Background,
    port: u16,
    executors: Vec<Background>,
}

impl Cluster {
    fn without_executors(workspace: &Workspace) -> Self {
        let [port] = free_ports();
        Self { scheduler: Self::scheduler(workspace, port), port, executors: Vec::new() }
    }

    fn scheduler(workspace: &Workspace, port: u16) -> Background {
        Background::listening(&mut workspace.command(&["cluster", "scheduler", "--port", &port.to_string()]), port)
    }

    fn start(workspace: &Workspace) -> Self {
        let mut cluster = Self::without_executors(workspace);
        (0..2).for_each(|_| cluster.add_executor(workspace, cluster.port));
        cluster
    }

    fn add_executor(&mut self, workspace: &Workspace, port: u16) {
        let name = format!("executor-{}", self.executors.len());
        let folder = workspace.write(&format!("{name}/.keep"), "").path(&name);
        let arguments = ["cluster", "executor", "--threads", "1", "--scheduler", &format!("127.0.0.1:{port}")];
        self.executors.push(Background::start(workspace.command(&arguments).env("TMPDIR", folder)));
    }

    fn line(&self, command: &str) -> String {
        format!("{command} --cluster df://127.0.0.1:{}", self.port)
    }

    /// The results of a run during which `mishap` happens, once the second executor has a share of it.
    fn results_despite(self, workspace: &Workspace, mishap: impl FnOnce(&mut Self)) -> Vec<Frame> {
        let answered = || answers_in(&workspace.path("executor-1"));
        let (before, line) = (answered(), self.line(RUN));
        std::thread::scope(|scope| {
            // The cluster ends with this closure, and so ends a run that hangs.
            let (mut cluster, run) = (self, scope.spawn(|| results(workspace, &line, &TABLES)));
            wait_until("the executor has a share of the run", || answered() > before + 10);
            assert!(!run.is_finished());
            mishap(&mut cluster);
            wait_until("the run ends", || run.is_finished());
            run.join().unwrap()
        })
    }
}

const RUN: &str = "run p.yaml --no-cache";

/// An archive with a pipeline, and its results on one machine.
fn long_run() -> (Workspace, Vec<Frame>) {
    let workspace = archive(&long_log(), 9, "parquet");
    let local = results(workspace.write("p.yaml", PIPELINE), RUN, &TABLES);
    (workspace, local)
}

/// A port that leads to the scheduler's. Once `is_failing` is set, the next task is lost with its connection.
fn unreliable_link(scheduler: u16, is_failing: Arc<AtomicBool>) -> u16 {
    /// A task is longer than this, and the scheduler's other replies are shorter.
    const TASK_BYTES: usize = 2000;
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut near in listener.incoming().flatten() {
            let Ok(mut far) = TcpStream::connect(("127.0.0.1", scheduler)) else { return };
            let (mut from, mut to) = (near.try_clone().unwrap(), far.try_clone().unwrap());
            near.set_nodelay(true).and(far.set_nodelay(true)).unwrap();
            std::thread::spawn(move || std::io::copy(&mut from, &mut to));
            let is_failing = is_failing.clone();
            std::thread::spawn(move || {
                let mut bytes = [0; 1 << 16];
                while let Ok(count @ 1..) = far.read(&mut bytes)
                    && !(count > TASK_BYTES && is_failing.swap(false, Ordering::Relaxed))
                    && near.write_all(&bytes[..count]).is_ok()
                {}
                near.shutdown(Shutdown::Both).and(far.shutdown(Shutdown::Both))
            });
        }
    });
    port
}

/// How many answers an executor has written.
fn answers_in(path: &Path) -> usize {
    let inside = path.read_dir().into_iter().flatten().flatten().map(|entry| answers_in(&entry.path()));
    inside.sum::<usize>() + usize::from(path.extension().is_some_and(|extension| extension == "arrow"))
}

#[test]
fn a_cluster_ranks_as_one_machine_does_even_when_an_executor_is_killed_midway() {
    let (workspace, local) = long_run();
    let cluster = Cluster::start(&workspace);
    assert!(results(&workspace, &cluster.line(RUN), &TABLES) == local);
    assert!(!workspace.read("out/run.json").contains("on this machine"));
    for name in ["log", "clean", "scaled", "lagged", "events", "published", "relation", "shared"] {
        assert!(node(&workspace, name)["cluster"]["parts"].as_u64() > Some(0), "{name}");
    }
    // The table has 73 MB.
    assert!(node(&workspace, "events")["cluster"]["bytes_back"].as_u64() < Some(2_000_000));
    assert!(answers_in(&workspace.path("executor-0")) > 0 && answers_in(&workspace.path("executor-1")) > 0);

    assert!(cluster.results_despite(&workspace, |cluster| drop(cluster.executors.pop())) == local);
}

/// Unlike a killed one, it refuses no connection, as when a machine loses power.
#[test]
fn a_run_outlives_a_frozen_executor() {
    let (workspace, local) = long_run();
    let cluster = Cluster::start(&workspace);
    assert!(cluster.results_despite(&workspace, |cluster| signal(&cluster.executors[1].0, "STOP")) == local);
}

#[test]
fn a_run_outlives_a_task_lost_on_its_way_to_an_executor() {
    let ((workspace, local), is_failing) = (long_run(), Arc::new(AtomicBool::new(false)));
    let mut cluster = Cluster::without_executors(&workspace);
    cluster.add_executor(&workspace, cluster.port);
    cluster.add_executor(&workspace, unreliable_link(cluster.port, is_failing.clone()));
    assert!(cluster.results_despite(&workspace, |_| is_failing.store(true, Ordering::Relaxed)) == local);
    assert!(!is_failing.load(Ordering::Relaxed), "no task was lost");
}

#[test]
fn executors_rejoin_a_new_scheduler_and_leave_no_files_when_stopped_without_one() {
    let (workspace, local) = long_run();
    let mut cluster = Cluster::start(&workspace);
    assert!(results(&workspace, &cluster.line(RUN), &TABLES) == local);
    drop(cluster.scheduler);
    cluster.scheduler = Cluster::scheduler(&workspace, cluster.port);
    assert!(results(&workspace, &cluster.line(RUN), &TABLES) == local);

    drop(cluster.scheduler);
    for (number, executor) in cluster.executors.iter_mut().enumerate() {
        signal(&executor.0, "TERM");
        wait_until("the executor ends", || executor.0.try_wait().unwrap().is_some());
        assert_eq!(answers_in(&workspace.path(&format!("executor-{number}"))), 0);
    }
}

#[test]
fn an_interrupted_run_leaves_no_work_on_the_cluster() {
    let workspace = archive(&fleet(1, 100), 1, "parquet");
    let mut cluster = Cluster::without_executors(&workspace);
    let line = cluster.line("rank logs --target y --no-cache");
    let mut run = Background::start(&mut workspace.command(&line.split(' ').collect::<Vec<_>>()));
    std::thread::sleep(Duration::from_secs(2));
    signal(&run.0, "INT");
    assert_eq!(run.0.wait().unwrap().code(), Some(130));

    // An executor has a folder for each job. A job left over would add one to the first run's.
    cluster.add_executor(&workspace, cluster.port);
    let jobs_after_a_run = || {
        workspace.sensift(&line).succeeds();
        let folders = workspace.path("executor-0").read_dir().unwrap().flatten();
        let inside = folders.flat_map(|entry| entry.path().read_dir()).flatten().flatten();
        inside.filter(|entry| answers_in(&entry.path()) > 0).count()
    };
    let (first, both) = (jobs_after_a_run(), jobs_after_a_run());
    assert!(first > 0 && both == 2 * first, "{first} and {both}");
}

#[test]
fn a_run_with_no_executor_says_so() {
    let workspace = archive(&fleet(1, 100), 1, "parquet");
    let cluster = Cluster::without_executors(&workspace);
    let line = cluster.line("rank logs --target y");
    std::thread::scope(|scope| {
        let (_cluster, run) = (cluster, scope.spawn(|| workspace.sensift(&line)));
        wait_until("the run ends", || run.is_finished());
        run.join().unwrap().fails(1, &["has had no executor for 60 seconds", "sensift cluster executor"]);
    });
}

#[test]
fn a_cluster_selects_as_one_machine_does_and_names_a_damaged_file() {
    let (workspace, tables) = (archive(&fleet(10, 6000), 12, "parquet"), ["selection", "metrics", "predictions"]);
    let select = "select logs --target y --unit unit --horizon 1 --sample-rows 20000 --no-cache";
    let (local, cluster) = (results(&workspace, select, &tables), Cluster::start(&workspace));
    let line = cluster.line(select);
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
