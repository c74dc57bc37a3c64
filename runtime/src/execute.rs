//! Runs a plan: each node on a thread of its own, as soon as its inputs exist.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use anyhow::{Context as _, Result, anyhow, bail};

use crate::context::Resources;
use crate::threads::Threads;
use crate::{Context, Kind, Link, Mistakes, Node, NodeRecord, Observer, Plan, Stop, Stopped, Table, Value};

/// How to run. None of it changes a result.
#[derive(Clone, Debug)]
pub struct Settings {
    pub threads: usize,
    pub batch_rows: usize,
    /// How many bytes a learner may take.
    pub memory: u64,
    pub stop: Stop,
}

impl Default for Settings {
    fn default() -> Self {
        let threads = std::thread::available_parallelism().map_or(1, usize::from);
        Self { threads, batch_rows: 1 << 14, memory: u64::MAX, stop: Stop::default() }
    }
}

/// A run that ended well.
#[derive(Debug)]
pub struct Finished {
    /// The pipeline's `outputs`.
    pub outputs: Vec<(String, Kind, Table)>,
    /// In the plan's order.
    pub nodes: Vec<NodeRecord>,
    pub seconds: f64,
}

/// The outputs of the nodes that have finished, while something still needs them.
struct Results(Vec<Option<Vec<Value>>>);

impl Results {
    fn fetch(&self, links: &[Link]) -> Result<Value> {
        let value = |link: &Link| self.0[link.node].as_ref().and_then(|outputs| outputs.get(link.port));
        let values = links.iter().map(value).collect::<Option<Vec<_>>>().context("a node left out an output")?;
        if let [value] = values[..] {
            return Ok(value.clone());
        }
        let tables = values.iter().filter_map(|value| if let Value::Table(table) = value { Some(table) } else { None });
        Ok(Table::stack(&tables.collect::<Vec<_>>())?.into())
    }
}

pub fn execute(plan: &Plan, settings: &Settings, observer: &dyn Observer) -> Result<Finished> {
    let began = Instant::now();
    let resources = Resources {
        threads: Threads::new(settings.threads, settings.stop.clone()),
        observer,
        seed: plan.seed,
        batch_rows: settings.batch_rows.max(1),
        memory: settings.memory,
        shared: Mutex::default(),
    };
    let mut results = Results(vec![None; plan.nodes.len()]);
    let mut records = vec![NodeRecord::default(); plan.nodes.len()];
    let mut waiting: Vec<usize> = (0..plan.nodes.len()).collect();
    let (report, reports) = crossbeam_channel::bounded(plan.nodes.len());
    let mut failure: Option<anyhow::Error> = None;

    std::thread::scope(|scope| {
        let mut running = 0;
        loop {
            let is_ready =
                |&mut index: &mut usize| plan.nodes[index].links().all(|link| results.0[link.node].is_some());
            for index in waiting.extract_if(.., is_ready) {
                let (node, report, resources) = (&plan.nodes[index], report.clone(), &resources);
                let inputs = node.inputs.iter().map(|(port, links)| Ok((port.name, results.fetch(links)?)));
                let inputs = inputs.collect::<Result<Vec<_>>>();
                scope.spawn(move || {
                    let outcome = inputs.and_then(|inputs| run_node(node, inputs, plan.wanted(index), resources));
                    let _ = report.send((index, outcome));
                });
                running += 1;
            }
            release_unneeded(&mut results, plan, &waiting);
            let Some(Ok((index, outcome))) = (running > 0).then(|| reports.recv()) else { break };
            running -= 1;
            match outcome {
                Ok((outputs, record)) => (results.0[index], records[index]) = (Some(outputs), record),
                Err(error) => {
                    settings.stop.request();
                    waiting.clear();
                    let Node { name, entry, .. } = &plan.nodes[index];
                    let is_cause = !error.is::<Stopped>();
                    failure.get_or_insert(if is_cause {
                        error.context(format!("node `{name}` ({})", entry.about.name))
                    } else {
                        error
                    });
                }
            }
        }
    });
    if let Some(error) = failure {
        return Err(error);
    }
    let output = |(name, links): &(String, Vec<Link>)| match results.fetch(links)? {
        Value::Table(table) => Ok((name.clone(), plan.port(links[0]).kind, table)),
        Value::Model(_) => bail!("output `{name}` is not a table"),
    };
    let outputs = plan.outputs.iter().map(output).collect::<Result<_>>()?;
    Ok(Finished { outputs, nodes: records, seconds: began.elapsed().as_secs_f64() })
}

fn release_unneeded(results: &mut Results, plan: &Plan, waiting: &[usize]) {
    let mut needed = vec![false; plan.nodes.len()];
    let by_nodes = waiting.iter().flat_map(|&index| plan.nodes[index].links());
    by_nodes.chain(plan.output_links()).for_each(|link| needed[link.node] = true);
    for (outputs, _) in results.0.iter_mut().zip(needed).filter(|(_, needed)| !needed) {
        outputs.iter_mut().for_each(Vec::clear);
    }
}

fn run_node(
    node: &Node,
    inputs: Vec<(&'static str, Value)>,
    wanted: Vec<&'static str>,
    resources: &Resources,
) -> Result<(Vec<Value>, NodeRecord)> {
    let context = Context { resources, node: &node.name, inputs, wanted, record: Mutex::default() };
    let run = || {
        context.check_stop()?;
        resources.observer.started(&node.name);
        let began = Instant::now();
        if let Ok(data) = context.data() {
            let mut mistakes = Mistakes::default();
            node.operator.check(Some(data.schema()), &mut mistakes);
            mistakes.into_result()?;
        }
        anyhow::Ok((node.operator.run(&context)?, began.elapsed().as_secs_f64()))
    };
    // A fault in one operator must still stop the other nodes and leave the previous run in place.
    let outcome = catch_unwind(AssertUnwindSafe(|| resources.threads.working(run)));
    resources.observer.finished(&node.name);
    let (outputs, seconds) = outcome.map_err(|_| anyhow!("it hit a fault in the program; please report it"))??;
    let rows = match outputs.first() {
        Some(Value::Table(table)) => table.len(),
        _ => context.data().map_or(0, Table::len),
    };
    let record = context.record.into_inner().unwrap_or_else(PoisonError::into_inner);
    Ok((outputs, NodeRecord { name: node.name.clone(), op: node.entry.about.name, seconds, rows, ..record }))
}
