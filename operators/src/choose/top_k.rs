use anyhow::Result;
use schemars::JsonSchema;
use sensift_runtime::{About, Context, Family, Mistakes, Operator, Port, Value};
use sensift_schemas::{Ranking, Schema, Selection};
use serde::Deserialize;

use super::order::Order;

/// Chooses the best sensors of each ranking, without fitting a model.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TopK {
    /// How many. By default, all that weigh more than 0, and at least one.
    k: Option<usize>,
}

impl Operator for TopK {
    const ABOUT: About =
        About { name: "top_k", family: Family::Choose, example: "{ op: top_k, from: weights, with: { k: 2 } }" };
    const INPUTS: &'static [Port] = &[Port::of::<Ranking>()];
    const OUTPUTS: &'static [Port] = &[Port::of::<Selection>()];

    fn check(&self, _: Option<&Schema>, mistakes: &mut Mistakes) -> Option<Schema> {
        mistakes.within("k", self.k.unwrap_or(1), 1..=100_000);
        None
    }

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        let choose = |order: &Order| Selection {
            chosen: true,
            ..order.subset(self.k.unwrap_or(order.weighty().max(1)), &[], usize::MAX)
        };
        Ok(vec![Order::all(context)?.iter().map(choose).collect::<Vec<_>>().into()])
    }
}
