use std::collections::BTreeSet;

use anyhow::Result;
use schemars::JsonSchema;
use sensift_runtime::{About, Context, Family, Intake, Mistakes, OneOrMany, Operator, Port, Value};
use sensift_schemas::{ALL_SENSORS, Record, Role, Schema, Selection};
use serde::Deserialize;

use crate::columns::check_target_and_sensors;
use crate::models::{DEFAULT_LEVEL, Fitter, Model, ModelSpec, Subset, check_window};

/// Fits models to the training rows: on each chosen subset, on all sensors, and with no sensor as baselines.
///
/// A model reads its sensors, their features and the target's lags. Half of the validation rows choose its settings, and
/// the other half calibrate its prediction intervals. Where they are few, all of them calibrate, and folds within the
/// training rows choose. A fit that `pg_cis` has made is not made again.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Train {
    /// A model's name, a name with settings, or a list of models.
    model: OneOrMany<ModelSpec>,
    /// Whether to fit on all sensors too, as the selector `all`. With no `selection`, that is the only fit. Beside
    /// a selection from more than 24 sensors, LightGBM's trees read only the chosen ones and those that a quick run finds useful.
    all: bool,
    /// Whether to add `mean` or `majority` and, where the target has lags, `last_value` and `lags_only`.
    baselines: bool,
    /// The share of rows that the prediction intervals of a quantity are to cover.
    interval: f64,
    /// Fit to only this many of each unit's latest rows, for data that drifts. Where a table too large for the memory
    /// is sampled, it counts the sample's rows.
    window: Option<usize>,
    /// Whether the saved models are fitted again, with the settings that were chosen, to the validation and test rows as
    /// well. Predictions, scores and intervals stay those of the models that had not seen them.
    refit: bool,
}

impl Default for Train {
    fn default() -> Self {
        Self {
            model: [ModelSpec::default()].into(),
            all: true,
            baselines: true,
            interval: DEFAULT_LEVEL,
            window: None,
            refit: false,
        }
    }
}

/// A model that was fitted again, and to how many rows.
type Refit = Option<(Model, usize)>;

impl Train {
    /// `chosen` are the sensors of all the subsets.
    fn fit(
        &self,
        fitter: &Fitter,
        spec: &ModelSpec,
        subset: &Subset,
        selector: &str,
        chosen: &[String],
        context: &Context,
    ) -> Result<(Model, Refit)> {
        let began = context.busy_seconds();
        let spec = &if selector == ALL_SENSORS { fitter.for_comparison(spec, subset, chosen)? } else { spec.clone() };
        let model = fitter.fit(spec, subset, selector, Some(self.interval))?;
        let model = Model { seconds: Some(context.busy_seconds() - began), ..model };
        let refit = self.refit.then(|| fitter.refit(spec, subset, &model)).transpose()?;
        Ok((model, refit))
    }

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

    /// What the user should know of how the models were made. `refitted` is the number of rows of a refit.
    fn notes(&self, fitter: &Fitter, schema: &Schema, refitted: Option<usize>) -> Result<Vec<String>, String> {
        let mut notes = vec![what_is_predicted(schema)?];
        let each = if schema.first(Role::Unit).is_some() { " of each unit" } else { "" };
        notes.extend(self.window.map(|rows| format!("It is fitted to at most the latest {rows} rows{each}.")));
        if schema.target()?.classes.is_empty() {
            notes.push(match fitter.calibration_rows(self.interval) {
                Some(rows) => {
                    format!("Its intervals are calibrated on {rows} validation rows that had no say in choosing it.")
                }
                None => {
                    "It gives no prediction intervals, since too few validation rows are held out to calibrate them."
                        .into()
                }
            });
        }
        notes.extend(refitted.map(|rows| {
            format!("The saved model was fitted again to {rows} rows, held-out ones included; the scores are from before that.")
        }));
        Ok(notes)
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
    const INTAKE: Intake = Intake::Sample;

    fn check(&self, data: Option<&Schema>, mistakes: &mut Mistakes) -> Option<Schema> {
        if self.model.is_empty() {
            mistakes.add("model", "`model` needs at least one model");
        }
        mistakes.within("interval", self.interval, 0.5..=0.9999);
        check_window(self.window, mistakes);
        for (position, spec) in self.model.iter().enumerate() {
            spec.check(data, mistakes);
            if self.model[..position].iter().any(|earlier| earlier.name() == spec.name()) {
                mistakes.add("model", format!("`{}` is listed twice; give it a grid instead", spec.name()));
            }
        }
        check_target_and_sensors(data, mistakes)
    }

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        let (fitter, subsets) = (Fitter::new(context.data()?, self.window, context)?, self.subsets(context)?);
        self.model.iter().try_for_each(|spec| fitter.ensure_memory(spec))?;
        let on_subsets = self.model.iter().flat_map(|spec| subsets.iter().map(move |subset| (spec, Some(subset))));
        let jobs: Vec<_> = on_subsets.chain(self.baselines.then_some((&self.model[0], None))).collect();
        context.expect_steps(jobs.len());
        let chosen = subsets.iter().filter(|(selector, _)| selector != ALL_SENSORS);
        let chosen: BTreeSet<&String> = chosen.flat_map(|(_, subset)| &subset.sensors).collect();
        let chosen: Vec<String> = chosen.into_iter().cloned().collect();
        let fitted = context.map(jobs, |(spec, subset)| {
            let models = match subset {
                Some((selector, subset)) => vec![self.fit(&fitter, spec, subset, selector, &chosen, context)?],
                None => fitter.baselines(spec)?.into_iter().map(|model| (model, None)).collect(),
            };
            context.step();
            Ok(models)
        })?;
        let (to_score, refits): (Vec<Model>, Vec<Refit>) = fitted.into_iter().flatten().unzip();
        let rows = refits.iter().flatten().map(|(_, rows)| *rows).next();
        let served = |(refit, model): (Refit, &Model)| refit.map_or_else(|| model.clone(), |(refitted, _)| refitted);
        let to_serve: Vec<Model> = refits.into_iter().zip(&to_score).map(served).collect();
        let notes = self.notes(&fitter, context.data()?.schema(), rows);
        notes.map_err(anyhow::Error::msg)?.into_iter().for_each(|note| context.note(note));
        Ok(vec![fitter.publish(to_score, &to_serve)?])
    }
}
