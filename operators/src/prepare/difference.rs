use schemars::JsonSchema;
use sensift_kernels::history::History;
use sensift_runtime::{About, Derived, Family, Filter, Mistakes, OneOrMany, Transform};
use sensift_schemas::{Column, Schema};
use serde::{Deserialize, Serialize};

use super::lag::{checked_steps, one_step};
use crate::columns::{Columns, feature_of};

/// Adds how much columns have changed, `x[t] - x[t - step]`, named like `I5[diff 1]`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Difference {
    /// Names, globs or `sensors`.
    #[serde(default = "Columns::sensors")]
    columns: Columns,
    /// Over how many rows.
    #[serde(default = "one_step")]
    steps: OneOrMany<usize>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Change {
    steps: usize,
}

impl Filter for Change {
    const KIND: &'static str = "change";
    type Memory = History;

    fn warm_up(&self) -> usize {
        self.steps
    }

    fn apply(&self, history: &mut History, inputs: &[&[f64]], output: &mut Vec<f64>) {
        history.difference(inputs[0], self.steps, output);
    }
}

impl Transform for Difference {
    const ABOUT: About = About {
        name: "difference",
        family: Family::Prepare,
        example: "{ op: difference, from: parts, with: { steps: [1, 16] } }",
    };
    type Filter = Change;

    fn columns(&self, data: &Schema, mistakes: &mut Mistakes) -> Vec<Derived<Change>> {
        let steps = checked_steps("steps", &self.steps, mistakes);
        let change = |source: &Column, steps| {
            Derived::new(feature_of(source, format!("{}[diff {steps}]", source.name)), source, Change { steps })
        };
        let sources = self.columns.resolve_known(data, mistakes);
        sources.into_iter().flat_map(|source| steps.iter().map(move |&step| change(source, step))).collect()
    }
}
