//! Runs the passes over an archive on Apache DataFusion Ballista.
//!
//! A pass is one query: a table with a partition for each part, grouped by part under an aggregate that scans the part
//! and accumulates it with the same code as a local run. Ballista places the partitions, and runs again those that a
//! lost executor had.

mod aggregate;
mod client;
mod codec;
mod executor;
mod network;
mod parts;
mod scheduler;
mod warnings;

pub use client::Client;
pub use executor::Executor;
pub use network::Address;
pub use scheduler::serve_scheduler;
