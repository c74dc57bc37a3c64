//! Fits subsets of one table. Equal fits are made once in a run, whichever nodes ask for them.

use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};
use sensift_kernels::least_squares::Linear;
use sensift_kernels::moments::Moments;
use sensift_runtime::{Context, Table};
use sensift_schemas::NO_SENSORS;

use super::folds::{Folds, Pool, Usage};
use super::inputs::{Input, InputKind};
use super::interval::{Interval, Outcomes};
use super::predictor::Fit;
use super::problem::Problem;
use super::{Model, ModelSpec, Models, Subset, Trained};
use crate::replay::{SavedModels, Training};

/// The share of rows that a prediction interval is to cover, unless a node says otherwise.
pub const DEFAULT_LEVEL: f64 = 0.9;

/// With more sensors than this, the model on all of them may shortlist its inputs.
const MANY_SENSORS: usize = 24;

/// The stages of the search.
const SCREEN: &str = "screen";
const FINISH: &str = "finish";

pub struct Fitter<'a> {
    data: &'a Table,
    context: &'a Context<'a>,
    usage: Usage,
    pool: Pool,
    whole: Folds,
}

impl<'a> Fitter<'a> {
    /// It keeps rows aside for prediction intervals, and fits to the latest `window` rows of each unit.
    pub fn new(data: &'a Table, window: Option<usize>, context: &'a Context<'a>) -> Result<Self> {
        Self::using(data, Usage { window, calibrates: true }, context)
    }

    pub(super) fn using(data: &'a Table, usage: Usage, context: &'a Context<'a>) -> Result<Self> {
        let pool = Pool::of(data, usage)?;
        Ok(Self { data, context, usage, whole: pool.whole()?, pool })
    }

    fn inputs(&self, spec: &ModelSpec, subset: &Subset) -> Result<Vec<Input>> {
        Ok(spec.learner().inputs(subset.inputs(self.data.schema()).map_err(anyhow::Error::msg)?))
    }

    fn gather<'b>(&'b self, inputs: &'b [Input], folds: &'b Folds) -> Result<Problem<'b>> {
        Problem::gather(self.data, inputs, folds, self.context)
    }

    fn ensure_memory_for(&self, spec: &ModelSpec, rows: usize) -> Result<()> {
        self.context.ensure_memory(spec.learner().memory(rows as u64), format_args!("`{}` on {rows} rows", spec.name()))
    }

    /// Fails if `spec` could not be fitted to all the training rows.
    pub fn ensure_memory(&self, spec: &ModelSpec) -> Result<()> {
        self.ensure_memory_for(spec, self.whole.training_rows)
    }

    /// The rows to search on, if they are not all.
    fn sample(&self, spec: &ModelSpec) -> Result<Option<Folds>> {
        Ok(spec.learner().search_rows().map(|rows| self.pool.sample(rows)).transpose()?.flatten())
    }

    /// `spec`, or a quicker form of it for the comparison of `all` sensors with the `chosen` ones, which it still uses.
    pub fn for_comparison(&self, spec: &ModelSpec, all: &Subset, chosen: &[String]) -> Result<ModelSpec> {
        if all.sensors.len() <= MANY_SENSORS.max(2 * chosen.len()) || chosen.is_empty() {
            return Ok(spec.clone());
        }
        let (inputs, sample) = (self.inputs(spec, all)?, self.sample(spec)?);
        let kept = self.inputs(spec, &Subset { sensors: chosen.to_vec(), ..all.clone() })?;
        let folds = sample.as_ref().unwrap_or(&self.whole);
        let _room = self.context.reserve(Problem::bytes(&inputs, folds));
        let problem = self.gather(&inputs, folds)?;
        let narrowed = spec.learner().narrowed(&problem, &kept, self.context)?;
        Ok(narrowed.map_or_else(|| spec.clone(), |learner| spec.narrowed(learner, &kept)))
    }

    /// The result of a stage of the search. `fit` gets the rows to search on, and whether they are a sample.
    fn once(
        &self,
        stage: &str,
        spec: &ModelSpec,
        inputs: &[Input],
        fit: impl FnOnce(&Problem, bool) -> Result<Trained>,
    ) -> Result<Arc<Trained>> {
        self.context.shared(format!("{stage} {} {:?} {spec:?} {inputs:?}", self.data.id(), self.usage), || {
            let sample = self.sample(spec)?;
            let folds = sample.as_ref().unwrap_or(&self.whole);
            // The last stage goes on from the sample to all rows.
            let _room = self.context.reserve(Problem::bytes(inputs, if stage == FINISH { &self.whole } else { folds }));
            fit(&self.gather(inputs, folds)?, sample.is_some())
        })
    }

    /// A quick fit, for comparing subsets.
    pub fn screen(&self, spec: &ModelSpec, subset: &Subset) -> Result<Trained> {
        let inputs = self.inputs(spec, subset)?;
        self.once(SCREEN, spec, &inputs, |sample, _| spec.learner().screen(sample, self.context))
            .map(Arc::unwrap_or_clone)
    }

    fn finish(&self, spec: &ModelSpec, subset: &Subset) -> Result<Arc<Trained>> {
        let (inputs, screened) = (self.inputs(spec, subset)?, self.screen(spec, subset)?);
        self.once(FINISH, spec, &inputs, |sample, is_sample| {
            let whole = is_sample.then(|| self.gather(&inputs, &self.whole)).transpose()?;
            let mut finished = spec.learner().finish(&screened, sample, whole.as_ref(), self.context)?;
            if finished.fit.is_none() {
                finished.fit = Some(spec.learner().refit(&finished, whole.as_ref().unwrap_or(sample), self.context)?);
            }
            Ok(finished)
        })
    }

    /// The best model that the whole search finds, with an interval at `level` if one can be had.
    pub fn fit(&self, spec: &ModelSpec, subset: &Subset, selector: &str, level: Option<f64>) -> Result<Model> {
        let began = self.context.busy_seconds();
        let Trained { fit, description, score, .. } = Arc::unwrap_or_clone(self.finish(spec, subset)?);
        let fit = fit.context("the search made no model")?;
        let mut model = Model::new(spec.name(), selector, description, self.inputs(spec, subset)?, fit);
        if let Some(level) = level.filter(|&level| self.calibration_rows(level).is_some()) {
            model.interval = self.calibrate(&model, score.error(), level)?;
        }
        Ok(Model { seconds: Some(self.context.busy_seconds() - began), ..model })
    }

    /// How many rows calibrate an interval, if they are enough for `level`.
    pub fn calibration_rows(&self, level: f64) -> Option<usize> {
        Some(self.pool.calibration_rows()).filter(|&rows| Interval::rank(level, rows).is_some())
    }

    fn calibrate(&self, model: &Model, chosen_error: f64, level: f64) -> Result<Option<Interval>> {
        let folds = self.pool.for_calibration();
        let Problem { x, y, is_label, .. } = self.gather(&model.inputs, &folds)?;
        let predicted = model.fit.predict(&x.iter().map(Vec::as_slice).collect::<Vec<_>>(), y.len())?.best_guesses();
        let [training, calibration] = [0..folds.training_rows, folds.training_rows..y.len()]
            .map(|rows| Outcomes { predicted: &predicted[rows.clone()], actual: &y[rows] });
        Ok(Interval::calibrate(level, &training, &calibration, chosen_error, is_label))
    }

    /// `model`, which [`Fitter::fit`] gave, fitted with the same settings to the rows of every split, and their number.
    pub fn refit(&self, spec: &ModelSpec, subset: &Subset, model: &Model) -> Result<(Model, usize)> {
        let folds = Folds::of_every_split(self.data, self.usage.window)?;
        self.ensure_memory_for(spec, folds.training_rows)?;
        let finished = self.finish(spec, subset)?;
        let _room = self.context.reserve(Problem::bytes(&model.inputs, &folds));
        let all = self.gather(&model.inputs, &folds)?;
        let fit = spec.learner().refit(&finished, &all, self.context)?;
        let inputs: Vec<&[f64]> = all.x.iter().map(Vec::as_slice).collect();
        // No later node predicts with it, so only this can find that it overflows.
        ensure!(fit.predict(&inputs, all.y.len())?.is_finite(), "the data has values too large to fit again");
        Ok((Model { fit, refitted: true, ..model.clone() }, folds.training_rows))
    }

    /// What can be had with no sensor: `mean` or `majority` and, where the target has lags, `last_value` and `lags_only`.
    pub fn baselines(&self, spec: &ModelSpec) -> Result<Vec<Model>> {
        let naive =
            |name, description: &str, inputs, fit| Model::new(name, NO_SENSORS, description.into(), inputs, fit);
        let (problem, training) = (self.gather(&[], &self.whole)?, 0..self.whole.training_rows);
        let mut models = vec![if problem.classes > 0 {
            naive(
                "majority",
                "the commonest class of the training rows",
                Vec::new(),
                Fit::Shares(problem.class_shares(&training.collect::<Vec<_>>())),
            )
        } else {
            let mean = Linear { intercept: Moments::of(&problem.y[training]).mean, terms: Vec::new() };
            naive("mean", "the mean of the training rows", Vec::new(), Fit::Linear(mean))
        }];
        let lags = self.inputs(spec, &Subset::default())?;
        if let Some(last) = lags.iter().find(|input| input.kind == InputKind::LastValue) {
            let fit =
                if problem.classes > 0 { Fit::SameClass(problem.classes) } else { Fit::Linear(Linear::copying(0)) };
            models.push(naive("last_value", "the target's latest reading", vec![last.clone()], fit));
        }
        if lags.iter().any(|input| input.kind.is_of_target()) {
            models.push(Model { name: "lags_only".into(), ..self.fit(spec, &Subset::default(), NO_SENSORS, None)? });
        }
        Ok(models)
    }

    /// Saves the models `to_serve` as the node's learned state, and wraps those `to_score` for its output. They differ
    /// only after a refit.
    pub fn publish(&self, to_score: Vec<Model>, to_serve: &[Model]) -> Result<sensift_runtime::Value> {
        let target = self.data.schema().target().map_err(anyhow::Error::msg)?;
        let with = |models| Models { target: target.name.clone(), classes: target.classes.clone(), models };
        let models = with(to_serve.iter().map(Model::timeless).collect());
        self.context.save(&SavedModels { models, training: Training::of(self.data, self.context)? })?;
        sensift_runtime::Value::model(&with(to_score))
    }
}
