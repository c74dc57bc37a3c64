//! sensift with one more operator and one more model. A crate of your own needs only `sensift` as a dependency.

use sensift::plugin::*;

/// Adds each sensor's distance from its mean in training.
#[derive(Deserialize, JsonSchema)]
#[serde(crate = "sensift::plugin::serde", deny_unknown_fields)]
struct Distance {}

#[derive(Clone, Serialize, Deserialize)]
#[serde(crate = "sensift::plugin::serde")]
struct FromMean(f64);

impl Transform for Distance {
    const ABOUT: About = About { name: "distance", family: Family::Prepare, example: "{ op: distance, from: parts }" };
    type Filter = FromMean;

    fn columns(&self, data: &Schema, _: &mut Mistakes) -> Vec<Derived<FromMean>> {
        let feature = |sensor: &Column| sensor.derive(format!("{}_distance", sensor.name), Role::Feature);
        data.with_roles(&[Role::Sensor]).iter().map(|it| Derived::new(feature(it), it, FromMean(0.0))).collect()
    }

    fn learn(&self, columns: &mut [Derived<FromMean>], data: &Table, _: &Context) -> Result<()> {
        let mean = |name: &str| data.training_values(name).map(|values| kernels::moments::Moments::of(&values).mean);
        columns.iter_mut().try_for_each(|column| mean(&column.inputs[0]).map(|mean| column.filter = FromMean(mean)))
    }
}

impl Filter for FromMean {
    const KIND: &str = "from_mean";
    type Memory = ();

    fn apply(&self, (): &mut (), inputs: &[&[f64]], output: &mut Vec<f64>) {
        output.extend(inputs[0].iter().map(|value| (value - self.0).abs()));
    }
}

/// Always predicts the median of the training rows.
#[derive(Deserialize, JsonSchema)]
#[serde(crate = "sensift::plugin::serde", deny_unknown_fields)]
struct Median {}

impl Estimator for Median {
    const NAME: &str = "median";
    type Fitted = f64;

    fn fit(&self, examples: &Examples) -> Result<f64> {
        Ok(kernels::quantiles::median(examples.target.clone()).unwrap_or_default())
    }

    fn predict(median: &f64, _: &[&[f64]], rows: usize) -> Outputs {
        Outputs::Values(vec![*median; rows])
    }
}

fn main() -> std::process::ExitCode {
    register_model::<Median>();
    sensift::main(&registry().with::<Distance>())
}
