use anyhow::Result;
use schemars::JsonSchema;
use sensift_runtime::{About, Context, Family, Intake, Mistakes, OneOrMany, Operator, Port, Value};
use sensift_schemas::{Ranking, Schema, Selection};
use serde::Deserialize;

use super::order::Order;
use crate::columns::{check_target_and_sensors, find_all};
use crate::models::{DEFAULT_LEVEL, Fitter, ModelSpec, Score, check_window};

/// Chooses how many of a ranking's sensors to keep (prior-guided cumulative importance selection).
///
/// Each tau gives the shortest prefix whose share of the total weight reaches it. Each distinct subset is scored once
/// on held-out rows, never on test rows, and the smallest that is not significantly worse than the best is chosen.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct PgCis {
    /// The model that scores the subsets: a name, or a name with settings.
    model: ModelSpec,
    /// The shares of the total weight to try.
    taus: OneOrMany<f64>,
    /// The fewest sensors in a subset.
    min_sensors: usize,
    /// The most sensors in a subset, the required ones included.
    max_sensors: Option<usize>,
    /// Names or globs of sensors that every subset has.
    require: OneOrMany<String>,
    /// Fit to only this many of each unit's latest training rows, as `train` can.
    window: Option<usize>,
}

impl Default for PgCis {
    fn default() -> Self {
        let taus = [0.5, 0.6, 0.7, 0.8, 0.9, 0.93, 0.95, 0.98, 1.0].into();
        Self {
            model: ModelSpec::default(),
            taus,
            min_sensors: 2,
            max_sensors: None,
            require: OneOrMany::default(),
            window: None,
        }
    }
}

impl PgCis {
    /// A row for each tau, rising, with one chosen.
    fn choose(&self, order: &Order, required: &[&str], fitter: &Fitter, context: &Context) -> Result<Vec<Selection>> {
        let mut taus = self.taus.to_vec();
        taus.sort_by(f64::total_cmp);
        let most = self.max_sensors.unwrap_or(usize::MAX);
        let row = |tau: f64| Selection {
            tau: Some(tau),
            ..order.subset(order.reaching(tau).max(self.min_sensors), required, most)
        };
        let mut rows: Vec<Selection> = taus.into_iter().map(row).collect();
        let mut subsets: Vec<&mut [Selection]> = rows.chunk_by_mut(|a, b| a.sensors == b.sensors).collect();
        context.expect_steps(subsets.len());
        let scores = context.map(&subsets, |rows| {
            Ok(fitter.screen(&self.model, &(&rows[0]).into())?.score).inspect(|_| context.step())
        })?;
        let smallest = Score::first_as_good_as_best(scores.iter());
        for (position, (rows, score)) in subsets.iter_mut().zip(&scores).enumerate() {
            rows.iter_mut().for_each(|row| row.validation_error = Some(score.error()));
            rows[0].chosen = smallest == Some(position);
        }
        Ok(rows)
    }
}

impl Operator for PgCis {
    const ABOUT: About = About {
        name: "pg_cis",
        family: Family::Choose,
        example: "{ op: pg_cis, from: { data: lagged, ranking: weights }, with: { max_sensors: 4 } }",
    };
    const INPUTS: &'static [Port] = &[Port::DATA, Port::of::<Ranking>()];
    const OUTPUTS: &'static [Port] = &[Port::of::<Selection>(), Port::MODEL];
    const INTAKE: Intake = Intake::Sample;

    fn check(&self, data: Option<&Schema>, mistakes: &mut Mistakes) -> Option<Schema> {
        self.model.check(data, mistakes);
        check_window(self.window, mistakes);
        mistakes.all_within("taus", &self.taus, 0.0..=1.0);
        mistakes.within("min_sensors", self.min_sensors, 1..=100_000);
        mistakes.within("max_sensors", self.max_sensors.unwrap_or(1), 1..=100_000);
        let required = find_all("require", "sensor", &self.require, &data?.sensors(), mistakes).len();
        if self.max_sensors.is_some_and(|most| most < required) {
            mistakes.add("max_sensors", format!("`max_sensors` leaves no room for the {required} required sensors"));
        }
        check_target_and_sensors(data, mistakes)
    }

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        let sensors = context.data()?.schema().sensors();
        let required = find_all("require", "sensor", &self.require, &sensors, &mut Mistakes::default());
        let fitter = Fitter::new(context.data()?, self.window, context)?;
        fitter.ensure_memory(&self.model)?;
        let rows =
            context.map(Order::all(context)?, |order| self.choose(&order, &required, &fitter, context))?.concat();
        let publish = || {
            let fit = |row: &Selection| fitter.fit(&self.model, &row.into(), &row.selector, Some(DEFAULT_LEVEL));
            let winners = context.map(rows.iter().filter(|row| row.chosen), fit)?;
            fitter.publish(winners.clone(), &winners)
        };
        let models = context.is_wanted(Port::MODEL.name).then(publish).transpose()?;
        Ok([rows.into()].into_iter().chain(models).collect())
    }
}
