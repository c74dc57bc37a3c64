//! What to take from one file, and how that becomes the columns of the schema.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use arrow::array::{ArrayRef, AsArray, StringArray};
use arrow::datatypes::{DataType, TimestampMicrosecondType};
use sensift_runtime::numbers;
use sensift_scan::{Decoded, Request};
use sensift_schemas::{Column, Role, Schema, repeated};
use serde::{Deserialize, Serialize};

use super::clock::{Memory, TimeSource};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Origin {
    Stored(Request),
    /// Which of the values that the file's path gives.
    Constant(usize),
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct FilePlan {
    /// For each of the schema's columns.
    pub origins: Vec<Origin>,
    /// The time of day, if it has a column of its own.
    pub clock: Option<Request>,
    pub is_absolute: bool,
}

/// Some columns of some rows. The time is as the file has it, until [`Arranged::finish_time`].
pub struct Arranged {
    pub columns: Vec<ArrayRef>,
    time: Option<usize>,
    clock: Option<ArrayRef>,
    is_absolute: bool,
}

impl FilePlan {
    /// For the schema's columns at `positions`.
    pub fn requests_for(&self, schema: &Schema, positions: &[usize]) -> Vec<Request> {
        let stored = positions.iter().filter_map(|&position| match &self.origins[position] {
            Origin::Stored(request) => Some(request),
            Origin::Constant(_) => None,
        });
        let has_time = positions.iter().any(|&position| schema.columns[position].role == Role::Time);
        stored.chain(self.clock.iter().filter(|_| has_time)).cloned().collect()
    }

    /// `decoded` answers [`FilePlan::requests_for`] the same `positions`.
    pub fn arrange(
        &self,
        schema: &Schema,
        positions: &[usize],
        constants: &[String],
        decoded: Decoded,
    ) -> Result<Arranged> {
        let (rows, mut stored) = (decoded.rows, decoded.columns.into_iter());
        let column = |&position: &usize| {
            let Column { data_type, role, .. } = &schema.columns[position];
            Ok(match (&self.origins[position], data_type) {
                (Origin::Constant(at), DataType::Float64) => {
                    numbers(vec![constants[*at].parse().unwrap_or(f64::NAN); rows])
                }
                (Origin::Constant(at), _) => {
                    repeated(&StringArray::from(vec![Some(&*constants[*at]).filter(|it| !it.is_empty())]), 0, rows)?
                }
                (Origin::Stored(_), DataType::Timestamp(_, zone)) if *role != Role::Time => {
                    let times = stored.next().context("a column was not read")?;
                    Arc::new(times.as_primitive::<TimestampMicrosecondType>().clone().with_timezone_opt(zone.clone()))
                }
                (Origin::Stored(_), _) => stored.next().context("a column was not read")?,
            })
        };
        let columns = positions.iter().map(column).collect::<Result<_>>()?;
        let time = positions.iter().position(|&position| schema.columns[position].role == Role::Time);
        Ok(Arranged { columns, time, clock: stored.next(), is_absolute: self.is_absolute })
    }
}

impl Arranged {
    /// Rows must be finished in their order, unless the time needs no memory.
    pub fn finish_time(&mut self, source: Option<&TimeSource>, path: &Path, memory: &mut Memory) -> Result<()> {
        if let Some((source, position)) = source.zip(self.time) {
            self.columns[position] = source
                .finish(&self.columns[position], self.clock.as_ref(), self.is_absolute, memory)
                .with_context(|| format!("{}, column `{}`", path.display(), source.name))?;
        }
        Ok(())
    }
}
