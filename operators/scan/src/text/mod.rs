//! Tables written as lines of text.

mod chunks;
mod dialect;
mod header;
mod names;
mod records;
mod rows;
mod sample;
mod source;
mod table;
mod titles;

pub(crate) use chunks::TextChunk;
pub(crate) use records::Dialect;
pub(crate) use rows::Ending;
pub(crate) use sample::uncommented;
pub(crate) use source::Source;
pub(crate) use table::TextTable;
