use anyhow::{Result, ensure};
use schemars::JsonSchema;
use sensift_kernels::clustering::Clusters;
use sensift_kernels::sampling::thinned;
use sensift_runtime::{
    About, Context, Derived, Family, Filter, FilterKind, Intake, Mistakes, OneOrMany, Operator, Replay, Value,
};
use sensift_schemas::{Column, Role, Schema};
use serde::{Deserialize, Serialize};

use crate::columns::find_all;
use crate::excerpts::{quantile_rows, with_thinned};
use crate::measure::moments::training_moments;

pub const REGIME: &str = "regime";
const MOST_FOUND: usize = 12;
const SAMPLED_ROWS: usize = 2000;

/// Finds the operating conditions in the training rows, and adds each row's as the column `regime`, counted from 0.
///
/// The settings are standardised and clustered by k-means. They stop being sensors, since they are needed whichever
/// sensors are chosen. A row with no setting at all keeps the regime of the row before it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Regimes {
    /// Names or globs of the settings.
    columns: OneOrMany<String>,
    /// How many regimes. By default, the number up to 12 whose clusters are most clearly apart, or 1 if none are.
    count: Option<usize>,
    /// Whether models get the settings and the regime as inputs.
    #[serde(default = "yes")]
    as_inputs: bool,
}

fn yes() -> bool {
    true
}

#[derive(Clone, Serialize, Deserialize)]
struct Nearest {
    /// Each setting's mean, and what scales it.
    scales: Vec<(f64, f64)>,
    clusters: Clusters,
}

impl Nearest {
    fn point(&self, settings: &[impl AsRef<[f64]>], row: usize) -> Vec<f64> {
        settings.iter().zip(&self.scales).map(|(values, (mean, scale))| (values.as_ref()[row] - mean) * scale).collect()
    }
}

impl Filter for Nearest {
    const KIND: &'static str = "nearest";
    type Memory = usize;

    fn apply(&self, regime: &mut usize, inputs: &[&[f64]], output: &mut Vec<f64>) {
        output.extend((0..inputs[0].len()).map(|row| {
            let point = self.point(inputs, row);
            if point.iter().any(|value| !value.is_nan()) {
                *regime = self.clusters.nearest(&point);
            }
            *regime as f64
        }));
    }
}

impl Regimes {
    /// The settings, sorted; the schema in which they are not sensors; and the column to add.
    fn columns<'a>(&self, data: &'a Schema, mistakes: &mut Mistakes) -> (Vec<&'a str>, Schema, Column) {
        let mut settings = find_all("columns", "sensor", &self.columns, &data.sensors(), mistakes);
        settings.sort_unstable();
        let (role, mut schema) = (if self.as_inputs { Role::Feature } else { Role::Other }, data.clone());
        for column in &mut schema.columns {
            column.sensors.retain(|sensor| !settings.contains(&sensor.as_str()));
            column.role = if settings.contains(&column.name.as_str()) { role } else { column.role };
        }
        // A setting that is itself called `regime` gives way to what is found from it.
        if data.column(REGIME).is_ok() && !settings.contains(&REGIME) {
            mistakes.need::<()>(Err(format!(
                "the data already has a column `{REGIME}`; list it in `columns`, or ignore it"
            )));
        }
        (settings, schema, Column::number(REGIME, role))
    }
}

impl Operator for Regimes {
    const ABOUT: About = About {
        name: "regimes",
        family: Family::Prepare,
        example: "{ op: regimes, from: parts, with: { columns: [I6, I7], count: 2 } }",
    };
    const FILTERS: &'static [FilterKind] = &[FilterKind::of::<Nearest>()];
    const INTAKE: Intake = Intake::Stream;

    fn check(&self, data: Option<&Schema>, mistakes: &mut Mistakes) -> Option<Schema> {
        mistakes.within("count", self.count.unwrap_or(1), 1..=100);
        if self.columns.is_empty() {
            mistakes.add("columns", "`columns` needs at least one name");
        }
        let (_, mut schema, regime) = self.columns(data?, mistakes);
        schema.put(regime);
        Some(schema)
    }

    fn replay(&self) -> Replay {
        Replay::Filters
    }

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        let data = context.data()?;
        let (settings, schema, column) = self.columns(data.schema(), &mut Mistakes::default());
        let scales = training_moments(data, &settings, context)?
            .iter()
            .map(|moments| (moments.mean, moments.inverse_deviation()))
            .collect();
        let mut nearest = Nearest { scales, clusters: Clusters::default() };
        let values = with_thinned(data, &settings, quantile_rows(data), context, |setting| setting.values)?;
        let complete: Vec<usize> =
            (0..values[0].len()).filter(|&row| values.iter().all(|values| !values[row].is_nan())).collect();
        ensure!(!complete.is_empty(), "no training row has all the settings");
        let sample = thinned(0..complete.len(), (complete.len() / SAMPLED_ROWS).max(1));
        let points: Vec<Vec<f64>> = sample.map(|row| nearest.point(&values, complete[row])).collect();
        // With as many clusters as rows, any cloud would look clear.
        let counts = 2..if self.count.is_some() { 0 } else { MOST_FOUND.min(points.len() / 10) + 1 };
        let found = Clusters::clearest(context.map(counts, |count| Ok(Clusters::fit(&points, count)))?, &points);
        nearest.clusters = found.unwrap_or_else(|| Clusters::fit(&points, self.count.unwrap_or(1)));
        context.note(match nearest.clusters.0.len() {
            1 => "The settings show a single operating regime.".into(),
            count => format!("Found {count} operating regimes."),
        });
        let derived = [Derived { column, inputs: settings.into_iter().map(String::from).collect(), filter: nearest }];
        context.save_filters(&derived)?;
        Ok(vec![context.derive(&data.with_schema(schema), &derived)?.into()])
    }
}
