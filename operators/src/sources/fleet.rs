//! Tables in the shape of NASA's C-MAPSS data, which `cmapss` reads and `simulate` makes up.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array};
use arrow::datatypes::DataType;
use sensift_kernels::fleet::{Machine, SETTINGS};
use sensift_runtime::{Run, Table, numbers};
use sensift_schemas::{Column, Role, Schema, Split};

pub const SENSORS: usize = 21;
/// The sensors that show wear in a simulated fleet, unless others are named.
pub const DRIVERS: [&str; 8] = ["s11", "s9", "s4", "s12", "s7", "s15", "s2", "s3"];

pub struct Engine {
    pub number: i64,
    pub cycles: Vec<f64>,
    /// The settings, the sensors, and a last column that the source chooses.
    pub columns: Vec<Vec<f64>>,
    pub split: Split,
}

impl Engine {
    /// `last` gives the last column from the cycles that a row has left to failure.
    pub fn simulated(number: usize, machine: Machine, split: Split, last: impl Fn(usize) -> f64) -> Self {
        let Machine { mut columns, life_left } = machine;
        let rows = columns[0].len();
        columns.push((0..rows).rev().map(|to_end| last(to_end + life_left)).collect());
        Self { number: number as i64, cycles: (1..=rows).map(|cycle| cycle as f64).collect(), columns, split }
    }
}

/// The position among the sensors of one named like `s4`.
pub fn sensor_position(name: &str) -> Option<usize> {
    name.strip_prefix('s')?.parse::<usize>().ok()?.checked_sub(1)
}

pub fn schema(sensors: usize, last: Column) -> Schema {
    let names = (1..=SETTINGS)
        .map(|setting| format!("setting{setting}"))
        .chain((1..=sensors).map(|sensor| format!("s{sensor}")));
    let keys = [Column::new("unit", DataType::Int64, Role::Unit), Column::number("cycle", Role::Time)];
    Schema::new(keys.into_iter().chain(names.map(|name| Column::number(name, Role::Sensor))).chain([last]).collect())
}

pub fn table(schema: Schema, engines: &[Engine], batch_rows: usize) -> Table {
    let joined = |column: &dyn Fn(&Engine) -> &[f64]| numbers(engines.iter().map(column).collect::<Vec<_>>().concat());
    let units: Int64Array = engines
        .iter()
        .flat_map(|engine| std::iter::repeat_n(engine.number, engine.cycles.len()))
        .collect::<Vec<_>>()
        .into();
    let readings = (0..schema.columns.len() - 2).map(|position| joined(&|engine| &engine.columns[position]));
    let columns: Vec<ArrayRef> =
        [Arc::new(units), joined(&|engine| &engine.cycles)].into_iter().chain(readings).collect();
    let lives = engines.iter().map(|engine| (engine.cycles.len(), engine.split));
    Table::from_columns(schema, &columns, batch_rows).with_runs(&Run::of_units(lives))
}
