//! Data to feed the program, and ways to run it and look at its tables.

mod frame;
mod log;
mod planted;
mod program;

pub use frame::Frame;
pub use log::{Log, Noise};
pub use planted::recall;
pub use program::{Outcome, Workspace, repository, shared_data, signal};
