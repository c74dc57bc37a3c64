use std::collections::BTreeMap;
use std::io::{BufRead, BufWriter, Write};
use std::process::{ChildStdin, Command};
use std::sync::Arc;

use anyhow::{Context as _, Result, bail, ensure};
use arrow::array::{ArrayRef, RecordBatch, new_empty_array};
use arrow::compute::{cast, concat_batches};
use arrow::datatypes::{DataType, Field};
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use schemars::JsonSchema;
use sensift_runtime::{
    About, Batch, Context, Family, FilePath, Mistakes, OneOrMany, Operator, Replay, Table, Value, class_names,
    nan_to_null,
};
use sensift_scan::{Missing, to_numbers};
use sensift_schemas::{Column, Role, Schema, quoted_list};
use serde::{Deserialize, Serialize};

use super::program::{DEFAULT_TIMEOUT, Program, TIMEOUTS};
use crate::columns::find_all;

/// Every message of an Arrow IPC stream starts so.
const CONTINUATION: [u8; 4] = [0xFF; 4];

/// Pipes the data through a program of yours, as Arrow IPC streams on its stdin and stdout. It needs `--allow-external`.
///
/// The program gets every column, and also `row` and `split`. It must return the same rows in the same order. Sensors and
/// features that it leaves out are dropped, and a new column of numbers is a sensor. The time, the unit, and classes
/// stay as they were. The node and those after it are never cached.
///
/// The program is your own logic: nothing stops it from looking ahead, across units, or at test rows.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct External {
    /// The program and its arguments, as a list. No shell reads them.
    command: Vec<Word>,
    /// New columns that are features rather than sensors, each with the sensors that it is computed from.
    #[serde(default)]
    features: BTreeMap<String, OneOrMany<String>>,
    /// Where the program runs. By default, the folder of the pipeline's file.
    #[serde(default = "pipeline_folder")]
    folder: FilePath,
    /// The most seconds that it may take.
    #[serde(default = "default_timeout")]
    timeout: f64,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "each part of the command must be text or a number")]
enum Word {
    Text(String),
    Number(serde_json::Number),
}

fn pipeline_folder() -> FilePath {
    FilePath(".".into())
}

fn default_timeout() -> f64 {
    DEFAULT_TIMEOUT
}

/// What the columns with each row's number and split are called.
fn added_names(schema: &Schema) -> [String; 2] {
    ["row", "split"].map(|name| schema.free_name(name))
}

/// As the program gets it: with null for a missing number, and classes by name.
fn outgoing(schema: &Schema, batch: &Batch) -> Result<RecordBatch> {
    let mut columns: Vec<(String, ArrayRef)> = Vec::new();
    for (column, values) in
        schema.columns.iter().zip(&batch.columns).filter(|(column, _)| column.role != Role::Internal)
    {
        let values =
            if column.classes.is_empty() { nan_to_null(values) } else { class_names(&column.classes, values)? };
        columns.push((column.name.clone(), values));
    }
    columns.extend(added_names(schema).into_iter().zip([batch.row_numbers(), batch.split_names()]));
    let fields: Vec<Field> =
        columns.iter().map(|(name, values)| Field::new(name, values.data_type().clone(), true)).collect();
    let arrays = columns.into_iter().map(|(_, values)| values).collect();
    Ok(RecordBatch::try_new(Arc::new(arrow::datatypes::Schema::new(fields)), arrays)?)
}

fn send(data: &Table, stdin: ChildStdin) -> Result<()> {
    let nothing =
        Batch::new(data.schema().columns.iter().map(|column| new_empty_array(&column.data_type)).collect(), 0);
    let mut writer = StreamWriter::try_new(BufWriter::new(stdin), &outgoing(data.schema(), &nothing)?.schema())?;
    data.batches().try_for_each(|batch| anyhow::Ok(writer.write(&outgoing(data.schema(), batch)?)?))?;
    Ok(writer.into_inner()?.flush()?)
}

fn receive(stdout: &mut impl BufRead, rows: usize) -> Result<RecordBatch> {
    let start = stdout.fill_buf()?;
    ensure!(!start.is_empty(), "wrote nothing to stdout, where an Arrow IPC stream was expected");
    // Arrow would take text for the length of a huge message, and wait for it.
    if !start.iter().zip(CONTINUATION).all(|(&byte, expected)| byte == expected) {
        let start = String::from_utf8_lossy(&start[..start.len().min(60)]);
        bail!("wrote {start:?} to stdout, where an Arrow IPC stream was expected; messages belong on stderr");
    }
    const BROKEN: &str = "wrote a broken Arrow IPC stream";
    let reader = StreamReader::try_new(stdout.by_ref(), None).context(BROKEN)?;
    let (schema, mut batches, mut count) = (reader.schema(), Vec::new(), 0);
    for batch in reader {
        let batch = batch.context(BROKEN)?;
        count += batch.num_rows();
        ensure!(count <= rows, "returned more than the {rows} rows that it was given");
        batches.extend((batch.num_rows() > 0).then_some(batch));
    }
    ensure!(count == rows, "returned {count} rows for the {rows} that it was given; to drop rows, use `sql`");
    Ok(concat_batches(&schema, &batches)?)
}

/// Fails if `answer` cannot be laid beside `data`.
fn verify(answer: &RecordBatch, data: &Table) -> Result<()> {
    let fields = answer.schema_ref().fields();
    for (position, field) in fields.iter().enumerate() {
        let name = field.name();
        ensure!(fields[..position].iter().all(|other| other.name() != name), "returned two columns named `{name}`");
        let had_numbers = data.schema().column(name).is_ok_and(|old| is_rewritable(old) && old.role != Role::Other);
        ensure!(!had_numbers || holds_numbers(field), "returned `{name}` as {}, not as numbers", field.data_type());
    }
    if let Some(returned) = answer.column_by_name(&added_names(data.schema())[0]) {
        let given = arrow::array::UInt64Array::from(data.row_numbers());
        let is_same = cast(returned, &DataType::UInt64).is_ok_and(|returned| *returned == given);
        ensure!(is_same, "changed the order of the rows, or the column `row`");
    }
    Ok(())
}

fn holds_numbers(field: &Field) -> bool {
    field.data_type().is_numeric() || matches!(field.data_type(), DataType::Boolean | DataType::Null)
}

fn is_rewritable(column: &Column) -> bool {
    column.classes.is_empty() && !matches!(column.role, Role::Time | Role::Unit | Role::Internal)
}

impl External {
    fn words(&self) -> Vec<String> {
        let text = |word: &Word| match word {
            Word::Text(text) => text.clone(),
            Word::Number(number) => number.to_string(),
        };
        self.command.iter().map(text).collect()
    }

    fn start(&self) -> Result<Program> {
        let (words, folder) = (self.words(), &self.folder.0);
        let (program, arguments) = words.split_first().context("`command` is empty")?;
        ensure!(folder.is_dir(), "{} is not a folder", folder.display());
        // Systems differ in where a relative path to a program starts from.
        let mut command = Command::new(if program.contains('/') { folder.join(program) } else { program.into() });
        command.args(arguments).current_dir(folder);
        Program::start(command)
    }

    /// What a returned column stands for, unless it is to be ignored.
    fn column(&self, field: &Field, schema: &Schema) -> Option<Column> {
        let name = field.name();
        match (schema.column(name), self.features.get(name)) {
            _ if added_names(schema).contains(name) => None,
            (Ok(old), _) if !is_rewritable(old) => None,
            _ if !holds_numbers(field) => Some(Column::new(name, DataType::Utf8, Role::Other)),
            (_, Some(patterns)) => {
                let sensors = find_all("features", "sensor", patterns, &schema.sensors(), &mut Mistakes::default());
                Some(Column {
                    sensors: sensors.into_iter().map(String::from).collect(),
                    ..Column::number(name, Role::Feature)
                })
            }
            (Ok(old), _) => Some(Column { data_type: DataType::Float64, ..old.clone() }),
            (Err(_), _) => Some(Column::number(name, Role::Sensor)),
        }
    }
}

impl Operator for External {
    const ABOUT: About = About {
        name: "external",
        family: Family::Extend,
        example: "{ op: external, from: parts, with: { command: [cat], timeout: 60 } }",
    };

    fn check(&self, data: Option<&Schema>, mistakes: &mut Mistakes) -> Option<Schema> {
        mistakes.starts(self.words().join(" "));
        if self.words().first().is_none_or(String::is_empty) {
            mistakes.add("command", "`command` needs the name of a program");
        }
        mistakes.within("timeout", self.timeout, TIMEOUTS);
        for sensors in self.features.values() {
            find_all("features", "sensor", sensors, &data?.sensors(), mistakes);
        }
        // Only the program knows its columns.
        None
    }

    fn replay(&self) -> Replay {
        Replay::Again
    }

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        let data = context.data()?;
        let (sent, expected) = (data.clone(), data.clone());
        let answer = self.start()?.exchange(
            self.timeout,
            move |stdin| send(&sent, stdin).map(|()| None),
            move |stdout| {
                receive(stdout, expected.len()).and_then(|answer| verify(&answer, &expected).map(|()| answer))
            },
        )?;
        let is_returned = |name: &str| answer.column_by_name(name).is_some();
        if let Some(absent) = self.features.keys().find(|name| !is_returned(name)) {
            bail!("`features` lists `{absent}`, but the program returned no such column");
        }
        let may_go =
            |column: &Column| matches!(column.role, Role::Sensor | Role::Feature | Role::Estimate | Role::Other);
        let (mut table, mut new) = (data.retain_columns(|old| !may_go(old) || is_returned(&old.name)), Vec::new());
        for (field, values) in answer.schema_ref().fields().iter().zip(answer.columns()) {
            let Some(column) = self.column(field, data.schema()) else { continue };
            let values = match column.data_type {
                DataType::Float64 => to_numbers(values, &Missing::default())?,
                _ => {
                    cast(values, &DataType::Utf8).with_context(|| format!("cannot use the column `{}`", column.name))?
                }
            };
            new.extend(
                (column.role == Role::Sensor && data.schema().column(&column.name).is_err()).then_some(field.name()),
            );
            table = table.with_column(column, &values);
        }
        // A feature whose sensor is gone could never be chosen, so it stands as a sensor itself.
        let mut schema = table.schema().clone();
        for column in schema.columns.iter_mut().filter(|column| column.role == Role::Feature) {
            if !column.comes_from(&table.schema().sensors()) {
                *column = Column::number(&column.name, Role::Sensor);
            }
        }
        if !new.is_empty() {
            context.note(format!("New sensors from `{}`: {}.", self.words().join(" "), quoted_list(&new)));
        }
        Ok(vec![table.with_schema(schema).into()])
    }
}
