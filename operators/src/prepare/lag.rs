use schemars::JsonSchema;
use sensift_kernels::history::{History, fill_forward};
use sensift_runtime::{About, Derived, Family, Filter, Mistakes, OneOrMany, Transform};
use sensift_schemas::{Column, Role, Schema};
use serde::{Deserialize, Serialize};

use crate::columns::{Columns, MOST_LOOK_BACK, feature_of};

const MOST_STEPS: usize = 1000;

/// Adds earlier values of columns, named like `I4[t-1]`.
///
/// A lag of the target is its latest reading that is not missing. Under a horizon the present reading is known too,
/// so step 1 is `I4[t]`. Models skip the first rows of a unit, for which the target's lags do not exist yet.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Lag {
    /// Names, globs, `target` or `sensors`.
    #[serde(default = "Columns::sensors")]
    columns: Columns,
    /// How many rows back. An empty list adds nothing.
    #[serde(default = "one_step")]
    steps: OneOrMany<usize>,
}

pub fn one_step() -> OneOrMany<usize> {
    [1].into()
}

/// The distinct `steps`, rising, or none if they are out of bounds.
pub fn checked_steps(option: &'static str, steps: &[usize], mistakes: &mut Mistakes) -> Vec<usize> {
    if steps.len() > MOST_STEPS {
        mistakes.add(option, format!("`{option}` may list at most {MOST_STEPS} values"));
    }
    let mut steps: Vec<usize> = steps
        .iter()
        .take(MOST_STEPS)
        .copied()
        .filter(|&step| mistakes.within(option, step, 1..=MOST_LOOK_BACK))
        .collect();
    steps.sort_unstable();
    steps.dedup();
    steps
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Delay {
    pub steps: usize,
    pub gaps: Gaps,
}

/// What stands in where the earlier value is missing.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Gaps {
    Missing,
    /// The latest value before it.
    Latest,
    /// Before the segment's start, its first value.
    First,
}

impl Filter for Delay {
    const KIND: &'static str = "delay";
    type Memory = (History, Option<f64>);

    fn warm_up(&self) -> usize {
        self.steps
    }

    fn apply(&self, (history, latest): &mut Self::Memory, inputs: &[&[f64]], output: &mut Vec<f64>) {
        let first = history.oldest().or(inputs[0].first().copied()).filter(|_| self.gaps == Gaps::First);
        let start = output.len();
        history.delay(inputs[0], self.steps, first.unwrap_or(f64::NAN), output);
        if self.gaps == Gaps::Latest {
            fill_forward(&mut output[start..], latest);
        }
    }
}

impl Transform for Lag {
    const ABOUT: About = About {
        name: "lag",
        family: Family::Prepare,
        example: "{ op: lag, from: parts, with: { columns: target, steps: [1, 2, 3] } }",
    };
    type Filter = Delay;

    fn columns(&self, data: &Schema, mistakes: &mut Mistakes) -> Vec<Derived<Delay>> {
        let steps = checked_steps("steps", &self.steps, mistakes);
        let lag = |source: &Column, step: usize| {
            let steps = step - usize::from(source.role == Role::LiveTarget);
            let name = if steps == 0 { format!("{}[t]", source.name) } else { format!("{}[t-{steps}]", source.name) };
            let is_target = matches!(source.role, Role::Target | Role::LiveTarget);
            let column = Column {
                lag: (is_target || source.role == Role::Sensor).then_some(steps),
                classes: source.classes.clone(),
                ..feature_of(source, name)
            };
            Derived::new(column, source, Delay { steps, gaps: if is_target { Gaps::Latest } else { Gaps::Missing } })
        };
        let sources = self.columns.resolve(data, mistakes);
        sources.into_iter().flat_map(|source| steps.iter().map(move |&step| lag(source, step))).collect()
    }
}
