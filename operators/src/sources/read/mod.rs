//! `read`, and the two jobs that share its options: `convert` and `inspect`.

mod archive;
mod clock;
pub mod convert;
pub mod inspect;
mod layout;
mod loading;
mod options;
mod rows;
mod sentinels;

use anyhow::Result;
use sensift_runtime::{About, Context, Family, Mistakes, Operator, Port, Value};
use sensift_schemas::Schema;

use super::target;
pub use options::Read;
use rows::Reader;

impl Operator for Read {
    const ABOUT: About = About {
        name: "read",
        family: Family::Sources,
        example: "{ op: read, with: { path: logs, target: I4, unit: unit } }",
    };
    const INPUTS: &'static [Port] = &[];

    fn files(&self) -> Result<Vec<std::path::PathBuf>> {
        archive::find_paths(self)
    }

    fn check(&self, _: Option<&Schema>, mistakes: &mut Mistakes) -> Option<Schema> {
        Reader::expected_schema(self, mistakes)
    }

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        let reader = Reader::open(self, context)?;
        reader.note_columns(context);
        let (table, _) = loading::load(&reader, context)?;
        sentinels::check(&table, self, context)?;
        Ok(vec![target::settle(table, self.task, context)?.into()])
    }
}
