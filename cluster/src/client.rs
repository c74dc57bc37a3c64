//! Sends passes to a scheduler.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result, bail, ensure};
use arrow::array::{AsArray, BinaryArray, RecordBatch};
use arrow::datatypes::UInt32Type;
use ballista::prelude::{SessionConfigExt, SessionContextExt};
use ballista_core::execution_plans::DistributedQueryExec;
use ballista_core::serde::protobuf::CancelJobParams;
use ballista_core::serde::protobuf::scheduler_grpc_client::SchedulerGrpcClient;
use datafusion::execution::SessionStateBuilder;
use datafusion::logical_expr::AggregateUDF;
use datafusion::physical_plan::{ExecutionPlan, collect};
use datafusion::prelude::{SessionContext, col, lit};
use datafusion_proto::protobuf::LogicalPlanNode;
use sensift_runtime::{Cluster, Registry, Stop};
use tokio::net::TcpStream;
use tokio::time::timeout;

use crate::aggregate::{DONE, aggregate};
use crate::codec::Codec;
use crate::network::{Address, CHECK, LOST, MOST_MESSAGE_BYTES, PATIENCE_SECONDS, runtime, session_config};
use crate::parts::{NUMBER, PART, Parts};

/// Ballista mends a job that loses an executor, but not the fetching of a finished job's answers.
const ATTEMPTS: usize = 3;
/// How Ballista reports a cancelled job. Unless its own client did that, it had no executor.
const CANCELLED: &str = " failed: Cancelled";
/// The answers only pass through the last stage.
const LAST_STAGE_TASKS: usize = 2;

pub struct Client {
    address: Address,
    runtime: tokio::runtime::Runtime,
    session: SessionContext,
    aggregate: Arc<AggregateUDF>,
}

impl std::fmt::Debug for Client {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "the cluster at {}", self.address)
    }
}

async fn reach(scheduler: &Address) -> Result<()> {
    let connected = async { anyhow::Ok(timeout(LOST, TcpStream::connect(scheduler.to_string())).await??) };
    connected.await.map(drop).with_context(|| format!("cannot reach a scheduler at {scheduler}"))
}

async fn stopped(stop: &Stop) -> anyhow::Error {
    loop {
        match stop.check() {
            Ok(()) => tokio::time::sleep(Duration::from_millis(100)).await,
            Err(stopped) => return stopped.into(),
        }
    }
}

impl Client {
    /// Fails at once if nothing listens at `address`.
    pub fn connect(address: Address, registry: &Registry) -> Result<Self> {
        let config = session_config()
            .with_ballista_logical_extension_codec(Arc::new(Codec::default()))
            .with_ballista_grpc_client_max_message_size(MOST_MESSAGE_BYTES as usize)
            .with_target_partitions(LAST_STAGE_TASKS)
            // A part is one small row, and a planner that went by sizes would put them all in one task.
            .set_bool("ballista.planner.adaptive.enabled", false)
            .set_usize("ballista.scheduler.max_partitions_per_task", 1);
        let (runtime, state) =
            (runtime()?, SessionStateBuilder::new().with_config(config).with_default_features().build());
        let session = runtime.block_on(async {
            reach(&address).await?;
            anyhow::Ok(SessionContext::remote_with_state(&format!("df://{address}"), state).await?)
        })?;
        Ok(Self { address, runtime, session, aggregate: aggregate(registry) })
    }

    async fn plan(&self, job: &[u8], parts: &BinaryArray) -> Result<Arc<dyn ExecutionPlan>> {
        let answer = self.aggregate.call(vec![lit(job), col(PART)]).alias("answer");
        let query = self.session.read_table(Arc::new(Parts(parts.clone())))?.aggregate(vec![col(NUMBER)], vec![answer]);
        Ok(query?.create_physical_plan().await?)
    }

    /// Ballista would go on with a job that nobody waits for.
    async fn cancel(&self, plan: &dyn ExecutionPlan) -> Result<()> {
        let job = plan.downcast_ref::<DistributedQueryExec<LogicalPlanNode>>().and_then(DistributedQueryExec::job_id);
        if let Some(job) = job {
            let mut scheduler = SchedulerGrpcClient::connect(format!("http://{}", self.address)).await?;
            scheduler.cancel_job(CancelJobParams { job_id: job.into() }).await?;
        }
        Ok(())
    }

    async fn answers(&self, job: &[u8], parts: &BinaryArray, stop: &Stop) -> Result<Vec<RecordBatch>> {
        let mut attempts = 0;
        loop {
            attempts += 1;
            let plan = self.plan(job, parts).await?;
            // A part's own error comes back as its answer, so this one is the cluster's.
            let error = tokio::select! {
                answers = collect(plan.clone(), self.session.task_ctx()) => match answers {
                    Ok(batches) => return Ok(batches),
                    Err(error) => error.to_string(),
                },
                stopped = stopped(stop) => {
                    // If this fails, the job only runs to its end.
                    let _ = timeout(CHECK, self.cancel(&*plan)).await;
                    return Err(stopped);
                }
            };
            ensure!(
                !error.ends_with(CANCELLED),
                "{self:?} has had no executor for {PATIENCE_SECONDS} seconds; start one with `sensift cluster executor`"
            );
            if attempts == ATTEMPTS {
                reach(&self.address).await?;
                bail!("{self:?} failed: {error}");
            }
        }
    }
}

impl Cluster for Client {
    fn run(&self, job: &[u8], parts: Vec<Vec<u8>>, stop: &Stop) -> Result<Vec<Vec<u8>>> {
        let batches = self.runtime.block_on(self.answers(job, &BinaryArray::from_iter_values(&parts), stop))?;
        let mut outputs = vec![None; parts.len()];
        for batch in batches {
            let numbers = batch.column(0).as_primitive::<UInt32Type>().values();
            for (&number, answer) in numbers.iter().zip(batch.column(1).as_binary::<i32>()) {
                match answer.and_then(<[u8]>::split_first).zip(outputs.get_mut(number as usize)) {
                    Some(((&DONE, bytes), output)) => *output = Some(bytes.to_vec()),
                    Some(((_, message), _)) => bail!("on an executor: {}", String::from_utf8_lossy(message)),
                    None => {}
                }
            }
        }
        outputs.into_iter().collect::<Option<_>>().with_context(|| format!("{self:?} left a part unanswered"))
    }
}
