use std::sync::Arc;

use anyhow::{Result, ensure};
use arrow::array::{ArrayRef, StringArray};
use arrow::datatypes::DataType;
use schemars::JsonSchema;
use sensift_kernels::scores::Outputs;
use sensift_runtime::{
    About, Batch, Context, Family, Mistakes, OneOrMany, Operator, Port, Table, Value, class_names, nan_to_null, numbers,
};
use sensift_schemas::{Column, Role, Schema, Split, predictions};
use serde::Deserialize;

use crate::models::{Model, Models, scored_rows};

/// Runs every model of its input on the rows that have a target to compare with.
///
/// A quantity also gets `lower` and `upper`, the ends of its prediction interval, which are empty for baselines. For
/// classes there is a column `probability_CLASS` for each, and for remaining life `actual_uncapped`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Predict {
    /// The rows to predict.
    splits: OneOrMany<Split>,
    /// Whether to predict only the last test row of each unit, as C-MAPSS is scored.
    last_test_rows: bool,
}

impl Default for Predict {
    fn default() -> Self {
        Self { splits: Split::ALL.into(), last_test_rows: false }
    }
}

/// The data's columns that predictions carry, with their positions, under the names that they have there.
fn carried(schema: &Schema, target: usize) -> Vec<(usize, Column)> {
    let carry = |(role, name)| {
        let position = schema.columns.iter().position(|column| column.role == role)?;
        Some((position, Column::new(name, schema.columns[position].data_type.clone(), Role::Other)))
    };
    let named = [
        (Role::Unit, predictions::UNIT),
        (Role::Time, predictions::TIME),
        (Role::Uncapped, predictions::ACTUAL_UNCAPPED),
    ];
    let codes = Column {
        classes: schema.columns[target].classes.clone(),
        ..Column::number(predictions::ACTUAL_CODE, Role::Internal)
    };
    named.into_iter().filter_map(carry).chain((!codes.classes.is_empty()).then_some((target, codes))).collect()
}

fn output_schema(data: &Schema, target: usize) -> Result<Schema> {
    use predictions::{ACTUAL, LEVEL, LOWER, MODEL, PREDICTED, PROBABILITY, ROW, SECONDS, SELECTOR, SPLIT, UPPER};
    let classes = &data.columns[target].classes;
    let (text, value) = (DataType::Utf8, class_names(classes, &numbers(Vec::new()))?.data_type().clone());
    let own = [
        (MODEL, &text),
        (SELECTOR, &text),
        (ROW, &DataType::Int64),
        (SPLIT, &text),
        (ACTUAL, &value),
        (PREDICTED, &value),
    ];
    let own = own.map(|(name, data_type)| Column::new(name, data_type.clone(), Role::Other));
    let probabilities = classes.iter().map(|class| Column::number(format!("{PROBABILITY}{class}"), Role::Other));
    let bounds =
        [LOWER, UPPER].into_iter().filter(|_| classes.is_empty()).map(|name| Column::number(name, Role::Other));
    let internal = [LEVEL, SECONDS].map(|name| Column::number(name, Role::Internal));
    let carried = carried(data, target).into_iter().map(|(_, column)| column);
    Ok(Schema::new(own.into_iter().chain(bounds).chain(probabilities).chain(carried).chain(internal).collect()))
}

/// The columns `actual` and `predicted`, and those of the bounds or the probabilities.
fn answers(
    model: &Model,
    actual: &ArrayRef,
    predicted: Outputs,
    classes: &[String],
    blanks: ArrayRef,
) -> Result<Vec<ArrayRef>> {
    let guesses = predicted.best_guesses();
    let Outputs::Probabilities(probabilities) = predicted else {
        let [lower, upper] = model.bounds(&guesses).map_or([blanks.clone(), blanks], |ends| ends.map(numbers));
        return Ok(vec![actual.clone(), numbers(guesses), lower, upper]);
    };
    let guesses = numbers(guesses);
    Ok([class_names(classes, actual)?, class_names(classes, &guesses)?]
        .into_iter()
        .chain(probabilities.into_iter().map(numbers))
        .collect())
}

fn run_model(model: &Model, data: &Table, keep: &[bool], target: usize, context: &Context) -> Result<Vec<Batch>> {
    let (began, carried, classes) =
        (context.busy_seconds(), carried(data.schema(), target), &data.schema().columns[target].classes);
    // Every batch takes a slice of these, so a long table stores each name once.
    let longest = data.batches().map(Batch::len).max().unwrap_or(0);
    let repeated = |text: &str| Arc::new(StringArray::from_iter_values(std::iter::repeat_n(text, longest))) as ArrayRef;
    let (name, selector, splits) =
        (repeated(&model.name), repeated(&model.selector), Split::ALL.map(|split| repeated(split.name())));
    let blanks = nan_to_null(&numbers(vec![f64::NAN; longest]));
    let level = numbers(vec![model.interval.as_ref().map_or(f64::NAN, |interval| interval.level); longest]);
    let mut batches = model.predict(data, keep, context, |batch, predicted| {
        let rows = batch.len();
        let split = match batch.runs.first() {
            Some(first) if batch.runs.iter().all(|run| run.split == first.split) => {
                splits[first.split as usize].slice(0, rows)
            }
            _ => batch.split_names(),
        };
        let mut columns = vec![name.slice(0, rows), selector.slice(0, rows), batch.row_numbers(), split];
        columns.extend(answers(model, &batch.columns[target], predicted, classes, blanks.slice(0, rows))?);
        columns.extend(carried.iter().map(|(position, _)| batch.columns[*position].clone()));
        columns.push(level.slice(0, rows));
        Ok(batch.with_columns(columns))
    })?;
    let seconds = numbers(vec![model.seconds.unwrap_or(0.0) + context.busy_seconds() - began; longest]);
    batches.iter_mut().for_each(|batch| batch.columns.push(seconds.slice(0, batch.rows.len())));
    Ok(batches)
}

impl Predict {
    fn wanted_rows(&self, data: &Table) -> Result<Vec<bool>> {
        let mut keep = scored_rows(data)?;
        for part in data.runs().chunk_by(|a, b| (a.unit, a.split) == (b.unit, b.split)) {
            let keep = &mut keep[part[0].rows.start..part[part.len() - 1].rows.end];
            if !self.splits.contains(&part[0].split) {
                keep.fill(false);
            } else if self.last_test_rows && part[0].split == Split::Test {
                let last = keep.iter().rposition(|&kept| kept).unwrap_or(0);
                keep[..last].fill(false);
            }
        }
        Ok(keep)
    }
}

impl Operator for Predict {
    const ABOUT: About = About {
        name: "predict",
        family: Family::Learn,
        example: "{ op: predict, from: { data: lagged, model: model } }",
    };
    const INPUTS: &'static [Port] = &[Port::DATA, Port::MODEL];
    const OUTPUTS: &'static [Port] = &[Port::results(predictions::KIND)];

    fn check(&self, data: Option<&Schema>, mistakes: &mut Mistakes) -> Option<Schema> {
        mistakes.need(data?.target());
        None
    }

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        let (data, Models { target, classes, models }) = (context.data()?, &context.model()?);
        let own = data.schema().target().map_err(anyhow::Error::msg)?;
        ensure!(own.name == *target, "the model predicts `{target}`, but the data's target is `{}`", own.name);
        ensure!(own.classes == *classes, "the model was fitted to other classes of `{target}` than the data has");
        let (target, keep) = (data.number_position(target)?, self.wanted_rows(data)?);
        context.expect_steps(models.len());
        let batches =
            context.map(models, |model| run_model(model, data, &keep, target, context).inspect(|_| context.step()))?;
        Ok(vec![Table::new(output_schema(data.schema(), target)?, batches.concat()).into()])
    }
}
