//! A stream's state in a file that is whole at every moment.

use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use blake3::{Hash, OUT_LEN};

/// It is followed by the hash of what the stream is for, the hash of the state, and the state.
const FIRST_LINE: &[u8] = b"sensift checkpoint\n";

pub struct Checkpoint {
    path: PathBuf,
    identity: Hash,
}

impl Checkpoint {
    /// The state's layout is no part of the saved format, so it is tied to the program's version too.
    pub fn new(path: PathBuf, identity: &str) -> Self {
        Self { path, identity: blake3::hash(format!("{} {identity}", env!("CARGO_PKG_VERSION")).as_bytes()) }
    }

    /// None if there is no file yet.
    pub fn read(&self) -> Result<Option<Vec<u8>>> {
        let read = || {
            let mut file = match File::open(&self.path) {
                Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
                opened => opened?,
            };
            let (mut start, mut hashes, mut state) = ([0; FIRST_LINE.len()], [[0; OUT_LEN]; 2], Vec::new());
            let is_ours = file.metadata()?.is_file() && file.read_exact(&mut start).is_ok() && start == FIRST_LINE;
            ensure!(is_ours, "it is not a checkpoint; name another file");
            let is_whole =
                file.read_exact(hashes.as_flattened_mut()).and_then(|()| file.read_to_end(&mut state)).is_ok();
            ensure!(is_whole && blake3::hash(&state) == hashes[1], "it is damaged; delete it to start afresh");
            ensure!(
                self.identity == hashes[0],
                "it is of another model, other settings or another version of sensift; delete it to start afresh"
            );
            Ok(Some(state))
        };
        read().with_context(|| format!("cannot resume from {}", self.path.display()))
    }

    pub fn write(&self, state: &[u8]) -> Result<()> {
        let contents = [FIRST_LINE, self.identity.as_bytes(), blake3::hash(state).as_bytes(), state].concat();
        let write = |path: &std::path::Path| {
            let mut file = File::create(path)?;
            file.write_all(&contents).and_then(|()| file.sync_all())
        };
        sensift_operators::write_whole(&self.path, |path| {
            write(path).with_context(|| format!("cannot write {}", self.path.display()))
        })
    }
}
