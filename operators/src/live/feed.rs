//! From the lines of a stream to rows that know their unit and their gaps.

use std::sync::Arc;

use anyhow::{Context as _, Result, bail, ensure};
use arrow::array::{ArrayRef, AsArray, BooleanArray, Int64Array, StringArray};
use arrow::compute::filter;
use sensift_runtime::{Mistakes, nan_to_null};
use sensift_scan::{DecodedLines, LineFormat, Opening, Overrides};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::layout::{Heading, Layout, Needs};
use super::lines::MOST_LINE_BYTES;
use super::units::{Units, Verdict};
use crate::replay::{Rows, Source, lacking, readings};
use crate::sources::read::clock::Memory;
use crate::timeline::ticks;

const MOST_LINES_ABOVE: usize = 100;
const MOST_UNIT_BYTES: usize = 256;

/// The rows that some lines held.
pub struct Arrivals {
    /// Each row's number, and its unit and time where the stream has them.
    pub keys: Vec<ArrayRef>,
    pub rows: Rows,
    /// Of the columns of `rows`.
    pub names: Vec<String>,
}

/// How far a stream has got.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Position {
    units: Units,
    clock: Memory,
    /// The names of the keys, which a stream that resumes must have too.
    keys: Vec<String>,
}

pub struct Feed {
    needs: Needs,
    source: Source,
    overrides: Overrides,
    most_units: usize,
    /// How many lines came before the header, and the cells of the one most like a header.
    above: (usize, Vec<String>),
    /// The width of the latest of those that was mostly numbers.
    numbers_above: Option<usize>,
    heading: Option<Heading>,
    layout: Option<Layout>,
    failure: Option<anyhow::Error>,
    pub position: Position,
    /// For the user. They are to be taken away after each call.
    pub remarks: Vec<String>,
    pub skipped: u64,
    pub repeats: u64,
}

/// One logger may write the number of its unit as an integer, and another as a float.
fn unit_name(cell: &str) -> &str {
    cell.strip_suffix(".0").filter(|whole| whole.parse::<i64>().is_ok()).unwrap_or(cell)
}

impl Feed {
    pub fn new(needs: Needs, source: Source, most_units: usize) -> Result<Self> {
        let mut mistakes = Mistakes::default();
        let overrides = source.read(Json::Null)?.overrides(&mut mistakes);
        mistakes.into_result()?;
        let (above, position, remarks) = Default::default();
        Ok(Self {
            needs,
            source,
            overrides,
            most_units,
            above,
            numbers_above: None,
            heading: None,
            layout: None,
            failure: None,
            position,
            remarks,
            skipped: 0,
            repeats: 0,
        })
    }

    /// The names of [`Arrivals::keys`], and whether the input is JSON, once those are known.
    pub fn keys(&self) -> Option<(Vec<&'static str>, bool)> {
        let heading = self.heading.as_ref()?;
        Some((heading.keys(self.layout.as_ref())?, heading.format.is_json()))
    }

    pub fn has_time(&self) -> bool {
        self.position.keys.iter().any(|key| key == sensift_schemas::predictions::TIME)
    }

    /// The rows that come next may be ones that have come before.
    pub fn expect_repeats(&mut self) {
        self.position.units.expect_repeats();
    }

    pub fn rows(&self) -> u64 {
        self.position.units.rows
    }

    /// Fails if nothing can be read after the rows that were last given.
    pub fn take_failure(&mut self) -> Result<()> {
        self.failure.take().map_or(Ok(()), Err)
    }

    /// Fails if there were lines, and none was a header.
    pub fn ensure_opened(&self) -> Result<()> {
        if self.heading.is_none() && self.above.0 > 0 {
            lacking(&self.needs.names(), &self.above.1)?;
            bail!("the data has no header");
        }
        Ok(())
    }

    /// A title may be mostly numbers, as a station's code and place are. Two such lines of one width are rows.
    fn may_be_title(&mut self, format: &LineFormat, wanted: &[String]) -> bool {
        let width = Some(format.names().len());
        !format.is_json()
            && lacking(wanted, format.names()).is_err()
            && std::mem::replace(&mut self.numbers_above, width) != width
    }

    /// Passes over a line above the header.
    fn pass(&mut self, cells: &[String]) -> Result<bool> {
        let wanted = self.needs.names();
        let merit = |cells: &[String]| (wanted.iter().filter(|it| cells.contains(it)).count(), cells.len());
        if merit(cells) > merit(&self.above.1) {
            self.above.1 = cells.to_vec();
        }
        self.above.0 += 1;
        if self.above.0 >= MOST_LINES_ABOVE {
            self.ensure_opened()?;
        }
        Ok(false)
    }

    /// Learns what it can from a line that comes before the first row, and returns whether it is that row.
    fn open(&mut self, number: u64, line: &[u8], faults: &mut Vec<(u64, String)>) -> Result<bool> {
        let heading = match &self.heading {
            Some(heading) => heading,
            None => {
                let wanted = self.needs.names();
                let (format, is_row) = match Opening::of(line, &wanted, &self.source.headless_names, &self.overrides) {
                    Opening::Header(format) => (format, false),
                    Opening::Row(format) if self.may_be_title(&format, &wanted) => return self.pass(format.names()),
                    Opening::Row(format) => (format, true),
                    Opening::Bad(reason) => return Ok(false).inspect(|_| faults.push((number, reason))),
                    Opening::Words(cells) => return self.pass(&cells),
                };
                if !format.is_json() && lacking(&wanted, format.names()).is_err() {
                    self.ensure_opened()?;
                }
                self.remarks.extend((self.above.0 > 0).then(|| format!("Skipped what stands above line {number}.")));
                let heading = self.heading.insert(Heading::new(format, &self.needs, &self.source, &mut self.remarks)?);
                if !is_row {
                    return Ok(false);
                }
                heading
            }
        };
        let settled = match heading.format.fields(line) {
            Ok(None) => return Ok(false),
            Ok(Some(fields)) => heading.settle(&fields, &self.needs, &self.source)?,
            Err(reason) => Err(reason),
        };
        self.layout = settled.map_err(|reason| faults.push((number, reason))).ok();
        if let Some(keys) = self.layout.as_ref().and_then(|layout| heading.keys(Some(layout))) {
            let known = std::mem::replace(&mut self.position.keys, keys.iter().map(|key| key.to_string()).collect());
            ensure!(
                known.is_empty() || known == keys,
                "the checkpoint is of rows known by {}, and these are known by {}",
                known.join(", "),
                keys.join(", ")
            );
        }
        Ok(self.layout.is_some())
    }

    fn decode(&mut self, lines: &[(u64, &[u8])], faults: &mut Vec<(u64, String)>) -> Result<Arrivals> {
        let (heading, layout) = self.heading.as_mut().zip(self.layout.as_ref()).context("the columns are not known")?;
        let DecodedLines { mut columns, mut numbers, failure } =
            heading.format.decode(lines, &layout.wanted, |number, reason| faults.push((number, reason)));
        self.failure = failure;
        let keys = columns.split_off(layout.readings.len());
        let (unit, time) = keys.split_at(usize::from(layout.has_unit));
        let refuse = |row: usize, reason| faults.extend(numbers[row].take().map(|number| (number, reason)));
        let time = layout.clock.as_ref().map(|it| it.finish(time, &mut self.position.clock, refuse)).transpose()?;
        let (times, units) = (time.as_ref().map(ticks).transpose()?, unit.first().map(|it| it.as_string::<i32>()));

        let (first, forgotten, mut rows) = (self.position.units.rows, self.position.units.forgotten, Rows::default());
        let mut keep = vec![false; numbers.len()];
        for (row, number) in numbers.iter().enumerate().filter_map(|(row, number)| Some((row, (*number)?))) {
            let name = units.map_or("", |units| unit_name(units.value(row)));
            if name.len() > MOST_UNIT_BYTES {
                faults.push((number, format!("its unit is longer than the limit of {MOST_UNIT_BYTES} bytes")));
                continue;
            }
            let time = times.as_ref().map_or(f64::NAN, |times| times[row]);
            match self.position.units.admit(name, time, layout.gap, self.most_units) {
                Verdict::Late => faults.push((number, "it is earlier than the row before it".into())),
                Verdict::Repeat => self.repeats += 1,
                Verdict::Row { unit, start, has_restarted } => {
                    self.remarks.extend(has_restarted.then(|| format!("The clock starts again on line {number}.")));
                    keep[row] = true;
                    rows.extend(1, unit, start);
                }
            }
        }
        if forgotten == 0 && self.position.units.forgotten > 0 {
            let most = self.most_units;
            self.remarks
                .push(format!("There are over {most} units (--max-units), so those silent for longest are forgotten."));
        }

        let mask = keep.contains(&false).then(|| BooleanArray::from(keep));
        let kept = |array: &ArrayRef| mask.as_ref().map_or(Ok(array.clone()), |mask| filter(array, mask));
        for (column, (_, classes)) in columns.iter().zip(&layout.readings) {
            rows.columns.push(readings(&kept(column)?, classes)?);
        }
        let mut keys =
            vec![Arc::new(Int64Array::from_iter_values(first as i64..self.position.units.rows as i64)) as ArrayRef];
        for units in unit {
            keys.push(Arc::new(StringArray::from_iter_values(
                kept(units)?.as_string::<i32>().iter().map(|it| unit_name(it.unwrap_or_default())),
            )));
        }
        keys.extend(time.as_ref().map(kept).transpose()?.as_ref().map(nan_to_null));
        Ok(Arrivals { keys, rows, names: layout.readings.iter().map(|(name, _)| name.clone()).collect() })
    }

    /// The rows of the next `lines`, if they have any.
    pub fn take(&mut self, mut lines: Vec<(u64, &[u8])>) -> Result<Option<Arrivals>> {
        let too_long = |(number, _)| (number, format!("it is longer than the limit of {} MiB", MOST_LINE_BYTES >> 20));
        let mut faults = lines.extract_if(.., |(_, line)| line.len() > MOST_LINE_BYTES).map(too_long).collect();
        let mut lines = &lines[..];
        while let [(number, line), rest @ ..] = lines
            && self.layout.is_none()
            && !self.open(*number, line, &mut faults)?
        {
            lines = rest;
        }
        let arrivals = (!lines.is_empty()).then(|| self.decode(lines, &mut faults)).transpose()?;
        faults.sort();
        self.skipped += faults.len() as u64;
        self.remarks.extend(faults.iter().map(|(number, reason)| format!("Skipped line {number}: {reason}")));
        Ok(arrivals.filter(|arrivals| !arrivals.rows.is_empty()))
    }
}
