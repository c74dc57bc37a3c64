//! Saved runs on new data: `predict` and `stream`.

mod agreement;
mod broker;
mod fixture;
mod predicting;
mod ranking;
mod resuming;
mod streaming;

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use crate::support::{Frame, Log, Outcome, Workspace, signal};

/// Only a fault makes a test wait this long.
const PATIENCE: Duration = Duration::from_secs(60);

/// CSV with no quotes in it.
fn frame(csv: &str) -> Frame {
    let mut lines = csv.lines().map(|line| line.split(',').collect::<Vec<_>>());
    let (names, rows): (Vec<&str>, Vec<Vec<&str>>) = (lines.next().unwrap(), lines.collect());
    let column = |(place, name): (usize, &&str)| (name.to_string(), rows.iter().map(|row| row[place].into()).collect());
    Frame(names.iter().enumerate().map(column).collect())
}

fn csv(frame: &Frame, columns: &[&str]) -> String {
    let line = |row: usize| columns.iter().map(|name| &*frame.text(name)[row]).collect::<Vec<_>>().join(",") + "\n";
    columns.join(",") + "\n" + &(0..frame.len()).map(line).collect::<String>()
}

/// Every row of `expected` is in `found`, known by `keys`, with the same answers to 1e-9.
#[track_caller]
fn assert_agrees(expected: &Frame, found: &Frame, keys: &[&str]) {
    let key = |frame: &Frame, row: usize| keys.iter().map(|key| frame.text(key)[row].clone()).collect::<Vec<_>>();
    let places: HashMap<_, _> = (0..found.len()).map(|row| (key(found, row), row)).collect();
    let is_answer =
        |name: &&String| *name == "predicted" || (found.has(name) && ["lower", "upper"].contains(&name.as_str()));
    assert!(expected.len() > 0);
    for name in expected.0.keys().filter(|name| is_answer(name) || name.starts_with("probability_")) {
        for (row, own) in expected.text(name).iter().enumerate() {
            let other = &found.text(name)[places[&key(expected, row)]];
            let is_close =
                own.parse::<f64>().ok().zip(other.parse::<f64>().ok()).is_some_and(|(a, b)| (a - b).abs() <= 1e-9);
            assert!(own == other || is_close, "`{name}` of {:?} is `{other}`, not `{own}`", key(expected, row));
        }
    }
}

/// Sensors `a` to `e` and the target `y`, with a time.
fn timed_log(rows: usize, seed: u64) -> Log {
    let timed = Log::default().with("time", (0..rows).map(|row| row as f64));
    Log([timed.0, Log::driven(rows, seed).0].concat())
}

/// With a linear model of `y` in `out`, which reads `a`, `b` and two lags of `y`.
fn with_lagged_run(log: &Log, read: &str) -> Workspace {
    let workspace = Workspace::with_log(log);
    let pipeline = format!(
        "nodes:
  log:    {{ op: read, with: {{ path: log.csv, target: y, {read} }} }}
  parts:  {{ op: split, from: log, with: {{ by: time }} }}
  two:    {{ op: keep, from: parts, with: {{ sensors: [a, b] }} }}
  clean:  {{ op: impute, from: two, with: {{ strategy: forward_fill }} }}
  lagged: {{ op: lag, from: clean, with: {{ columns: target, steps: [1, 2] }} }}
  model:  {{ op: train, from: lagged, with: {{ model: linear }} }}
  fitted: {{ op: predict, from: {{ data: lagged, model: model }} }}
outputs: {{ predictions: fitted }}"
    );
    workspace.run(&pipeline).succeeds();
    workspace
}

fn wait_until(what: &str, mut is_done: impl FnMut() -> bool) {
    let began = Instant::now();
    while !is_done() {
        assert!(began.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

impl Workspace {
    /// What the run in `out` predicted with one model.
    fn own_predictions(&self, model: &str, selector: &str) -> Frame {
        self.table("predictions").only(&[("model", model), ("selector", selector)])
    }

    /// `arguments` follow `predict out`.
    #[track_caller]
    fn predict(&self, arguments: &str) -> Frame {
        self.sensift(&format!("predict out {arguments} --out new.csv")).succeeds();
        frame(&self.read("new.csv"))
    }

    fn start(&self, line: &str) -> Running {
        Running::start(&mut self.command(&line.split_whitespace().collect::<Vec<_>>()))
    }

    /// Writes `input` in pieces of these `lengths` in turn, to its end.
    fn stream_in_pieces(&self, line: &str, input: impl AsRef<[u8]>, lengths: &[usize]) -> Outcome {
        let (mut running, mut rest) = (self.start(line), input.as_ref());
        for length in lengths.iter().cycle() {
            let piece = rest.split_off(..rest.len().min(*length)).unwrap();
            if piece.is_empty() || running.stdin.as_mut().unwrap().write_all(piece).is_err() {
                break;
            }
            std::thread::yield_now();
        }
        running.end()
    }

    fn stream(&self, line: &str, input: impl AsRef<[u8]>) -> Outcome {
        self.stream_in_pieces(line, input, &[usize::MAX])
    }
}

/// The program with its three pipes. It is killed when dropped.
struct Running {
    child: Child,
    stdin: Option<ChildStdin>,
    stdout: Receiver<String>,
    stderr: Receiver<String>,
}

/// Whole lines, as they come.
fn lines_of(pipe: impl Read + Send + 'static) -> Receiver<String> {
    let (sender, lines) = channel();
    std::thread::spawn(move || {
        let (mut pipe, mut line) = (BufReader::new(pipe), String::new());
        while pipe.read_line(&mut line).is_ok()
            && line.ends_with('\n')
            && sender.send(std::mem::take(&mut line)).is_ok()
        {}
    });
    lines
}

impl Running {
    fn start(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (stdout, stderr) = (lines_of(child.stdout.take().unwrap()), lines_of(child.stderr.take().unwrap()));
        Self { stdin: child.stdin.take(), child, stdout, stderr }
    }

    fn send(&mut self, text: &str) {
        self.stdin.as_mut().unwrap().write_all(text.as_bytes()).unwrap();
    }

    #[track_caller]
    fn receive(&self, lines: usize) -> String {
        let failed = |_| panic!("no line came; stderr has: {}", self.stderr.try_iter().collect::<String>());
        (0..lines).map(|_| self.stdout.recv_timeout(PATIENCE).unwrap_or_else(failed)).collect()
    }

    /// The remarks up to the first with `words` in it.
    #[track_caller]
    fn hear(&self, words: &str) -> String {
        let mut heard = String::new();
        while !heard.contains(words) {
            heard += &self.stderr.recv_timeout(PATIENCE).unwrap_or_else(|_| panic!("no `{words}` in: {heard}"));
        }
        heard
    }

    /// Ends the input, and returns what has not been received yet.
    fn end(mut self) -> Outcome {
        self.stdin = None;
        let status = self.child.wait().unwrap().code();
        Outcome { status, stdout: self.stdout.iter().collect(), stderr: self.stderr.iter().collect() }
    }

    fn kill(mut self) -> Outcome {
        self.child.kill().unwrap();
        self.end()
    }

    /// Its input stays open, so that only the signal can end it.
    fn interrupt(mut self) -> Outcome {
        signal(&self.child, "INT");
        self.child.wait().unwrap();
        self.end()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
