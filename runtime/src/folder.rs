//! Writes a run folder whole or not at all, and never at the cost of a file that is not a run's.

use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use sensift_schemas::{ConfusionCell, Record, Role};

use crate::manifest::{Contents, FORMAT_VERSION, Manifest, Output, PROGRAM};
use crate::replay::{learned_file, saved_nodes};
use crate::threads::Threads;
use crate::{Finished, Kind, Plan, Settings, Table};

pub(crate) const MANIFEST: &str = "run.json";
pub(crate) const PIPELINE: &str = "pipeline.yaml";
/// The one document whose name is known before the run.
pub const REPORT: &str = "report.html";

pub(crate) fn table_file(output: &str) -> PathBuf {
    format!("{output}.parquet").into()
}

/// A file of text about a run, such as its report, that is saved with it.
#[derive(Debug)]
pub struct Document {
    pub name: String,
    pub text: String,
}

/// A place that a run may be saved to.
#[derive(Debug)]
pub struct RunFolder {
    path: PathBuf,
}

impl RunFolder {
    /// Refuses, before any work is done, a place where saving `plan` would harm other files.
    pub fn claim(path: &Path, plan: &Plan) -> Result<Self> {
        let folder = Self { path: path.canonicalize().or_else(|_| std::path::absolute(path))? };
        ensure!(
            !std::env::current_dir()?.starts_with(&folder.path),
            "{} is or holds the current folder, which a run cannot replace; choose a folder inside it",
            path.display()
        );
        folder.previous_files(plan, &[])?;
        Ok(folder)
    }

    /// The files of the run that is there now.
    fn previous_files(&self, plan: &Plan, documents: &[Document]) -> Result<Vec<PathBuf>> {
        let shown = self.path.display();
        if self.path.symlink_metadata().is_err() {
            return Ok(Vec::new());
        }
        ensure!(self.path.is_dir(), "{shown} is not a folder; choose another place for the run");
        if fs::read_dir(&self.path).with_context(|| format!("cannot open {shown}"))?.next().is_none() {
            return Ok(Vec::new());
        }
        let contents = fs::read(self.path.join(MANIFEST)).ok().and_then(|json| serde_json::from_slice(&json).ok());
        let Some(Contents { mut files, .. }) = contents.filter(|contents: &Contents| contents.program == PROGRAM)
        else {
            bail!("{shown} holds files that are not a run's; choose a new or empty folder")
        };
        // An edited manifest must not reach outside its folder.
        files.retain(|file| matches!(file.components().collect::<Vec<_>>()[..], [Component::Normal(_)]));
        let tables = plan.outputs.iter().map(|(name, _)| table_file(name));
        let documents = documents.iter().map(|document| document.name.as_str()).chain([REPORT]).map(PathBuf::from);
        for file in tables.chain(documents).chain(plan.nodes.iter().map(learned_file)) {
            let path = self.path.join(&file);
            let is_foreign = path.symlink_metadata().is_ok() && !files.contains(&file);
            ensure!(
                !is_foreign,
                "{} is not a run's file, and this run would overwrite it; move it first",
                path.display()
            );
        }
        Ok(files)
    }

    pub fn save(&self, plan: &Plan, finished: &Finished, documents: &[Document], settings: &Settings) -> Result<()> {
        let save = || {
            let parent = self.path.parent().context("it has no parent folder")?;
            fs::create_dir_all(parent)?;
            let staging = tempfile::Builder::new().prefix(".sensift-").tempdir_in(parent)?;
            let new = staging.path().join("new");
            fs::create_dir(&new)?;
            write_files(&new, plan, finished, documents, settings)?;
            settings.stop.check()?;
            let previous_files = self.previous_files(plan, documents)?;
            ensure_inputs_survive(finished, previous_files.iter().map(|file| self.path.join(file)))?;
            if !self.path.exists() {
                return Ok(fs::rename(&new, &self.path)?);
            }
            // From here the staging folder may hold the user's files, so nothing removes it wholesale.
            self.replace(&staging.keep(), &previous_files)
        };
        save().with_context(|| format!("cannot save the run to {}", self.path.display()))
    }

    /// Swaps the new run in, and carries over whatever the user had added to the previous one.
    fn replace(&self, staging: &Path, previous_files: &[PathBuf]) -> Result<()> {
        let (new, previous) = (staging.join("new"), staging.join("previous"));
        if let Err(error) = fs::rename(&self.path, &previous) {
            fs::remove_dir_all(staging)?;
            return Err(error.into());
        }
        let kept = || format!("the previous run's folder is kept as {}", previous.display());
        if let Err(error) = fs::rename(&new, &self.path) {
            fs::rename(&previous, &self.path).with_context(kept)?;
            fs::remove_dir_all(staging)?;
            return Err(error.into());
        }
        for entry in fs::read_dir(&previous)?.collect::<Result<Vec<_>, _>>()? {
            if previous_files.contains(&entry.file_name().into()) {
                fs::remove_file(entry.path()).with_context(kept)?;
            } else {
                fs::rename(entry.path(), self.path.join(entry.file_name())).with_context(kept)?;
            }
        }
        fs::remove_dir(&previous)?;
        Ok(fs::remove_dir(staging)?)
    }
}

fn ensure_inputs_survive(finished: &Finished, replaced: impl Iterator<Item = PathBuf>) -> Result<()> {
    let replaced: Vec<PathBuf> = replaced.collect();
    for input in finished.nodes.iter().flat_map(|node| &node.inputs) {
        let is_replaced = Path::new(&input.path).canonicalize().is_ok_and(|path| replaced.contains(&path));
        ensure!(!is_replaced, "that would replace {}, which this run reads", input.path);
    }
    Ok(())
}

/// Whether a target has classes shows only in its rows, so a pipeline may ask for a table that then does not apply.
fn is_inapplicable(kind: &Kind, table: &Table) -> bool {
    *kind == Kind::Results(ConfusionCell::KIND) && table.is_empty()
}

fn write_files(
    folder: &Path,
    plan: &Plan,
    finished: &Finished,
    documents: &[Document],
    settings: &Settings,
) -> Result<()> {
    let mut files = vec![PathBuf::from(MANIFEST), PathBuf::from(PIPELINE)];
    fs::write(folder.join(PIPELINE), plan.resolved_yaml()?)?;
    let (threads, mut outputs) = (Threads::new(settings.threads, settings.stop.clone()), Vec::new());
    for (name, kind, table) in finished.outputs.iter().filter(|(_, kind, table)| !is_inapplicable(kind, table)) {
        let table = if *kind == Kind::Data { table.spelled_out()? } else { table.clone() };
        threads.working(|| table.write_parquet(&folder.join(table_file(name)), &threads))?;
        files.push(table_file(name));
        let axes = table.schema().with_roles(&[Role::Axis]).into_iter().map(|column| column.name.clone()).collect();
        outputs.push(Output {
            name: name.clone(),
            kind: if let Kind::Results(kind) = kind { kind } else { "data" }.into(),
            axes,
        });
    }
    for (node, record) in plan.nodes.iter().zip(&finished.nodes) {
        if let Some(state) = &record.learned {
            fs::write(folder.join(learned_file(node)), state)?;
            files.push(learned_file(node));
        }
    }
    for Document { name, text } in documents {
        fs::write(folder.join(name), text)?;
        files.push(name.into());
    }
    let mut listed = std::collections::HashSet::new();
    let manifest = Manifest {
        contents: Contents { program: PROGRAM.into(), files },
        format_version: FORMAT_VERSION,
        version: env!("CARGO_PKG_VERSION"),
        name: &plan.name,
        seed: plan.seed,
        seconds: finished.seconds,
        inputs: finished
            .nodes
            .iter()
            .flat_map(|node| &node.inputs)
            .filter(|input| listed.insert(&input.path))
            .collect(),
        outputs,
        nodes: &finished.nodes,
        replay: saved_nodes(plan, &finished.nodes),
    };
    Ok(fs::write(folder.join(MANIFEST), serde_json::to_string_pretty(&manifest)? + "\n")?)
}
