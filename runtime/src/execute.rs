//! Runs a plan: each node on a thread of its own, as soon as its inputs exist.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use anyhow::{Context as _, Result, anyhow, bail};

use crate::cache::{Entries, Fingerprints, keys};
use crate::context::Resources;
use crate::memory::Memory;
use crate::plan::Assignment;
use crate::stacking::stack;
use crate::threads::Threads;
use crate::{
    Context, Intake, Kind, Link, Mistakes, Node, NodeRecord, Observer, Plan, Port, Settings, Stopped, Table, Value,
};

const NODES_A_THREAD: usize = 3;
const PREVIEW_CELLS: usize = 1 << 23;

/// A run that ended well.
#[derive(Debug)]
pub struct Finished {
    /// The pipeline's `outputs`.
    pub outputs: Vec<(String, Kind, Table)>,
    /// In the plan's order.
    pub nodes: Vec<NodeRecord>,
    pub seconds: f64,
}

impl Finished {
    /// With each output in memory, for a report. Of one that is too large for that, it has an even sample.
    pub fn previewed(&self) -> Result<Self> {
        let preview = |(name, kind, table): &(String, Kind, Table)| {
            Ok((name.clone(), *kind, table.preview((PREVIEW_CELLS / table.schema().columns.len().max(1)).max(1))?))
        };
        let outputs: Vec<_> = self.outputs.iter().map(preview).collect::<Result<_>>()?;
        let mut nodes = self.nodes.clone();
        for ((name, _, whole), (.., part)) in self.outputs.iter().zip(&outputs).filter(|(a, b)| a.2.len() > b.2.len()) {
            let note = format!("The report draws {} of the {} rows of `{name}`.", part.len(), whole.len());
            nodes
                .iter_mut()
                .rfind(|node| !node.is_later_copy)
                .into_iter()
                .for_each(|node| node.notes.push(note.clone()));
        }
        Ok(Self { outputs, nodes, seconds: self.seconds })
    }

    /// The outputs that are result tables of `kind`.
    pub fn tables(&self, kind: &'static str) -> impl Iterator<Item = &Table> {
        self.outputs.iter().filter(move |(_, its, _)| *its == Kind::Results(kind)).map(|(.., table)| table)
    }
}

/// How far a run has got.
struct Progress<'a> {
    plan: &'a Plan,
    /// The outputs of each node that has finished, while something still needs them.
    results: Vec<Option<Vec<Value>>>,
    records: Vec<NodeRecord>,
    /// The nodes that have yet to start.
    waiting: Vec<usize>,
}

impl Progress<'_> {
    /// What `links` carry to a reader with the axes `own`.
    fn fetch(&self, links: &[Link], own: &Assignment) -> Result<Value> {
        let mut parts = Vec::new();
        for link in links {
            match self.results[link.node]
                .as_ref()
                .and_then(|outputs| outputs.get(link.port))
                .context("a node left out an output")?
            {
                Value::Table(table) => parts.push((table, &self.plan.nodes[link.node].axes)),
                model => return Ok(model.clone()),
            }
        }
        Ok(stack(&parts, own)?.into())
    }

    /// For each node, whether a waiting node or the pipeline's outputs take from it.
    fn needed(&self) -> Vec<bool> {
        let mut needed = vec![false; self.plan.nodes.len()];
        let by_nodes = self.waiting.iter().flat_map(|&index| self.plan.nodes[index].links());
        by_nodes.chain(self.plan.output_links()).for_each(|link| needed[link.node] = true);
        needed
    }

    fn release_unneeded(&mut self) {
        for (index, _) in self.needed().into_iter().enumerate().filter(|(_, is_needed)| !is_needed) {
            self.results[index].iter_mut().for_each(Vec::clear);
        }
    }

    /// Goes from the last node to the first, and loads only the tables that something which must run will read.
    fn take_from_cache(
        &mut self,
        entries: &Entries,
        keys: &[blake3::Hash],
        wanted: &[Vec<&str>],
        resources: &Resources,
    ) {
        self.waiting.clear();
        let (mut needed, repeatable) = (self.needed(), self.plan.is_repeatable());
        for (index, node) in self.plan.nodes.iter().enumerate().rev() {
            let began = Instant::now();
            let entry = entries
                .find(&keys[index], &wanted[index])
                .filter(|_| repeatable[index] && resources.threads.stop.check().is_ok());
            self.results[index] = entry
                .as_ref()
                .and_then(|entry| if needed[index] { entries.load(entry).ok() } else { Some(Vec::new()) });
            if let Some(entry) = entry.filter(|_| self.results[index].is_some()) {
                let record = std::mem::take(&mut self.records[index]);
                self.records[index] = NodeRecord { seconds: began.elapsed().as_secs_f64(), ..entry.restore(record) };
                self.results[index].iter().flatten().for_each(|output| resources.memory.count(output));
                resources.observer.finished(&node.name);
            } else {
                self.waiting.push(index);
                node.links().for_each(|link| needed[link.node] = true);
            }
        }
        self.waiting.reverse();
    }

    /// Runs the waiting nodes. `keep` is called, on the node's own thread, once the nodes after it may start.
    fn run(
        &mut self,
        wanted: &[Vec<&'static str>],
        resources: &Resources,
        keep: impl Fn(usize, &[Value], &NodeRecord) + Sync,
    ) -> Result<()> {
        let (plan, (report, reports)) = (self.plan, crossbeam_channel::bounded(self.plan.nodes.len()));
        let (mut running, mut failure) = (0, None);
        std::thread::scope(|scope| {
            loop {
                // With few nodes at a time, the copies that `for_each` makes do not all hold their tables at once.
                while running < NODES_A_THREAD * resources.threads.count() {
                    let is_ready =
                        |&index: &usize| plan.nodes[index].links().all(|link| self.results[link.node].is_some());
                    let Some(index) = self.waiting.iter().rposition(is_ready).map(|at| self.waiting.remove(at)) else {
                        break;
                    };
                    let (node, report, keep, record) =
                        (&plan.nodes[index], report.clone(), &keep, self.records[index].clone());
                    let inputs: Result<_> = node
                        .inputs
                        .iter()
                        .map(|(port, links)| Ok((port.name, self.fetch(links, &node.axes)?)))
                        .collect();
                    scope.spawn(move || {
                        let (seed, wanted, record) = (plan.seed_of(node), wanted[index].clone(), Mutex::new(record));
                        let outcome = inputs.and_then(|inputs| {
                            let intake = node.entry.intake;
                            run_node(
                                node,
                                Context { resources, node: &node.name, seed, intake, inputs, wanted, record },
                            )
                        });
                        let made = outcome.as_ref().ok().cloned();
                        let _ = report.send((index, outcome));
                        made.into_iter().for_each(|(outputs, record)| keep(index, &outputs, &record));
                    });
                    running += 1;
                }
                self.release_unneeded();
                let Some(Ok((index, outcome))) = (running > 0).then(|| reports.recv()) else { break };
                running -= 1;
                match outcome {
                    Ok((outputs, record)) => (self.results[index], self.records[index]) = (Some(outputs), record),
                    Err(error) => {
                        resources.threads.stop.request();
                        self.waiting.clear();
                        failure.get_or_insert(blame(&plan.nodes[index], error));
                    }
                }
            }
        });
        failure.map_or(Ok(()), Err)
    }
}

fn blame(node: &Node, error: anyhow::Error) -> anyhow::Error {
    if error.is::<Stopped>() {
        error
    } else {
        error.context(format!("node `{}` ({})", node.name, node.entry.about.name))
    }
}

pub fn execute(plan: &Plan, settings: &Settings, observer: &dyn Observer) -> Result<Finished> {
    let began = Instant::now();
    let (threads, memory) =
        (Threads::new(settings.threads, settings.stop.clone()), Memory::new(settings.memory, settings.held_bytes));
    let resources =
        Resources { threads, observer, settings, registry: &plan.registry, memory, shared: Mutex::default() };
    let threads = &resources.threads;
    let fingerprint = |node: &Node| {
        let read = || Fingerprints::of(node.operator.files()?, node.operator.remote_files()?, threads);
        read().map_err(|error| blame(node, error))
    };
    let fingerprints: Vec<Fingerprints> =
        threads.working(|| plan.nodes.iter().map(fingerprint).collect::<Result<_>>())?;
    let record = |(node, read): (&Node, &Fingerprints)| NodeRecord {
        name: node.name.clone(),
        op: node.entry.about.name,
        is_later_copy: node.copy > 1,
        inputs: read.files.clone(),
        ..NodeRecord::default()
    };
    let (count, records) = (plan.nodes.len(), plan.nodes.iter().zip(&fingerprints).map(record).collect());
    let mut progress = Progress { plan, results: vec![None; count], records, waiting: (0..count).collect() };

    let (keys, wanted) = (keys(plan, &fingerprints, settings), plan.wanted());
    let entries = settings.cache.as_ref().map(|cache| Entries::new(cache, &plan.registry));
    entries.iter().for_each(|entries| progress.take_from_cache(entries, &keys, &wanted, &resources));
    let files_hold =
        |index: usize| plan.nodes[index].operator.files().is_ok_and(|paths| fingerprints[index].still_hold(&paths));
    let (sources, is_sound): (Vec<usize>, _) =
        ((0..count).filter(|&index| !fingerprints[index].files.is_empty()).collect(), AtomicBool::new(true));
    let repeatable = plan.is_repeatable();
    let outcome = progress.run(&wanted, &resources, |index, outputs, record| {
        // Once a file has changed under the run, its keys no longer say what was read.
        let Some(entries) = entries.as_ref().filter(|_| repeatable[index] && is_sound.load(Ordering::Relaxed)) else {
            return;
        };
        if sources.iter().all(|&source| files_hold(source)) {
            // A cache that cannot be written only costs time.
            let _ = threads.working(|| {
                entries.store(&keys[index], &wanted[index], outputs, record, &|| Ok(settings.stop.check()?))
            });
        } else {
            is_sound.store(false, Ordering::Relaxed);
        }
    });
    let _ = settings.cache.as_ref().map(|cache| cache.shrink_to(cache.most_bytes));
    outcome?;

    let output = |(name, links): &(String, Vec<Link>)| match progress
        .fetch(links, &Vec::new())
        .with_context(|| format!("output `{name}`"))?
    {
        Value::Table(table) => Ok((name.clone(), plan.port(links[0]).kind, table)),
        Value::Model(_) => bail!("output `{name}` is not a table"),
    };
    let outputs = plan.outputs.iter().map(output).collect::<Result<_>>()?;
    Ok(Finished { outputs, nodes: progress.records, seconds: began.elapsed().as_secs_f64() })
}

/// The node's inputs, as its operator can take them.
fn take_in(context: &Context) -> Result<Vec<(&'static str, Value)>> {
    let take = |(port, value): &(&'static str, Value)| match (value, context.intake) {
        (Value::Model(_), _) | (_, Intake::Stream) => Ok((*port, value.clone())),
        (Value::Table(table), Intake::Sample) if *port == Port::DATA.name => Ok((*port, context.sample(table)?.into())),
        (Value::Table(table), _) => Ok((*port, context.hold(table)?.into())),
    };
    context.inputs.iter().map(take).collect()
}

fn run_node(node: &Node, mut context: Context) -> Result<(Vec<Value>, NodeRecord)> {
    let resources = context.resources;
    let run = || {
        context.check_stop()?;
        resources.observer.started(&node.name);
        let began = Instant::now();
        if let Ok(data) = context.data() {
            let mut mistakes = Mistakes::default();
            node.operator.check(Some(data.schema()), &mut mistakes);
            mistakes.into_result()?;
        }
        context.inputs = take_in(&context)?;
        anyhow::Ok((node.operator.run(&context)?, began.elapsed().as_secs_f64()))
    };
    // A fault in one operator must still stop the other nodes and leave the previous run in place.
    let outcome = catch_unwind(AssertUnwindSafe(|| resources.threads.working(run)));
    resources.observer.finished(&node.name);
    let (outputs, seconds) = outcome.map_err(|_| anyhow!("it hit a fault in the program; please report it"))??;
    outputs.iter().for_each(|output| resources.memory.count(output));
    let rows = match outputs.first() {
        Some(Value::Table(table)) => table.len(),
        _ => context.data().map_or(0, Table::len),
    };
    Ok((outputs, NodeRecord { seconds, rows, ..context.record.into_inner().unwrap_or_else(PoisonError::into_inner) }))
}
