//! What client, scheduler and executor share: addresses, limits and how long they wait for each other.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use ballista::prelude::SessionConfigExt;
use ballista_core::config::TaskSchedulingPolicy;
use datafusion::prelude::SessionConfig;

const SCHEDULER_PORT: u16 = 50050;
/// A job holds the list of an archive's files, and an answer may hold rows.
pub(crate) const MOST_MESSAGE_BYTES: u32 = 1 << 30;
/// Executors ask for work, and count their own free threads. A scheduler that pushes work counts for them, and never gets
/// back the thread of a task whose stage it rolled back: the loss of one executor can then idle the others for good.
pub(crate) const SCHEDULING: TaskSchedulingPolicy = TaskSchedulingPolicy::PullStaged;
pub(crate) const CHECK: Duration = Duration::from_secs(2);
/// After so long a silence, a machine is given up. A busy executor is heard from every five seconds.
pub(crate) const LOST: Duration = Duration::from_secs(10);
/// For how long a job waits when there is no executor, and answers are kept.
pub(crate) const PATIENCE_SECONDS: u64 = 60;

/// A scheduler, as `HOST`, `HOST:PORT` or `df://HOST:PORT`.
#[derive(Clone, Debug)]
pub struct Address {
    pub(crate) host: String,
    pub(crate) port: u16,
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

pub(crate) fn host_for_others(bound: IpAddr, advertised: Option<String>) -> Result<String> {
    ensure!(advertised.is_some() || !bound.is_unspecified(), "give this machine's name with --advertise");
    Ok(advertised.unwrap_or(bound.to_string()))
}

/// Ballista fetches answers with no time limit, so it would wait for ever on a machine that froze or lost power.
pub(crate) fn session_config() -> SessionConfig {
    SessionConfig::new_with_ballista()
        .with_ballista_override_create_grpc_client_endpoint(Arc::new(|endpoint| {
            Ok(endpoint.connect_timeout(LOST).http2_keep_alive_interval(CHECK).keep_alive_timeout(LOST))
        }))
        // More tries would only delay running the lost parts again.
        .set_usize("ballista.client.io_retries_times", 1)
        .set_usize("ballista.client.io_retry_wait_time_ms", 500)
}
