//! Plans a pipeline file, and runs a plan into its folder.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use anyhow::Result;
use sensift_runtime::{Action, Finished, Pipeline, Plan, REPORT, Registry, RunFolder, Settings, Stop, execute};
use serde_json::{Value as Json, json};

use super::{WrongUsage, programs};
use crate::arguments::{PipelineFile, Running};
use crate::progress::Progress;
use crate::report;
use crate::summary::{as_json, summarise};

const MOST_THREADS: usize = 1024;

pub fn plan(file: &PipelineFile, registry: &Registry) -> Result<Plan> {
    let pipeline = Pipeline::open(&file.pipeline).map_err(WrongUsage::from)?;
    Ok(file.settings.iter().fold(pipeline, |pipeline, (name, value)| pipeline.set(name, value)).plan(registry)?)
}

/// Plans a pipeline that a command put together.
pub fn plan_document(document: Json, registry: &Registry) -> Result<Plan> {
    // The user never saw this YAML, so its lines would mean nothing to them.
    Pipeline::from_document(document)?.plan(registry).map_err(|found| {
        let mut messages: Vec<String> = found.problems.into_iter().map(|problem| problem.message).collect();
        messages.dedup();
        WrongUsage::from(messages.join("\n"))
    })
}

/// Runs one of the jobs that wrap `read`, with no run folder.
pub fn run_job(op: &str, with: Json, outputs: Json, threads: Option<NonZeroUsize>) -> Result<Finished> {
    let document = json!({ "nodes": { op: { "op": op, "with": with } }, "outputs": outputs });
    let plan = plan_document(document, &sensift_operators::file_jobs())?;
    execute_job(&plan, &job_settings(threads))
}

pub fn job_settings(threads: Option<NonZeroUsize>) -> Settings {
    Settings { threads: thread_count(threads), memory: default_memory(), ..Settings::default() }
}

/// Runs a plan that a command put together, with no run folder.
pub fn execute_job(plan: &Plan, settings: &Settings) -> Result<Finished> {
    stop_on_interrupt(settings.stop.clone())?;
    // The name of a node that the user never wrote would tell them nothing.
    let is_unnamed =
        |error: &anyhow::Error| plan.nodes.len() == 1 || error.to_string().ends_with(&format!("{})", Action::OP));
    execute(plan, settings, &Progress::new(plan.nodes.len())).map_err(|error| match error.source() {
        Some(_) if is_unnamed(&error) => {
            anyhow::anyhow!(error.chain().skip(1).map(ToString::to_string).collect::<Vec<_>>().join(": "))
        }
        _ => error,
    })
}

pub fn thread_count(wanted: Option<NonZeroUsize>) -> usize {
    wanted.map_or_else(|| Settings::default().threads, usize::from).min(MOST_THREADS)
}

fn default_folder(name: &str) -> PathBuf {
    let words: Vec<&str> =
        name.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()).collect();
    Path::new("runs").join(if words.is_empty() {
        "run".into()
    } else {
        words.join("-").chars().take(60).collect::<String>()
    })
}

/// Of the machine's memory or its container's, a quarter is left for everything else.
fn default_memory() -> u64 {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let bytes = system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory);
    if bytes == 0 { u64::MAX } else { bytes / 4 * 3 }
}

/// The first Ctrl-C stops the run tidily, and a second ends the process at once.
pub fn stop_on_interrupt(stop: Stop) -> Result<()> {
    let was_interrupted = AtomicBool::new(false);
    Ok(ctrlc::set_handler(move || {
        if was_interrupted.swap(true, Ordering::Relaxed) {
            std::process::exit(crate::INTERRUPTED.into());
        }
        stop.request();
    })?)
}

pub fn run(mut plan: Plan, running: &Running) -> Result<String> {
    plan.seed = running.seed.unwrap_or(plan.seed);
    let path = running.out.clone().unwrap_or_else(|| default_folder(&plan.name));
    let defaults = Settings::default();
    let _permit = programs::permit(&programs::of_plan(&plan), &running.external, &defaults.stop)?;
    let folder = RunFolder::claim(&path, &plan).map_err(WrongUsage::from)?;
    let settings = Settings {
        threads: thread_count(running.threads),
        memory: running.memory.map_or_else(default_memory, |size| size.as_u64()),
        sample_rows: running.sample_rows.map(usize::from),
        cluster: running.cluster.as_deref().map(|url| super::cluster::connect(url, plan.registry())).transpose()?,
        cache: if running.no_cache { None } else { super::cache::locate()? },
        ..defaults
    };
    stop_on_interrupt(settings.stop.clone())?;
    let finished = execute(&plan, &settings, &Progress::new(plan.nodes.len()))?;
    let (began, shown) = (Instant::now(), finished.previewed()?);
    let mut documents = report::documents(&plan, &shown)?;
    let summary = if running.json {
        let (folder, report_seconds) = (path.to_string_lossy(), began.elapsed().as_secs_f64());
        as_json(&shown, json!({ "folder": folder, "seconds": finished.seconds, "report_seconds": report_seconds }))?
    } else {
        format!("{}Saved to {}\nReport: {}\n", summarise(&shown)?, path.display(), path.join(REPORT).display())
    };
    documents.extend(sensift_operators::replay::lightgbm_texts(&plan, &finished));
    folder.save(&plan, &finished, &documents, &settings)?;
    Ok(summary)
}
