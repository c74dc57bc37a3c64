//! Which series each row of a long table belongs to.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use arrow::array::{Array, ArrayRef, AsArray, StringArray};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use sensift_runtime::{Batch, Context, Table};
use sensift_scan::MOST_COLUMNS;

/// Numbers the series in the order in which they first stand. A series is its cells in the columns of names.
#[derive(Default)]
struct Series<'a> {
    keys: Vec<Vec<&'a str>>,
    numbers: HashMap<Vec<&'a str>, u16>,
}

impl<'a> Series<'a> {
    fn number(&mut self, key: Vec<&'a str>) -> Result<u16> {
        if let Some(&number) = self.numbers.get(&key) {
            return Ok(number);
        }
        ensure!(self.keys.len() < MOST_COLUMNS, "there are more series than the limit of {MOST_COLUMNS} columns");
        let number = u16::try_from(self.keys.len())?;
        self.keys.push(key.clone());
        self.numbers.insert(key, number);
        Ok(number)
    }

    /// With the number of each row's.
    fn of_batch(columns: &'a [ArrayRef]) -> Result<(Self, Vec<u16>)> {
        let columns: Vec<&StringArray> = columns.iter().map(|column| column.as_string()).collect();
        let key =
            |row: usize| columns.iter().map(move |&column| if column.is_null(row) { "" } else { column.value(row) });
        let (mut series, mut of_row) = (Self::default(), Vec::<u16>::with_capacity(columns[0].len()));
        // Series mostly take turns, so the row that followed the last one's series before saves a look-up.
        let mut followers = Vec::new();
        for row in 0..columns[0].len() {
            followers.resize(series.keys.len(), 0);
            let guess = of_row.last().map(|&last| std::mem::replace(&mut followers[usize::from(last)], row));
            of_row.push(match guess.filter(|&guess| key(guess).eq(key(row))) {
                Some(guess) => of_row[guess],
                None => series.number(key(row).collect())?,
            });
        }
        Ok((series, of_row))
    }
}

fn series_name(key: &[&str]) -> String {
    // A channel number that was read as a sensor would be spelt 3.0.
    let whole = |part: &&str| part.strip_suffix(".0").filter(|it| it.parse::<i64>().is_ok()).unwrap_or(part).to_owned();
    let parts: Vec<String> = key.iter().filter(|part| !part.is_empty()).map(whole).collect();
    if parts.is_empty() { "unnamed".into() } else { parts.join("_") }
}

/// The names of the series, and which one each row is of.
pub fn find_series(data: &Table, names: &[&str], context: &Context) -> Result<(Vec<String>, Vec<u16>)> {
    let position = |name: &&str| data.schema().position(name).map_err(anyhow::Error::msg);
    let positions: Vec<usize> = names.iter().map(position).collect::<Result<_>>()?;
    let spelt = |batch: &Batch| positions.iter().map(|&at| Ok(cast(&batch.columns[at], &DataType::Utf8)?)).collect();
    let batches: Vec<Vec<ArrayRef>> = context.map(data.batches(), spelt)?;
    let (mut series, mut of_row) = (Series::default(), Vec::with_capacity(data.len()));
    context.stream(
        &batches,
        |columns| Series::of_batch(columns),
        |(own, rows)| {
            let numbers: Vec<u16> = own.keys.into_iter().map(|key| series.number(key)).collect::<Result<_>>()?;
            of_row.extend(rows.into_iter().map(|own| numbers[usize::from(own)]));
            Ok(())
        },
    )?;
    Ok((series.keys.iter().map(|key| series_name(key)).collect(), of_row))
}
