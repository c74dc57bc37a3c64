//! Files that appear whole or not at all.

use std::path::Path;

use anyhow::{Context as _, Result};

/// Has `write` make a file beside `path`, and then moves it there. A failure leaves neither half a file nor a hole
/// where the previous one was.
pub fn write_whole<T>(path: &Path, write: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
    let (absolute, cannot_write) = (std::path::absolute(path)?, || format!("cannot write {}", path.display()));
    let folder = absolute.parent().with_context(cannot_write)?;
    std::fs::create_dir_all(folder).with_context(cannot_write)?;
    let staging = tempfile::Builder::new().prefix(".sensift-").tempdir_in(folder).with_context(cannot_write)?;
    let outcome = write(&staging.path().join("new"))?;
    std::fs::rename(staging.path().join("new"), &absolute).with_context(cannot_write)?;
    Ok(outcome)
}
