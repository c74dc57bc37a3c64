//! Settles what kind of thing the target is: a quantity, a class or a countdown.

use anyhow::{Context as _, Result, ensure};
use arrow::datatypes::DataType;
use schemars::JsonSchema;
use sensift_runtime::{Block, Context, Derived, Filter, Summary, Table};
use sensift_schemas::{Column, Role, quoted_list};
use serde::{Deserialize, Serialize};

use super::tally::Tally;
use crate::excerpts::excerpt;

const MOST_CLASSES: usize = 100;
const SURVEYED_STRETCHES: usize = 128;
const SURVEYED_ROWS: usize = 4096;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    /// Classify a target that is text, true or false, or has only two values.
    #[default]
    Auto,
    /// Predict a number.
    Regress,
    /// Each distinct value is a class.
    Classify,
}

impl Task {
    /// The type to read a target as that a file has as `found`, if the task allows it.
    pub fn target_type(self, found: &DataType) -> Option<DataType> {
        match (found, self) {
            (DataType::Float64, _) | (DataType::Boolean, Task::Regress) => Some(DataType::Float64),
            (DataType::Utf8 | DataType::Boolean, Task::Auto | Task::Classify) => Some(DataType::Utf8),
            _ => None,
        }
    }
}

/// What the values of a target of numbers are like.
#[derive(Default, Serialize, Deserialize)]
pub struct Shape {
    /// Up to one more than there can be classes.
    distinct: Vec<f64>,
    steps: usize,
    rises: usize,
    falls: usize,
    /// Falls as large as the step before, by row or by time.
    steady: usize,
}

impl Shape {
    fn meet(&mut self, values: &[f64], most: usize) {
        for value in values.iter().filter(|value| !value.is_nan()) {
            if self.distinct.len() > most {
                break;
            }
            self.distinct.extend((!self.distinct.contains(value)).then_some(value + 0.0));
        }
    }

    /// Whether the values fall at a steady pace, and rise only to start again. They may rest at a cap.
    fn counts_down(&self) -> bool {
        let Self { steps, rises, falls, steady, .. } = *self;
        falls > 0 && 20 * falls >= steps && 5 * steady >= 4 * falls && 5 * rises <= falls
    }
}

/// Its columns are the target and any time.
#[derive(Serialize, Deserialize)]
pub struct Survey {
    most_classes: usize,
}

impl Summary for Survey {
    const KIND: &'static str = "target_shape";
    type State = Shape;

    fn look_back(&self) -> usize {
        2
    }

    fn update(&self, block: &Block) -> Shape {
        let (values, times, mut shape) = (&block.columns[0], block.columns.get(1), Shape::default());
        shape.meet(values, self.most_classes);
        let is_close = |a: f64, b: f64| (a - b).abs() <= 0.01 * a.abs();
        for row in block.stretches.iter().flat_map(|stretch| stretch.rows.start + 2..stretch.rows.end) {
            let [step, before] = [row, row - 1].map(|row| values[row] - values[row - 1]);
            let keeps_time = |times: &Vec<f64>| {
                is_close(step * (times[row - 1] - times[row - 2]), before * (times[row] - times[row - 1]))
                    && times[row] != times[row - 1]
            };
            shape.steps += usize::from(!step.is_nan());
            shape.rises += usize::from(step > 0.0);
            shape.falls += usize::from(step < 0.0);
            shape.steady += usize::from((step < 0.0) & (is_close(step, before) | times.is_some_and(keeps_time)));
        }
        shape
    }

    fn merge(&self, shape: &mut Shape, next: Shape) {
        shape.meet(&next.distinct, self.most_classes);
        shape.steps += next.steps;
        shape.rises += next.rises;
        shape.falls += next.falls;
        shape.steady += next.steady;
    }
}

/// A value's position among the classes.
#[derive(Clone, Serialize, Deserialize)]
pub struct ClassCode(Vec<f64>);

impl Filter for ClassCode {
    const KIND: &'static str = "class_code";
    type Memory = ();

    fn apply(&self, (): &mut (), inputs: &[&[f64]], output: &mut Vec<f64>) {
        let code = |value: &f64| self.0.iter().position(|class| class == value).map_or(f64::NAN, |code| code as f64);
        output.extend(inputs[0].iter().map(code));
    }
}

/// Turns a target of classes into their codes, and marks a countdown as a label. The rows are in order.
pub fn settle(table: Table, task: Task, context: &Context) -> Result<Table> {
    let Some(position) = table.schema().columns.iter().position(|column| column.role == Role::Target) else {
        return Ok(table);
    };
    let target @ Column { name, data_type, .. } = &table.schema().columns[position];
    let too_many =
        || format!("the target `{name}` has more than {MOST_CLASSES} distinct values, too many to be classes");
    let coded = |classes: Vec<String>| {
        context.note(format!("Classifying `{name}` into {}.", quoted_list(&classes)));
        Column { classes, ..Column::number(name, Role::Target) }
    };
    if *data_type == DataType::Utf8 {
        let tally = Tally::of(&table, position, MOST_CLASSES, context)?.with_context(too_many)?;
        let mut classes: Vec<String> = tally.names.into_iter().map(|(name, _)| name).collect();
        classes.sort_unstable();
        let codes = classes.iter().cloned().zip((0..).map(f64::from)).collect();
        return table.with_codes(coded(classes), position, codes);
    }
    let most_classes = if task == Task::Classify { MOST_CLASSES } else { 2 };
    let columns: Vec<&str> = [target].into_iter().chain(table.schema().first(Role::Time)).map(|it| &*it.name).collect();
    let survey = |rows: &Table| context.summarise(rows, &columns, Survey { most_classes });
    // Stretches of a long table show a countdown, but a class may be in any row.
    let some = excerpt(&table, SURVEYED_STRETCHES, SURVEYED_ROWS)?;
    let mut shape = survey(&some)?;
    if some.len() < table.len() && shape.distinct.len() <= most_classes && task != Task::Regress {
        shape = survey(&table)?;
    }
    if task == Task::Classify || (task == Task::Auto && shape.distinct.len() == 2) {
        ensure!(shape.distinct.len() <= MOST_CLASSES, too_many());
        shape.distinct.sort_by(f64::total_cmp);
        let column = coded(shape.distinct.iter().map(f64::to_string).collect());
        return context.derive(&table, &[Derived::new(column, target, ClassCode(shape.distinct))]);
    } else if !shape.counts_down() {
        return Ok(table);
    }
    context.note(format!("`{name}` counts down, so it is a label: its earlier values are never inputs."));
    let mut schema = table.schema().clone();
    schema.put(Column::number(name, Role::Label));
    Ok(table.with_schema(schema))
}
