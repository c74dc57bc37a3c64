use anyhow::{Result, ensure};
use schemars::JsonSchema;
use sensift_kernels::granger::Var;
use sensift_runtime::{About, Context, Family, Intake, Mistakes, Operator, PassKind, Port, Value};
use sensift_schemas::{Coefficient, ImpulseResponse, Schema};
use serde::Deserialize;

use super::lagged::{MOST_LAGS, lagged_products};
use crate::columns::some_sensors;

/// Fits a vector autoregression of the sensors, with an intercept for each unit, and gives its impulse responses.
///
/// Responses are to a rise of 1 in a single sensor, and are not orthogonalised. A sensor that is constant, or that
/// copies one whose name sorts earlier, gets coefficients of 0 as a cause.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct VectorAutoregression {
    /// The order of the model.
    lags: usize,
    /// For how many rows responses are followed.
    steps: usize,
}

impl Default for VectorAutoregression {
    fn default() -> Self {
        Self { lags: 5, steps: 10 }
    }
}

impl Operator for VectorAutoregression {
    const ABOUT: About = About {
        name: "var",
        family: Family::Measure,
        example: "{ op: var, from: parts, with: { lags: 2, steps: 10 } }",
    };
    const OUTPUTS: &'static [Port] = &[Port::of::<Coefficient>(), Port::of::<ImpulseResponse>()];
    const INTAKE: Intake = Intake::Stream;
    const PASSES: &'static [PassKind] = super::lagged::PASSES;

    fn check(&self, data: Option<&Schema>, mistakes: &mut Mistakes) -> Option<Schema> {
        mistakes.within("lags", self.lags, 1..=MOST_LAGS);
        mistakes.within("steps", self.steps, 0..=1000);
        mistakes.need(some_sensors(data?));
        None
    }

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        let (data, sensors) = (context.data()?, context.data()?.schema().sensors());
        let (lagged, products) = lagged_products(data, self.lags, sensors.len(), context)?;
        let model = Var::fit(&lagged.gram(&products, self.lags), &lagged.scales);
        let responses =
            if context.is_wanted(Self::OUTPUTS[1].name) { model.impulse_responses(self.steps) } else { Vec::new() };
        ensure!(
            responses.iter().flatten().flatten().all(|response| response.is_finite()),
            "the responses explode; make the sensors stationary first"
        );
        let (mut coefficients, mut followed) = (Vec::new(), Vec::new());
        for (cause, effect) in
            (0..sensors.len()).flat_map(|cause| (0..sensors.len()).map(move |effect| (cause, effect)))
        {
            let (from, to) = (sensors[cause], sensors[effect]);
            let by_lag = model.0[effect].iter().skip(cause).step_by(sensors.len()).zip(1..);
            coefficients.extend(by_lag.map(|(&coefficient, lag)| Coefficient {
                cause: from.into(),
                effect: to.into(),
                lag,
                coefficient,
            }));
            let by_step = responses.iter().map(|responses| responses[effect][cause]).zip(0..);
            followed.extend(by_step.map(|(response, step)| ImpulseResponse {
                cause: from.into(),
                effect: to.into(),
                step,
                response,
            }));
        }
        Ok(vec![coefficients.into(), followed.into()])
    }
}
