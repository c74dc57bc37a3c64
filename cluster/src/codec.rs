//! Carries the table of parts from the client to the scheduler. Ballista's own codec carries the rest.

use std::any::Any;
use std::sync::Arc;

use arrow::array::AsArray;
use arrow::datatypes::SchemaRef;
use ballista_core::serde::BallistaLogicalExtensionCodec;
use datafusion::catalog::TableProvider;
use datafusion::common::{DataFusionError, Result, TableReference, plan_datafusion_err};
use datafusion::execution::TaskContext;
use datafusion::logical_expr::{Extension, LogicalPlan};
use datafusion_proto::logical_plan::LogicalExtensionCodec;
use sensift_runtime::Packed;

use crate::parts::Parts;

#[derive(Debug, Default)]
pub(crate) struct Codec(BallistaLogicalExtensionCodec);

fn external(error: anyhow::Error) -> DataFusionError {
    DataFusionError::External(error.into())
}

impl LogicalExtensionCodec for Codec {
    fn try_decode(&self, bytes: &[u8], inputs: &[LogicalPlan], context: &TaskContext) -> Result<Extension> {
        self.0.try_decode(bytes, inputs, context)
    }

    fn try_encode(&self, node: &Extension, bytes: &mut Vec<u8>) -> Result<()> {
        self.0.try_encode(node, bytes)
    }

    fn try_decode_table_provider(
        &self,
        bytes: &[u8],
        _: &TableReference,
        _: SchemaRef,
        _: &TaskContext,
    ) -> Result<Arc<dyn TableProvider>> {
        let Packed(arrays) = Packed::from_bytes(bytes).map_err(external)?;
        let parts =
            arrays.first().and_then(|parts| parts.as_binary_opt()).ok_or(plan_datafusion_err!("it has no parts"))?;
        Ok(Arc::new(Parts(parts.clone())))
    }

    fn try_encode_table_provider(
        &self,
        _: &TableReference,
        table: Arc<dyn TableProvider>,
        bytes: &mut Vec<u8>,
    ) -> Result<()> {
        let Parts(parts) =
            (&*table as &dyn Any).downcast_ref().ok_or(plan_datafusion_err!("it is no table of parts"))?;
        bytes.extend(Packed(vec![Arc::new(parts.clone())]).to_bytes().map_err(external)?);
        Ok(())
    }
}
