//! The columns that a layer can add.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use arrow::array::{ArrayRef, AsArray, UInt32Array, UInt64Array};
use arrow::compute::{cast, take};
use arrow::datatypes::{DataType, Float64Type};
use serde::{Deserialize, Serialize};

use super::{Below, Chunk, Chunks, Cursor, Filtered, Packed, Ranges};
use crate::{Program, as_numbers, numbers};

#[derive(Serialize, Deserialize)]
pub(crate) enum Added<P> {
    /// Each row's position.
    Numbers,
    /// A value for each of `stretches`.
    Repeated {
        values: Packed,
        stretches: Ranges,
    },
    /// Each cell of a column below, converted.
    Converted {
        column: usize,
        conversion: Conversion,
    },
    /// The value `rows` later, if that is in the same of `stretches`.
    Ahead {
        column: usize,
        rows: usize,
        stretches: Ranges,
    },
    Filtered(Filtered<P>),
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Conversion {
    Numbers,
    /// To the number that stands for its text, or else NaN.
    Codes(HashMap<String, f64>),
    /// To the name that it counts to.
    Names(Packed),
}

impl Conversion {
    fn apply(&self, cells: &ArrayRef) -> Result<ArrayRef> {
        match self {
            Conversion::Numbers => as_numbers(cells),
            Conversion::Codes(codes) => {
                let code = |cell: Option<&str>| cell.and_then(|cell| codes.get(cell)).copied().unwrap_or(f64::NAN);
                Ok(numbers(cast(cells, &DataType::Utf8)?.as_string::<i32>().iter().map(code).collect()))
            }
            Conversion::Names(names) => Ok(take(&names.0[0], &cast(cells, &DataType::UInt32)?, None)?),
        }
    }
}

/// Makes the values of the next so many rows.
type Maker<'a> = Box<dyn FnMut(usize) -> Result<ArrayRef> + Send + 'a>;

impl<P> Added<P> {
    pub(super) fn width(&self) -> usize {
        if let Added::Filtered(filtered) = self { filtered.columns.len() } else { 1 }
    }

    pub(super) fn convert<Q>(&self, program: &dyn Fn(&P) -> Result<Q>) -> Result<Added<Q>> {
        Ok(match self {
            Added::Numbers => Added::Numbers,
            Added::Repeated { values, stretches } => {
                Added::Repeated { values: values.clone(), stretches: stretches.clone() }
            }
            Added::Converted { column, conversion } => {
                Added::Converted { column: *column, conversion: conversion.clone() }
            }
            Added::Ahead { column, rows, stretches } => {
                Added::Ahead { column: *column, rows: *rows, stretches: stretches.clone() }
            }
            Added::Filtered(filtered) => Added::Filtered(filtered.convert(program)?),
        })
    }
}

/// Follows `ranges`, and gives the pieces of them that the next so many rows are.
fn follow(ranges: &[Range<usize>]) -> impl FnMut(usize) -> Vec<Range<usize>> + use<> {
    let (ranges, mut end): (Ranges, _) = (ranges.iter().cloned().collect(), 0);
    move |rows| {
        end += rows;
        ranges.resolve(end - rows..end).collect()
    }
}

fn ahead<'a>(
    below: Below<'a>,
    ranges: &[Range<usize>],
    column: usize,
    by: usize,
    stretches: &'a Ranges,
) -> Result<Maker<'a>> {
    // Of each piece of a stretch, the later rows that exist, and how many do not.
    let split = move |rows: Range<usize>| {
        let (mut start, mut pieces) = (rows.start, Vec::new());
        let mut reach = stretches.resolve(rows.start..rows.end + by);
        for piece in stretches.resolve(rows) {
            let known = reach.next().map_or(0, |reached| reached.len().saturating_sub(by)).min(piece.len());
            pieces.push((start + by..start + by + known, piece.len() - known));
            start += piece.len();
        }
        pieces
    };
    let later = ranges.iter().cloned().flat_map(split).map(|(later, _)| later).collect();
    let (mut cursor, mut next) = (Cursor::new(below.read(later, &[column])?), follow(ranges));
    Ok(Box::new(move |rows| {
        let mut values = Vec::with_capacity(rows);
        for (later, unknown) in next(rows).into_iter().flat_map(split) {
            if !later.is_empty() {
                let chunk = cursor.take_exactly(later.len())?;
                values.extend_from_slice(chunk.columns[0].as_primitive::<Float64Type>().values());
            }
            values.resize(values.len() + unknown, f64::NAN);
        }
        Ok(numbers(values))
    }))
}

impl Added<Program> {
    /// The `passed` columns from below, and then its `own`.
    pub(super) fn read<'a>(
        &'a self,
        below: Below<'a>,
        ranges: Vec<Range<usize>>,
        passed: Vec<usize>,
        own: Vec<usize>,
    ) -> Result<Chunks<'a>> {
        let mut next = follow(&ranges);
        let mut make: Maker = match self {
            Added::Filtered(filtered) => return filtered.read(below, ranges, passed, own),
            Added::Numbers => Box::new(move |rows| {
                let mut positions = Vec::with_capacity(rows);
                next(rows).into_iter().for_each(|piece| positions.extend(piece.start as u64..piece.end as u64));
                Ok(Arc::new(UInt64Array::from(positions)) as ArrayRef)
            }),
            Added::Repeated { values, stretches } => Box::new(move |rows| {
                let mut indices = Vec::with_capacity(rows);
                for (index, piece) in next(rows).into_iter().flat_map(|piece| stretches.locate(piece)) {
                    indices.resize(indices.len() + piece.len(), index as u32);
                }
                Ok(take(&values.0[0], &UInt32Array::from(indices), None)?)
            }),
            Added::Converted { column, conversion } => {
                let mut cursor = Cursor::new(below.read(ranges.clone(), &[*column])?);
                Box::new(move |rows| conversion.apply(&cursor.take_exactly(rows)?.columns[0]))
            }
            Added::Ahead { column, rows, stretches } => ahead(below, &ranges, *column, *rows, stretches)?,
        };
        let extend = move |chunk: Result<Chunk>| {
            let mut chunk = chunk?;
            chunk.columns.push(make(chunk.rows)?);
            Ok(chunk)
        };
        Ok(Box::new(below.read(ranges, &passed)?.map(extend)))
    }
}
