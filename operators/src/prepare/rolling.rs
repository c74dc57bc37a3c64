use schemars::JsonSchema;
use sensift_kernels::windows::{Figure, Window};
use sensift_runtime::{About, Derived, Family, Filter, Mistakes, OneOrMany, Transform};
use sensift_schemas::{Column, Schema};
use serde::{Deserialize, Serialize};

use super::lag::checked_steps;
use crate::columns::{Columns, feature_of};

/// Adds statistics of the latest rows, the present one included, named like `s4[mean 10]`.
///
/// A window is shorter at the start of a unit, and passes over missing values.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Rolling {
    /// Names, globs or `sensors`.
    columns: Columns,
    /// How many rows a window has.
    windows: OneOrMany<usize>,
    /// What to compute in each window.
    statistics: OneOrMany<Statistic>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Statistic {
    /// The mean.
    Mean,
    /// The sample standard deviation, which needs two values.
    Std,
    /// The least value.
    Min,
    /// The greatest value.
    Max,
}

impl Default for Rolling {
    fn default() -> Self {
        Self { columns: Columns::sensors(), windows: [10].into(), statistics: [Statistic::Mean].into() }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Windowed {
    rows: usize,
    statistic: Statistic,
}

impl Filter for Windowed {
    const KIND: &'static str = "window";
    type Memory = Window;

    fn warm_up(&self) -> usize {
        self.rows - 1
    }

    fn apply(&self, window: &mut Window, inputs: &[&[f64]], output: &mut Vec<f64>) {
        let figure = match self.statistic {
            Statistic::Mean => Figure::Mean,
            Statistic::Std => Figure::Deviation,
            Statistic::Min => Figure::Least,
            Statistic::Max => Figure::Greatest,
        };
        window.slide(inputs[0], self.rows, figure, output);
    }
}

impl Transform for Rolling {
    const ABOUT: About = About {
        name: "rolling",
        family: Family::Prepare,
        example: "{ op: rolling, from: parts, with: { windows: [5, 30], statistics: [mean, std] } }",
    };
    type Filter = Windowed;

    fn columns(&self, data: &Schema, mistakes: &mut Mistakes) -> Vec<Derived<Windowed>> {
        let windows = checked_steps("windows", &self.windows, mistakes);
        let filters = || {
            windows.iter().flat_map(|&rows| self.statistics.iter().map(move |&statistic| Windowed { rows, statistic }))
        };
        let derive = |source: &Column, filter: Windowed| {
            let name = format!("{}[{} {}]", source.name, format!("{:?}", filter.statistic).to_lowercase(), filter.rows);
            Derived::new(feature_of(source, name), source, filter)
        };
        self.columns
            .resolve_known(data, mistakes)
            .into_iter()
            .flat_map(|source| filters().map(move |filter| derive(source, filter)))
            .collect()
    }
}
