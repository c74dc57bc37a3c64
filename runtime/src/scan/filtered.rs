//! Columns that filters compute, read from any row on.
//!
//! A filter must have seen its unit's earlier rows. So a read starts at the unit's first row or, in a long unit, at
//! the latest checkpoint, where every filter's memory was kept.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::Float64Type;
use serde::{Deserialize, Serialize};

use super::{Below, Chunk, Chunks, Cursor};
use crate::{Program, ProgramState, Run, numbers};

/// What [`ProgramState::memories`] gives.
pub(crate) type Memories = Vec<Vec<u8>>;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct FilteredColumn<P> {
    /// Of one step.
    pub program: P,
    /// The column below for each of its inputs.
    pub inputs: Vec<usize>,
    pub remembers: bool,
    /// One for each checkpoint, if it remembers.
    pub memories: Arc<[Memories]>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Filtered<P> {
    pub columns: Vec<FilteredColumn<P>>,
    pub runs: Arc<[Run]>,
    /// Rising rows, none the first of its unit.
    pub checkpoints: Arc<[usize]>,
}

impl<P> Filtered<P> {
    pub(super) fn convert<Q>(&self, convert: &dyn Fn(&P) -> Result<Q>) -> Result<Filtered<Q>> {
        let column = |FilteredColumn { program, inputs, remembers, memories }: &FilteredColumn<P>| {
            let (inputs, memories) = (inputs.clone(), memories.clone());
            Ok(FilteredColumn { program: convert(program)?, inputs, remembers: *remembers, memories })
        };
        let columns = self.columns.iter().map(column).collect::<Result<_>>()?;
        Ok(Filtered { columns, runs: self.runs.clone(), checkpoints: self.checkpoints.clone() })
    }
}

impl FilteredColumn<Program> {
    /// The values of `rows`, which follow those that `state` has seen, if any. `runs` cover the table.
    /// It takes as many of `inputs` as it has.
    pub fn apply<'a>(
        &self,
        state: &mut ProgramState,
        inputs: &mut impl Iterator<Item = &'a ArrayRef>,
        rows: Range<usize>,
        runs: &[Run],
    ) -> Result<ArrayRef> {
        let whole: Vec<&[f64]> =
            inputs.take(self.inputs.len()).map(|input| &input.as_primitive::<Float64Type>().values()[..]).collect();
        let (mut output, mut pieces) = ([Vec::with_capacity(rows.len())], Vec::new());
        let first = runs.partition_point(|run| run.rows.end <= rows.start);
        for (index, run) in runs.iter().enumerate().skip(first).take_while(|(_, run)| run.rows.start < rows.end) {
            let before = index.checked_sub(1).map(|before| &runs[before]).filter(|_| run.rows.start >= rows.start);
            if let Some(before) = before.filter(|before| before.segment != run.segment) {
                state.cross_gap(before.unit != run.unit);
            }
            let piece = run.rows.start.max(rows.start) - rows.start..run.rows.end.min(rows.end) - rows.start;
            pieces.clear();
            pieces.extend(whole.iter().map(|values| &values[piece.clone()]));
            self.program.apply(state, &pieces, piece.len(), &mut output)?;
        }
        let [output] = output;
        Ok(numbers(output))
    }
}

/// Rows to pass through the filters.
struct Leg {
    rows: Range<usize>,
    /// Those before this only warm the filters up.
    wanted_from: usize,
    /// Whether the filters start anew, and then from which checkpoint.
    restart: Option<Option<usize>>,
}

impl Filtered<Program> {
    fn legs(&self, ranges: Vec<Range<usize>>, remembers: bool) -> Vec<Leg> {
        let mut legs: Vec<Leg> = Vec::new();
        for range in ranges {
            let checkpoint = self.checkpoints.partition_point(|&row| row <= range.start).checked_sub(1);
            let floor = checkpoint.map_or(0, |at| self.checkpoints[at]);
            let earlier = &self.runs[..self.runs.partition_point(|run| run.rows.start <= range.start)];
            let of_unit = |run: &&Run| run.unit == earlier[earlier.len() - 1].unit && run.rows.end > floor;
            let unit_start = earlier.iter().rev().take_while(of_unit).last().map_or(0, |run| run.rows.start);
            let checkpoint = checkpoint.filter(|_| remembers && floor >= unit_start);
            let start = if remembers { unit_start.max(floor) } else { range.start };
            let reached = legs.last().map(|leg| leg.rows.end).filter(|end| (start..=range.start).contains(end));
            let restart = reached.is_none().then_some(checkpoint);
            legs.push(Leg { rows: reached.unwrap_or(start)..range.end, wanted_from: range.start, restart });
        }
        legs
    }

    pub(super) fn read<'a>(
        &'a self,
        below: Below<'a>,
        ranges: Vec<Range<usize>>,
        passed: Vec<usize>,
        own: Vec<usize>,
    ) -> Result<Chunks<'a>> {
        let own: Vec<&FilteredColumn<Program>> = own.into_iter().map(|at| &self.columns[at]).collect();
        let mut legs = self.legs(ranges, own.iter().any(|column| column.remembers));
        let needed: Vec<usize> = passed.iter().chain(own.iter().flat_map(|column| &column.inputs)).copied().collect();
        let mut cursor = Cursor::new(below.read(legs.iter().map(|leg| leg.rows.clone()).collect(), &needed)?);
        let mut states: Vec<ProgramState> = Vec::new();
        legs.reverse();
        let mut next = move || {
            while let Some(leg) = legs.last_mut() {
                if let Some(checkpoint) = leg.restart.take() {
                    states = own.iter().map(|column| column.program.start()).collect();
                    for (state, column) in states.iter_mut().zip(&own).filter(|(_, column)| column.remembers) {
                        checkpoint.map_or(Ok(()), |at| state.restore(&column.memories[at]))?;
                    }
                }
                let is_wanted = leg.rows.start >= leg.wanted_from;
                let Chunk { rows, mut columns } =
                    cursor.take(if is_wanted { leg.rows.end } else { leg.wanted_from } - leg.rows.start)?;
                let inputs = columns.split_off(passed.len());
                let mut inputs = inputs.iter();
                for (state, column) in states.iter_mut().zip(&own) {
                    columns.push(column.apply(
                        state,
                        &mut inputs,
                        leg.rows.start..leg.rows.start + rows,
                        &self.runs,
                    )?);
                }
                leg.rows.start += rows;
                legs.pop_if(|leg| leg.rows.is_empty());
                if is_wanted {
                    return Ok(Some(Chunk { rows, columns }));
                }
            }
            Ok(None)
        };
        Ok(Box::new(std::iter::from_fn(move || next().transpose())))
    }
}
