//! Settles what kind of thing the target is: a quantity, a class or a countdown.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use arrow::array::AsArray;
use arrow::compute::cast;
use arrow::datatypes::DataType;
use schemars::JsonSchema;
use sensift_runtime::{Context, Table, numbers};
use sensift_schemas::{Column, Role, quoted_list};
use serde::{Deserialize, Serialize};

const MOST_CLASSES: usize = 100;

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

/// The distinct values, rising, unless there are more than `most`.
fn distinct(values: &[f64], most: usize) -> Option<Vec<f64>> {
    let mut found = Vec::new();
    for value in values.iter().filter(|value| !value.is_nan()) {
        if !found.contains(value) {
            found.push(value + 0.0);
            (found.len() <= most).then_some(())?;
        }
    }
    found.sort_by(f64::total_cmp);
    Some(found)
}

fn classes_of_numbers(values: &[f64], most: usize) -> Option<(Vec<String>, Vec<f64>)> {
    let found = distinct(values, most)?;
    let code = |value: &f64| found.iter().position(|class| class == value).map_or(f64::NAN, |code| code as f64);
    Some((found.iter().map(f64::to_string).collect(), values.iter().map(code).collect()))
}

fn classes_of_text(table: &Table, position: usize) -> Option<(Vec<String>, Vec<f64>)> {
    let cells = || table.batches().flat_map(|batch| batch.columns[position].as_string::<i32>());
    let mut codes = HashMap::new();
    for cell in cells().flatten() {
        codes.insert(cell, 0.0);
        (codes.len() <= MOST_CLASSES).then_some(())?;
    }
    let mut names: Vec<&str> = codes.keys().copied().collect();
    names.sort_unstable();
    codes.extend(names.iter().enumerate().map(|(code, &name)| (name, code as f64)));
    Some((
        names.into_iter().map(String::from).collect(),
        cells().map(|cell| cell.map_or(f64::NAN, |cell| codes[cell])).collect(),
    ))
}

/// Whether `values` fall at a steady pace, by row or by time, and rise only to start again. They may rest at a cap.
fn counts_down(values: &[f64], times: Option<&[f64]>, table: &Table) -> bool {
    let (mut steps, mut falls, mut steady, mut rises) = (0, 0, 0, 0);
    let is_close = |a: f64, b: f64| (a - b).abs() <= 0.01 * a.abs();
    for row in table.runs().into_iter().flat_map(|run| run.rows.skip(2)) {
        let [step, before] = [row, row - 1].map(|row| values[row] - values[row - 1]);
        let keeps_time =
            |times: &[f64]| is_close(step / (times[row] - times[row - 1]), before / (times[row - 1] - times[row - 2]));
        steps += usize::from(!step.is_nan());
        rises += usize::from(step > 0.0);
        falls += usize::from(step < 0.0);
        steady += usize::from(step < 0.0 && (is_close(step, before) || times.is_some_and(keeps_time)));
    }
    falls > 0 && 20 * falls >= steps && 5 * steady >= 4 * falls && 5 * rises <= falls
}

/// The time column as numbers, in its own unit.
pub fn times(table: &Table) -> Result<Option<Vec<f64>>> {
    let Some(position) = table.schema().columns.iter().position(|column| column.role == Role::Time) else {
        return Ok(None);
    };
    let mut times = Vec::with_capacity(table.len());
    for batch in table.batches() {
        let numbers = cast(&batch.columns[position], &DataType::Float64)?;
        times.extend(
            numbers.as_primitive::<arrow::datatypes::Float64Type>().iter().map(|time| time.unwrap_or(f64::NAN)),
        );
    }
    Ok(Some(times))
}

/// Turns a target of classes into their codes, and marks a countdown as a label. The rows are in order.
pub fn settle(table: Table, task: Task, context: &Context) -> Result<Table> {
    let Some(position) = table.schema().columns.iter().position(|column| column.role == Role::Target) else {
        return Ok(table);
    };
    let Column { name, data_type, .. } = table.schema().columns[position].clone();
    let classes = if data_type == DataType::Utf8 {
        classes_of_text(&table, position)
    } else {
        let values = table.values(&name)?;
        match task {
            Task::Classify => classes_of_numbers(&values, MOST_CLASSES),
            Task::Auto if distinct(&values, 2).is_some_and(|found| found.len() == 2) => classes_of_numbers(&values, 2),
            _ if counts_down(&values, times(&table)?.as_deref(), &table) => {
                context.note(format!("`{name}` counts down, so it is a label: its earlier values are never inputs."));
                return Ok(table.with_column(Column::number(name, Role::Label), &numbers(values)));
            }
            _ => return Ok(table),
        }
    };
    ensure!(
        classes.is_some(),
        "the target `{name}` has more than {MOST_CLASSES} distinct values, too many to be classes"
    );
    let (classes, codes) = classes.unwrap_or_default();
    context.note(format!("Classifying `{name}` into {}.", quoted_list(&classes)));
    Ok(table.with_column(Column { classes, ..Column::number(name, Role::Target) }, &numbers(codes)))
}
