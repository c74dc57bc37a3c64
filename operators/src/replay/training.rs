//! What a saved model must know of the data that it was fitted to.

use std::collections::BTreeMap;

use anyhow::Result;
use arrow::datatypes::DataType;
use sensift_kernels::moments::Moments;
use sensift_runtime::{Block, Context, SavedNode, SavedRun, Summary, Table};
use sensift_schemas::{Column, Role};
use serde::{Deserialize, Serialize};

use crate::models::Models;

/// Fewer equal readings are never called stuck.
const FEWEST_STUCK_ROWS: usize = 10;
/// A column that rests for this long is a setting or a state. It is under half a block, so block edges cannot hide it.
const LONGEST_REST: usize = 2000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Training {
    pub(super) unit: Option<String>,
    pub(super) time: Option<String>,
    /// The column of the target's readings, unless it is a label.
    pub(super) live_target: Option<String>,
    /// Whether a row's own reading of the target is known before its prediction.
    pub(super) is_forecast: bool,
    pub(super) columns: BTreeMap<String, Habit>,
}

/// The learned state of a node with models.
#[derive(Serialize)]
pub(crate) struct SavedModels {
    #[serde(flatten)]
    pub models: Models,
    pub training: Training,
}

/// How a column behaved on the training rows.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Habit {
    pub least: f64,
    pub most: f64,
    /// How many equal readings in a row make it stuck.
    pub stuck_after: Option<usize>,
}

/// Each column's moments, and its longest run of one value.
#[derive(Serialize, Deserialize)]
struct Habits;

impl Summary for Habits {
    const KIND: &'static str = "habits";
    type State = Vec<(Moments, usize)>;

    fn update(&self, block: &Block) -> Self::State {
        let rest = |values: &[f64]| {
            let count = |(rest, longest): (usize, usize), pair: &[f64]| {
                let rest = if pair[0] == pair[1] { rest + 1 } else { 1 };
                (rest, longest.max(rest))
            };
            values.windows(2).fold((1, 1), count).1
        };
        block.columns.iter().map(|values| (Moments::of(values), rest(values))).collect()
    }

    fn merge(&self, state: &mut Self::State, next: Self::State) {
        for ((moments, rest), (more, other)) in state.iter_mut().zip(next) {
            moments.merge(more);
            *rest = other.max(*rest);
        }
    }
}

impl Training {
    /// Of a node with models.
    pub(super) fn saved(run: &SavedRun, node: &SavedNode) -> Result<Self> {
        #[derive(Default, Deserialize)]
        struct Saved {
            training: Training,
        }
        Ok(run.learned::<Saved>(node)?.unwrap_or_default().training)
    }

    pub fn of(data: &Table, context: &Context) -> Result<Self> {
        let schema = data.schema();
        let is_reading = |column: &&Column| {
            let is_derived = column.role == Role::Feature && !column.sensors.is_empty();
            column.data_type == DataType::Float64 && !is_derived
        };
        let columns = schema.with_roles(&[Role::Sensor, Role::Feature, Role::Other, Role::Target, Role::LiveTarget]);
        let names: Vec<&str> = columns.into_iter().filter(is_reading).map(|column| column.name.as_str()).collect();
        let habit = |(name, (moments, rest)): (&&str, (Moments, usize))| {
            let stuck_after = (rest < LONGEST_REST).then(|| (2 * rest + 1).max(FEWEST_STUCK_ROWS));
            let is_known = moments.count > 0 && moments.min.is_finite() && moments.max.is_finite();
            is_known.then(|| (name.to_string(), Habit { least: moments.min, most: moments.max, stuck_after }))
        };
        let name = |column: &Column| column.name.clone();
        Ok(Self {
            unit: schema.first(Role::Unit).map(name),
            time: schema.first(Role::Time).map(name),
            live_target: schema.live_target().ok().map(name),
            is_forecast: schema.first(Role::LiveTarget).is_some(),
            columns: names.iter().zip(context.summarise(data, &names, Habits)?).filter_map(habit).collect(),
        })
    }
}
