use anyhow::{Result, ensure};
use schemars::JsonSchema;
use sensift_kernels::information::Labels;
use sensift_kernels::quantiles::Bins;
use sensift_runtime::{About, Context, Family, Mistakes, Operator, Port, Table, Value};
use sensift_schemas::{MutualInformation, Schema};
use serde::{Deserialize, Serialize};

/// Measures the mutual information of each pair of sensors, in nats, over the training rows that have both.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct MeasureInformation {
    /// How readings become classes.
    encoding: Encoding,
    /// How many quantile classes.
    bins: usize,
    /// Whether to subtract what unrelated sensors show by chance. By default it is subtracted for quantiles only.
    remove_bias: Option<bool>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Encoding {
    /// Classes of about equal size.
    Quantiles,
    /// Each distinct value is a class, as in the paper. The result then grows with the number of distinct values.
    Labels,
}

impl Default for MeasureInformation {
    fn default() -> Self {
        Self { encoding: Encoding::Quantiles, bins: 16, remove_bias: None }
    }
}

impl MeasureInformation {
    pub fn as_published() -> Self {
        Self { encoding: Encoding::Labels, ..Self::default() }
    }

    pub fn measure(&self, data: &Table, context: &Context) -> Result<Vec<MutualInformation>> {
        ensure!(data.len() <= Labels::MOST_ROWS, "mutual information takes at most {} rows", Labels::MOST_ROWS);
        let sensors = data.schema().sensors();
        let labels = context.map(&sensors, |sensor| {
            let values = data.training_values(sensor)?;
            Ok(match self.encoding {
                Encoding::Labels => Labels::distinct(&values),
                Encoding::Quantiles => Labels::binned(&values, &Bins::learn(values.clone(), self.bins)),
            })
        })?;
        let remove_bias = self.remove_bias.unwrap_or(self.encoding == Encoding::Quantiles);
        let pair = |first: usize, second: usize| {
            context.check_stop()?;
            let dependence = labels[first].dependence(&labels[second]);
            let nats = if remove_bias { dependence.beyond_chance() } else { dependence.nats };
            Ok(MutualInformation { sensor: sensors[first].to_owned(), other: sensors[second].to_owned(), nats })
        };
        context.expect_steps(sensors.len());
        let with_later =
            |first: usize| (first + 1..sensors.len()).map(|second| pair(first, second)).collect::<Result<Vec<_>>>();
        Ok(context.map(0..sensors.len(), |first| with_later(first).inspect(|_| context.step()))?.concat())
    }
}

impl Operator for MeasureInformation {
    const ABOUT: About = About {
        name: "mutual_information",
        family: Family::Measure,
        example: "{ op: mutual_information, from: parts, with: { bins: 8 } }",
    };
    const OUTPUTS: &'static [Port] = &[Port::of::<MutualInformation>()];

    fn check(&self, _: Option<&Schema>, mistakes: &mut Mistakes) -> Option<Schema> {
        mistakes.within("bins", self.bins, 2..=1024);
        None
    }

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        Ok(vec![self.measure(context.data()?, context)?.into()])
    }
}
