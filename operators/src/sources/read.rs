use std::path::PathBuf;

use anyhow::{Result, ensure};
use arrow::array::{Array, ArrayRef, StringArray};
use arrow::datatypes::DataType;
use schemars::JsonSchema;
use sensift_runtime::{About, Batch, Context, Family, FilePath, Mistakes, OneOrMany, Operator, Port, Table, Value};
use sensift_scan::{DataFile, Field, Missing, find_files};
use sensift_schemas::{Column, Role, Schema, quoted_list, unknown};
use serde::Deserialize;

use super::arrange::{Origins, arrange};
use super::target::{self, Task};
use crate::columns::find_all;

/// The value of `unit` that makes each file a unit.
const FILE_AS_UNIT: &str = "file";

/// Reads CSV or Parquet, and gives each column its role.
///
/// Every column of numbers that has no other role is a sensor. Rows are put in order of unit and time, and keep the
/// row numbers that they had in the files. Infinities count as missing.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Read {
    /// A file, a folder or a glob.
    path: FilePath,
    /// The column to predict.
    target: Option<String>,
    /// Whether the target is a quantity or a class.
    #[serde(default)]
    task: Task,
    /// The column that tells engines, devices or recordings apart, or `file` to make each file a unit.
    unit: Option<String>,
    /// The time column. By default it is a column of timestamps, or else a first column that increases.
    time: Option<String>,
    /// Names or globs of the sensors, if they are not all the remaining columns of numbers.
    sensors: Option<OneOrMany<String>>,
    /// Names or globs of columns to leave out.
    #[serde(default)]
    ignore: OneOrMany<String>,
    /// Numbers or words that stand for a missing value, besides blanks, NA, NaN, null and the like.
    #[serde(default)]
    missing: OneOrMany<Spelling>,
    /// The character between cells of a text file. By default it is detected.
    separator: Option<char>,
}

#[derive(Deserialize, serde::Serialize, JsonSchema)]
#[serde(untagged, expecting = "expected a number or a word")]
enum Spelling {
    Number(f64),
    Word(String),
}

/// The columns to read, as the first file has them.
struct Layout {
    schema: Schema,
    unit_is_file: bool,
    /// The first column, if it may prove to be the time.
    time_candidate: Option<String>,
    /// Columns that the user did not leave out, but that cannot be sensors.
    unused: Vec<String>,
}

impl Read {
    fn open(&self, path: &std::path::Path) -> Result<DataFile> {
        let spell = |spelling: &Spelling| match spelling {
            Spelling::Number(number) => number.to_string(),
            Spelling::Word(word) => word.clone(),
        };
        let separator = self.separator.and_then(|separator| u8::try_from(separator).ok());
        DataFile::open(path, separator, &Missing::new(self.missing.iter().map(spell).collect()))
    }

    fn layout(&self, fields: &[Field], mistakes: &mut Mistakes) -> Layout {
        let names: Vec<&str> = fields.iter().map(|field| field.name.as_str()).collect();
        let unit_is_file = self.unit.as_deref() == Some(FILE_AS_UNIT) && !names.contains(&FILE_AS_UNIT);
        let unit = self.unit.as_ref().filter(|_| !unit_is_file);
        let mut named: Vec<(&str, Role)> = Vec::new();
        for (option, name, role) in [
            ("target", self.target.as_ref(), Role::Target),
            ("unit", unit, Role::Unit),
            ("time", self.time.as_ref(), Role::Time),
        ] {
            match name.map(String::as_str) {
                Some(name) if !names.contains(&name) => {
                    mistakes.add(option, unknown("column", name, names.iter().copied()))
                }
                Some(name) if named.iter().any(|(other, _)| *other == name) => {
                    mistakes.add(option, format!("`{name}` cannot have two roles"))
                }
                name => named.extend(name.map(|name| (name, role))),
            }
        }
        let ignored = find_all("ignore", "column", &self.ignore, &names, mistakes);
        let sensors = self.sensors.as_ref().map(|patterns| find_all("sensors", "column", patterns, &names, mistakes));
        let role_of = |name: &str| named.iter().find(|(other, _)| *other == name).map(|(_, role)| *role);
        let is_listed =
            |name: &str| self.sensors.iter().flat_map(|sensors| sensors.iter()).any(|sensor| sensor == name);

        let mut free =
            fields.iter().filter(|field| role_of(&field.name).is_none() && !ignored.contains(&field.name.as_str()));
        let timestamps = free.clone().find(|field| field.data_type.is_temporal()).filter(|_| self.time.is_none());
        let first = fields.iter().find(|field| role_of(&field.name) != Some(Role::Unit));
        let time_candidate = free.next().filter(|field| Some(*field) == first && field.data_type == DataType::Float64);
        let time_candidate =
            time_candidate.filter(|field| self.time.is_none() && timestamps.is_none() && !is_listed(&field.name));

        let (mut columns, mut unused) = (Vec::new(), Vec::new());
        for field @ Field { name, data_type } in fields {
            let is_number = matches!(data_type, DataType::Float64 | DataType::Boolean);
            let is_wanted = !ignored.contains(&name.as_str())
                && sensors.as_ref().is_none_or(|sensors| sensors.contains(&name.as_str()));
            match role_of(name).or((timestamps == Some(field)).then_some(Role::Time)) {
                Some(Role::Unit) => columns.push(Column::new(name, DataType::Utf8, Role::Unit)),
                Some(Role::Time) if data_type.is_temporal() => {
                    columns.push(Column::new(name, data_type.clone(), Role::Time))
                }
                Some(Role::Time) if is_number => columns.push(Column::number(name, Role::Time)),
                Some(Role::Time) => mistakes
                    .add("time", format!("`{name}` holds neither numbers nor times such as 2024-01-31 13:45:00")),
                Some(role) => match self.task.target_type(data_type) {
                    Some(data_type) => columns.push(Column::new(name, data_type, role)),
                    None => mistakes.add("target", format!("the target `{name}` does not hold numbers")),
                },
                None if is_wanted && is_number => columns.push(Column::number(name, Role::Sensor)),
                None if is_wanted && is_listed(name) => {
                    mistakes.add("sensors", format!("`{name}` does not hold numbers"))
                }
                None if is_wanted => unused.push(name.clone()),
                None if time_candidate == Some(field) => columns.push(Column::number(name, Role::Internal)),
                None => {}
            }
        }
        columns.extend(unit_is_file.then(|| Column::new(FILE_AS_UNIT, DataType::Utf8, Role::Unit)));
        Layout {
            schema: Schema::new(columns),
            unit_is_file,
            time_candidate: time_candidate.map(|field| field.name.clone()),
            unused,
        }
    }
}

/// Reads the columns of `layout` from one file, as a list of arrays for each batch.
fn read_file(file: &DataFile, unit: Option<&str>, layout: &Layout, context: &Context) -> Result<Vec<Vec<ArrayRef>>> {
    let stored = &layout.schema.columns[..layout.schema.columns.len() - usize::from(layout.unit_is_file)];
    let field = |column: &Column| Field { name: column.name.clone(), data_type: column.data_type.clone() };
    let fields: Vec<Field> = stored.iter().map(field).collect();
    context.map(file.scan(&fields, context.batch_rows())?, |chunk| {
        let mut arrays = file.decode(&chunk?, &fields)?;
        let rows = arrays.first().map_or(0, Array::len);
        arrays.extend(unit.map(|name| std::sync::Arc::new(StringArray::from(vec![name; rows])) as ArrayRef));
        Ok(arrays)
    })
}

/// Each file's path from the folder that they all share.
fn short_names(paths: &[PathBuf]) -> Vec<String> {
    let shared = paths[0].ancestors().skip(1).find(|folder| paths.iter().all(|path| path.starts_with(folder)));
    paths
        .iter()
        .map(|path| shared.and_then(|folder| path.strip_prefix(folder).ok()).unwrap_or(path).display().to_string())
        .collect()
}

impl Operator for Read {
    const ABOUT: About = About {
        name: "read",
        family: Family::Sources,
        example: "{ op: read, with: { path: logs, target: I4, unit: unit } }",
    };
    const INPUTS: &'static [Port] = &[];

    fn check(&self, _: Option<&Schema>, mistakes: &mut Mistakes) -> Option<Schema> {
        if self.separator.is_some_and(|separator| !separator.is_ascii()) {
            mistakes.add("separator", "`separator` must be an ASCII character");
        }
        let first = mistakes.take("path", find_files(&self.path.0).and_then(|paths| self.open(&paths[0])))?;
        let mut own = Mistakes::default();
        let layout = self.layout(&first.fields, &mut own);
        // With a role misplaced, every later node would complain of the same thing.
        mistakes.absorb(own).then_some(layout.schema)
    }

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        let paths = find_files(&self.path.0)?;
        let files = context.map(&paths, |path| self.open(path))?;
        let mut mistakes = Mistakes::default();
        let layout = self.layout(&files[0].fields, &mut mistakes);
        mistakes.into_result()?;
        ensure!(
            layout.schema.columns.len() > usize::from(layout.unit_is_file),
            "{} has no column of numbers",
            paths[0].display()
        );
        if !layout.unused.is_empty() {
            context.note(format!("Left out for not holding numbers: {}.", quoted_list(&layout.unused)));
        }
        context.record_inputs(&paths)?;
        context.expect_steps(files.len());
        let contents = context.map(files.iter().zip(short_names(&paths)), |(file, name)| {
            read_file(file, layout.unit_is_file.then_some(&name), &layout, context).inspect(|_| context.step())
        })?;

        let (mut batches, mut starts, mut rows) = (Vec::new(), Vec::new(), 0);
        for file in contents {
            starts.push(rows);
            for columns in file {
                batches.push(Batch::new(columns, rows));
                rows += batches.last().map_or(0, Batch::len);
            }
        }
        ensure!(rows > 0, "{} has no rows", self.path.0.display());
        let locate = |file: usize, row: usize| files[file].locate(row);
        let origins = Origins { paths: &paths, starts: &starts, locate: &locate };
        let table = arrange(Table::new(layout.schema, batches), layout.time_candidate.as_deref(), &origins, context)?;
        if let Some(time) = table.schema().first(Role::Time).filter(|_| self.time.is_none()) {
            context.note(format!("Took `{}` as the time.", time.name));
        }
        Ok(vec![
            target::settle(table.retain_columns(|column| column.role != Role::Internal), self.task, context)?.into(),
        ])
    }
}
