//! Runs the built program in a folder of its own.

use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use super::{Frame, Log};

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Sends the signal `name`, such as `INT`.
pub fn signal(process: &Child, name: &str) {
    assert!(Command::new("sh").args(["-c", &format!("kill -{name} {}", process.id())]).status().unwrap().success());
}

pub fn shared_data(file: &str) -> String {
    repository().join("../shared/data").join(file).canonicalize().unwrap().display().to_string()
}

/// A working folder, and a cache of its own.
pub struct Workspace(tempfile::TempDir, tempfile::TempDir);

#[derive(Debug)]
pub struct Outcome {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    #[track_caller]
    pub fn succeeds(self) -> String {
        assert_eq!((self.status, self.stderr.as_str()), (Some(0), ""));
        assert!(!self.stdout.contains("[LightGBM]"), "{}", self.stdout);
        self.stdout
    }

    #[track_caller]
    pub fn fails(self, status: i32, mentions: &[&str]) -> String {
        assert_eq!((self.status, self.stdout.as_str()), (Some(status), ""), "{}", self.stderr);
        mentions.iter().for_each(|text| assert!(self.stderr.contains(text), "`{text}` is not in:\n{}", self.stderr));
        self.stderr
    }
}

impl Workspace {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap())
    }

    /// With `log` as `log.csv`.
    pub fn with_log(log: &Log) -> Self {
        let workspace = Self::new();
        log.write(&workspace.path("log.csv"));
        workspace
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.0.path().join(file)
    }

    pub fn cache_files(&self) -> Vec<PathBuf> {
        self.1.path().read_dir().unwrap().map(|entry| entry.unwrap().path()).collect()
    }

    pub fn write(&self, file: &str, contents: impl AsRef<[u8]>) -> &Self {
        std::fs::create_dir_all(self.path(file).parent().unwrap()).unwrap();
        std::fs::write(self.path(file), contents).unwrap();
        self
    }

    pub fn read(&self, file: &str) -> String {
        std::fs::read_to_string(self.path(file)).unwrap()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_sensift"));
        command.args(arguments).current_dir(self.0.path()).env("SENSIFT_CACHE_DIR", self.1.path());
        command
    }

    pub fn call(&self, arguments: &[&str]) -> Outcome {
        let output = self.command(arguments).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Outcome { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    /// For arguments with no spaces in them.
    pub fn sensift(&self, line: &str) -> Outcome {
        self.call(&line.split_whitespace().collect::<Vec<_>>())
    }

    /// Runs `yaml` into the folder `out`.
    pub fn run(&self, yaml: &str) -> Outcome {
        self.write("pipeline.yaml", yaml).sensift("run pipeline.yaml --out out")
    }

    /// A table of the run in `out`.
    pub fn table(&self, name: &str) -> Frame {
        Frame::read(&self.path(&format!("out/{name}.parquet")))
    }

    /// Passes `log.csv`, read with the options `read`, through each step in turn, and returns the last one's table.
    #[track_caller]
    pub fn through(&self, read: &str, steps: &[(&str, &str)]) -> Frame {
        let mut yaml = format!("nodes:\n  n0: {{ op: read, with: {{ path: log.csv, {read} }} }}\n");
        for (before, (op, with)) in steps.iter().enumerate() {
            yaml += &format!("  n{}: {{ op: {op}, from: n{before}, with: {{ {with} }} }}\n", before + 1);
        }
        self.run(&format!("{yaml}outputs: {{ last: n{} }}\n", steps.len())).succeeds();
        self.table("last")
    }
}
