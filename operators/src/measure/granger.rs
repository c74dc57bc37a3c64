use anyhow::Result;
use schemars::JsonSchema;
use sensift_kernels::granger::{FTest, Untestable, granger};
use sensift_runtime::{About, Context, Family, Intake, Mistakes, Operator, PassKind, Port, Table, Value};
use sensift_schemas::{Granger, Schema};
use serde::Deserialize;

use super::lagged::{MOST_LAGS, lagged_products};
use crate::columns::some_sensors;

/// Tests, for each ordered pair of sensors and each lag, whether the past of one helps to predict the other.
///
/// This is the F-test on the sums of squared residuals, with the training rows of all units pooled and an intercept for
/// each. A test is `kept` if it is significant and its F is above the mean F. `skipped` names the reason where there is
/// no test. The sensors should be stationary.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct GrangerTests {
    /// Each lag from 1 to this is tested.
    pub max_lag: usize,
    /// The p-value at or below which a test is significant.
    pub alpha: f64,
}

impl Default for GrangerTests {
    fn default() -> Self {
        Self { max_lag: 5, alpha: 0.05 }
    }
}

fn reason(untestable: Untestable) -> &'static str {
    match untestable {
        Untestable::Constant => "one of the two is constant",
        Untestable::Copy => "the cause is a copy or multiple of the effect",
        Untestable::Exact => "the effect is predicted exactly, as a delayed copy or a ramp is",
    }
}

impl GrangerTests {
    pub fn test(&self, data: &Table, context: &Context) -> Result<Vec<Granger>> {
        let sensors = data.schema().sensors();
        let (lagged, products) = lagged_products(data, self.max_lag, 2, context)?;
        let at_lag = |lag: usize| {
            let gram = lagged.gram(&products, lag);
            (0..sensors.len())
                .map(|effect| context.check_stop().map(|()| granger(&gram, effect)))
                .collect::<Result<Vec<_>>>()
        };
        // The longest lag costs most, so it starts first.
        let mut outcomes: Vec<Vec<Vec<Result<FTest, Untestable>>>> =
            context.map((1..self.max_lag + 1).rev(), at_lag)?;
        outcomes.reverse();
        let tests = || outcomes.iter().flatten().flatten().flatten();
        let mean_f = tests().map(|test| test.f).sum::<f64>() / tests().count() as f64;

        let mut records = Vec::with_capacity(sensors.len().pow(2) * self.max_lag);
        for (cause, effect) in (0..sensors.len())
            .flat_map(|cause| (0..sensors.len()).map(move |effect| (cause, effect)))
            .filter(|(cause, effect)| cause != effect)
        {
            records.extend(outcomes.iter().map(|effects| effects[effect][cause]).zip(1..).map(|(outcome, lag)| {
                Granger {
                    cause: sensors[cause].into(),
                    effect: sensors[effect].into(),
                    lag,
                    f: outcome.ok().map(|test| test.f),
                    p_value: outcome.ok().map(|test| test.p_value),
                    df: outcome.ok().map(|test| test.freedom),
                    kept: outcome.is_ok_and(|test| test.p_value <= self.alpha && test.f > mean_f),
                    skipped: outcome.err().map(|untestable| reason(untestable).into()),
                }
            }));
        }
        let mut skips = records.iter().filter_map(|record| Some((record, record.skipped.as_ref()?)));
        if let Some((Granger { cause, effect, .. }, why)) = skips.next() {
            context.note(format!(
                "Skipped {} Granger tests. For the first, `{cause}` -> `{effect}`, {why}.",
                1 + skips.count()
            ));
        }
        Ok(records)
    }
}

impl Operator for GrangerTests {
    const ABOUT: About = About {
        name: "granger",
        family: Family::Measure,
        example: "{ op: granger, from: parts, with: { max_lag: 5 } }",
    };
    const OUTPUTS: &'static [Port] = &[Port::of::<Granger>()];
    const INTAKE: Intake = Intake::Stream;
    const PASSES: &'static [PassKind] = super::lagged::PASSES;

    fn check(&self, data: Option<&Schema>, mistakes: &mut Mistakes) -> Option<Schema> {
        mistakes.within("max_lag", self.max_lag, 1..=MOST_LAGS);
        mistakes.within("alpha", self.alpha, 0.0..=1.0);
        mistakes.need(some_sensors(data?));
        None
    }

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        Ok(vec![self.test(context.data()?, context)?.into()])
    }
}
