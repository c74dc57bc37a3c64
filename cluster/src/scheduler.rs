//! Ballista's scheduler, with our aggregate and codec.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};
use ballista_core::utils::default_session_builder;
use ballista_scheduler::cluster::BallistaCluster;
use ballista_scheduler::config::SchedulerConfig;
use ballista_scheduler::scheduler_process::{create_scheduler, start_grpc_service};
use ballista_scheduler::scheduler_server::SchedulerServer;
use datafusion::execution::FunctionRegistry;
use datafusion_proto::protobuf::{LogicalPlanNode, PhysicalPlanNode};
use sensift_runtime::Registry;

use crate::aggregate::aggregate;
use crate::codec::Codec;
use crate::network::{CHECK, LOST, MOST_MESSAGE_BYTES, PATIENCE_SECONDS, SCHEDULING, host_for_others, runtime};
use crate::warnings::show_warnings;

type Scheduler = SchedulerServer<LogicalPlanNode, PhysicalPlanNode>;

/// Runs until the process is ended.
pub fn serve_scheduler(address: SocketAddr, advertised: Option<String>, registry: &Registry) -> Result<()> {
    show_warnings();
    let aggregate = aggregate(registry);
    let config = SchedulerConfig {
        bind_host: address.ip().to_string(),
        bind_port: address.port(),
        external_host: host_for_others(address.ip(), advertised)?,
        scheduling_policy: SCHEDULING,
        executor_timeout_seconds: LOST.as_secs(),
        expire_dead_executor_interval_seconds: CHECK.as_secs(),
        // Left to `cancel_stranded_jobs`.
        no_executors_grace_period_seconds: u32::MAX.into(),
        finished_job_data_clean_up_interval_seconds: PATIENCE_SECONDS,
        finished_job_state_clean_up_interval_seconds: PATIENCE_SECONDS,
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
    let serve = async {
        let scheduler = create_scheduler(BallistaCluster::new_from_config(&config).await?, config.into()).await?;
        tokio::select! {
            ended = cancel_stranded_jobs(&scheduler) => ended,
            ended = announce_jobs(&scheduler) => ended,
            ended = start_grpc_service(address, scheduler.clone()) => Ok(ended?),
        }
    };
    runtime()?.block_on(serve).with_context(|| format!("cannot serve on {address}"))
}

/// Ballista gives up only on a job that saw the last executor go. One that came later would wait for ever.
async fn cancel_stranded_jobs(scheduler: &Scheduler) -> Result<()> {
    let mut stranded_since = Instant::now();
    loop {
        tokio::time::sleep(CHECK).await;
        let jobs = scheduler.state.task_manager.get_running_job_cache();
        if jobs.is_empty() || !scheduler.state.executor_manager.get_executors_state().await?.is_empty() {
            stranded_since = Instant::now();
        } else if stranded_since.elapsed().as_secs() >= PATIENCE_SECONDS {
            for job in jobs.keys() {
                scheduler.cancel_job(job.clone()).await?;
            }
        }
    }
}

/// A client can cancel its job once a report of progress names it, and Ballista sends none before the scanning is over.
async fn announce_jobs(scheduler: &Scheduler) -> Result<()> {
    let tasks = &scheduler.state.task_manager;
    let mut announced = tasks.get_running_job_cache();
    loop {
        tokio::time::sleep(Duration::from_millis(100)).await;
        let jobs = tasks.get_running_job_cache();
        for job in jobs.keys().filter(|&job| !announced.contains_key(job)) {
            // It may have ended meanwhile.
            let _ = tasks.update_job(job).await;
        }
        announced = jobs;
    }
}
