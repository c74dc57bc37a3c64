//! Archives that do not fit in memory: on this machine, in a bucket and on a cluster.

mod bucket;
#[cfg(feature = "cluster")]
mod cluster;
mod long;
mod memory;

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value as Json;

use crate::support::{Frame, Log, Workspace};

/// [`Log::driven`] with a `unit` and a `time`, and blanks in `a`.
fn fleet(units: usize, unit_rows: usize) -> Log {
    let (log, rows) = (Log::driven(units * unit_rows, 5), 0..units * unit_rows);
    let gappy: Vec<f64> = rows.clone().map(|row| if row % 97 == 3 { f64::NAN } else { log.column("a")[row] }).collect();
    let log = log.with("a", gappy).with("unit", rows.clone().map(|row| (row / unit_rows) as f64));
    log.with("time", rows.map(|row| (row % unit_rows) as f64))
}

/// With `log` cut into `files` under `logs`.
fn archive(log: &Log, files: usize, extension: &str) -> Workspace {
    let workspace = Workspace::new();
    for file in 0..files {
        let rows = file * log.rows() / files..(file + 1) * log.rows() / files;
        log.slice(rows).write(&workspace.path(&format!("logs/part-{file}.{extension}")));
    }
    workspace
}

/// The `tables` that the command `line` saves.
fn results(workspace: &Workspace, line: &str, tables: &[&str]) -> Vec<Frame> {
    workspace.sensift(&format!("{line} --out out")).succeeds();
    tables.iter().map(|name| workspace.table(name).timeless()).collect()
}

/// What `run.json` says of the node `name`.
fn node(workspace: &Workspace, name: &str) -> Json {
    let run: Json = serde_json::from_str(&workspace.read("out/run.json")).unwrap();
    run["nodes"].as_array().unwrap().iter().find(|node| node["name"] == name).unwrap().clone()
}

fn wait_until(what: &str, mut has_happened: impl FnMut() -> bool) {
    let began = Instant::now();
    while !has_happened() {
        assert!(began.elapsed() < Duration::from_secs(120), "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn free_ports<const N: usize>() -> [u16; N] {
    let listeners: [TcpListener; N] = std::array::from_fn(|_| TcpListener::bind("127.0.0.1:0").unwrap());
    listeners.map(|listener| listener.local_addr().unwrap().port())
}

/// A process that ends with the test.
struct Background(Child);

impl Background {
    fn start(command: &mut Command) -> Self {
        Self(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
    }

    fn listening(command: &mut Command, port: u16) -> Self {
        let server = Self::start(command);
        wait_until("the server listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        server
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
