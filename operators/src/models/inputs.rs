//! From a subset of sensors to the columns that a model reads.

use anyhow::Result;
use sensift_runtime::{Context, Derived, Table};
use sensift_schemas::{Column, Role, Schema, Selection};
use serde::{Deserialize, Serialize};

use crate::prepare::lag::{Delay, Gaps};

/// Sensors to model from, and the delays at which a selector found any of them.
#[derive(Clone, Debug, Default)]
pub struct Subset {
    pub sensors: Vec<String>,
    pub delays: Vec<(String, usize)>,
}

impl From<&Selection> for Subset {
    fn from(selection: &Selection) -> Self {
        let delays = selection.delayed_sensors.iter().cloned().zip(selection.delays.iter().copied()).collect();
        Self { sensors: selection.sensors.clone(), delays }
    }
}

/// A column, as it was `delay` rows ago.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Input {
    pub column: String,
    pub delay: usize,
    pub kind: InputKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum InputKind {
    /// The target's most recent lag.
    LastValue,
    /// Anything else from the target's past.
    TargetLag,
    Sensor,
    /// An estimate of the target.
    Estimate,
    /// A sensor's input one row earlier. Beside the target's lags, it lets a linear fit follow changes, not levels.
    Previous,
}

impl InputKind {
    pub fn is_of_target(self) -> bool {
        matches!(self, InputKind::LastValue | InputKind::TargetLag)
    }
}

impl Subset {
    /// Every feature of the subset's sensors, and the target's lags, ordered by name.
    pub(super) fn inputs(&self, schema: &Schema) -> Result<Vec<Input>, String> {
        let known = schema.sensors();
        if let Some(absent) = self.sensors.iter().find(|sensor| !known.contains(&sensor.as_str())) {
            return Err(sensift_schemas::unknown("sensor", absent, known));
        }
        let mut columns = schema.with_roles(&[Role::Sensor, Role::Feature, Role::Estimate, Role::TargetLag]);
        columns.retain(|column| column.comes_from(&self.sensors));
        let last_value = columns
            .iter()
            .filter(|column| column.role == Role::TargetLag && column.lag.is_some())
            .min_by_key(|column| column.lag);
        let as_it_is = |column: &&Column| {
            let kind = match column.role {
                Role::TargetLag if last_value == Some(column) => InputKind::LastValue,
                Role::TargetLag => InputKind::TargetLag,
                Role::Estimate => InputKind::Estimate,
                _ => InputKind::Sensor,
            };
            Input { column: column.name.clone(), delay: 0, kind }
        };
        let is_needed = |(sensor, delay): &&(String, usize)| {
            self.sensors.contains(sensor)
                && !columns.iter().any(|column| column.lag == Some(*delay) && column.sensors == [sensor.as_str()])
        };
        let delayed = self.delays.iter().filter(is_needed).map(|(sensor, delay)| Input {
            column: sensor.clone(),
            delay: *delay,
            kind: InputKind::Sensor,
        });
        let mut inputs: Vec<Input> = columns.iter().map(as_it_is).chain(delayed).collect();
        inputs.sort();
        inputs.dedup();
        Ok(inputs)
    }
}

/// `inputs` followed by the previous value of each that is a sensor's, if they have the target's last value.
pub fn with_previous(mut inputs: Vec<Input>) -> Vec<Input> {
    if inputs.iter().any(|input| input.kind == InputKind::LastValue) {
        let previous =
            |input: &Input| Input { column: input.column.clone(), delay: input.delay + 1, kind: InputKind::Previous };
        inputs.extend(inputs.iter().filter(|input| input.kind == InputKind::Sensor).map(previous).collect::<Vec<_>>());
    }
    inputs
}

/// `data` with the delayed inputs added, and the name of each input's column in it.
pub fn prepare(inputs: &[Input], data: &Table, context: &Context) -> Result<(Table, Vec<String>)> {
    let (mut delayed, mut names) = (Vec::new(), Vec::new());
    for Input { column, delay, .. } in inputs {
        let source = data.schema().column(column).map_err(anyhow::Error::msg)?;
        names.push(if *delay == 0 { column.clone() } else { data.schema().free_name(&format!("{column}[t-{delay}]")) });
        if let Some(name) = names.last().filter(|_| *delay > 0) {
            delayed.push(Derived::new(
                source.derive(name, Role::Feature),
                source,
                Delay { steps: *delay, gaps: Gaps::First },
            ));
        }
    }
    Ok((context.derive(data, &delayed)?, names))
}

/// What a row must have to be trained on or scored: the target, and the target's lags.
pub fn scored_columns(schema: &Schema) -> Vec<&Column> {
    schema.with_roles(&[Role::Target, Role::Label, Role::TargetLag])
}

/// For each row, whether it has the [`scored_columns`].
pub fn scored_rows(data: &Table) -> Result<Vec<bool>> {
    let columns = scored_columns(data.schema());
    let needed: Vec<usize> = columns.iter().map(|column| data.number_position(&column.name)).collect::<Result<_>>()?;
    Ok(data.batches().map(|batch| batch.complete_rows(&needed)).collect::<Vec<_>>().concat())
}
