//! Ballista's scheduler and executor, with our aggregate and codec.

use std::net::{IpAddr, SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use ballista_core::registry::BallistaFunctionRegistry;
use ballista_core::utils::default_session_builder;
use ballista_executor::executor_process::{ExecutorProcessConfig, start_executor_process};
use ballista_scheduler::cluster::BallistaCluster;
use ballista_scheduler::config::SchedulerConfig;
use ballista_scheduler::scheduler_process::start_server;
use datafusion::execution::FunctionRegistry;
use sensift_runtime::Registry;

use crate::aggregate::aggregate;
use crate::codec::Codec;

const SCHEDULER_PORT: u16 = 50050;
/// A job holds the list of an archive's files, and an answer may hold rows.
pub(crate) const MOST_MESSAGE_BYTES: u32 = 1 << 30;
const HEARTBEAT_SECONDS: u64 = 2;
/// After so long a silence, an executor's work goes to the others.
const LOST_SECONDS: u64 = 10;
/// For how long a job waits when there is no executor, an executor waits for its scheduler, and answers are kept.
const PATIENCE_SECONDS: u16 = 60;

/// A scheduler, as `HOST`, `HOST:PORT` or `df://HOST:PORT`.
#[derive(Clone, Debug)]
pub struct Address {
    host: String,
    port: u16,
}

impl std::str::FromStr for Address {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let url = url::Url::parse(&format!("df://{}", text.split_once("://").map_or(text, |(_, rest)| rest))).ok();
        let address =
            |url: url::Url| Some(Self { host: url.host_str()?.into(), port: url.port().unwrap_or(SCHEDULER_PORT) });
        url.and_then(address).context("expected HOST:PORT")
    }
}

impl std::fmt::Display for Address {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

pub(crate) fn runtime() -> Result<tokio::runtime::Runtime> {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    // Some of DataFusion's planners are built unoptimised, and so have deep stacks.
    builder.thread_stack_size(16 << 20);
    // The allocator keeps what an idle thread once read, even after another has freed it, until that thread ends.
    builder.thread_keep_alive(Duration::from_millis(20));
    Ok(builder.enable_all().build()?)
}

/// Runs until the process is ended.
pub fn serve_scheduler(address: SocketAddr, advertised: Option<String>, registry: &Registry) -> Result<()> {
    let aggregate = aggregate(registry);
    let config = SchedulerConfig {
        bind_host: address.ip().to_string(),
        bind_port: address.port(),
        external_host: host_for_others(address.ip(), advertised)?,
        executor_timeout_seconds: LOST_SECONDS,
        expire_dead_executor_interval_seconds: HEARTBEAT_SECONDS,
        no_executors_grace_period_seconds: PATIENCE_SECONDS.into(),
        finished_job_data_clean_up_interval_seconds: PATIENCE_SECONDS.into(),
        finished_job_state_clean_up_interval_seconds: PATIENCE_SECONDS.into(),
        grpc_server_max_decoding_message_size: MOST_MESSAGE_BYTES,
        grpc_server_max_encoding_message_size: MOST_MESSAGE_BYTES,
        grpc_client_max_message_size: MOST_MESSAGE_BYTES,
        override_logical_codec: Some(Arc::new(Codec::default())),
        override_session_builder: Some(Arc::new(move |config| {
            let mut state = default_session_builder(config)?;
            state.register_udaf(aggregate.clone()).map(|_| state)
        })),
        ..SchedulerConfig::default()
    };
    let serve = async { start_server(BallistaCluster::new_from_config(&config).await?, address, config.into()).await };
    runtime()?.block_on(serve).with_context(|| format!("cannot serve on {address}"))
}

fn host_for_others(bound: IpAddr, advertised: Option<String>) -> Result<String> {
    ensure!(advertised.is_some() || !bound.is_unspecified(), "give this machine's name with --advertise");
    Ok(advertised.unwrap_or(bound.to_string()))
}

pub struct Executor {
    pub scheduler: Address,
    pub bind: IpAddr,
    pub advertised: Option<String>,
    /// It listens on this and the next, or else on any two that are free.
    pub port: Option<u16>,
    pub threads: usize,
    /// Where answers wait for the client.
    pub folder: std::path::PathBuf,
}

/// Runs until the process is interrupted.
pub fn serve_executor(executor: Executor, registry: &Registry) -> Result<()> {
    let Executor { scheduler, bind, advertised, port, threads, folder } = executor;
    let listen = |offset: u16| TcpListener::bind((bind, port.map_or(0, |port| port.saturating_add(offset))));
    let free = || -> std::io::Result<_> {
        let (first, second) = (listen(0)?, listen(1)?);
        Ok((first.local_addr()?.port(), second.local_addr()?.port()))
    };
    let (port, grpc_port) = free().with_context(|| format!("cannot listen on {bind}"))?;
    let (mut functions, aggregate) = (BallistaFunctionRegistry::default(), aggregate(registry));
    functions.aggregate_functions.insert(aggregate.name().into(), aggregate);
    let config = ExecutorProcessConfig {
        bind_host: bind.to_string(),
        external_host: Some(host_for_others(bind, advertised)?),
        port,
        grpc_port,
        scheduler_host: scheduler.host.clone(),
        scheduler_port: scheduler.port,
        scheduler_connect_timeout_seconds: PATIENCE_SECONDS,
        vcores: threads,
        work_dir: Some(folder.to_string_lossy().into()),
        executor_heartbeat_interval_seconds: HEARTBEAT_SECONDS,
        grpc_max_decoding_message_size: MOST_MESSAGE_BYTES,
        grpc_max_encoding_message_size: MOST_MESSAGE_BYTES,
        override_function_registry: Some(functions.into()),
        ..ExecutorProcessConfig::default()
    };
    let served = runtime()?.block_on(start_executor_process(config.into()));
    served.with_context(|| format!("cannot work for the scheduler at {scheduler}"))
}
