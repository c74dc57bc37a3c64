use anyhow::{Result, ensure};
use arrow::array::AsArray;
use schemars::JsonSchema;
use sensift_kernels::comparison::{block_sums, is_significantly_worse};
use sensift_kernels::scores::{Errors, squared_errors};
use sensift_runtime::{About, Batch, Context, Family, Operator, Port, Table, Value};
use sensift_schemas::{BEATS_BASELINES, Metric, NO_SENSORS, Split, predictions};
use serde::Deserialize;

const BLOCKS: usize = 20;

/// Scores each model on each split: `rmse`, `mae`, `r2`, and the `seconds` that it took to fit and predict.
///
/// `r2` is left out where the target is constant. `beats_baselines` is 1 if the model's squared errors are below every
/// baseline's in a one-sided paired t-test at 5%, over 20 blocks of neighbouring rows.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Evaluate {}

/// One model's rows of one split.
struct Group<'a> {
    table: &'a Table,
    model: &'a str,
    selector: &'a str,
    split: Split,
    batches: &'a [Batch],
}

impl<'a> Group<'a> {
    fn all(table: &'a Table) -> Result<Vec<Self>> {
        let [model, selector] = [predictions::MODEL, predictions::SELECTOR].map(|name| table.schema().position(name));
        let positions = [model.map_err(anyhow::Error::msg)?, selector.map_err(anyhow::Error::msg)?];
        let names = |batch: &'a Batch| positions.map(|position| batch.columns[position].as_string::<i32>().value(0));
        let mut groups: Vec<Self> = Vec::new();
        let mut rest = table.batches().as_slice();
        while let Some(first) = rest.first() {
            let batches;
            (batches, rest) = rest.split_at(rest.iter().take_while(|batch| names(batch) == names(first)).count());
            let [model, selector] = names(first);
            let has_rows =
                |split: &Split| batches.iter().flat_map(|batch| batch.runs.iter()).any(|run| run.split == *split);
            groups.extend(Split::ALL.into_iter().filter(has_rows).map(|split| Self {
                table,
                model,
                selector,
                split,
                batches,
            }));
        }
        Ok(groups)
    }

    fn values(&self, column: &str) -> Result<Vec<f64>> {
        Ok(Batch::split_values(self.batches, self.table.number_position(column)?, self.split))
    }

    /// Its metrics, and its losses by block.
    fn score(&self) -> Result<(Vec<(&'static str, f64)>, Vec<f64>)> {
        let (actual, predicted) = (self.values(predictions::ACTUAL)?, self.values(predictions::PREDICTED)?);
        let errors = Errors::of(&actual, &predicted);
        ensure!(errors.rmse().is_finite(), "the errors of `{}` are too large to square", self.model);
        let seconds = self.batches[0].numbers(self.table.number_position(predictions::SECONDS)?)[0];
        let metrics = [
            ("rmse", Some(errors.rmse())),
            ("mae", Some(errors.mae())),
            ("r2", errors.r2()),
            ("seconds", Some(seconds)),
        ];
        let metrics = metrics.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
        Ok((metrics, block_sums(&squared_errors(&actual, &predicted), BLOCKS)))
    }
}

impl Operator for Evaluate {
    const ABOUT: About = About { name: "evaluate", family: Family::Learn, example: "{ op: evaluate, from: fitted }" };
    const INPUTS: &'static [Port] = &[Port::results(predictions::KIND)];
    const OUTPUTS: &'static [Port] = &[Port::of::<Metric>()];

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        let groups = Group::all(context.table(predictions::KIND)?)?;
        let scores = context.map(&groups, Group::score)?;
        let mut rows = Vec::new();
        for (group, (metrics, losses)) in groups.iter().zip(&scores) {
            let baselines = groups
                .iter()
                .zip(&scores)
                .filter(|(other, _)| other.selector == NO_SENSORS && other.split == group.split);
            let beats = baselines.map(|(_, (_, others))| is_significantly_worse(others, losses)).reduce(|a, b| a && b);
            let verdict = beats.filter(|_| group.selector != NO_SENSORS).map(|beats| (BEATS_BASELINES, beats.into()));
            rows.extend(metrics.iter().copied().chain(verdict).map(|(metric, value)| Metric {
                model: group.model.into(),
                selector: group.selector.into(),
                split: group.split.name().into(),
                metric: metric.into(),
                value,
            }));
        }
        Ok(vec![rows.into()])
    }
}
