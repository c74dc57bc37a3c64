//! From the text of a cell to a number or a time, whichever kind of file it came from.

mod column;
mod dates;
mod missing;
mod number;
mod profile;
mod time;

pub(crate) use column::Builder;
pub use column::Request;
pub use dates::DateEvidence;
pub use missing::Missing;
pub(crate) use missing::after_spreadsheet_error;
pub(crate) use number::Marks;
pub(crate) use profile::{Content, Profile, describe};
pub use profile::{Field, Kind, is_number};
