//! The flags of every command that runs a pipeline.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use bytesize::ByteSize;
use clap::Args;

#[derive(Args)]
#[command(next_help_heading = "Running")]
pub struct Running {
    /// The run folder, in which an earlier run is replaced [default: runs/NAME]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// How many threads compute [default: one for each core]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
    /// Seeds everything random [default: the pipeline's, or 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// The most that the run may take, such as 4GB [default: three quarters of the machine's or its container's]
    #[arg(long, value_name = "SIZE")]
    pub memory: Option<ByteSize>,
    /// Train on a sample of about this many rows [default: as many as the memory allows]
    #[arg(long, value_name = "N")]
    pub sample_rows: Option<NonZeroUsize>,
    /// Scan and summarise on the cluster that has this scheduler
    #[arg(long, value_name = "URL")]
    pub cluster: Option<String>,
    /// Neither read nor write the cache
    #[arg(long)]
    pub no_cache: bool,
    /// Print the answer and the result tables as JSON, for scripts
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub external: AllowExternal,
}

#[derive(Args)]
pub struct AllowExternal {
    /// Let it start other programs and load Python pickles, which can do whatever you can
    #[arg(long)]
    pub allow_external: bool,
}
