use anyhow::Result;
use schemars::JsonSchema;
use sensift_kernels::moments::Moments;
use sensift_runtime::{About, Block, Context, Derived, Family, Filter, Mistakes, PassKind, Summary, Table, Transform};
use sensift_schemas::{Column, Role, Schema};
use serde::{Deserialize, Serialize};

use super::regimes::REGIME;
use crate::columns::Columns;
use crate::excerpts::COLUMNS_A_PASS;

/// Turns columns into z-scores in place, by the mean and the population deviation of the training rows.
///
/// A column that is constant, overall or in a regime, becomes 0 there.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Scale {
    /// Names, globs or `sensors`.
    columns: Columns,
    /// Which rows a row is compared with.
    by: By,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum By {
    /// All training rows.
    Overall,
    /// Those of its operating regime, from `regimes`.
    Regime,
}

impl Default for Scale {
    fn default() -> Self {
        Self { columns: Columns::sensors(), by: By::Overall }
    }
}

/// For each regime, the mean and what scales the deviation to 1. A second input, if there is one, is the regime.
#[derive(Clone, Serialize, Deserialize)]
pub struct ZScore(Vec<(f64, f64)>);

impl Filter for ZScore {
    const KIND: &'static str = "z_score";
    type Memory = ();

    fn apply(&self, (): &mut (), inputs: &[&[f64]], output: &mut Vec<f64>) {
        let of_row = |row: usize| self.0.get(inputs.get(1).map_or(0, |regimes| regimes[row] as usize));
        output.extend(
            inputs[0]
                .iter()
                .enumerate()
                .map(|(row, value)| of_row(row).map_or(f64::NAN, |(mean, scale)| (value - mean) * scale + 0.0)),
        );
    }
}

/// The moments of each column in each regime. If there are regimes, they are the last column.
#[derive(Serialize, Deserialize)]
struct RegimeMoments {
    has_regimes: bool,
}

impl Summary for RegimeMoments {
    const KIND: &'static str = "regime_moments";
    type State = Vec<Vec<Moments>>;

    fn update(&self, block: &Block) -> Self::State {
        let (columns, regimes) = block.columns.split_at(block.columns.len() - usize::from(self.has_regimes));
        let mut rows: Vec<Vec<usize>> = Vec::new();
        for row in 0..block.len() {
            let regime = regimes.first().map_or(0, |regimes| regimes[row] as usize);
            rows.resize(rows.len().max(regime + 1), Vec::new());
            rows[regime].push(row);
        }
        let moments =
            |values: &[f64], rows: &[usize]| Moments::of(&rows.iter().map(|&row| values[row]).collect::<Vec<_>>());
        columns.iter().map(|values| rows.iter().map(|rows| moments(values, rows)).collect()).collect()
    }

    fn merge(&self, state: &mut Self::State, next: Self::State) {
        for (regimes, next) in state.iter_mut().zip(next) {
            regimes.resize(regimes.len().max(next.len()), Moments::default());
            regimes.iter_mut().zip(next).for_each(|(moments, next)| moments.merge(next));
        }
    }
}

impl Transform for Scale {
    const ABOUT: About =
        About { name: "scale", family: Family::Prepare, example: "{ op: scale, from: regimes, with: { by: regime } }" };
    const PASSES: &'static [PassKind] = &[PassKind::summary::<RegimeMoments>()];
    type Filter = ZScore;

    fn columns(&self, data: &Schema, mistakes: &mut Mistakes) -> Vec<Derived<ZScore>> {
        let regime = (self.by == By::Regime).then(|| REGIME.to_owned());
        if regime.is_some() && data.column(REGIME).ok().is_none_or(|column| column.role == Role::Sensor) {
            mistakes.add("by", "the data has no regimes; pass it through `regimes` first");
        }
        let columns = self.columns.resolve(data, mistakes);
        for Column { name, .. } in columns.iter().filter(|column| !matches!(column.role, Role::Sensor | Role::Feature))
        {
            mistakes
                .add("columns", format!("`{name}` must stay in the target's units; models scale what they need to"));
        }
        let scaled = |column: &Column| Derived {
            column: column.clone(),
            inputs: [column.name.clone()].into_iter().chain(regime.clone()).collect(),
            filter: ZScore(Vec::new()),
        };
        columns.into_iter().map(scaled).collect()
    }

    fn learn(&self, columns: &mut [Derived<ZScore>], data: &Table, context: &Context) -> Result<()> {
        let has_regimes = self.by == By::Regime;
        let mut moments = Vec::new();
        for group in columns.chunks(COLUMNS_A_PASS) {
            let names: Vec<&str> =
                group.iter().map(|it| &*it.column.name).chain(has_regimes.then_some(REGIME)).collect();
            moments.extend(context.summarise(data, &names, RegimeMoments { has_regimes })?);
        }
        for (derived, regimes) in columns.iter_mut().zip(moments) {
            anyhow::ensure!(
                regimes.iter().all(|moments| moments.squares.is_finite()),
                "`{}` has values too large to scale",
                derived.column.name
            );
            derived.filter =
                ZScore(regimes.iter().map(|moments| (moments.mean, moments.inverse_deviation())).collect());
        }
        Ok(())
    }
}
