use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, ensure};
use arrow::array::{ArrayRef, StringArray, UInt64Array};
use arrow::datatypes::DataType;
use schemars::JsonSchema;
use sensift_kernels::scores::Outputs;
use sensift_runtime::{
    About, BULKY_PART_ROWS, Batch, Chunk, Context, Family, Intake, Mistakes, OneOrMany, Operator, Packed, Pass,
    PassKind, Port, Run, Table, Value, class_names, nan_to_null, numbers, parts,
};
use sensift_schemas::{Column, Role, Schema, Split, predictions};
use serde::{Deserialize, Serialize};

use crate::completeness::complete_runs;
use crate::models::{Model, Models, prepare, scored_columns};

/// Runs every model of its input on the rows that have a target to compare with.
///
/// A quantity also gets `lower` and `upper`, the ends of its prediction interval, which are empty for baselines. For
/// classes there is a column `probability_CLASS` for each, and for remaining life `actual_uncapped`. Where models learned
/// from a sample, it predicts every test row, and of the others those in the sample.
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

/// But for the seconds, which are known only at the end.
fn output_schema(data: &Schema, target: usize) -> Result<Schema> {
    use predictions::{ACTUAL, LEVEL, LOWER, MODEL, PREDICTED, PROBABILITY, ROW, SELECTOR, SPLIT, UPPER};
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
    let internal = [LEVEL].map(|name| Column::number(name, Role::Internal));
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

/// Runs one model on a table of the columns that it needs.
#[derive(Serialize, Deserialize)]
struct Predicting {
    model: Model,
    inputs: Vec<usize>,
    /// A row is predicted if it has all of these.
    needed: Vec<usize>,
    /// The target, and then what predictions carry.
    passed: Vec<usize>,
    batch_rows: usize,
}

/// A batch of the passed columns and the rows' numbers, and what the model gave for it.
#[derive(Serialize, Deserialize)]
struct Predicted {
    columns: Vec<Packed>,
    runs: Arc<[Run]>,
    outputs: Vec<Vec<f64>>,
}

impl Pass for Predicting {
    const KIND: &'static str = "predictions";
    const IS_BULKY: bool = true;
    type Part = Range<usize>;
    type Output = Vec<Predicted>;

    fn is_local(&self) -> bool {
        self.model.program().is_some()
    }

    fn run(&self, table: &Table, rows: Range<usize>) -> Result<Vec<Predicted>> {
        let mut all = Vec::new();
        for batch in table.read_batches(rows, self.batch_rows)? {
            let batch = batch.and_then(|batch| batch.filter(&batch.complete_rows(&self.needed)))?;
            if batch.is_empty() {
                continue;
            }
            let inputs: Vec<&[f64]> = self.inputs.iter().map(|&position| batch.numbers(position)).collect();
            let outputs = self.model.fit.predict(&inputs, batch.len())?;
            ensure!(outputs.is_finite(), "`{}` overflowed; the data has values too large to model", self.model.name);
            let numbers: ArrayRef = Arc::new(UInt64Array::new(batch.rows.clone(), None));
            let columns = self.passed.iter().map(|&position| batch.columns[position].clone()).chain([numbers]);
            let outputs = match outputs {
                Outputs::Values(values) => vec![values],
                Outputs::Probabilities(classes) => classes,
            };
            all.push(Predicted { columns: columns.map(|it| Packed(vec![it])).collect(), runs: batch.runs, outputs });
        }
        Ok(all)
    }
}

/// Makes the batches of one model's predictions.
struct Labeller<'a> {
    model: &'a Model,
    classes: &'a [String],
    /// Every batch takes a slice of these, so a long table stores each once.
    names: [ArrayRef; 2],
    splits: [ArrayRef; 3],
    blanks: ArrayRef,
    level: ArrayRef,
}

impl<'a> Labeller<'a> {
    fn new(model: &'a Model, classes: &'a [String], rows: usize) -> Self {
        let repeated =
            |text: &str| Arc::new(StringArray::from_iter_values(std::iter::repeat_n(text, rows))) as ArrayRef;
        Self {
            model,
            classes,
            names: [repeated(&model.name), repeated(&model.selector)],
            splits: Split::ALL.map(|split| repeated(split.name())),
            blanks: nan_to_null(&numbers(vec![f64::NAN; rows])),
            level: numbers(vec![model.interval.as_ref().map_or(f64::NAN, |interval| interval.level); rows]),
        }
    }

    fn batch(&self, Predicted { columns, runs, mut outputs }: Predicted) -> Result<Batch> {
        let (rows, columns) = (outputs[0].len(), columns.into_iter().flat_map(|column| column.0).collect());
        let passed = Batch::of_chunk(Chunk { rows, columns }, runs);
        let split = match &passed.runs[..] {
            [first, rest @ ..] if rest.iter().all(|run| run.split == first.split) => {
                self.splits[first.split as usize].slice(0, rows)
            }
            _ => passed.split_names(),
        };
        let outputs =
            if self.classes.is_empty() { Outputs::Values(outputs.remove(0)) } else { Outputs::Probabilities(outputs) };
        let mut columns = vec![self.names[0].slice(0, rows), self.names[1].slice(0, rows), passed.row_numbers(), split];
        columns.extend(answers(self.model, &passed.columns[0], outputs, self.classes, self.blanks.slice(0, rows))?);
        columns.extend(passed.columns[1..].iter().cloned().chain([self.level.slice(0, rows)]));
        Ok(passed.with_columns(columns))
    }
}

/// The predictions of `model`, which is one of `count`, for the rows of `runs`.
fn run_model(model: &Model, count: usize, data: &Table, runs: &[Run], context: &Context) -> Result<Table> {
    let (began, target) = (context.busy_seconds(), data.schema().target().map_err(anyhow::Error::msg)?);
    let position = data.number_position(&target.name)?;
    let passed: Vec<usize> =
        [position].into_iter().chain(carried(data.schema(), position).iter().map(|it| it.0)).collect();
    let (prepared, inputs) = prepare(&model.inputs, data, context)?;
    let positions =
        |names: &[&str]| names.iter().map(|name| prepared.number_position(name)).collect::<Result<Vec<_>>>();
    let (inputs, needed) =
        (positions(&inputs.iter().map(String::as_str).collect::<Vec<_>>())?, positions(&needed(data))?);
    let mut read = [&inputs[..], &needed, &passed].concat();
    read.sort_unstable();
    read.dedup();
    let [inputs, needed, passed] =
        [inputs, needed, passed].map(|own| own.iter().map(|at| read.partition_point(|it| it < at)).collect());
    let (rows, batch_rows) = (prepared.project(&read).cut_to(runs)?, context.batch_rows());
    let (schema, labeller) =
        (output_schema(data.schema(), position)?, Labeller::new(model, &target.classes, batch_rows.min(rows.len())));
    let (mut table, all) = (context.collector_among(count, schema), 0..rows.len());
    let all = parts(all, if rows.is_held() { batch_rows } else { BULKY_PART_ROWS }).collect();
    context.pass(&rows, &Predicting { model: model.clone(), inputs, needed, passed, batch_rows }, all, |batches| {
        batches.into_iter().try_for_each(|predicted| table.push(labeller.batch(predicted)?))
    })?;
    let (table, seconds) =
        (table.finish(), numbers(vec![model.seconds.unwrap_or(0.0) + context.busy_seconds() - began]));
    table.with_repeated(Column::number(predictions::SECONDS, Role::Internal), seconds, [table.len()])
}

fn needed(data: &Table) -> Vec<&str> {
    scored_columns(data.schema()).into_iter().map(|column| column.name.as_str()).collect()
}

impl Predict {
    fn wanted_runs(&self, data: &Table, context: &Context) -> Result<Vec<Run>> {
        let (mut tests, mut others): (Vec<Run>, Vec<Run>) =
            data.runs().into_iter().partition(|run| run.split == Split::Test);
        if let Some(sample) = context.sample_runs(data).filter(|_| !tests.is_empty()) {
            context.note("Every test row is predicted and scored, and of the other rows those in the sample.");
            others = sample.into_iter().filter(|run| run.split != Split::Test).collect();
        }
        if self.last_test_rows && !tests.is_empty() {
            tests = complete_runs(data, &needed(data), context)?
                .into_iter()
                .filter(|run| run.split == Split::Test)
                .collect();
            let last_row = |unit: &[Run]| unit.last().map(|run| Run { rows: run.rows.end - 1..run.rows.end, ..*run });
            tests = tests.chunk_by(|a, b| a.unit == b.unit).filter_map(last_row).collect();
        }
        let mut runs: Vec<Run> =
            tests.into_iter().chain(others).filter(|run| self.splits.contains(&run.split)).collect();
        runs.sort_by_key(|run| run.rows.start);
        Ok(runs)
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
    const INTAKE: Intake = Intake::Stream;
    const PASSES: &'static [PassKind] = &[PassKind::of::<Predicting>()];

    fn check(&self, data: Option<&Schema>, mistakes: &mut Mistakes) -> Option<Schema> {
        mistakes.need(data?.target());
        None
    }

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        let (data, Models { target, classes, models }) = (context.data()?, &context.model()?);
        let own = data.schema().target().map_err(anyhow::Error::msg)?;
        ensure!(own.name == *target, "the model predicts `{target}`, but the data's target is `{}`", own.name);
        ensure!(own.classes == *classes, "the model was fitted to other classes of `{target}` than the data has");
        let runs = self.wanted_runs(data, context)?;
        let tables = context.map(models, |model| run_model(model, models.len(), data, &runs, context))?;
        Ok(vec![Table::stack(&tables.iter().collect::<Vec<_>>())?.into()])
    }
}
