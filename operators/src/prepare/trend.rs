use schemars::JsonSchema;
use sensift_kernels::windows::{RunningMean, Weighting};
use sensift_runtime::{About, Derived, Family, Filter, Mistakes, OneOrMany, Transform};
use sensift_schemas::{Column, Role, Schema};
use serde::{Deserialize, Serialize};

use crate::columns::{Columns, MOST_LOOK_BACK, feature_of};

const MOST_RATES: usize = 12;

/// Adds features that show slow wear, from a unit's whole history.
///
/// For each column: its exponential mean at each rate (`s4[ema 0.2]`), and the difference of each from each later one
/// and from the mean of the unit's first readings (`s4[ema 0.2 - first 25]`). They carry on through gaps.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Trend {
    /// Names, globs or `sensors`.
    columns: Columns,
    /// How quickly each mean forgets: a row weighs `1 - rate` of the next.
    rates: OneOrMany<f64>,
    /// How many first readings show the unit as new. With 0, there are no such features.
    baseline: usize,
    /// Whether to add `[age]`, the count of the unit's rows so far.
    age: bool,
}

impl Default for Trend {
    fn default() -> Self {
        Self { columns: Columns::sensors(), rates: [0.2, 0.06, 0.02].into(), baseline: 25, age: true }
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Drift {
    Mean { of: Weighting, less: Option<Weighting> },
    Age,
}

impl Filter for Drift {
    const KIND: &'static str = "drift";
    type Memory = ([RunningMean; 2], usize);
    const SPANS_GAPS: bool = true;

    fn warm_up(&self) -> usize {
        if let Drift::Mean { less: Some(Weighting::First(count)), .. } = *self { count - 1 } else { 0 }
    }

    fn apply(&self, ([first, second], age): &mut Self::Memory, inputs: &[&[f64]], output: &mut Vec<f64>) {
        match *self {
            Drift::Mean { of, less } => output.extend(
                inputs[0]
                    .iter()
                    .map(|&value| first.push(value, of) - less.map_or(0.0, |less| second.push(value, less))),
            ),
            Drift::Age => output.extend((*age..).take(inputs[0].len()).map(|before| (before + 1) as f64)),
        }
        *age += inputs[0].len();
    }
}

fn in_words(weighting: Weighting) -> String {
    match weighting {
        Weighting::Exponential(rate) => format!("ema {rate}"),
        Weighting::First(count) => format!("first {count}"),
    }
}

impl Transform for Trend {
    const ABOUT: About = About {
        name: "trend",
        family: Family::Prepare,
        example: "{ op: trend, from: parts, with: { rates: [0.2, 0.02] } }",
    };
    type Filter = Drift;

    fn columns(&self, data: &Schema, mistakes: &mut Mistakes) -> Vec<Derived<Drift>> {
        mistakes.all_within("rates", &self.rates, 1e-9..=1.0);
        mistakes.within("baseline", self.baseline, 0..=MOST_LOOK_BACK);
        if self.rates.len() > MOST_RATES {
            mistakes.add("rates", format!("`rates` may list at most {MOST_RATES} values"));
        }
        let means: Vec<Weighting> =
            self.rates.iter().take(MOST_RATES).map(|&rate| Weighting::Exponential(rate)).collect();
        let mut columns = Vec::new();
        for source in self.columns.resolve_known(data, mistakes) {
            for (position, &of) in means.iter().enumerate() {
                let others = means[position + 1..]
                    .iter()
                    .copied()
                    .chain((self.baseline > 0).then_some(Weighting::First(self.baseline)));
                columns.extend([None].into_iter().chain(others.map(Some)).map(|less| {
                    let words: Vec<String> = [of].into_iter().chain(less).map(in_words).collect();
                    Derived::new(
                        feature_of(source, format!("{}[{}]", source.name, words.join(" - "))),
                        source,
                        Drift::Mean { of, less },
                    )
                }));
            }
        }
        let age = Derived { column: Column::number("[age]", Role::Feature), inputs: Vec::new(), filter: Drift::Age };
        columns.extend((self.age && data.column(&age.column.name).is_err()).then_some(age));
        columns
    }
}
