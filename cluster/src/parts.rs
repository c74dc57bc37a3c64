//! The parts of a pass, as a table with a partition for each.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BinaryArray, RecordBatch, UInt32Array};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::Result;
use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::logical_expr::{Expr, TableType};
use datafusion::physical_plan::ExecutionPlan;

pub(crate) const NUMBER: &str = "number";
pub(crate) const PART: &str = "part";

#[derive(Debug)]
pub(crate) struct Parts(pub BinaryArray);

impl Parts {
    fn partition(&self, number: usize) -> Result<Vec<RecordBatch>> {
        let part: ArrayRef = Arc::new(BinaryArray::from_iter_values([self.0.value(number)]));
        Ok(vec![RecordBatch::try_new(self.schema(), vec![Arc::new(UInt32Array::from_value(number as u32, 1)), part])?])
    }
}

#[async_trait::async_trait]
impl TableProvider for Parts {
    fn schema(&self) -> SchemaRef {
        Arc::new(Schema::new(vec![
            Field::new(NUMBER, DataType::UInt32, false),
            Field::new(PART, DataType::Binary, false),
        ]))
    }

    fn table_type(&self) -> TableType {
        TableType::Temporary
    }

    async fn scan(
        &self,
        _: &dyn Session,
        projection: Option<&Vec<usize>>,
        _: &[Expr],
        _: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let partitions: Vec<_> = (0..self.0.len()).map(|number| self.partition(number)).collect::<Result<_>>()?;
        Ok(MemorySourceConfig::try_new_exec(&partitions, self.schema(), projection.cloned())?)
    }
}
