//! What columns mean, and the shape of each result table.

mod arrays;
mod column;
mod messages;
mod record;
mod results;
mod split;

pub use arrays::{Stretches, is_constant, repeated};
pub use column::{Column, Role, Schema};
pub use messages::{counted, quoted_list, unknown};
pub use record::{Cell, Record};
pub use results::*;
pub use split::Split;
