//! Limits far above real use, past which a file is refused before it can exhaust the machine.

use anyhow::{Result, ensure};

pub const MOST_COLUMNS: usize = 10_000;
pub(crate) const MOST_LINE_BYTES: usize = 16 << 20;
/// For workbooks and JSON, which are held in memory whole.
const MOST_CELLS: usize = 200_000_000;

pub(crate) fn check_columns(columns: usize) -> Result<()> {
    ensure!(columns <= MOST_COLUMNS, "it has more columns than the limit of {MOST_COLUMNS}");
    Ok(())
}

pub(crate) fn check_line(bytes: usize, line: usize) -> Result<()> {
    ensure!(bytes <= MOST_LINE_BYTES, "line {line} is longer than the limit of {} MiB", MOST_LINE_BYTES >> 20);
    Ok(())
}

pub(crate) fn check_cells(rows: usize, columns: usize) -> Result<()> {
    ensure!(rows.saturating_mul(columns) <= MOST_CELLS, "it has more cells than the limit of {MOST_CELLS}");
    check_columns(columns)
}
