//! The program from outside, as one test binary. Tests that need Chromium or the real data in `../shared/data` are
//! ignored unless asked for.

mod archives;
mod caching;
mod classifying;
mod commands;
mod comparing;
mod eventtracker;
mod fleets;
mod intervals;
mod manual;
mod modelling;
mod planning;
mod plugins;
mod preparing;
mod reading;
mod real_logs;
mod report;
mod rules;
mod run_folder;
mod serving;
mod sift;
mod support;
mod time_series;
