//! Sorts more rows than fit in memory, with DataFusion.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, anyhow};
use arrow::array::{ArrayRef, RecordBatch, UInt64Array};
use arrow::datatypes::{Field, Schema, SchemaRef};
use datafusion::execution::disk_manager::{DiskManagerBuilder, DiskManagerMode};
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::{LexOrdering, PhysicalSortExpr};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use datafusion::prelude::SessionConfig;
use futures::channel::mpsc::{Receiver, channel};
use futures::{SinkExt, StreamExt};

/// With less, DataFusion cannot merge what it spilled.
const LEAST_BYTES: u64 = 128 << 20;
/// Merging keeps a batch of every spilled run, so batches stay this small however wide the rows.
const BATCH_CELLS: usize = 1 << 17;

pub struct Sort<'a> {
    pub memory: u64,
    /// Where it spills. It leaves nothing there.
    pub folder: &'a Path,
    pub batch_rows: usize,
}

/// Batches as their columns.
type Rows<'a> = Box<dyn Iterator<Item = Result<Vec<ArrayRef>>> + Send + 'a>;

#[derive(Debug)]
struct Feed(SchemaRef, Mutex<Option<Receiver<RecordBatch>>>);

impl PartitionStream for Feed {
    fn schema(&self) -> &SchemaRef {
        &self.0
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let batches = futures::stream::iter(self.1.lock().unwrap_or_else(PoisonError::into_inner).take()).flatten();
        Box::pin(RecordBatchStreamAdapter::new(self.0.clone(), batches.map(Ok)))
    }
}

impl Sort<'_> {
    fn start(&self, feed: Feed, keys: &[usize]) -> Result<SendableRecordBatchStream> {
        let schema = feed.0.clone();
        let input = StreamingTableExec::try_new(schema.clone(), vec![Arc::new(feed)], None, [], false, None)?;
        let by = |&key: &usize| PhysicalSortExpr::new_default(Arc::new(Column::new(schema.field(key).name(), key)));
        let order = LexOrdering::new(keys.iter().map(by)).context("there is nothing to sort by")?;
        let disk = DiskManagerBuilder::default().with_mode(DiskManagerMode::Directories(vec![self.folder.into()]));
        let runtime = RuntimeEnvBuilder::new()
            .with_memory_limit(self.memory.clamp(LEAST_BYTES, 1 << 60) as usize, 1.0)
            .with_disk_manager_builder(disk.with_max_temp_directory_size(u64::MAX));
        let config =
            SessionConfig::new().with_batch_size((BATCH_CELLS / schema.fields().len()).clamp(1, self.batch_rows));
        let context = TaskContext::default().with_session_config(config).with_runtime(runtime.build_arc()?);
        Ok(SortExec::new(order, Arc::new(input)).execute(0, Arc::new(context))?)
    }

    /// Hands `sink` the `rows` in the order of the columns at `keys`. Equal rows keep their order.
    pub fn run(&self, rows: Rows, keys: &[usize], sink: &mut dyn FnMut(Vec<ArrayRef>) -> Result<()>) -> Result<()> {
        let mut end = 0;
        let mut batches = rows.map(|columns| {
            let mut columns = columns?;
            let start = end;
            end = start + columns[0].len() as u64;
            columns.push(Arc::new(UInt64Array::from_iter_values(start..end)));
            let fields =
                columns.iter().enumerate().map(|(at, it)| Field::new(at.to_string(), it.data_type().clone(), true));
            anyhow::Ok(RecordBatch::try_new(Arc::new(Schema::new(fields.collect::<Vec<_>>())), columns)?)
        });
        let Some(first) = batches.next().transpose()? else { return Ok(()) };
        let (schema, place, (mut feed, fed)) = (first.schema(), first.num_columns() - 1, channel(2));
        let failed =
            |error: &dyn std::fmt::Display| anyhow!("cannot sort the rows in {}: {error}", self.folder.display());
        std::thread::scope(|scope| {
            let feeder = scope.spawn(move || {
                for batch in [Ok(first)].into_iter().chain(batches) {
                    if futures::executor::block_on(feed.send(batch?)).is_err() {
                        break;
                    }
                }
                anyhow::Ok(())
            });
            tokio::runtime::Builder::new_current_thread().build()?.block_on(async {
                let sorted = self.start(Feed(schema, Some(fed).into()), &[keys, &[place]].concat());
                let mut sorted = sorted.map_err(|error| failed(&error))?;
                // No row comes out before the last has gone in, so a failure to read shows before any is passed on.
                let mut next = sorted.next().await.transpose().map_err(|error| failed(&error))?;
                feeder.join().map_err(|_| anyhow!("the rows to sort could not be read"))??;
                while let Some(batch) = next {
                    sink(batch.columns()[..place].to_vec())?;
                    next = sorted.next().await.transpose().map_err(|error| failed(&error))?;
                }
                Ok(())
            })
        })
    }
}
