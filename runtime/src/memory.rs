//! Shares out `--memory`: a quarter for tables that stay in memory, half for scans and fits at work, and the rest for
//! the learners' sample and whatever is small.

use std::collections::HashMap;
use std::sync::{Arc, Condvar, Mutex, PoisonError, Weak};

use arrow::array::Array;

use crate::Value;
use crate::threads::lock;

/// Each column in memory, known by its first array, with its bytes.
type Held = HashMap<usize, (Weak<dyn Array>, u64)>;

pub(crate) struct Memory {
    pub limit: u64,
    most_held: u64,
    held: Mutex<Held>,
    reserved: Mutex<u64>,
    freed: Condvar,
}

/// Bytes set aside until it is dropped.
pub struct Reservation<'a> {
    memory: &'a Memory,
    bytes: u64,
}

impl Memory {
    pub fn new(limit: u64, most_held: Option<u64>) -> Self {
        let most_held = most_held.unwrap_or(limit / 4);
        Self { limit, most_held, held: Mutex::default(), reserved: Mutex::default(), freed: Condvar::new() }
    }

    /// Counts the columns of `output` for as long as any table has them.
    pub fn count(&self, output: &Value) {
        let Value::Table(table) = output else { return };
        let mut held = lock(&self.held);
        let first = table.is_held().then(|| table.batches().next()).flatten();
        for array in first.iter().flat_map(|batch| &batch.columns) {
            held.insert(Arc::as_ptr(array).addr(), (Arc::downgrade(array), (table.len() * size_of::<f64>()) as u64));
        }
    }

    /// How many more bytes of tables may stay in memory.
    pub fn room(&self) -> u64 {
        let mut held = lock(&self.held);
        held.retain(|_, (array, _)| array.strong_count() > 0);
        self.most_held.saturating_sub(held.values().map(|(_, bytes)| bytes).sum())
    }

    /// Waits until `bytes` are free, or nothing else is at work.
    pub fn reserve(&self, bytes: u64) -> Reservation<'_> {
        let reserved = lock(&self.reserved);
        let is_full = |reserved: &mut u64| *reserved > 0 && reserved.saturating_add(bytes) > self.limit / 2;
        *self.freed.wait_while(reserved, is_full).unwrap_or_else(PoisonError::into_inner) += bytes;
        Reservation { memory: self, bytes }
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        *lock(&self.memory.reserved) -= self.bytes;
        self.memory.freed.notify_all();
    }
}
