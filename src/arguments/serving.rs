//! The flags of `predict` and `stream`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use bytesize::ByteSize;
use clap::{Arg, Args, ValueEnum, value_parser};
use sensift_operators::replay::Choice;

use super::AllowExternal;
use crate::reading::Reading;

/// The flags of [`Reading`] that only files have a use for.
pub const FILE_FLAGS: [&str; 5] = ["partitions", "encoding", "header_line", "data_line", "sheet"];

#[derive(Args)]
#[command(next_help_heading = "Choosing among the run's models")]
pub struct WhichModel {
    /// The model, such as lightgbm, ridge or last_value [default: the first]
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// The selector whose subset it reads, or `all` [default: the first chosen subset]
    #[arg(long, value_name = "NAME")]
    selector: Option<String>,
    /// The node that fitted it, such as model or 'model[seed=2]' [default: the first `train`]
    #[arg(long, value_name = "NAME")]
    node: Option<String>,
    #[command(flatten)]
    pub external: AllowExternal,
}

impl WhichModel {
    pub fn choice(&self) -> Choice<'_> {
        Choice { node: self.node.as_deref(), model: self.model.as_deref(), selector: self.selector.as_deref() }
    }
}

#[derive(Args)]
#[command(mut_args(|flag| hide(flag, &["sensors", "ignore", "text"])))]
pub struct Predict {
    /// A run folder
    pub run: PathBuf,
    /// The .csv or .parquet file to write, or replace
    #[arg(long, value_name = "FILE")]
    pub out: PathBuf,
    /// How many threads compute [default: one for each core]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
    /// The most that it may take, such as 4GB; larger data is scanned [default: most of the machine's]
    #[arg(long, value_name = "SIZE")]
    pub memory: Option<ByteSize>,
    #[command(flatten)]
    pub which: WhichModel,
    #[command(flatten)]
    pub reading: Reading,
}

fn hide(flag: Arg, names: &[&str]) -> Arg {
    if names.contains(&flag.get_id().as_str()) { flag.hide(true) } else { flag }
}

fn for_streams(flag: Arg) -> Arg {
    // It has no file to name, so it takes that argument's place with a default.
    if flag.get_id() == "data" {
        flag.long("data").required(false).default_value("-").value_parser(["-"]).hide(true)
    } else {
        hide(flag, &FILE_FLAGS)
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Csv,
    Jsonl,
}

#[derive(Args)]
#[command(mut_args(for_streams))]
pub struct Stream {
    /// A run folder
    #[arg(required_unless_present = "rank", conflicts_with = "RankOnline")]
    pub run: Option<PathBuf>,
    /// What to write [default: that of the input]
    #[arg(long, value_enum)]
    pub format: Option<Format>,
    /// Keep the state in this file, and resume from it if it exists
    #[arg(long, value_name = "FILE")]
    pub checkpoint: Option<PathBuf>,
    /// The time between checkpoints
    #[arg(long, value_name = "MILLISECONDS", default_value_t = 1000, requires = "checkpoint", value_parser = value_parser!(u64).range(1..))]
    pub checkpoint_every: u64,
    /// Past this many units, the one that has been silent for longest is forgotten
    #[arg(long, value_name = "N", default_value = "10000")]
    pub max_units: NonZeroUsize,
    #[command(flatten)]
    pub which: WhichModel,
    #[command(flatten)]
    pub broker: Broker,
    #[command(flatten)]
    pub ranking: RankOnline,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
#[command(next_help_heading = "MQTT")]
pub struct Broker {
    /// Read from this broker in place of stdin: mqtt://[USER@]HOST[:PORT], or mqtts:// for TLS. SENSIFT_MQTT_PASSWORD has any password
    #[arg(long, value_name = "URL", requires = "topic")]
    pub mqtt: Option<String>,
    /// The topic, which may have wildcards
    #[arg(long, requires = "mqtt")]
    pub topic: Option<String>,
    /// The name of a lasting session, for which the broker keeps messages while the stream is away
    #[arg(long, value_name = "NAME", requires = "mqtt")]
    pub client_id: Option<String>,
    /// The certificates to trust, as PEM [default: the system's]
    #[arg(long, value_name = "FILE", requires = "mqtt")]
    pub ca_file: Option<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "Ranking")]
pub struct RankOnline {
    /// With no run: rank the sensors over a sliding window, and write the ranking whenever it changes
    #[arg(long, requires = "target")]
    pub rank: bool,
    /// The column to rank them against
    #[arg(long, value_name = "COL", requires = "rank")]
    pub target: Option<String>,
    /// How many of the latest rows are ranked
    #[arg(long, value_name = "N", default_value_t = 2000, value_parser = value_parser!(u32).range(100..=10_000_000))]
    pub window: u32,
    /// How many first rows the thresholds are learned from [default: one window]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(100..=10_000_000))]
    pub warm_up: Option<u32>,
    /// The longest delay, in rows, at which a sensor may act
    #[arg(long, value_name = "N", default_value_t = 32, value_parser = value_parser!(u32).range(..=4096))]
    pub max_delay: u32,
}
