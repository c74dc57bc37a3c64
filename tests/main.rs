//! The program from outside, as one test binary. Tests that need the real data in `../shared/data` are ignored unless
//! asked for.

mod commands;
mod eventtracker;
mod generated;
mod modelling;
mod planning;
mod preparing;
mod reading;
mod real_logs;
mod rules;
mod run_folder;
mod support;
