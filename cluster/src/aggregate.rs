//! The aggregate `sensift_pass(job, part)`.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::DataType;
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::function::AccumulatorArgs;
use datafusion::logical_expr::{Accumulator, AggregateUDF, AggregateUDFImpl, Signature, Volatility};
use sensift_runtime::{Job, Registry};

/// The first byte of an answer. A damaged file is an answer too, since trying again would not mend it.
pub(crate) const DONE: u8 = 0;
const FAILED: u8 = 1;

struct PassAggregate {
    signature: Signature,
    registry: Arc<Registry>,
}

pub(crate) fn aggregate(registry: &Registry) -> Arc<AggregateUDF> {
    let signature = Signature::exact(vec![DataType::Binary; 2], Volatility::Volatile);
    Arc::new(PassAggregate { signature, registry: registry.clone().into() }.into())
}

impl std::fmt::Debug for PassAggregate {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(self.name())
    }
}

// A process has only one.
impl PartialEq for PassAggregate {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for PassAggregate {}

impl Hash for PassAggregate {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

impl AggregateUDFImpl for PassAggregate {
    fn name(&self) -> &str {
        "sensift_pass"
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Binary)
    }

    fn accumulator(&self, _: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(Box::new(PartState { registry: self.registry.clone(), answer: None }))
    }
}

/// The state of one part. States of different parts are merged by the client, in order, since DataFusion would merge
/// them as they arrive and so round differently each time.
struct PartState {
    registry: Arc<Registry>,
    answer: Option<Vec<u8>>,
}

impl std::fmt::Debug for PartState {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("the state of a part")
    }
}

impl Accumulator for PartState {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        for (job, part) in
            values[0].as_binary::<i32>().iter().flatten().zip(values[1].as_binary::<i32>().iter().flatten())
        {
            self.answer = Some(match Job::decode(job, &self.registry).and_then(|job| job.perform(part)) {
                Ok(output) => [&[DONE], &output[..]].concat(),
                Err(error) => [&[FAILED], format!("{error:#}").as_bytes()].concat(),
            });
        }
        Ok(())
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        self.answer = self.answer.take().or(states[0].as_binary::<i32>().iter().flatten().next().map(<[u8]>::to_vec));
        Ok(())
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(vec![self.evaluate()?])
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        Ok(ScalarValue::Binary(self.answer.clone()))
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.answer.as_ref().map_or(0, Vec::len)
    }
}
