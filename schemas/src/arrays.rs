//! Columns that hold one value for long stretches, as a unit's name does.

use std::iter::repeat_n;

use arrow::array::{Array, ArrayRef, UInt32Array};
use arrow::compute::{partition, take};
use arrow::error::ArrowError;

/// Whether there are several values, all alike to the bit.
pub fn is_constant(array: &dyn Array) -> bool {
    let len = array.len();
    let matches = |start: usize, len: usize| array.slice(0, len).to_data() == array.slice(start, len).to_data();
    // The ends settle most columns at once.
    len > 1 && matches(len - 1, 1) && matches(1, len - 1)
}

/// The value at `row`, `count` times.
pub fn repeated(array: &dyn Array, row: usize, count: usize) -> Result<ArrayRef, ArrowError> {
    take(array, &UInt32Array::from_value(row as u32, count), None)
}

/// A column as one value for each stretch of equal ones.
pub struct Stretches {
    pub values: ArrayRef,
    pub lengths: Vec<usize>,
}

impl Stretches {
    pub fn of(array: &ArrayRef) -> Result<Self, ArrowError> {
        let rows =
            if is_constant(array) { vec![0..array.len()] } else { partition(std::slice::from_ref(array))?.ranges() };
        let firsts = || UInt32Array::from_iter_values(rows.iter().map(|rows| rows.start as u32));
        let values = if rows.len() == array.len() { array.clone() } else { take(array, &firsts(), None)? };
        Ok(Self { values, lengths: rows.iter().map(ExactSizeIterator::len).collect() })
    }

    /// The column again.
    pub fn unrolled(&self) -> Result<ArrayRef, ArrowError> {
        if self.lengths.iter().all(|&length| length == 1) {
            return Ok(self.values.clone());
        }
        let mut places = Vec::with_capacity(self.lengths.iter().sum());
        self.lengths.iter().zip(0..).for_each(|(&length, place)| places.extend(repeat_n(place, length)));
        take(&self.values, &UInt32Array::from(places), None)
    }
}
