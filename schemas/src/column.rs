//! Column roles. They live here rather than in Arrow field metadata, which DataFusion can drop.

use std::collections::HashMap;

use arrow::datatypes::{DataType, Field, SchemaRef};
use serde::{Deserialize, Serialize};

use crate::unknown;

/// What a column is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Time,
    /// Tells engines, devices or recordings apart.
    Unit,
    /// What a model predicts.
    Target,
    /// A target whose earlier values give its present one away, such as remaining life.
    Label,
    /// Remaining life before any cap, where it is known. It is only scored against.
    Uncapped,
    /// The target's own readings, once a horizon has made a later reading the target.
    LiveTarget,
    /// A past value of the target: an input of the model, but never ranked.
    TargetLag,
    /// A reading that selectors rank.
    Sensor,
    /// Given to a model when the sensors that it came from are all chosen. An age or a regime comes from none.
    Feature,
    /// A feature that estimates the target itself, so that a model can start from it.
    Estimate,
    /// Marks the events of a sensor or of the target.
    Event,
    /// Tells apart the copies that `for_each` made.
    Axis,
    /// Carried along and saved, but not modelled.
    Other,
    /// Passed between operators and never saved.
    Internal,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    #[serde(serialize_with = "type_to_text", deserialize_with = "type_from_text")]
    pub data_type: DataType,
    pub role: Role,
    /// The sensors that the values came from. A sensor comes from itself.
    pub sensors: Vec<String>,
    /// How many rows back, if the column is a plain lag of another.
    pub lag: Option<usize>,
    /// The names of the classes, if the values are their positions in this list.
    pub classes: Vec<String>,
}

fn type_to_text<S: serde::Serializer>(data_type: &DataType, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(data_type)
}

fn type_from_text<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<DataType, D::Error> {
    String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
}

impl Column {
    pub fn new(name: impl Into<String>, data_type: DataType, role: Role) -> Self {
        let name = name.into();
        let sensors = if role == Role::Sensor { vec![name.clone()] } else { Vec::new() };
        Self { name, data_type, role, sensors, lag: None, classes: Vec::new() }
    }

    /// A column of `f64`, in which NaN stands for a missing value.
    pub fn number(name: impl Into<String>, role: Role) -> Self {
        Self::new(name, DataType::Float64, role)
    }

    /// Whether it needs no sensor beyond `sensors`.
    pub fn comes_from(&self, sensors: &[impl AsRef<str>]) -> bool {
        self.sensors.iter().all(|needed| sensors.iter().any(|sensor| sensor.as_ref() == needed))
    }

    /// Whether it came from any of `sensors`.
    pub fn needs_any(&self, sensors: &[impl AsRef<str>]) -> bool {
        sensors.iter().any(|sensor| self.sensors.iter().any(|needed| needed == sensor.as_ref()))
    }

    /// A column of numbers computed from this one.
    pub fn derive(&self, name: impl Into<String>, role: Role) -> Self {
        Self { sensors: self.sensors.clone(), ..Self::number(name, role) }
    }
}

/// The columns of a table, in order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    pub columns: Vec<Column>,
}

impl Schema {
    pub fn new(columns: Vec<Column>) -> Self {
        Self { columns }
    }

    /// The names and types alone, with every column free to be null.
    pub fn to_arrow(&self) -> SchemaRef {
        let fields = self.columns.iter().map(|column| Field::new(&column.name, column.data_type.clone(), true));
        arrow::datatypes::Schema::new(fields.collect::<Vec<_>>()).into()
    }

    pub fn position(&self, name: &str) -> Result<usize, String> {
        let names = || self.columns.iter().map(|column| column.name.as_str());
        names().position(|other| other == name).ok_or_else(|| unknown("column", name, names()))
    }

    pub fn column(&self, name: &str) -> Result<&Column, String> {
        self.position(name).map(|position| &self.columns[position])
    }

    pub fn first(&self, role: Role) -> Option<&Column> {
        self.columns.iter().find(|column| column.role == role)
    }

    /// The columns with any of `roles`, ordered by name so that a file's column order changes no result.
    pub fn with_roles(&self, roles: &[Role]) -> Vec<&Column> {
        let mut found: Vec<&Column> = self.columns.iter().filter(|column| roles.contains(&column.role)).collect();
        found.sort_by(|a, b| a.name.cmp(&b.name));
        found
    }

    /// The sensors' names, sorted.
    pub fn sensors(&self) -> Vec<&str> {
        self.with_roles(&[Role::Sensor]).into_iter().map(|column| column.name.as_str()).collect()
    }

    pub fn target(&self) -> Result<&Column, String> {
        self.first(Role::Target)
            .or(self.first(Role::Label))
            .ok_or_else(|| "the data has no target; name one with `target` where it is read".into())
    }

    /// The column of the target's readings as they arrive, which differs from the target under a horizon.
    pub fn live_target(&self) -> Result<&Column, String> {
        match (self.first(Role::LiveTarget), self.target()?) {
            (_, Column { role: Role::Label, name, .. }) => Err(format!(
                "`{name}` is a label, so its earlier values would give the answer away; use no target lags"
            )),
            (live, target) => Ok(live.unwrap_or(target)),
        }
    }

    /// Adds `column`, in place of any column of its name, and returns where it stands.
    pub fn put(&mut self, column: Column) -> usize {
        let position = self.columns.iter().position(|other| other.name == column.name);
        match position {
            Some(position) => self.columns[position] = column,
            None => self.columns.push(column),
        }
        position.unwrap_or(self.columns.len() - 1)
    }

    /// [`Schema::put`] for each of `columns`, in time that does not grow with the square of their number.
    pub fn put_all(&mut self, columns: impl IntoIterator<Item = Column>) -> Vec<usize> {
        let mut positions: HashMap<String, usize> =
            self.positions().into_iter().map(|(name, position)| (name.to_owned(), position)).collect();
        let put = |column: Column| {
            let position = *positions.entry(column.name.clone()).or_insert(self.columns.len());
            match self.columns.get_mut(position) {
                Some(replaced) => *replaced = column,
                None => self.columns.push(column),
            }
            position
        };
        columns.into_iter().map(put).collect()
    }

    /// For looking many names up.
    pub fn positions(&self) -> HashMap<&str, usize> {
        self.columns.iter().enumerate().rev().map(|(position, column)| (column.name.as_str(), position)).collect()
    }

    /// A name like `wanted` that no column has.
    pub fn free_name(&self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        while self.columns.iter().any(|column| column.name == name) {
            name.push('_');
        }
        name
    }
}
