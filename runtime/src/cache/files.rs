//! The cache's folder of checked files.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use blake3::{Hash, OUT_LEN};

use super::Cache;

/// Only files with this ending are ever removed, whatever else the folder holds.
const ENDING: &str = ".sensift-cache";

pub(super) struct Listed {
    used: SystemTime,
    path: PathBuf,
    pub bytes: u64,
}

/// Ties the content to the name, so that a file under the wrong name is damage too.
fn checksum(name: &Hash, contents: &[u8]) -> Hash {
    blake3::keyed_hash(name.as_bytes(), contents)
}

impl Cache {
    fn path(&self, name: &Hash) -> PathBuf {
        self.folder.join(format!("{name}{ENDING}"))
    }

    pub(super) fn write(&self, name: &Hash, contents: &[u8]) -> Result<()> {
        fs::create_dir_all(&self.folder)?;
        // A temporary file can be read only by its owner, which suits copies of their data.
        let mut file = tempfile::Builder::new().suffix(ENDING).tempfile_in(&self.folder)?;
        file.write_all(contents)?;
        file.write_all(checksum(name, contents).as_bytes())?;
        file.persist(self.path(name))?;
        Ok(())
    }

    pub(super) fn read(&self, name: &Hash) -> Result<Vec<u8>> {
        let mut contents = fs::read(self.path(name))?;
        let stored = contents.split_off(contents.len().saturating_sub(OUT_LEN));
        ensure!(checksum(name, &contents) == stored[..], "a cache file is damaged");
        let _ = File::open(self.path(name)).and_then(|file| file.set_modified(SystemTime::now()));
        Ok(contents)
    }

    pub(super) fn listing(&self) -> Result<Vec<Listed>> {
        let entries = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.with_context(|| format!("cannot open the cache {}", self.folder.display()))?,
        };
        let listed = |entry: fs::DirEntry| {
            let metadata = entry.metadata().ok().filter(|_| entry.file_name().to_string_lossy().ends_with(ENDING))?;
            Some(Listed { used: metadata.modified().ok()?, path: entry.path(), bytes: metadata.len() })
        };
        Ok(entries.flatten().filter_map(listed).collect())
    }

    pub(crate) fn shrink_to(&self, most_bytes: u64) -> Result<()> {
        let (mut files, mut kept) = (self.listing()?, 0);
        files.sort_by_key(|file| std::cmp::Reverse(file.used));
        for Listed { path, bytes, .. } in files {
            kept += bytes.max(1);
            match (kept > most_bytes).then(|| fs::remove_file(&path)) {
                // Another run may have got there first.
                Some(Err(error)) if error.kind() != ErrorKind::NotFound => {
                    return Err(error).with_context(|| format!("cannot remove {}", path.display()));
                }
                _ => {}
            }
        }
        Ok(())
    }
}
