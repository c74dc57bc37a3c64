use anyhow::Result;
use schemars::JsonSchema;
use sensift_kernels::sampling::thinned;
use sensift_kernels::tracker::{Counts, Finding, MOST_COMPARED, SPANS, Thresholds, Tracker, steps};
use sensift_runtime::{
    About, Block, Context, Family, Intake, Mistakes, OneOrMany, Operator, PassKind, Port, Summary, Table, Value,
};
use sensift_schemas::{Ranking, Schema};
use serde::{Deserialize, Serialize};

use crate::columns::check_target_and_sensors;
use crate::excerpts::{excerpt, row_count};

/// Thresholds come from an even sample of about this many steps, which puts each within 1% of its quantile.
const SAMPLED_STEPS: usize = 1 << 13;
/// In a long table, those steps lie in this many stretches.
const SAMPLED_STRETCHES: usize = 128;

/// Ranks sensors by how their rises and falls coincide with the target's, without training a model.
///
/// Steps are graded into five classes by training quantiles. Strength is the mutual information of a sensor's grades
/// with the target's, less what chance gives, at the best delay and span. Sensors are taken strongest first, each
/// discounted by what it shares with those before it. Models get each sensor at its delay as a further input.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct EventTracker {
    /// The longest delay, in rows, at which a sensor may act.
    max_delay: usize,
    /// How many rows a step spans. Long steps suit slow targets.
    spans: OneOrMany<usize>,
    /// Whether to discount sensors by what they share. Without it, the weight is the strength.
    redundancy: bool,
    /// What the result tables call this selector.
    name: String,
}

impl Default for EventTracker {
    fn default() -> Self {
        Self { max_delay: 32, spans: SPANS.into(), redundancy: true, name: Self::ABOUT.name.into() }
    }
}

/// Some steps of each column, at each span.
#[derive(Serialize, Deserialize)]
struct SampledSteps {
    spans: Vec<usize>,
    stride: usize,
}

impl Summary for SampledSteps {
    const KIND: &'static str = "sampled_steps";
    type State = Vec<Vec<f32>>;

    fn look_back(&self) -> usize {
        self.spans.iter().copied().max().unwrap_or(0)
    }

    fn update(&self, block: &Block) -> Self::State {
        let counted = block.offset..block.offset + block.len() - block.start;
        let rows: Vec<usize> = thinned(counted, self.stride).map(|row| row - block.offset + block.start).collect();
        let stretches = block.ranges();
        let sample = |values: &[f64], span: usize| {
            let steps = steps(values, &stretches, span);
            rows.iter().map(|&row| steps[row]).filter(|step| !step.is_nan()).collect()
        };
        block.columns.iter().flat_map(|values| self.spans.iter().map(|&span| sample(values, span))).collect()
    }

    fn merge(&self, state: &mut Self::State, next: Self::State) {
        state.iter_mut().zip(next).for_each(|(steps, more)| steps.extend(more));
    }
}

#[derive(Serialize, Deserialize)]
struct Counting(Tracker);

impl Summary for Counting {
    const KIND: &'static str = "event_counts";
    const BLOCK_CELLS: usize = 1 << 19;
    type State = Counts;

    fn look_back(&self) -> usize {
        self.0.look_back()
    }

    fn update(&self, block: &Block) -> Counts {
        self.0.count(&block.columns, &block.ranges(), block.start)
    }

    fn merge(&self, state: &mut Counts, next: Counts) {
        state.merge(next);
    }
}

impl EventTracker {
    fn track(&self, data: &Table, sensors: &[&str], pairs: bool, context: &Context) -> Result<Vec<Ranking>> {
        let target = data.schema().target().map_err(anyhow::Error::msg)?;
        let columns = [&[target.name.as_str()], sensors].concat();
        let excerpt =
            excerpt(data, SAMPLED_STRETCHES, 8 * self.spans.iter().fold(128, |longest, &span| span.max(longest)))?;
        let stride = (row_count(&excerpt.training_runs()) / SAMPLED_STEPS).max(1);
        let samples = context.summarise(&excerpt, &columns, SampledSteps { spans: self.spans.to_vec(), stride })?;
        let thresholds = context.map(samples.chunks(self.spans.len()), |spans| {
            Ok(spans.iter().map(|steps| Thresholds::learn(steps)).collect())
        })?;
        let tracker = Tracker { spans: self.spans.to_vec(), max_delay: self.max_delay, thresholds, pairs };
        let counts = context.summarise(data, &columns, Counting(tracker.clone()))?;
        let row = |Finding { sensor, weight, strength, delay, span, redundancy }| Ranking {
            sensor: sensors[sensor].to_owned(),
            weight,
            delay,
            span: Some(span),
            strength: Some(strength),
            redundancy: pairs.then_some(redundancy),
            ..Ranking::default()
        };
        Ok(tracker.rank(&counts).into_iter().map(row).collect())
    }
}

impl Operator for EventTracker {
    const ABOUT: About = About {
        name: "eventtracker",
        family: Family::Rank,
        example: "{ op: eventtracker, from: parts, with: { max_delay: 32 } }",
    };
    const OUTPUTS: &'static [Port] = super::OUTPUTS;
    const INTAKE: Intake = Intake::Stream;
    const PASSES: &'static [PassKind] = &[PassKind::summary::<SampledSteps>(), PassKind::summary::<Counting>()];

    fn check(&self, data: Option<&Schema>, mistakes: &mut Mistakes) -> Option<Schema> {
        super::check_name(&self.name, mistakes);
        mistakes.within("max_delay", self.max_delay, 0..=4096);
        mistakes.all_within("spans", &self.spans, 1..=4096);
        if self.spans.len() > 16 {
            mistakes.add("spans", "`spans` may list at most 16 values");
        }
        check_target_and_sensors(data, mistakes)
    }

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        let data = context.data()?;
        let (sensors, mut placed) = (data.schema().sensors(), Vec::new());
        // In groups, so that a scan of thousands of sensors has few columns open.
        for group in sensors.chunks(MOST_COMPARED) {
            placed.extend(
                self.track(data, group, self.redundancy && group.len() == sensors.len(), context)?.into_iter().zip(0..),
            );
        }
        placed.sort_by(|(a, a_place), (b, b_place)| b.weight.total_cmp(&a.weight).then(usize::cmp(a_place, b_place)));
        let mut rows: Vec<Ranking> = placed.into_iter().map(|(row, _)| row).collect();
        if self.redundancy && rows.len() > MOST_COMPARED {
            let mut weaker = rows.split_off(MOST_COMPARED);
            let mut strongest: Vec<&str> = rows.iter().map(|row| row.sensor.as_str()).collect();
            strongest.sort_unstable();
            rows = self.track(data, &strongest, true, context)?;
            // Not having been discounted must not lift a weaker sensor over one that was.
            let least = rows.iter().map(|row| row.weight).fold(f64::MAX, f64::min);
            weaker.iter_mut().for_each(|row| row.weight = row.weight.min(least));
            rows.extend(weaker);
        }
        Ok(vec![super::ranking(&self.name, rows, context)?])
    }
}
