use anyhow::{Result, ensure};
use schemars::JsonSchema;
use sensift_kernels::comparison::{block_sums, is_significantly_worse};
use sensift_kernels::scores::{Confusion, Errors, nasa_score, roc_auc, squared_errors};
use sensift_runtime::{About, Context, Family, Operator, Port, Value};
use sensift_schemas::{
    BEATS_BASELINES, COVERAGE, ConfusionCell, INTERVAL_LEVEL, INTERVAL_WIDTH, Metric, NO_SENSORS, predictions,
};
use serde::Deserialize;

use super::groups::Group;

const BLOCKS: usize = 20;

/// Scores each model on each split, and gives the `seconds` of computing that it took to fit and predict.
///
/// A quantity gets `rmse`, `mae` and `r2`; with prediction intervals, also their `coverage`, the `interval_level` that it
/// should reach, and the mean `interval_width`. Remaining life from `rul` also gets `nasa_score`, and `rmse_uncapped` and
/// `nasa_score_uncapped` over the rows whose true life is known. Classes get `accuracy`, `precision`, `recall`, `f1` and
/// `roc_auc`, of the second of two classes or else averaged over them, and a `confusion` table. A metric with no finite
/// value is left out. `beats_baselines` is 1 if the model's errors are below every baseline's in a one-sided paired
/// t-test at 5%, over 20 blocks of neighbouring rows.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Evaluate {}

impl Group<'_> {
    fn score_quantity(&self) -> Result<Scores> {
        let (actual, predicted) = (self.values(predictions::ACTUAL)?, self.values(predictions::PREDICTED)?);
        let errors = Errors::of(&actual, &predicted);
        ensure!(errors.rmse().is_finite(), "the errors of `{}` are too large to square", self.model);
        let mut metrics = vec![("rmse", errors.rmse()), ("mae", errors.mae()), ("r2", errors.r2().unwrap_or(f64::NAN))];
        if let Ok(uncapped) = self.values(predictions::ACTUAL_UNCAPPED) {
            let (known, guessed): (Vec<f64>, Vec<f64>) =
                uncapped.iter().zip(&predicted).filter(|(life, _)| !life.is_nan()).unzip();
            metrics.push(("nasa_score", nasa_score(&actual, &predicted)));
            let against_truth = [
                ("rmse_uncapped", Errors::of(&known, &guessed).rmse()),
                ("nasa_score_uncapped", nasa_score(&known, &guessed)),
            ];
            metrics.extend(against_truth.into_iter().filter(|_| !known.is_empty()));
        }
        if let Some(level) = self.level()? {
            let (lower, upper) = (self.values(predictions::LOWER)?, self.values(predictions::UPPER)?);
            let (rows, bounds) = (actual.len() as f64, || lower.iter().zip(&upper));
            let covered = bounds().zip(&actual).filter(|&((lower, upper), actual)| lower <= actual && actual <= upper);
            let width = bounds().map(|(lower, upper)| upper - lower).sum::<f64>() / rows;
            metrics.extend([
                (COVERAGE, covered.count() as f64 / rows),
                (INTERVAL_LEVEL, level),
                (INTERVAL_WIDTH, width),
            ]);
        }
        Ok(Scores { metrics, losses: block_sums(&squared_errors(&actual, &predicted), BLOCKS), confusion: Vec::new() })
    }

    fn score_classes(&self, classes: &[String]) -> Result<Scores> {
        let (actual, probabilities) = (self.actual()?, self.predicted()?);
        let (area, predicted) =
            (roc_auc(&actual, probabilities.lists()).unwrap_or(f64::NAN), probabilities.best_guesses());
        let matrix = Confusion::of(&actual, &predicted, classes.len());
        let [precision, recall, f1] = matrix.precision_recall_f1();
        let cell = |actual: &String, predicted: &String, count| ConfusionCell {
            model: self.model.into(),
            selector: self.selector.into(),
            split: self.split.name().into(),
            actual: actual.clone(),
            predicted: predicted.clone(),
            count,
        };
        let rows = classes.iter().zip(&matrix.0);
        Ok(Scores {
            metrics: vec![
                ("accuracy", matrix.accuracy()),
                ("precision", precision),
                ("recall", recall),
                ("f1", f1),
                ("roc_auc", area),
            ],
            losses: block_sums(&self.losses()?, BLOCKS),
            confusion: rows
                .flat_map(|(actual, counts)| {
                    classes.iter().zip(counts).map(move |(predicted, &count)| cell(actual, predicted, count))
                })
                .collect(),
        })
    }

    fn score(&self) -> Result<Scores> {
        let mut scores = self.classes().map_or_else(|| self.score_quantity(), |classes| self.score_classes(classes))?;
        scores.metrics.push(("seconds", self.seconds()?));
        scores.metrics.retain(|(_, value)| value.is_finite());
        Ok(scores)
    }
}

struct Scores {
    metrics: Vec<(&'static str, f64)>,
    /// Summed by block.
    losses: Vec<f64>,
    confusion: Vec<ConfusionCell>,
}

impl Operator for Evaluate {
    const ABOUT: About = About { name: "evaluate", family: Family::Learn, example: "{ op: evaluate, from: fitted }" };
    const INPUTS: &'static [Port] = &[Port::results(predictions::KIND)];
    const OUTPUTS: &'static [Port] = &[Port::of::<Metric>(), Port::of::<ConfusionCell>()];

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        let groups = Group::all(context.table(predictions::KIND)?)?;
        let scores = context.map(&groups, Group::score)?;
        let mut rows = Vec::new();
        for (group, Scores { metrics, losses, .. }) in groups.iter().zip(&scores) {
            let baselines = groups
                .iter()
                .zip(&scores)
                .filter(|(other, _)| other.selector == NO_SENSORS && other.split == group.split);
            let beats = baselines.map(|(_, other)| is_significantly_worse(&other.losses, losses)).reduce(|a, b| a && b);
            let verdict = beats.filter(|_| group.selector != NO_SENSORS).map(|beats| (BEATS_BASELINES, beats.into()));
            rows.extend(metrics.iter().copied().chain(verdict).map(|(metric, value)| Metric {
                model: group.model.into(),
                selector: group.selector.into(),
                split: group.split.name().into(),
                metric: metric.into(),
                value,
            }));
        }
        Ok(vec![rows.into(), scores.into_iter().flat_map(|scores| scores.confusion).collect::<Vec<_>>().into()])
    }
}
