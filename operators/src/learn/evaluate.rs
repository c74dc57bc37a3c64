use anyhow::{Result, ensure};
use schemars::JsonSchema;
use sensift_kernels::comparison::is_significantly_worse;
use sensift_kernels::scores::{Confusion, Errors, RocCurves, nasa_score};
use sensift_runtime::{About, Context, Family, Intake, Operator, Port, Value};
use sensift_schemas::{
    BEATS_BASELINES, COVERAGE, ConfusionCell, INTERVAL_LEVEL, INTERVAL_WIDTH, Metric, NO_SENSORS, predictions,
};
use serde::Deserialize;

use super::groups::{Group, StretchSums, even_lengths};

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
    fn score_quantity(&self, context: &Context) -> Result<Scores> {
        let (level, is_life) = (self.level()?, self.table.schema().position(predictions::ACTUAL_UNCAPPED).is_ok());
        let bounds = [predictions::LOWER, predictions::UPPER].into_iter().filter(|_| level.is_some());
        let others: Vec<&str> = bounds.chain(is_life.then_some(predictions::ACTUAL_UNCAPPED)).collect();
        let (mut losses, [mut errors, mut against_truth]) = (self.losses(), [Errors::default(); 2]);
        let [mut penalty, mut true_penalty, mut covered, mut width] = [0.0; 4];
        self.each_block(&others, context, |block| {
            let (actual, predicted) = (&block.actual, &block.predicted.lists()[0]);
            losses.add(&block.losses());
            errors.merge(Errors::of(actual, predicted));
            if let Some(uncapped) = block.others.last().filter(|_| is_life) {
                let (known, guessed): (Vec<f64>, Vec<f64>) =
                    uncapped.iter().zip(predicted).filter(|(life, _)| !life.is_nan()).unzip();
                against_truth.merge(Errors::of(&known, &guessed));
                penalty += nasa_score(actual, predicted);
                true_penalty += nasa_score(&known, &guessed);
            }
            if let [lower, upper, ..] = &block.others[..] {
                for ((lower, upper), actual) in lower.iter().zip(upper).zip(actual) {
                    covered += f64::from(lower <= actual && actual <= upper);
                    width += upper - lower;
                }
            }
        })?;
        ensure!(errors.rmse().is_finite(), "the errors of `{}` are too large to square", self.model);
        let mut metrics = vec![("rmse", errors.rmse()), ("mae", errors.mae()), ("r2", errors.r2().unwrap_or(f64::NAN))];
        metrics.extend(is_life.then_some(("nasa_score", penalty)));
        if !against_truth.rmse().is_nan() {
            metrics.extend([("rmse_uncapped", against_truth.rmse()), ("nasa_score_uncapped", true_penalty)]);
        }
        if let Some(level) = level {
            let rows = self.rows() as f64;
            metrics.extend([(COVERAGE, covered / rows), (INTERVAL_LEVEL, level), (INTERVAL_WIDTH, width / rows)]);
        }
        Ok(Scores { metrics, losses: losses.sums, confusion: Vec::new() })
    }

    fn losses(&self) -> StretchSums {
        StretchSums::new(&even_lengths(self.rows(), BLOCKS))
    }

    fn score_classes(&self, classes: &[String], context: &Context) -> Result<Scores> {
        let (mut losses, mut curves) = (self.losses(), RocCurves::new(classes.len(), self.rows()));
        let mut matrix = Confusion::of(&[], &[], classes.len());
        self.each_block(&[], context, |block| {
            losses.add(&block.losses());
            curves.add(&block.actual, block.predicted.lists());
            matrix.merge(Confusion::of(&block.actual, &block.predicted.best_guesses(), classes.len()));
        })?;
        let [precision, recall, f1] = matrix.precision_recall_f1();
        let cell = |actual: &String, predicted: &String, count| ConfusionCell {
            model: self.model.clone(),
            selector: self.selector.clone(),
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
                ("roc_auc", curves.area().unwrap_or(f64::NAN)),
            ],
            losses: losses.sums,
            confusion: rows
                .flat_map(|(actual, counts)| {
                    classes.iter().zip(counts).map(move |(predicted, &count)| cell(actual, predicted, count))
                })
                .collect(),
        })
    }

    fn score(&self, context: &Context) -> Result<Scores> {
        let mut scores = self
            .classes()
            .map_or_else(|| self.score_quantity(context), |classes| self.score_classes(classes, context))?;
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
    const INTAKE: Intake = Intake::Stream;

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        let groups = Group::all(context.table(predictions::KIND)?)?;
        let scores = context.map(&groups, |group| group.score(context))?;
        let mut rows = Vec::new();
        for (group, Scores { metrics, losses, .. }) in groups.iter().zip(&scores) {
            let baselines = groups
                .iter()
                .zip(&scores)
                .filter(|(other, _)| other.selector == NO_SENSORS && other.split == group.split);
            let beats = baselines.map(|(_, other)| is_significantly_worse(&other.losses, losses)).reduce(|a, b| a && b);
            let verdict = beats.filter(|_| group.selector != NO_SENSORS).map(|beats| (BEATS_BASELINES, beats.into()));
            rows.extend(metrics.iter().copied().chain(verdict).map(|(metric, value)| Metric {
                model: group.model.clone(),
                selector: group.selector.clone(),
                split: group.split.name().into(),
                metric: metric.into(),
                value,
            }));
        }
        Ok(vec![rows.into(), scores.into_iter().flat_map(|scores| scores.confusion).collect::<Vec<_>>().into()])
    }
}
