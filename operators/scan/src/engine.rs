//! Scans a Parquet file with DataFusion.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use datafusion::catalog::TableProvider;
use datafusion::datasource::file_format::parquet::ParquetFormat;
use datafusion::datasource::listing::{ListingOptions, ListingTable, ListingTableConfig, ListingTableUrl};
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::physical_plan::execute_stream;
use datafusion::prelude::SessionConfig;
use futures::StreamExt;

/// One file's scan. It runs on whichever thread asks for the next batch, so it needs no threads of its own.
pub(crate) struct Scan {
    runtime: tokio::runtime::Runtime,
    session: SessionState,
    url: ListingTableUrl,
    options: ListingOptions,
}

impl Scan {
    pub fn new(path: &Path, batch_rows: usize) -> Result<Self> {
        let format = Arc::new(ParquetFormat::default().with_force_view_types(false));
        // One partition keeps the rows in the file's order.
        let config =
            SessionConfig::new().with_target_partitions(1).with_batch_size(batch_rows).with_collect_statistics(false);
        let url = url::Url::from_file_path(path.canonicalize()?).map_err(|()| anyhow!("its path cannot be a URL"))?;
        Ok(Self {
            runtime: tokio::runtime::Builder::new_current_thread().build()?,
            session: SessionStateBuilder::new().with_config(config).build(),
            url: ListingTableUrl::try_new(url, None)?,
            options: ListingOptions::new(format).with_file_extension(""),
        })
    }

    pub fn stored_schema(&self) -> Result<SchemaRef> {
        Ok(self.runtime.block_on(self.options.infer_schema(&self.session, &self.url))?)
    }

    /// The columns of `schema` at the rising `positions`.
    pub fn batches(
        self,
        schema: SchemaRef,
        positions: Vec<usize>,
    ) -> Result<Box<dyn Iterator<Item = Result<RecordBatch>> + Send>> {
        let Self { runtime, session, url, options } = self;
        let table =
            ListingTable::try_new(ListingTableConfig::new(url).with_listing_options(options).with_schema(schema))?;
        let mut stream = runtime.block_on(async {
            let plan = table.scan(&session, Some(&positions), &[], None).await?;
            execute_stream(plan, session.task_ctx())
        })?;
        Ok(Box::new(std::iter::from_fn(move || runtime.block_on(stream.next()).map(|batch| Ok(batch?)))))
    }
}
