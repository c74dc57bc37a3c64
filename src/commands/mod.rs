//! Each command returns the text for stdout.

pub mod cache;
pub mod cluster;
pub mod compare;
pub mod completions;
pub mod convert;
pub mod export;
pub mod graph;
pub mod init;
pub mod inspect;
pub mod operators;
pub mod predict;
pub mod programs;
pub mod run;
pub mod shortcuts;
pub mod stream;

/// A mistake in the command line, as against a run that failed.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct WrongUsage(String);

impl WrongUsage {
    fn from(cause: impl std::fmt::Display) -> anyhow::Error {
        Self(format!("{cause:#}")).into()
    }
}

fn refuse_existing(path: &std::path::Path) -> anyhow::Result<()> {
    match path.symlink_metadata() {
        Ok(_) => Err(WrongUsage::from(format!("{} exists already; move it, or choose another --out", path.display()))),
        Err(_) => Ok(()),
    }
}
