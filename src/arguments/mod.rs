//! The commands and their flags.

mod cluster;
mod question;
mod running;
mod serving;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

use crate::reading::Reading;
use crate::templates;
pub use cluster::ClusterRole;
pub use question::{Question, Rank, Select};
pub use running::{AllowExternal, Running};
pub use serving::{Broker, FILE_FLAGS, Format, Predict, RankOnline, Stream, WhichModel};

/// Finds the few sensors that predict a channel, and shows how well they do.
#[derive(Parser)]
#[command(name = "sensift", version)]
#[command(
    after_help = "Examples:\n  sensift select log.csv --target pressure\n  sensift init && sensift run microsensor.yaml\n\nEach run saves report.html in its folder. `sensift COMMAND --help` has more examples."
)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Rank the sensors, choose a subset, train a model and score it on held-out rows
    #[command(
        after_help = "Examples:\n  sensift select log.csv --target pressure\n  sensift select 'logs/*.parquet' --target pressure --horizon 10 --max-sensors 4"
    )]
    Select(Select),
    /// Rank the sensors, on all rows
    #[command(after_help = "Example:\n  sensift rank log.csv --target pressure --ignore 'status_*'")]
    Rank(Rank),
    /// Predict new data with a saved run's model
    #[command(
        after_help = "The data is read as the run read its own, but for the flags given here.\n\nExamples:\n  sensift predict runs/log-pressure today.csv --out predicted.csv\n  sensift predict runs/log-pressure 'logs/*.parquet' --selector all --out predicted.parquet"
    )]
    Predict(Predict),
    /// Predict each row of stdin or an MQTT topic as it arrives, or rank its sensors
    #[command(
        after_help = "Examples:\n  tail -n +1 -f log.csv | sensift stream runs/log-pressure\n  sensift stream runs/log-pressure --mqtt mqtt://broker --topic plant/pump --checkpoint pump.state\n  sensift stream --rank --target pressure < log.csv"
    )]
    Stream(Stream),
    /// Run a pipeline
    #[command(after_help = "Example:\n  sensift run pipelines/microsensor.yaml --set rows=50000")]
    Run {
        #[command(flatten)]
        pipeline: PipelineFile,
        #[command(flatten)]
        running: Running,
    },
    /// Report every mistake in a pipeline, without reading its rows
    #[command(after_help = "Example:\n  sensift check microsensor.yaml --set rows=50000")]
    Check {
        #[command(flatten)]
        pipeline: PipelineFile,
    },
    /// Draw a pipeline
    #[command(after_help = "Example:\n  sensift graph microsensor.yaml --format dot | dot -Tsvg > graph.svg")]
    Graph {
        #[command(flatten)]
        pipeline: PipelineFile,
        #[arg(long, value_enum, default_value_t)]
        format: GraphFormat,
    },
    /// Show how data is read, and each column's health
    #[command(after_help = "Example:\n  sensift inspect log.csv")]
    Inspect {
        /// The column to predict
        #[arg(long, value_name = "COL")]
        target: Option<String>,
        /// Print JSON, for scripts
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        reading: Reading,
    },
    /// Write data of any format as one Parquet file
    #[command(after_help = "Example:\n  sensift convert log.csv log.parquet --missing -200")]
    Convert {
        /// How many threads compute [default: one for each core]
        #[arg(long, value_name = "N")]
        threads: Option<NonZeroUsize>,
        #[command(flatten)]
        reading: Reading,
        /// The Parquet file to write, or replace
        #[arg(help_heading = None::<&str>)]
        out: String,
    },
    /// Show what differed between runs, in their pipelines and in their results
    #[command(after_help = "Example:\n  sensift compare runs/before runs/after")]
    Compare {
        #[arg(required = true, num_args = 2.., value_name = "RUN")]
        runs: Vec<PathBuf>,
    },
    /// Start the scheduler or an executor of a cluster
    #[command(
        subcommand,
        after_help = "Examples:\n  sensift cluster scheduler\n  sensift cluster executor --scheduler localhost:50050"
    )]
    Cluster(ClusterRole),
    /// Show where the cache is and how large, or empty it
    #[command(after_help = "SENSIFT_CACHE_DIR moves the cache, and SENSIFT_CACHE_SIZE bounds it (2GB by default).")]
    Cache {
        /// Remove everything in it
        #[arg(long)]
        clear: bool,
    },
    /// Write a shipped pipeline to start from
    #[command(after_help = "Examples:\n  sensift init\n  sensift init fleet-rul --out pumps.yaml")]
    Init(Init),
    /// Save a run's tables as CSV that is safe to open in a spreadsheet
    #[command(
        after_help = "Examples:\n  sensift export runs/microsensor ranking metrics\n  sensift export runs/microsensor --out tables"
    )]
    Export(Export),
    /// List the operators, or describe one
    #[command(after_help = "Examples:\n  sensift operators\n  sensift operators pg_cis")]
    Operators(Operators),
    /// Print a script with which a shell completes commands and flags
    #[command(
        after_help = "Examples:\n  source <(sensift completions bash)\n  sensift completions fish > ~/.config/fish/completions/sensift.fish"
    )]
    Completions {
        /// The shell that will read it
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
pub struct Init {
    /// The pipeline to start from
    #[arg(default_value = "microsensor", value_parser = templates::choices())]
    pub template: String,
    /// The file to write, which must not exist [default: TEMPLATE.yaml]
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
}

#[derive(Args)]
pub struct Export {
    /// A run folder
    pub run: PathBuf,
    /// The tables to save [default: all]
    #[arg(value_name = "TABLE")]
    pub tables: Vec<String>,
    /// The folder for the files, each named TABLE.csv; none is overwritten
    #[arg(long, value_name = "DIR", default_value = ".")]
    pub out: PathBuf,
}

#[derive(Args)]
pub struct PipelineFile {
    /// A YAML file
    pub pipeline: PathBuf,
    /// Override one of its params
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = name_and_value)]
    pub settings: Vec<(String, String)>,
}

pub fn name_and_value(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned())).ok_or("expected NAME=VALUE")
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum GraphFormat {
    #[default]
    Mermaid,
    Dot,
}

#[derive(Args)]
#[group(multiple = false)]
pub struct Operators {
    /// The operator to describe
    pub name: Option<String>,
    /// Describe them all, as the manual does
    #[arg(long)]
    pub all: bool,
    /// Print the JSON Schema of pipeline files, for an editor
    #[arg(long)]
    pub schema: bool,
}
