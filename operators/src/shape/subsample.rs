use anyhow::Result;
use schemars::JsonSchema;
use sensift_kernels::sampling::shuffled;
use sensift_runtime::{About, Context, Family, Intake, Mistakes, Operator, Replay, Run, Value};
use sensift_schemas::Schema;
use serde::Deserialize;

const ENOUGH_UNITS: usize = 10;
const BLOCKS: usize = 20;

/// Keeps a random share of the training rows, in whole units or in blocks of time, and drops all other rows.
///
/// Repeat it with `for_each` over `draw`, rank each draw, and `stability` tells how often each sensor is chosen.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Subsample {
    /// The share to keep.
    share: f64,
    /// Which of the seed's random draws this is.
    draw: u64,
}

impl Default for Subsample {
    fn default() -> Self {
        Self { share: 0.5, draw: 0 }
    }
}

impl Operator for Subsample {
    const ABOUT: About = About {
        name: "subsample",
        family: Family::Shape,
        example: "{ op: subsample, from: parts, with: { share: 0.5, draw: 1 } }",
    };
    const INTAKE: Intake = Intake::Stream;

    fn check(&self, data: Option<&Schema>, mistakes: &mut Mistakes) -> Option<Schema> {
        mistakes.within("share", self.share, 0.01..=1.0);
        data.cloned()
    }

    fn replay(&self) -> Replay {
        Replay::Unchanged
    }

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        let (data, training) = (context.data()?, context.data()?.training_runs());
        let mut blocks: Vec<Vec<Run>> = training.chunk_by(|a, b| a.unit == b.unit).map(<[Run]>::to_vec).collect();
        if blocks.len() < ENOUGH_UNITS {
            let rows = training.iter().map(|run| run.rows.len()).sum::<usize>().div_ceil(BLOCKS).max(1);
            let cut = |run: Run| {
                run.rows
                    .clone()
                    .step_by(rows)
                    .map(move |start| vec![Run { rows: start..run.rows.end.min(start + rows), ..run }])
            };
            blocks = training.into_iter().flat_map(cut).collect();
        }
        let count = (blocks.len() as f64 * self.share).ceil() as usize;
        let mut kept: Vec<Run> =
            shuffled(blocks, context.seed(), self.draw).into_iter().take(count).flatten().collect();
        kept.sort_by_key(|run| run.rows.start);
        Ok(vec![data.cut_to(&kept)?.into()])
    }
}
