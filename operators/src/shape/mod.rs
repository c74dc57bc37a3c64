pub mod align;
mod grid;
pub mod pivot;
pub mod resample;
mod series;
pub mod split;
pub mod sql;
pub mod subsample;
