//! `read`, and the two jobs that share its options: `convert` and `inspect`.

mod archive;
pub(crate) mod clock;
pub mod convert;
pub mod inspect;
mod layout;
mod loading;
mod options;
mod plan;
mod rows;
mod scanned;
mod sentinels;

use anyhow::Result;
use sensift_runtime::{
    About, Context, Family, FilterKind, InputFile, Intake, Mistakes, Operator, PassKind, Port, SourceKind, Value,
};
use sensift_scan::{Listed, find_remote, is_remote};
use sensift_schemas::{Role, Schema};

use super::arrange::Walking;
use super::tally::Tallying;
use super::target;
use crate::segments::{Breaks, SavedGap};
pub use options::Read;
use rows::Reader;

impl Operator for Read {
    const ABOUT: About = About {
        name: "read",
        family: Family::Sources,
        example: "{ op: read, with: { path: logs, target: I4, unit: unit } }",
    };
    const INPUTS: &'static [Port] = &[];
    const INTAKE: Intake = Intake::Stream;
    const SOURCES: &'static [SourceKind] = &[scanned::ARCHIVE];
    const FILTERS: &'static [FilterKind] = &[FilterKind::of::<target::ClassCode>()];
    const PASSES: &'static [PassKind] = &[
        PassKind::of::<Tallying>(),
        PassKind::summary::<Walking>(),
        PassKind::summary::<Breaks>(),
        PassKind::summary::<sentinels::Search>(),
        PassKind::summary::<target::Survey>(),
    ];

    fn files(&self) -> Result<Vec<std::path::PathBuf>> {
        if is_remote(&self.path.0) { Ok(Vec::new()) } else { archive::find_paths(self) }
    }

    fn remote_files(&self) -> Result<Vec<InputFile>> {
        if !is_remote(&self.path.0) {
            return Ok(Vec::new());
        }
        let listed = find_remote(&self.path.0)?;
        let input = |Listed { path, bytes, version }| InputFile {
            path: path.display().to_string(),
            bytes,
            fingerprint: version,
        };
        Ok(archive::in_partitions(self, listed, |file| &file.path)?.into_iter().map(input).collect())
    }

    fn check(&self, _: Option<&Schema>, mistakes: &mut Mistakes) -> Option<Schema> {
        Reader::expected_schema(self, mistakes)
    }

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        let reader = Reader::open(self, context)?;
        reader.note_columns(context);
        let (table, gap) = loading::load(&reader, context)?;
        if let Some((gap, time)) = gap.zip(table.schema().first(Role::Time)) {
            context.save(&SavedGap::new(gap, time, reader.date_order()))?;
        }
        sentinels::check(&table, &reader.archive.files, self, context)?;
        Ok(vec![target::settle(table, self.task, context)?.into()])
    }
}
