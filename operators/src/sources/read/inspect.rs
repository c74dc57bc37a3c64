//! The job behind `sensift inspect`: `read`, and then an account of what it found.

use std::collections::HashSet;

use anyhow::Result;
use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::{DataType, Float64Type, TimestampMicrosecondType};
use arrow::util::display::array_value_to_string;
use schemars::JsonSchema;
use sensift_kernels::extremes::Extremes;
use sensift_runtime::{About, Context, Family, Intake, Mistakes, Operator, Port, Table, Value};
use sensift_scan::{Missing, to_numbers};
use sensift_schemas::{ColumnHealth, Role, Schema, counted};
use serde::Deserialize;

use super::loading::load;
use super::options::Read;
use super::rows::Reader;
use super::sentinels;
use crate::excerpts::stretches;
use crate::span::Span;
use crate::timeline::Timeline;

/// Equal readings in a row are a stuck stretch from this many on, and from ten times the column's usual run, since
/// a slow sensor in a fast log repeats every reading.
const SHORTEST_STUCK: usize = 20;
/// Of an archive that does not fit in memory, so many stretches are looked at.
const STRETCHES: usize = 256;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Inspect {
    read: Read,
}

/// The lengths of the stuck stretches.
fn stuck_stretches(values: &[f64], sentinels: &[f64], table: &Table) -> Vec<usize> {
    let runs = table.runs();
    let stretches = runs.iter().flat_map(|run| values[run.rows.clone()].chunk_by(|a, b| a == b));
    let readings = stretches.filter(|stretch| !stretch[0].is_nan() && !sentinels.contains(&stretch[0]));
    let mut lengths: Vec<usize> = readings.map(<[f64]>::len).collect();
    lengths.sort_unstable();
    let usual = lengths.get(lengths.len() / 2).filter(|_| lengths.len() > SHORTEST_STUCK).unwrap_or(&1);
    lengths.split_off(lengths.partition_point(|&length| length < SHORTEST_STUCK.max(10 * usual)))
}

fn time_range(times: &ArrayRef) -> Result<Option<String>> {
    let ticks = times.as_primitive::<TimestampMicrosecondType>();
    let rows = || (0..ticks.len()).filter(|&row| ticks.is_valid(row));
    let ends = rows().min_by_key(|&row| ticks.value(row)).zip(rows().max_by_key(|&row| ticks.value(row)));
    let Some((first, last)) = ends else { return Ok(None) };
    Ok(Some(format!("{} to {}", array_value_to_string(times, first)?, array_value_to_string(times, last)?)))
}

fn health(table: &Table, position: usize) -> Result<ColumnHealth> {
    let (column, array) = (&table.schema().columns[position], table.column(position)?);
    let role = serde_json::to_value(column.role)?.as_str().unwrap_or_default().to_owned();
    let mut health = ColumnHealth {
        column: column.name.clone(),
        role,
        holds: "number".into(),
        lowest: None,
        highest: None,
        extent: None,
        missing: array.null_count() as f64 / array.len() as f64,
        stuck: Vec::new(),
        sentinels: Vec::new(),
    };
    match column.data_type {
        DataType::Timestamp(..) => (health.holds, health.extent) = ("timestamp".into(), time_range(&array)?),
        DataType::Utf8 => {
            let distinct = array.as_string::<i32>().iter().flatten().collect::<HashSet<_>>().len();
            (health.holds, health.extent) = ("text".into(), Some(counted(distinct, "value")));
        }
        _ => {
            let numbers = to_numbers(&array, &Missing::default())?;
            let values = numbers.as_primitive::<Float64Type>().values();
            let extremes = Extremes::of(values);
            let (lowest, highest) = (extremes.ends[0].value, -extremes.ends[1].value);
            (health.lowest, health.highest) = (lowest <= highest).then_some((lowest, highest)).unzip();
            health.missing = values.iter().filter(|value| value.is_nan()).count() as f64 / values.len() as f64;
            if matches!(column.role, Role::Sensor | Role::Target) {
                health.sentinels = sentinels::find(&extremes).into_iter().map(|(value, _)| value).collect();
                health.stuck = stuck_stretches(values, &health.sentinels, table);
            }
        }
    }
    Ok(health)
}

fn describe_rate(timeline: &Timeline, gap: f64) -> Option<String> {
    let steps = timeline.units.iter().flat_map(|unit| timeline.steps(unit.clone()));
    let steps: Vec<f64> = steps.map(|(_, step)| step).filter(|step| *step >= 0.0).collect();
    let ordinary: Vec<f64> = steps.iter().copied().filter(|step| *step <= gap).collect();
    let spell = |ticks| Span::spell(ticks, &timeline.column);
    let longest = spell(steps.iter().copied().reduce(f64::max)?);
    let mean = spell(ordinary.iter().sum::<f64>() / ordinary.len().max(1) as f64);
    let limit = if gap.is_finite() { format!("; one over {} is a gap", spell(gap)) } else { String::new() };
    let median = spell(sensift_kernels::quantiles::median(steps)?);
    Some(format!("Rate: a row every {mean} on average. The median step is {median} and the longest {longest}{limit}."))
}

impl Operator for Inspect {
    const ABOUT: About = About { name: "inspect", family: Family::Sources, example: "" };
    const INPUTS: &'static [Port] = &[];
    const OUTPUTS: &'static [Port] = &[Port::of::<ColumnHealth>()];
    const INTAKE: Intake = Intake::Stream;

    fn check(&self, _: Option<&Schema>, mistakes: &mut Mistakes) -> Option<Schema> {
        self.read.check(None, mistakes)
    }

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        let reader = Reader::open(&self.read, context)?;
        let mut formats: Vec<String> = reader.archive.files.iter().map(|file| file.description()).collect();
        formats.sort();
        for same in formats.chunk_by(|a, b| a == b) {
            context.note(format!("Read {} as {}.", counted(same.len(), "file"), same[0]));
        }
        let (table, gap) = load(&reader, context)?;
        let units = table.runs().last().map_or(0, |run| run.unit as usize + 1);
        let [rows, units, segments] = [(table.len(), "row"), (units, "unit"), (table.runs().len(), "segment")]
            .map(|(count, thing)| counted(count, thing));
        context.note(format!("There are {rows}, in {units} and {segments}."));
        let is_whole = table.is_held();
        let length =
            (context.memory() / 16).checked_div(table.bytes() / table.len() as u64).unwrap_or(0) as usize / STRETCHES;
        let table = if is_whole {
            table
        } else {
            context.hold(&table.cut_to(&stretches(&table.runs(), STRETCHES, length.max(64)))?)?
        };
        if !is_whole {
            context.note(format!("The rest is of {} rows, in evenly spread stretches.", table.len()));
        }
        let timeline =
            || Ok::<_, anyhow::Error>(if is_whole { Timeline::of(&table)? } else { Timeline::of_runs(&table)? });
        match gap {
            Some(gap) => describe_rate(&timeline()?, gap).into_iter().for_each(|rate| context.note(rate)),
            None => context.note("There is no time column, so rows count as evenly spaced."),
        }
        Ok(vec![context.map(0..table.schema().columns.len(), |position| health(&table, position))?.into()])
    }
}
