use anyhow::Result;
use schemars::JsonSchema;
use sensift_runtime::{About, Context, Family, Operator, Port, Value};
use sensift_schemas::{Ranking, Selection, Stability};
use serde::Deserialize;

/// Tells how often each sensor would be chosen, from rankings of resampled training rows.
///
/// It gathers the rankings that `for_each` made after `subsample`. In each, a sensor counts as chosen if it weighs
/// something and ranks within the size of that selector's subset in `selection`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MeasureStability {}

impl Operator for MeasureStability {
    const ABOUT: About = About {
        name: "stability",
        family: Family::Choose,
        example: "{ op: stability, from: { ranking: redrawn, selection: subset } }",
    };
    const INPUTS: &'static [Port] = &[Port::of::<Ranking>(), Port::of::<Selection>()];
    const OUTPUTS: &'static [Port] = &[Port::of::<Stability>()];
    const GATHERS: bool = true;

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        let (rankings, subsets): (Vec<Ranking>, Vec<Selection>) = (context.records()?, context.records()?);
        let mut rows: Vec<Stability> = Vec::new();
        for Selection { selector, sensors, .. } in subsets.iter().filter(|subset| subset.chosen) {
            if rows.iter().any(|row| row.selector == *selector) {
                continue;
            }
            let own = || rankings.iter().filter(|row| row.selector == *selector);
            let resamples = own().filter(|row| row.rank == 1).count();
            anyhow::ensure!(resamples > 0, "none of the rankings is by `{selector}`");
            let mut counts = std::collections::BTreeMap::<&String, usize>::new();
            own().for_each(|row| {
                *counts.entry(&row.sensor).or_default() += usize::from(row.rank <= sensors.len() && row.weight > 0.0)
            });
            let first = rows.len();
            rows.extend(counts.into_iter().map(|(sensor, count)| Stability {
                selector: selector.clone(),
                sensor: sensor.clone(),
                share: count as f64 / resamples as f64,
                chosen: sensors.contains(sensor),
                resamples,
            }));
            rows[first..].sort_by(|a, b| b.share.total_cmp(&a.share));
        }
        Ok(vec![rows.into()])
    }
}
