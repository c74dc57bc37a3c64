use std::collections::HashMap;

use anyhow::Result;
use schemars::JsonSchema;
use sensift_runtime::{About, Context, Family, Intake, Mistakes, Operator, Port, Value};
use sensift_schemas::{Granger, Ranking, Schema, Stationarity};
use serde::Deserialize;

use crate::measure::adf::DickeyFuller;
use crate::measure::granger::GrangerTests;
use crate::prepare::stationarize::Stationarize;

/// Ranks sensors by how strongly they lead the others (Response Relation). It never looks at the target.
///
/// It runs `stationarize` and `granger`. A sensor's weight is the sum of the F values of its kept tests as the cause.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ResponseRelation {
    /// Each lag from 1 to this is tested.
    max_lag: usize,
    /// The significance level of both kinds of test.
    alpha: f64,
    /// What the result tables call this selector.
    name: String,
}

impl Default for ResponseRelation {
    fn default() -> Self {
        let GrangerTests { max_lag, alpha } = GrangerTests::default();
        Self { max_lag, alpha, name: Self::ABOUT.name.into() }
    }
}

impl ResponseRelation {
    fn granger(&self) -> GrangerTests {
        GrangerTests { max_lag: self.max_lag, alpha: self.alpha }
    }
}

impl Operator for ResponseRelation {
    const ABOUT: About =
        About { name: "response_relation", family: Family::Rank, example: "{ op: response_relation, from: parts }" };
    const OUTPUTS: &'static [Port] = &[Port::of::<Ranking>(), Port::of::<Stationarity>(), Port::of::<Granger>()];
    const INTAKE: Intake = Intake::Stream;

    fn check(&self, data: Option<&Schema>, mistakes: &mut Mistakes) -> Option<Schema> {
        super::check_name(&self.name, mistakes);
        self.granger().check(data, mistakes)
    }

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        let data = context.data()?;
        let (stationary, stationarity) =
            Stationarize(DickeyFuller { alpha: self.alpha, ..DickeyFuller::default() }).apply(data, context)?;
        let tests = self.granger().test(&stationary, context)?;
        let mut weights: HashMap<&str, f64> = HashMap::new();
        tests
            .iter()
            .filter(|test| test.kept)
            .for_each(|test| *weights.entry(&test.cause).or_default() += test.f.unwrap_or(0.0));
        if data.schema().target().is_ok() {
            context.note(format!(
                "`{}` never looks at the target: it ranks sensors by how they lead each other.",
                self.name
            ));
        }
        let row = |sensor: &str| Ranking {
            sensor: sensor.into(),
            weight: weights.get(sensor).copied().unwrap_or(0.0),
            ..Ranking::default()
        };
        Ok(vec![
            super::ranking(&self.name, data.schema().sensors().into_iter().map(row).collect(), context)?,
            stationarity.into(),
            tests.into(),
        ])
    }
}
