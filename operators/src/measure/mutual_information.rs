use anyhow::Result;
use schemars::JsonSchema;
use sensift_kernels::information::{Dependence, Labels};
use sensift_kernels::quantiles::Bins;
use sensift_runtime::{
    About, Block, Context, Family, Intake, Mistakes, Operator, PassKind, Port, Summary, Table, Value,
};
use sensift_schemas::{MutualInformation, Schema};
use serde::{Deserialize, Serialize};

use crate::excerpts::{MOST_EXACT_ROWS, THINNING, Thinned, quantile_rows, row_count, with_thinned};

/// Every block has tables of its own, so more cells than this would cost more than its rows do.
const MOST_COUNTED_CELLS: usize = 1 << 20;

/// Measures the mutual information of each pair of sensors, in nats, over the training rows that have both.
///
/// Beyond a million training rows, the bins come from an even sample. So do the counts, for `labels` or where the
/// tables of all pairs have over a million cells.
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

#[derive(Serialize, Deserialize)]
struct JointCounts {
    bins: Vec<Bins>,
    classes: usize,
}

impl Summary for JointCounts {
    const KIND: &'static str = "joint_counts";
    /// A square table for each sensor with each later one. Class 0 is for missing values.
    type State = Vec<u64>;

    fn update(&self, block: &Block) -> Vec<u64> {
        let classify = |(values, bins): (&Vec<f64>, &Bins)| {
            values.iter().map(|&value| if value.is_nan() { 0 } else { bins.class(value) as u16 + 1 }).collect()
        };
        let (width, mut counts) = (self.classes + 1, Vec::new());
        let classes: Vec<Vec<u16>> = block.columns.iter().zip(&self.bins).map(classify).collect();
        for (at, first) in classes.iter().enumerate() {
            for second in &classes[at + 1..] {
                let start = counts.len();
                counts.resize(start + width * width, 0);
                let table = &mut counts[start..];
                first.iter().zip(second).for_each(|(&a, &b)| table[usize::from(a) * width + usize::from(b)] += 1);
            }
        }
        counts
    }

    fn merge(&self, state: &mut Vec<u64>, next: Vec<u64>) {
        state.iter_mut().zip(next).for_each(|(count, more)| *count += more);
    }
}

impl MeasureInformation {
    pub fn as_published() -> Self {
        Self { encoding: Encoding::Labels, ..Self::default() }
    }

    /// For each sensor, with each later one.
    fn count_pairs(&self, data: &Table, sensors: &[&str], context: &Context) -> Result<Vec<Dependence>> {
        let learn = |sample: Thinned| Bins::learn(sample.values, self.bins);
        let bins = with_thinned(data, sensors, quantile_rows(data), context, learn)?;
        let (width, counts) =
            (self.bins + 1, context.summarise(data, sensors, JointCounts { bins, classes: self.bins })?);
        let present =
            |table: &[u64]| table.chunks(width).skip(1).flat_map(|row| &row[1..]).copied().collect::<Vec<_>>();
        Ok(counts.chunks(width * width).map(|table| Dependence::of_counts(&present(table), self.bins)).collect())
    }

    /// The same, from rows in memory.
    fn walk_pairs(&self, data: &Table, sensors: &[&str], context: &Context) -> Result<Vec<Dependence>> {
        let (training, rows) = (row_count(&data.training_runs()), quantile_rows(data));
        let bytes = sensors.len() * training.min(2 * rows) * 2 * size_of::<u32>();
        context.ensure_memory(bytes as u64, format_args!("mutual information of {} sensors", sensors.len()))?;
        if training > MOST_EXACT_ROWS {
            context.note(format!(
                "Mutual information is of an even sample of about {rows} of the {training} training rows."
            ));
        }
        let labels = with_thinned(data, sensors, rows, context, |Thinned { values, .. }| match self.encoding {
            Encoding::Labels => Labels::distinct(&values),
            Encoding::Quantiles => Labels::binned(&values, &Bins::learn(values.clone(), self.bins)),
        })?;
        context.expect_steps(sensors.len());
        let with_later = |first: usize| {
            let pair = |second: &Labels| context.check_stop().map(|()| labels[first].dependence(second));
            labels[first + 1..].iter().map(pair).collect::<Result<Vec<_>>>().inspect(|_| context.step())
        };
        Ok(context.map(0..sensors.len(), with_later)?.concat())
    }

    pub fn measure(&self, data: &Table, context: &Context) -> Result<Vec<MutualInformation>> {
        let sensors = data.schema().sensors();
        let cells = sensors.len().pow(2) / 2 * (self.bins + 1).pow(2);
        let is_long = row_count(&data.training_runs()) > MOST_EXACT_ROWS;
        let dependences = if is_long && self.encoding == Encoding::Quantiles && cells <= MOST_COUNTED_CELLS {
            self.count_pairs(data, &sensors, context)?
        } else {
            self.walk_pairs(data, &sensors, context)?
        };
        let remove_bias = self.remove_bias.unwrap_or(self.encoding == Encoding::Quantiles);
        let pairs =
            sensors.iter().enumerate().flat_map(|(at, &first)| sensors[at + 1..].iter().map(move |&it| (first, it)));
        let record = |((sensor, other), dependence): ((&str, &str), Dependence)| MutualInformation {
            sensor: sensor.into(),
            other: other.into(),
            nats: if remove_bias { dependence.beyond_chance() } else { dependence.nats },
        };
        Ok(pairs.zip(dependences).map(record).collect())
    }
}

impl Operator for MeasureInformation {
    const ABOUT: About = About {
        name: "mutual_information",
        family: Family::Measure,
        example: "{ op: mutual_information, from: parts, with: { bins: 8 } }",
    };
    const OUTPUTS: &'static [Port] = &[Port::of::<MutualInformation>()];
    const INTAKE: Intake = Intake::Stream;
    const PASSES: &'static [PassKind] = &[PassKind::summary::<JointCounts>(), THINNING];

    fn check(&self, _: Option<&Schema>, mistakes: &mut Mistakes) -> Option<Schema> {
        mistakes.within("bins", self.bins, 2..=1024);
        None
    }

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        Ok(vec![self.measure(context.data()?, context)?.into()])
    }
}
