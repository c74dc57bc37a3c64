//! Each command returns the text for stdout.

pub mod cache;
pub mod compare;
pub mod convert;
pub mod graph;
pub mod inspect;
pub mod operators;
pub mod run;
pub mod shortcuts;

/// A mistake in the command line, as against a run that failed.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct WrongUsage(String);

impl WrongUsage {
    fn from(cause: impl std::fmt::Display) -> anyhow::Error {
        Self(format!("{cause:#}")).into()
    }
}
