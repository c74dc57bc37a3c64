use std::collections::HashMap;
use std::ops::Range;

use anyhow::{Result, bail, ensure};
use arrow::array::{Array, UInt64Builder};
use arrow::compute::take;
use arrow::datatypes::DataType;
use arrow::util::display::array_value_to_string;
use schemars::JsonSchema;
use sensift_runtime::{About, Context, Family, Mistakes, Operator, Port, Table, Value, nan_to_null};
use sensift_scan::{Missing, to_numbers};
use sensift_schemas::{Column, Role, Schema, counted};
use serde::Deserialize;

use crate::span::Span;
use crate::timeline::Timeline;

const OTHER: Port = Port { name: "other", ..Port::DATA };

/// Adds the columns of a log at another rate: each row gets the latest reading at or before its own time.
///
/// Units are matched by name; a log with no units serves them all. A name that `data` has already gets `suffix`. If
/// both logs have a target, that of `other` is left out.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Align {
    /// An older reading counts as missing, and with `never` none does. By default it is the gap learned from `other`.
    tolerance: Option<Span>,
    /// Tells apart names that both logs have.
    #[serde(default = "other_suffix")]
    suffix: String,
}

fn other_suffix() -> String {
    "_other".into()
}

/// The name of each unit, if the table has units.
fn unit_names(table: &Table, timeline: &Timeline) -> Result<Option<Vec<String>>> {
    let Some(position) = table.schema().columns.iter().position(|column| column.role == Role::Unit) else {
        return Ok(None);
    };
    let column = table.column(position)?;
    Ok(Some(timeline.units.iter().map(|rows| array_value_to_string(&column, rows.start)).collect::<Result<_, _>>()?))
}

/// For each unit of the data, its rows in the other log.
fn partners(data: (&Table, &Timeline), other: (&Table, &Timeline), context: &Context) -> Result<Vec<Range<usize>>> {
    match (unit_names(data.0, data.1)?, unit_names(other.0, other.1)?) {
        (Some(own), Some(others)) => {
            let rows: HashMap<&String, &Range<usize>> = others.iter().zip(&other.1.units).collect();
            let lonely = own.iter().filter(|name| !rows.contains_key(name)).count();
            if lonely > 0 {
                context.note(format!("The other log lacks {}.", counted(lonely, "unit")));
            }
            Ok(own.iter().map(|name| rows.get(name).map_or(0..0, |&rows| rows.clone())).collect())
        }
        _ if other.1.units.len() > 1 => bail!("`other` has several units, but `data` has none to match them to"),
        _ => Ok(vec![0..other.0.len(); data.1.units.len()]),
    }
}

fn ensure_comparable(own: &Column, other: &Column) -> Result<()> {
    let kind = |time: &Column| match &time.data_type {
        DataType::Timestamp(unit, zone) => {
            (Some(*unit), if zone.is_some() { "times with a zone" } else { "times with no zone" })
        }
        _ => (None, "plain numbers"),
    };
    ensure!(
        kind(own) == kind(other),
        "`{}` holds {} and `{}` holds {}; `timezone` or `time_unit`, where they are read, makes them alike",
        own.name,
        kind(own).1,
        other.name,
        kind(other).1
    );
    Ok(())
}

impl Align {
    /// The columns to add, each with its place in `other`.
    fn added(&self, data: &Schema, other: &Schema) -> Result<Vec<(usize, Column)>> {
        let has = |name: &str| data.columns.iter().any(|column| column.name == name);
        let renamed = |name: &String| if has(name) { format!("{name}{}", self.suffix) } else { name.clone() };
        let is_wanted = |column: &Column| match column.role {
            Role::Time | Role::Unit | Role::Internal => false,
            Role::Target | Role::Label | Role::Uncapped | Role::LiveTarget | Role::TargetLag => data.target().is_err(),
            _ => true,
        };
        let mut added = Vec::<(usize, Column)>::new();
        for (position, column) in other.columns.iter().enumerate().filter(|(_, column)| is_wanted(column)) {
            let name = renamed(&column.name);
            ensure!(
                !has(&name) && added.iter().all(|(_, it)| it.name != name),
                "two columns would be named `{name}`; choose another `suffix`"
            );
            added.push((
                position,
                Column { name, sensors: column.sensors.iter().map(renamed).collect(), lag: None, ..column.clone() },
            ));
        }
        Ok(added)
    }
}

impl Operator for Align {
    const ABOUT: About = About {
        name: "align",
        family: Family::Shape,
        example: "{ op: align, from: { data: log, other: slow }, with: { tolerance: 5 } }",
    };
    const INPUTS: &'static [Port] = &[Port::DATA, OTHER];

    fn check(&self, data: Option<&Schema>, mistakes: &mut Mistakes) -> Option<Schema> {
        let time = data?.first(Role::Time)?;
        mistakes.take("tolerance", self.tolerance.as_ref()?.ticks(time));
        None
    }

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        let (data, other) = (context.data()?, context.table(OTHER.name)?);
        let (own, theirs) = (Timeline::of(data)?, Timeline::of(other).map_err(|error| error.context("input `other`"))?);
        ensure_comparable(&own.column, &theirs.column)?;
        own.ensure_rising().and_then(|()| theirs.ensure_rising())?;
        let tolerance = theirs.gap(self.tolerance.as_ref(), context)?;
        let partners = partners((data, &own), (other, &theirs), context)?;
        let sources = |is_reading: &dyn Fn(usize) -> bool| {
            let mut sources = UInt64Builder::with_capacity(data.len());
            for (rows, partner) in own.units.iter().zip(&partners) {
                let readings = partner.clone().filter(|&row| !theirs.ticks[row].is_nan() && is_reading(row));
                let (mut readings, mut latest) = (readings.peekable(), None);
                for &time in &own.ticks[rows.clone()] {
                    while let Some(row) = readings.next_if(|&row| theirs.ticks[row] <= time) {
                        latest = Some(row);
                    }
                    sources.append_option(
                        latest.filter(|&row| time - theirs.ticks[row] <= tolerance).map(|row| row as u64),
                    );
                }
            }
            sources.finish()
        };
        let if_complete = sources(&|_| true);
        let aligned = |(position, column): (usize, Column)| {
            let array = nan_to_null(&other.column(position)?);
            let sources =
                if array.null_count() == 0 { if_complete.clone() } else { sources(&|row| array.is_valid(row)) };
            let taken = take(&array, &sources, None)?;
            let is_number = column.data_type == DataType::Float64;
            let taken = if is_number { to_numbers(&taken, &Missing::default())? } else { taken };
            Ok((column, taken, sources.null_count() < sources.len()))
        };
        let added = context.map(self.added(data.schema(), other.schema())?, aligned)?;
        ensure!(
            added.iter().any(|(.., is_matched)| *is_matched),
            "no reading of `other` comes at or shortly before any row; do the logs cover the same times?"
        );
        Ok(vec![data.with_whole_columns(added.into_iter().map(|(column, values, _)| (column, values))).into()])
    }
}
