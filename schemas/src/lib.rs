//! What columns mean, and the shape of each result table.

mod arrays;
mod column;
mod record;
mod results;
mod split;
mod suggest;

pub use arrays::{is_constant, repeated};
pub use column::{Column, Role, Schema};
pub use record::{Cell, Record};
pub use results::*;
pub use split::Split;
pub use suggest::{quoted_list, unknown};
