pub mod evaluate;
mod groups;
pub mod predict;
pub mod train;
pub mod verdict;
