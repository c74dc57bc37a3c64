//! The operators that a program knows.

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use schemars::generate::SchemaSettings;
use sensift_schemas::{Schema, unknown};
use serde_json::Value as Json;

use crate::{
    About, Context, FilePath, FilterKind, InputFile, Intake, Mistakes, Operator, PassKind, Port, QueryText, Replay,
    SourceKind, Value,
};

/// An [`Operator`] with its options set and its type forgotten.
pub(crate) trait Configured: Send + Sync {
    fn files(&self) -> Result<Vec<PathBuf>>;
    fn remote_files(&self) -> Result<Vec<InputFile>>;
    fn check(&self, data: Option<&Schema>, mistakes: &mut Mistakes) -> Option<Schema>;
    fn replay(&self) -> Replay;
    fn run(&self, context: &Context) -> Result<Vec<Value>>;
}

impl<T: Operator> Configured for T {
    fn files(&self) -> Result<Vec<PathBuf>> {
        Operator::files(self)
    }

    fn remote_files(&self) -> Result<Vec<InputFile>> {
        Operator::remote_files(self)
    }

    fn check(&self, data: Option<&Schema>, mistakes: &mut Mistakes) -> Option<Schema> {
        Operator::check(self, data, mistakes)
    }

    fn replay(&self) -> Replay {
        Operator::replay(self)
    }

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        Operator::run(self, context)
    }
}

type Refusal = serde_path_to_error::Error<serde_json::Error>;

/// One operator, as the registry holds it.
#[derive(Clone, Copy)]
pub struct Entry {
    pub about: About,
    pub inputs: &'static [Port],
    pub outputs: &'static [Port],
    pub gathers: bool,
    pub intake: Intake,
    filters: &'static [FilterKind],
    passes: &'static [PassKind],
    sources: &'static [SourceKind],
    options_schema: fn() -> Json,
    pub(crate) configure: fn(Json) -> Result<Box<dyn Configured>, Refusal>,
}

impl Entry {
    /// The JSON Schema of the options, with no references.
    pub fn options_schema(&self) -> Json {
        (self.options_schema)()
    }

    pub fn has_option(&self, option: &str) -> bool {
        self.options_schema()["properties"].get(option).is_some()
    }

    pub(crate) fn is_query(&self, option: &str) -> bool {
        self.options_schema()["properties"][option]["format"] == QueryText::FORMAT
    }

    pub(crate) fn is_path(&self, option: &str) -> bool {
        self.options_schema()["properties"][option]["format"] == FilePath::FORMAT
    }
}

#[derive(Clone, Default)]
pub struct Registry {
    entries: Vec<Entry>,
}

impl Registry {
    /// Adds an operator, in place of any of its name.
    pub fn with<T: Operator>(mut self) -> Self {
        self.entries.retain(|entry| entry.about.name != T::ABOUT.name);
        self.entries.push(Entry {
            about: T::ABOUT,
            inputs: T::INPUTS,
            outputs: T::OUTPUTS,
            gathers: T::GATHERS,
            intake: T::INTAKE,
            filters: T::FILTERS,
            passes: T::PASSES,
            sources: T::SOURCES,
            options_schema: || {
                let mut settings = SchemaSettings::draft07();
                (settings.inline_subschemas, settings.meta_schema) = (true, None);
                settings.into_generator().into_root_schema_for::<T>().to_value()
            },
            configure: |options| Ok(Box::new(serde_path_to_error::deserialize::<_, T>(options)?)),
        });
        self.entries.sort_by_key(|entry| entry.about.family);
        self
    }

    /// By family, and within one as they were added.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub fn filter(&self, kind: &str) -> Result<&FilterKind> {
        let found = self.entries.iter().flat_map(|entry| entry.filters).find(|filter| filter.name == kind);
        found.with_context(|| format!("this program has no operator that makes filters of the kind `{kind}`"))
    }

    pub(crate) fn pass(&self, kind: &str) -> Result<PassKind> {
        let mut all = self.entries.iter().flat_map(|entry| entry.passes).chain(crate::passes::PASSES);
        all.find(|pass| pass.name == kind).copied().with_context(|| format!("no operator lists the pass `{kind}`"))
    }

    pub(crate) fn source(&self, kind: &str) -> Result<&SourceKind> {
        let found = self.entries.iter().flat_map(|entry| entry.sources).find(|source| source.name == kind);
        found.with_context(|| format!("no operator lists the source `{kind}`"))
    }

    pub fn find(&self, name: &str) -> Result<&Entry, String> {
        let found = self.entries.iter().find(|entry| entry.about.name.eq_ignore_ascii_case(name));
        found.ok_or_else(|| unknown("operator", name, self.entries.iter().map(|entry| entry.about.name)))
    }
}
