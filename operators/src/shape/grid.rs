//! The limit on the tables that `pivot` and `resample` make.

use anyhow::Result;
use sensift_runtime::Context;

const MOST_GRID_CELLS: f64 = 1e9;

/// Refuses a table that a mistaken option would make enormous.
pub(super) fn check_grid(rows: f64, columns: usize, context: &Context) -> Result<()> {
    // Bookkeeping takes about as much as four columns do.
    let (width, limit) = ((columns + 4) as f64, MOST_GRID_CELLS / (columns + 4) as f64);
    anyhow::ensure!(
        rows <= limit,
        "that makes a grid of {rows:.0} rows; the limit for {columns} columns is {limit:.0}"
    );
    context.ensure_memory((8.0 * rows * width) as u64, format!("a grid of {rows:.0} rows"))
}
