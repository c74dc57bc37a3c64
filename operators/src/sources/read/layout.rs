//! Gives each column of an archive its role.

use std::collections::HashSet;

use arrow::datatypes::{DataType, TimeUnit};
use sensift_runtime::Mistakes;
use sensift_scan::{Field, Kind};
use sensift_schemas::{Column, Role, Schema, unknown};

use super::archive::Archive;
use super::clock::{self, TimeSource};
use super::options::Read;
use crate::columns::find_all;

/// The value of `unit` that makes each file a unit.
pub const FILE_AS_UNIT: &str = "file";
const NO_TIME: &str = "none";

pub struct Layout {
    pub schema: Schema,
    pub unit_is_file: bool,
    pub time: Option<TimeSource>,
    /// The first column, if it may prove to be the time.
    pub time_candidate: Option<String>,
    /// Columns that the user did not leave out, but that cannot be sensors.
    pub unused: Vec<String>,
}

/// The columns that the options name.
struct Named<'a> {
    roles: Vec<(&'a Field, Role)>,
    ignored: HashSet<&'a str>,
    text: HashSet<&'a str>,
    sensors: Option<HashSet<&'a str>>,
}

impl<'a> Named<'a> {
    fn find(read: &Read, fields: &'a [Field], mistakes: &mut Mistakes) -> Self {
        let names: Vec<&str> = fields.iter().map(|field| field.name.as_str()).collect();
        let is_column = |name: &String, keyword: &str| name != keyword || names.contains(&keyword);
        let unit = read.unit.iter().filter(|name| is_column(name, FILE_AS_UNIT)).map(|name| ("unit", name, Role::Unit));
        let joined = [read.time.join(",")];
        let time = if names.contains(&joined[0].as_str()) && read.time.len() > 1 { &joined } else { &read.time[..] };
        let time = time.iter().filter(|name| is_column(name, NO_TIME)).map(|name| ("time", name, Role::Time));
        let mut roles: Vec<(&Field, Role)> = Vec::new();
        for (option, name, role) in
            read.target.iter().map(|name| ("target", name, Role::Target)).chain(unit).chain(time)
        {
            match fields.iter().find(|field| field.name == *name) {
                None => mistakes.add(option, unknown("column", name, names.iter().copied())),
                Some(_) if roles.iter().any(|(other, _)| other.name == *name) => {
                    mistakes.add(option, format!("`{name}` cannot have two roles"))
                }
                Some(field) => roles.push((field, role)),
            }
        }
        let mut matches =
            |option, patterns| find_all(option, "column", patterns, &names, mistakes).into_iter().collect();
        let (ignored, text) = (matches("ignore", &read.ignore), matches("text", &read.text));
        Self { roles, ignored, text, sensors: read.sensors.as_ref().map(|patterns| matches("sensors", patterns)) }
    }

    fn role(&self, name: &str) -> Option<Role> {
        self.roles.iter().find(|(field, _)| field.name == name).map(|(_, role)| *role)
    }
}

/// The type of a column that is only carried along. Further times stay as spelt, so that they can raise no question.
fn carried_type(field: &Field) -> DataType {
    match field.kind {
        Kind::Date | Kind::Timestamp if field.is_typed => {
            DataType::Timestamp(TimeUnit::Microsecond, field.zone.clone())
        }
        Kind::Number => DataType::Float64,
        _ => DataType::Utf8,
    }
}

fn target_column(field: &Field, read: &Read) -> Result<Column, String> {
    let found = match field.kind {
        Kind::Blank | Kind::Number => DataType::Float64,
        Kind::Boolean => DataType::Boolean,
        Kind::Text => DataType::Utf8,
        Kind::Clock | Kind::Date | Kind::Timestamp => DataType::Date32,
    };
    let data_type =
        read.task.target_type(&found).ok_or(format!("the target `{}` does not hold numbers", field.name))?;
    Ok(Column::new(&field.name, data_type, Role::Target))
}

impl Layout {
    pub fn new(read: &Read, archive: &Archive, mistakes: &mut Mistakes) -> Self {
        let (fields, named) = (&archive.fields, Named::find(read, &archive.fields, mistakes));
        let is_listed = |name: &str| read.sensors.iter().any(|sensors| sensors.iter().any(|sensor| sensor == name));
        let is_free = |Field { name, .. }: &&Field| {
            let is_set_aside = named.ignored.contains(name.as_str()) || named.text.contains(name.as_str());
            named.role(name).is_none() && !is_set_aside && !is_listed(name) && !archive.is_partition(name)
        };
        let given: Vec<&Field> = named.roles.iter().filter(|(_, role)| *role == Role::Time).map(|it| it.0).collect();
        let free: Vec<&Field> = fields.iter().filter(is_free).filter(|_| read.time.len() <= given.len()).collect();
        let first = fields.iter().find(|field| named.role(&field.name) != Some(Role::Unit));
        let first = free.first().copied().filter(|field| first.is_some_and(|first| first.name == field.name));
        let is_described = read.time_format.is_some() || read.time_unit.is_some();
        let chosen = clock::choose(&given, &free).or(first.filter(|_| is_described).map(|field| (field, None)));
        let time = chosen.and_then(|(field, clock)| {
            let first_number = mistakes.take("path", archive.files[0].first_number(field))?;
            if archive.is_partition(&field.name) {
                mistakes.add("time", format!("`{}` is a partition, which cannot be the time", field.name));
            }
            mistakes.take("time", TimeSource::new(field, clock, first_number, read))
        });
        let time_candidate =
            first.filter(|field| chosen.is_none() && field.kind == Kind::Number).map(|it| it.name.clone());

        let (mut columns, mut unused) = (Vec::new(), Vec::new());
        for field @ Field { name, kind, .. } in fields {
            let is_number = matches!(kind, Kind::Blank | Kind::Boolean | Kind::Number);
            let is_wanted = !named.ignored.contains(name.as_str())
                && named.sensors.as_ref().is_none_or(|sensors| sensors.contains(name.as_str()));
            let carried = || Column::new(name, carried_type(field), Role::Other);
            match (named.role(name), &time) {
                (_, Some(time)) if time.name == *name => columns.push(Column::new(name, time.data_type(), Role::Time)),
                (_, Some(time)) if time.clock.as_ref() == Some(name) => {}
                (Some(Role::Time), _) => {}
                (Some(Role::Unit), _) => columns.push(Column::new(name, DataType::Utf8, Role::Unit)),
                (Some(_), _) => columns.extend(mistakes.take("target", target_column(field, read))),
                _ if named.text.contains(name.as_str()) => columns.push(Column::new(name, DataType::Utf8, Role::Other)),
                _ if is_wanted && archive.is_partition(name) && !is_listed(name) => columns.push(carried()),
                _ if is_wanted && is_number => columns.push(Column::number(name, Role::Sensor)),
                _ if is_wanted && is_listed(name) => mistakes.add("sensors", format!("`{name}` does not hold numbers")),
                _ if is_wanted => {
                    unused.push(name.clone());
                    columns.push(carried());
                }
                _ if time_candidate.as_ref() == Some(name) => columns.push(Column::number(name, Role::Internal)),
                _ => {}
            }
        }
        let unit_is_file = read.unit.as_deref() == Some(FILE_AS_UNIT) && named.role(FILE_AS_UNIT).is_none();
        columns.extend(unit_is_file.then(|| Column::new(FILE_AS_UNIT, DataType::Utf8, Role::Unit)));
        if let Some((gap, time)) = read.gap.as_ref().zip(columns.iter().find(|column| column.role == Role::Time)) {
            mistakes.take("gap", gap.ticks(time));
        }
        Self { schema: Schema::new(columns), unit_is_file, time, time_candidate, unused }
    }
}
