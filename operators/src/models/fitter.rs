//! Fits subsets of one table. Equal fits are made once in a run, whichever nodes ask for them.

use std::sync::Arc;

use anyhow::Result;
use sensift_kernels::least_squares::Linear;
use sensift_kernels::moments::Moments;
use sensift_runtime::{Context, Table};
use sensift_schemas::NO_SENSORS;

use super::folds::{Folds, Pool};
use super::inputs::{Input, InputKind};
use super::predictor::Fit;
use super::problem::Problem;
use super::{Model, ModelSpec, Models, Subset, Trained};

pub struct Fitter<'a> {
    data: &'a Table,
    context: &'a Context<'a>,
    pool: Pool,
    whole: Folds,
}

impl<'a> Fitter<'a> {
    pub fn new(data: &'a Table, context: &'a Context<'a>) -> Result<Self> {
        let pool = Pool::of(data)?;
        Ok(Self { data, context, whole: pool.whole()?, pool })
    }

    fn inputs(&self, subset: &Subset) -> Result<Vec<Input>> {
        subset.inputs(self.data.schema()).map_err(anyhow::Error::msg)
    }

    fn gather<'b>(&'b self, inputs: &'b [Input], folds: &'b Folds) -> Result<Problem<'b>> {
        Problem::gather(self.data, inputs, folds, self.context)
    }

    /// Fails if `spec` could not be fitted to all the training rows.
    pub fn ensure_memory(&self, spec: &ModelSpec) -> Result<()> {
        let rows = self.whole.training_rows;
        self.context.ensure_memory(spec.learner().memory(rows as u64), format_args!("`{}` on {rows} rows", spec.name()))
    }

    /// The result of a stage of the search. `fit` gets the rows to search on, and whether they are a sample.
    fn once(
        &self,
        stage: &str,
        spec: &ModelSpec,
        inputs: &[Input],
        fit: impl FnOnce(&Problem, bool) -> Result<Trained>,
    ) -> Result<Arc<Trained>> {
        self.context.shared(format!("{stage} {} {spec:?} {inputs:?}", self.data.id()), || {
            let sample = spec.learner().search_rows().map(|rows| self.pool.sample(rows)).transpose()?.flatten();
            fit(&self.gather(inputs, sample.as_ref().unwrap_or(&self.whole))?, sample.is_some())
        })
    }

    /// A quick fit, for comparing subsets.
    pub fn screen(&self, spec: &ModelSpec, subset: &Subset) -> Result<Trained> {
        let inputs = spec.learner().inputs(self.inputs(subset)?);
        self.once("screen", spec, &inputs, |sample, _| spec.learner().screen(sample, self.context))
            .map(Arc::unwrap_or_clone)
    }

    /// The best model that the whole search finds.
    pub fn fit(&self, spec: &ModelSpec, subset: &Subset, selector: &str) -> Result<Model> {
        let began = self.context.busy_seconds();
        let (inputs, screened) = (spec.learner().inputs(self.inputs(subset)?), self.screen(spec, subset)?);
        let finished = self.once("finish", spec, &inputs, |sample, is_sample| {
            let whole = is_sample.then(|| self.gather(&inputs, &self.whole)).transpose()?;
            spec.learner().finish(&screened, sample, whole.as_ref(), self.context)
        })?;
        let (Trained { fit, description, .. }, seconds) =
            (Arc::unwrap_or_clone(finished), Some(self.context.busy_seconds() - began));
        Ok(Model { name: spec.name().into(), selector: selector.into(), description, inputs, fit, seconds })
    }

    /// What can be had with no sensor: `mean` or `majority` and, where the target has lags, `last_value` and `lags_only`.
    pub fn baselines(&self, spec: &ModelSpec) -> Result<Vec<Model>> {
        let naive = |name: &str, description: &str, inputs, fit| Model {
            name: name.into(),
            selector: NO_SENSORS.into(),
            description: description.into(),
            inputs,
            fit,
            seconds: None,
        };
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
        let lags = self.inputs(&Subset::default())?;
        if let Some(last) = lags.iter().find(|input| input.kind == InputKind::LastValue) {
            let fit =
                if problem.classes > 0 { Fit::SameClass(problem.classes) } else { Fit::Linear(Linear::copying(0)) };
            models.push(naive("last_value", "the target's latest reading", vec![last.clone()], fit));
        }
        if lags.iter().any(|input| input.kind.is_of_target()) {
            models.push(Model { name: "lags_only".into(), ..self.fit(spec, &Subset::default(), NO_SENSORS)? });
        }
        Ok(models)
    }

    /// Saves `models` as the node's learned state, and wraps them for its output.
    pub fn publish(&self, models: Vec<Model>) -> Result<sensift_runtime::Value> {
        let target = self.data.schema().target().map_err(anyhow::Error::msg)?;
        let with = |models| Models { target: target.name.clone(), classes: target.classes.clone(), models };
        self.context.save(&with(models.iter().map(Model::timeless).collect()))?;
        sensift_runtime::Value::model(&with(models))
    }
}
