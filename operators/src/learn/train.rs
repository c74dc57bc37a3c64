use anyhow::Result;
use schemars::JsonSchema;
use sensift_runtime::{About, Context, Family, Mistakes, OneOrMany, Operator, Port, Value};
use sensift_schemas::{ALL_SENSORS, Record, Role, Schema, Selection};
use serde::Deserialize;

use crate::columns::check_target_and_sensors;
use crate::models::{Fitter, ModelSpec, Subset};

/// Fits models to the training rows: on each chosen subset, on all sensors, and with no sensor as baselines.
///
/// A model reads its sensors, their features and the target's lags. Validation rows choose its settings; where they
/// are few, folds within the training rows vote too. A fit that `pg_cis` has made is not made again.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Train {
    /// A model's name, a name with settings, or a list of models.
    model: OneOrMany<ModelSpec>,
    /// Whether to fit on all sensors too, as the selector `all`. With no `selection`, that is the only fit.
    all: bool,
    /// Whether to add `mean` or `majority` and, where the target has lags, `last_value` and `lags_only`.
    baselines: bool,
}

impl Default for Train {
    fn default() -> Self {
        Self { model: [ModelSpec::default()].into(), all: true, baselines: true }
    }
}

impl Train {
    /// Each subset to fit, with its selector.
    fn subsets(&self, context: &Context) -> Result<Vec<(String, Subset)>> {
        let rows: Vec<Selection> = if context.has_input(Selection::KIND) { context.records()? } else { Vec::new() };
        let mut subsets: Vec<(String, Subset)> = Vec::new();
        for row in rows.iter().filter(|row| row.chosen) {
            let is_unique = subsets.iter().all(|(selector, _)| *selector != row.selector);
            anyhow::ensure!(
                is_unique,
                "two subsets come from selectors named `{}`; give one ranking another `name`",
                row.selector
            );
            subsets.push((row.selector.clone(), row.into()));
        }
        if self.all || subsets.is_empty() {
            let sensors = context.data()?.schema().sensors().into_iter().map(String::from).collect();
            let delays = subsets.iter().flat_map(|(_, subset)| subset.delays.clone()).collect();
            subsets.push((ALL_SENSORS.into(), Subset { sensors, delays }));
        }
        Ok(subsets)
    }
}

fn what_is_predicted(schema: &Schema) -> Result<String, String> {
    let target = &schema.target()?.name;
    Ok(match schema.first(Role::TargetLag) {
        Some(_) => format!(
            "The model predicts `{target}` from the sensors and the past of `{}`, so it needs the live target.",
            schema.live_target()?.name
        ),
        None => format!("The model predicts `{target}` from the sensors alone."),
    })
}

impl Operator for Train {
    const ABOUT: About = About {
        name: "train",
        family: Family::Learn,
        example: "{ op: train, from: { data: lagged, selection: subset }, with: { model: [lightgbm, linear] } }",
    };
    const INPUTS: &'static [Port] = &[Port::DATA, Port::of::<Selection>().optional()];
    const OUTPUTS: &'static [Port] = &[Port::MODEL];

    fn check(&self, data: Option<&Schema>, mistakes: &mut Mistakes) -> Option<Schema> {
        if self.model.is_empty() {
            mistakes.add("model", "`model` needs at least one model");
        }
        for (position, spec) in self.model.iter().enumerate() {
            spec.check(data, mistakes);
            if self.model[..position].iter().any(|earlier| earlier.name() == spec.name()) {
                mistakes.add("model", format!("`{}` is listed twice; give it a grid instead", spec.name()));
            }
        }
        check_target_and_sensors(data, mistakes)
    }

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        let (fitter, subsets) = (Fitter::new(context.data()?, context)?, self.subsets(context)?);
        self.model.iter().try_for_each(|spec| fitter.ensure_memory(spec))?;
        let on_subsets = self.model.iter().flat_map(|spec| subsets.iter().map(move |subset| (spec, Some(subset))));
        let jobs: Vec<_> = on_subsets.chain(self.baselines.then_some((&self.model[0], None))).collect();
        context.expect_steps(jobs.len());
        let models = context.map(jobs, |(spec, subset)| {
            let models = match subset {
                Some((selector, subset)) => vec![fitter.fit(spec, subset, selector)?],
                None => fitter.baselines(spec)?,
            };
            context.step();
            Ok(models)
        })?;
        context.note(what_is_predicted(context.data()?.schema()).map_err(anyhow::Error::msg)?);
        Ok(vec![fitter.publish(models.concat())?])
    }
}
