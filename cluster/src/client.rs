//! Sends passes to a scheduler.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result, bail, ensure};
use arrow::array::{AsArray, BinaryArray, RecordBatch};
use arrow::datatypes::UInt32Type;
use ballista::prelude::{SessionConfigExt, SessionContextExt};
use datafusion::execution::SessionStateBuilder;
use datafusion::logical_expr::AggregateUDF;
use datafusion::prelude::{SessionContext, col, lit};
use sensift_runtime::{Cluster, Registry, Stop};

use crate::aggregate::{DONE, aggregate};
use crate::codec::Codec;
use crate::network::{Address, LOST, MOST_MESSAGE_BYTES, PATIENCE_SECONDS, runtime, session_config};
use crate::parts::{NUMBER, PART, Parts};

/// Ballista mends a job that loses an executor, but not the fetching of a finished job's answers.
const ATTEMPTS: usize = 3;
/// How Ballista reports a cancelled job. Our scheduler cancels only those that have no executor.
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
            tokio::time::timeout(LOST, tokio::net::TcpStream::connect(address.to_string())).await??;
            anyhow::Ok(SessionContext::remote_with_state(&format!("df://{address}"), state).await?)
        });
        let session = session.with_context(|| format!("cannot reach a scheduler at {address}"))?;
        Ok(Self { address, runtime, session, aggregate: aggregate(registry) })
    }

    async fn query(&self, job: &[u8], parts: &BinaryArray) -> datafusion::error::Result<Vec<RecordBatch>> {
        let answer = self.aggregate.call(vec![lit(job), col(PART)]).alias("answer");
        self.session
            .read_table(Arc::new(Parts(parts.clone())))?
            .aggregate(vec![col(NUMBER)], vec![answer])?
            .collect()
            .await
    }

    async fn answers(&self, job: &[u8], parts: &BinaryArray) -> Result<Vec<RecordBatch>> {
        let mut attempts = 0;
        loop {
            attempts += 1;
            // A part's own error comes back as its answer, so this one is the cluster's.
            let error = match self.query(job, parts).await {
                Ok(batches) => return Ok(batches),
                Err(error) => error.to_string(),
            };
            ensure!(
                !error.ends_with(CANCELLED),
                "{self:?} has had no executor for {PATIENCE_SECONDS} seconds; start one with `sensift cluster executor`"
            );
            ensure!(attempts < ATTEMPTS, "{self:?} failed: {error}");
        }
    }
}

impl Cluster for Client {
    fn run(&self, job: &[u8], parts: Vec<Vec<u8>>, stop: &Stop) -> Result<Vec<Vec<u8>>> {
        let batches = self.runtime.block_on(async {
            let parts = BinaryArray::from_iter_values(&parts);
            let mut answers = std::pin::pin!(self.answers(job, &parts));
            loop {
                match tokio::time::timeout(Duration::from_millis(100), &mut answers).await {
                    Ok(answers) => return answers,
                    Err(_) => stop.check()?,
                }
            }
        })?;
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
