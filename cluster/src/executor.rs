//! Ballista's executor, with our aggregate.

use std::net::{IpAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result};
use ballista_core::registry::BallistaFunctionRegistry;
use ballista_executor::executor_process::{ExecutorProcessConfig, start_executor_process};
use sensift_runtime::{Registry, Stop};

use crate::aggregate::aggregate;
use crate::network::{Address, MOST_MESSAGE_BYTES, SCHEDULING, host_for_others, runtime, session_config};
use crate::warnings::show_warnings;

/// Well under the 50 ms after which Ballista asks for work again, and so forgets that it failed to.
const WATCHING: Duration = Duration::from_millis(10);
/// Time to take leave of the scheduler, which also spaces out new starts.
const LEAVING: Duration = Duration::from_secs(1);

pub struct Executor {
    pub scheduler: Address,
    pub bind: IpAddr,
    pub advertised: Option<String>,
    /// Any free one by default.
    pub port: Option<u16>,
    pub threads: usize,
    /// Where answers wait for the client.
    pub folder: std::path::PathBuf,
}

impl Executor {
    /// Runs until `stop`.
    ///
    /// A broken exchange with the scheduler can lose a task or its result, which Ballista would await for as long as the
    /// executor lives. So it then starts again under a new name, and the old name's tasks are handed out again.
    pub fn serve(&self, registry: &Registry, stop: &Stop) -> Result<()> {
        show_warnings();
        while stop.check().is_ok() {
            let config = self.config(registry)?;
            let health = config.health.clone();
            health.mark_heartbeat_ok();
            let watch = async {
                while health.is_ready() && stop.check().is_ok() {
                    tokio::time::sleep(WATCHING).await;
                }
                tokio::time::sleep(LEAVING).await;
            };
            let ended = runtime()?.block_on(async {
                tokio::select! {
                    ended = start_executor_process(config.into()) => Some(ended),
                    () = watch => None,
                }
            });
            if let Some(ended) = ended {
                return ended.with_context(|| format!("cannot work for the scheduler at {}", self.scheduler));
            }
        }
        Ok(())
    }

    fn config(&self, registry: &Registry) -> Result<ExecutorProcessConfig> {
        let free = TcpListener::bind((self.bind, self.port.unwrap_or(0))).and_then(|listener| listener.local_addr());
        let port = free.with_context(|| format!("cannot listen on {}", self.bind))?.port();
        let (mut functions, aggregate) = (BallistaFunctionRegistry::default(), aggregate(registry));
        functions.aggregate_functions.insert(aggregate.name().into(), aggregate);
        Ok(ExecutorProcessConfig {
            bind_host: self.bind.to_string(),
            external_host: Some(host_for_others(self.bind, self.advertised.clone())?),
            port,
            // The scheduler still tries this port to cancel tasks, so it must not be another program's.
            grpc_port: port,
            task_scheduling_policy: SCHEDULING,
            scheduler_host: self.scheduler.host.clone(),
            scheduler_port: self.scheduler.port,
            // Ballista tries for ever, whatever the number, unless it is 0.
            scheduler_connect_timeout_seconds: u16::MAX,
            vcores: self.threads,
            work_dir: Some(self.folder.to_string_lossy().into()),
            grpc_max_decoding_message_size: MOST_MESSAGE_BYTES,
            grpc_max_encoding_message_size: MOST_MESSAGE_BYTES,
            override_config_producer: Some(Arc::new(session_config)),
            override_function_registry: Some(functions.into()),
            ..ExecutorProcessConfig::default()
        })
    }
}
