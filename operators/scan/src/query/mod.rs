//! Read-only SQL over tables in memory.

mod lineage;
mod numbering;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use anyhow::{Result, anyhow, bail, ensure};
use arrow::array::{ArrayRef, RecordBatch};
use arrow::compute::concat_batches;
use datafusion::common::ScalarValue;
use datafusion::config::Dialect;
use datafusion::datasource::MemTable;
use datafusion::execution::SessionStateBuilder;
use datafusion::execution::context::SQLOptions;
use datafusion::execution::disk_manager::{DiskManagerBuilder, DiskManagerMode};
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::execute_stream;
use datafusion::prelude::{SessionConfig, SessionContext};
use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::ast;
use futures::StreamExt;
use serde_json::Value as Json;

pub use lineage::Lineage;

/// The table whose rows a query's rows are traced to.
pub const MAIN_TABLE: &str = "data";
const MOST_QUERY_BYTES: usize = 20_000;
/// Planning recurses through the query, which is as deep as `1+1+1...` can make it. Only the pages used are real.
const STACK_BYTES: usize = 1 << 30;

pub struct Query<'a> {
    pub text: &'a str,
    /// The values of `$name`.
    pub params: &'a BTreeMap<String, Json>,
    /// Each has at least one batch, if only an empty one.
    pub tables: Vec<(&'static str, Vec<RecordBatch>)>,
    /// How many bytes the work, and the result, may each take.
    pub memory: usize,
}

pub struct Answer {
    pub columns: Vec<(String, Lineage, ArrayRef)>,
    /// For each row, which of the main table it came from, unless the query merges rows.
    pub origins: Option<Vec<u64>>,
}

fn scalar(name: &str, value: &Json) -> Result<ScalarValue> {
    Ok(match value {
        Json::Null => ScalarValue::Null,
        Json::Bool(truth) => (*truth).into(),
        Json::Number(number) => number.as_i64().map_or(ScalarValue::Float64(number.as_f64()), Into::into),
        Json::String(text) => text.as_str().into(),
        _ => bail!("param `{name}` must be a number, text, or true or false"),
    })
}

impl Query<'_> {
    /// It has no table functions, no disk and no tables but those given, so no query can reach a file.
    fn session(&self) -> Result<SessionContext> {
        // One partition adds numbers up in one order.
        let config = SessionConfig::new()
            .with_target_partitions(1)
            .set_bool("datafusion.sql_parser.enable_ident_normalization", false)
            .set_bool("datafusion.execution.enable_recursive_ctes", false);
        let runtime = RuntimeEnvBuilder::new()
            .with_memory_limit(self.memory, 1.0)
            .with_disk_manager_builder(DiskManagerBuilder::default().with_mode(DiskManagerMode::Disabled));
        let state = SessionStateBuilder::new().with_default_features().with_table_functions(HashMap::new());
        let session =
            SessionContext::new_with_state(state.with_config(config).with_runtime_env(runtime.build_arc()?).build());
        for (name, batches) in &self.tables {
            session.register_table(*name, Arc::new(MemTable::try_new(batches[0].schema(), vec![batches.clone()])?))?;
        }
        Ok(session)
    }

    fn parse(&self, session: &SessionContext) -> Result<Statement> {
        ensure!(self.text.len() <= MOST_QUERY_BYTES, "the query is longer than the limit of {MOST_QUERY_BYTES} bytes");
        let statement = session.state().sql_to_statement(self.text, &Dialect::Generic)?;
        let is_query = matches!(&statement, Statement::Statement(inner) if matches!(**inner, ast::Statement::Query(_)));
        ensure!(is_query, "only a SELECT is allowed: a query cannot write, open files or change settings");
        Ok(statement)
    }

    async fn plan(&self, session: &SessionContext) -> Result<LogicalPlan> {
        let plan = session.state().statement_to_plan(self.parse(session)?).await?;
        SQLOptions::new()
            .with_allow_ddl(false)
            .with_allow_dml(false)
            .with_allow_statements(false)
            .verify_plan(&plan)?;
        let (used, mut values) = (plan.get_parameter_names()?, HashMap::new());
        for (name, value) in self.params {
            ensure!(
                used.contains(&format!("${name}")),
                "the query does not use `{name}` as a value; a param cannot be a name, or part of a quoted text"
            );
            values.insert(name.clone(), scalar(name, value)?);
        }
        // Filling them in works out every schema again, which takes the square of the columns.
        Ok(if used.is_empty() { plan } else { plan.with_param_values(values)? })
    }

    fn on_own_stack<T: Send>(&self, work: impl FnOnce(SessionContext) -> Result<T> + Send) -> Result<T> {
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
            thread
                .spawn_scoped(scope, || work(self.session()?))?
                .join()
                .map_err(|_| anyhow!("the query cannot be run"))?
        })
        // DataFusion's message repeats those of its causes.
        .map_err(|error| if error.is::<datafusion::error::DataFusionError>() { anyhow!("{error}") } else { error })
    }

    /// The names of the tables that it reads. It fails on anything but one query.
    pub fn table_names(&self) -> Result<Vec<String>> {
        self.on_own_stack(|session| {
            let tables = session.state().resolve_table_references(&self.parse(&session)?)?;
            Ok(tables.iter().map(ToString::to_string).collect())
        })
    }

    /// `check_stop` is called between batches. Rows that can be traced come in the main table's order.
    pub fn run(&self, check_stop: &(dyn Fn() -> Result<()> + Sync)) -> Result<Answer> {
        self.on_own_stack(|session| {
            tokio::runtime::Builder::new_current_thread().build()?.block_on(async {
                let plan = self.plan(&session).await?;
                let main = self.tables.iter().find(|(name, _)| *name == MAIN_TABLE);
                let numbered = main.map(|(_, batches)| numbering::numbered(&plan, batches)).transpose()?.flatten();
                let physical = session.state().create_physical_plan(numbered.as_ref().unwrap_or(&plan)).await?;
                let (mut stream, mut batches, mut bytes) =
                    (execute_stream(physical, session.task_ctx())?, Vec::new(), 0);
                while let Some(batch) = stream.next().await.transpose()? {
                    check_stop()?;
                    bytes += 8 * batch.num_rows() * batch.num_columns();
                    ensure!(bytes <= self.memory, "the result of the query does not fit in memory");
                    batches.push(batch);
                }
                let result = concat_batches(&stream.schema(), &batches)?;
                let (result, origins) = match numbered {
                    Some(_) => numbering::in_order(result).map(|(result, origins)| (result, Some(origins)))?,
                    None => (result, None),
                };
                let names = plan.schema().fields().iter().map(|field| field.name().clone());
                let columns = names.zip(lineage::of(&plan)).zip(result.columns());
                Ok(Answer {
                    columns: columns.map(|((name, lineage), array)| (name, lineage, array.clone())).collect(),
                    origins,
                })
            })
        })
    }
}
