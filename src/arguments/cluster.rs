//! The flags of `cluster`.

use std::net::{IpAddr, Ipv4Addr};
use std::num::NonZeroUsize;

use clap::{Args, Subcommand};

#[derive(Subcommand)]
pub enum ClusterRole {
    /// Hand out the work of runs that name it with --cluster
    #[command(after_help = "Example:\n  sensift cluster scheduler --bind 10.0.0.1")]
    Scheduler {
        /// The port to listen on
        #[arg(long, default_value_t = 50050)]
        port: u16,
        #[command(flatten)]
        listening: Listening,
    },
    /// Scan and summarise for a scheduler. It must see each archive under the same path as the client
    #[command(after_help = "Example:\n  sensift cluster executor --scheduler 10.0.0.1:50050 --bind 10.0.0.2")]
    Executor {
        /// The scheduler to work for
        #[arg(long, value_name = "URL", default_value = "127.0.0.1:50050")]
        scheduler: String,
        /// The port to listen on [default: any that is free]
        #[arg(long)]
        port: Option<u16>,
        /// How many threads compute [default: one for each core]
        #[arg(long, value_name = "N")]
        threads: Option<NonZeroUsize>,
        #[command(flatten)]
        listening: Listening,
    },
}

#[derive(Args)]
pub struct Listening {
    /// The address to listen on. Whoever can reach it can read any Parquet file that an executor can
    #[arg(long, value_name = "IP", default_value_t = Ipv4Addr::LOCALHOST.into())]
    pub bind: IpAddr,
    /// The name under which the others reach this machine [default: that address]
    #[arg(long, value_name = "HOST")]
    pub advertise: Option<String>,
}
