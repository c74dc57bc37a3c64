//! The command line of sensift. A crate that adds operators or models takes all that it needs from [`plugin`].

mod arguments;
mod commands;
pub mod plugin;
mod progress;
mod reading;
mod report;
mod spreadsheet;
mod summary;
mod templates;
mod terminal;

use std::process::ExitCode;

use clap::Parser;
use sensift_runtime::{Problems, Registry, Stopped};

use arguments::{Arguments, Command};
use commands::{
    WrongUsage, cache, compare, completions, convert, export, graph, init, inspect, operators, predict, run, shortcuts,
    stream,
};

const FAILED: u8 = 1;
const WRONG_USAGE: u8 = 2;
const INTERRUPTED: u8 = 130;

/// Runs the command that the process was given, with the operators of `registry`.
pub fn main(registry: &Registry) -> ExitCode {
    let output = match Arguments::parse().command {
        Command::Select(select) => shortcuts::select(&select, registry),
        Command::Rank(rank) => shortcuts::rank(&rank, registry),
        Command::Run { pipeline, running } => run::plan(&pipeline, registry).and_then(|plan| run::run(plan, &running)),
        Command::Check { pipeline } => run::plan(&pipeline, registry).map(|plan| commands::programs::verdict(&plan)),
        Command::Graph { pipeline, format } => run::plan(&pipeline, registry).map(|plan| graph::draw(&plan, format)),
        Command::Inspect { target, json, reading } => inspect::inspect(&reading, target.as_deref(), json),
        Command::Convert { threads, reading, out } => convert::convert(&reading, &out, threads),
        Command::Cluster(role) => commands::cluster::serve(role, registry),
        Command::Predict(wanted) => predict::predict(&wanted, registry),
        Command::Stream(wanted) => stream::stream(&wanted, registry),
        Command::Compare { runs } => compare::compare(&runs),
        Command::Cache { clear } => cache::describe(clear),
        Command::Init(wanted) => init::init(&wanted),
        Command::Export(wanted) => export::export(&wanted),
        Command::Completions { shell } => completions::script(shell),
        Command::Operators(wanted) => operators::describe(&wanted, registry),
    };
    let Err(error) = output.and_then(|text| terminal::print(&text)) else { return ExitCode::SUCCESS };
    terminal::complain(&error);
    ExitCode::from(if error.is::<Problems>() || error.is::<WrongUsage>() {
        WRONG_USAGE
    } else if error.is::<Stopped>() {
        INTERRUPTED
    } else {
        FAILED
    })
}
