use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, ensure};
use arrow::array::{ArrayRef, StringArray};
use arrow::datatypes::DataType;
use schemars::JsonSchema;
use sensift_runtime::{About, Batch, Context, Family, Mistakes, OneOrMany, Operator, Port, Table, Value, numbers};
use sensift_schemas::{Column, Role, Schema, Split, predictions};
use serde::Deserialize;

use crate::models::{Model, Models};

/// Runs every model of its input on the rows that have a target to compare with.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Predict {
    /// The rows to predict.
    splits: OneOrMany<Split>,
}

impl Default for Predict {
    fn default() -> Self {
        Self { splits: Split::ALL.into() }
    }
}

/// The data's unit and time, under the names that predictions give them, with their positions.
fn carried(schema: &Schema) -> Vec<(usize, Column)> {
    let carry = |(role, name)| {
        let position = schema.columns.iter().position(|column| column.role == role)?;
        Some((position, Column::new(name, schema.columns[position].data_type.clone(), role)))
    };
    [(Role::Unit, predictions::UNIT), (Role::Time, predictions::TIME)].into_iter().filter_map(carry).collect()
}

fn output_schema(data: &Schema) -> Schema {
    use predictions::{ACTUAL, MODEL, PREDICTED, ROW, SECONDS, SELECTOR, SPLIT};
    let (text, number) = (DataType::Utf8, DataType::Float64);
    let own = [
        (MODEL, &text),
        (SELECTOR, &text),
        (ROW, &DataType::Int64),
        (SPLIT, &text),
        (ACTUAL, &number),
        (PREDICTED, &number),
    ];
    let own = own.map(|(name, data_type)| Column::new(name, data_type.clone(), Role::Other));
    let carried = carried(data).into_iter().map(|(_, column)| column);
    Schema::new(own.into_iter().chain(carried).chain([Column::number(SECONDS, Role::Internal)]).collect())
}

impl Predict {
    fn is_wanted(&self, batch: &Batch) -> Vec<bool> {
        batch
            .runs
            .iter()
            .flat_map(|run| std::iter::repeat_n(self.splits.contains(&run.split), run.rows.len()))
            .collect()
    }

    fn run_model(&self, model: &Model, data: &Table, target: usize, context: &Context) -> Result<Vec<Batch>> {
        let (began, carried) = (Instant::now(), carried(data.schema()));
        // Every batch takes a slice of these, so a long table stores each name once.
        let longest = data.batches().map(Batch::len).max().unwrap_or(0);
        let repeated =
            |text: &str| Arc::new(StringArray::from_iter_values(std::iter::repeat_n(text, longest))) as ArrayRef;
        let (name, selector, splits) =
            (repeated(&model.name), repeated(&model.selector), Split::ALL.map(|split| repeated(split.name())));
        let mut batches = model.predict(
            data,
            |batch| self.is_wanted(batch),
            context,
            |batch, predicted| {
                let rows = batch.len();
                let split = match batch.runs.first() {
                    Some(first) if batch.runs.iter().all(|run| run.split == first.split) => {
                        splits[first.split as usize].slice(0, rows)
                    }
                    _ => batch.split_names(),
                };
                let own = [
                    name.slice(0, rows),
                    selector.slice(0, rows),
                    batch.row_numbers(),
                    split,
                    batch.columns[target].clone(),
                    numbers(predicted),
                ];
                batch.with_columns(
                    own.into_iter()
                        .chain(carried.iter().map(|(position, _)| batch.columns[*position].clone()))
                        .collect(),
                )
            },
        )?;
        let seconds = numbers(vec![model.seconds + began.elapsed().as_secs_f64(); longest]);
        batches.iter_mut().for_each(|batch| batch.columns.push(seconds.slice(0, batch.rows.len())));
        Ok(batches)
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
        let (data, Models { target, models }) = (context.data()?, context.model()?);
        let own_target = &data.schema().target().map_err(anyhow::Error::msg)?.name;
        ensure!(own_target == target, "the model predicts `{target}`, but the data's target is `{own_target}`");
        let target = data.number_position(target)?;
        context.expect_steps(models.len());
        let batches =
            models.iter().map(|model| self.run_model(model, data, target, context).inspect(|_| context.step()));
        Ok(vec![Table::new(output_schema(data.schema()), batches.collect::<Result<Vec<_>>>()?.concat()).into()])
    }
}
