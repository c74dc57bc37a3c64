//! The time column as numbers.

use std::ops::Range;

use anyhow::{Context as _, Result};
use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::Float64Type;
use sensift_runtime::{Table, as_numbers};
use sensift_schemas::{Column, Role};

pub const NO_TIME: &str = "the data has no time column; name one with `time` where it is read";

/// Times as numbers, with NaN where there is none.
pub fn ticks(times: &ArrayRef) -> Result<Vec<f64>> {
    Ok(as_numbers(times)?.as_primitive::<Float64Type>().values().to_vec())
}

/// The time column as numbers, in its own unit.
fn times(table: &Table) -> Result<Option<Vec<f64>>> {
    let Some(position) = table.schema().columns.iter().position(|column| column.role == Role::Time) else {
        return Ok(None);
    };
    let mut times = Vec::with_capacity(table.len());
    for chunk in table.read([0..table.len()].into(), &[position])? {
        times.extend_from_slice(as_numbers(&chunk?.columns[0])?.as_primitive::<Float64Type>().values());
    }
    Ok(Some(times))
}

/// A table's times in ticks, with NaN where a row has none.
pub struct Timeline {
    pub column: Column,
    pub ticks: Vec<f64>,
    pub units: Vec<Range<usize>>,
}

impl Timeline {
    pub fn of(table: &Table) -> Result<Self> {
        let found = table.schema().first(Role::Time).cloned().zip(times(table)?);
        let (column, ticks) = found.context(NO_TIME)?;
        Ok(Self { column, ticks, units: table.unit_rows() })
    }

    /// With each run as a unit, so that no step reaches from one stretch of an excerpt to the next.
    pub fn of_runs(table: &Table) -> Result<Self> {
        Ok(Self { units: table.runs().into_iter().map(|run| run.rows).collect(), ..Self::of(table)? })
    }

    /// Each row of `rows` that has a time, with the step from the last that had one.
    pub fn steps(&self, rows: Range<usize>) -> impl Iterator<Item = (usize, f64)> + '_ {
        let timed = rows.filter(|&row| !self.ticks[row].is_nan());
        timed.clone().zip(timed.skip(1)).map(|(before, row)| (row, self.ticks[row] - self.ticks[before]))
    }

    /// For operators that walk along the clock.
    pub fn ensure_rising(&self) -> Result<()> {
        let falls = self.units.iter().any(|unit| self.steps(unit.clone()).any(|(_, step)| step < 0.0));
        anyhow::ensure!(
            !falls,
            "`{}` starts again within a unit; give each recording a unit of its own",
            self.column.name
        );
        Ok(())
    }
}
