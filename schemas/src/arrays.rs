//! Columns that hold one value throughout, as a unit's name does for long stretches.

use arrow::array::{Array, ArrayRef, UInt32Array};
use arrow::compute::take;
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
