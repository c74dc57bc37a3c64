//! Draws a plan. Names hold only letters, digits, `_` and `-`, so they need no escaping.

use std::collections::BTreeSet;

use sensift_runtime::{Intake, Kind, Link, Plan};

use crate::arguments::GraphFormat;

/// For each node, where it runs under `--cluster`. Executors scan for it if its data still lies in the archive.
fn places(plan: &Plan) -> Vec<&'static str> {
    let (mut is_scanned, mut places) = (Vec::new(), Vec::new());
    for node in &plan.nodes {
        let mut data = node.links().filter(|link| plan.port(*link).kind == Kind::Data);
        let reads_archive = data.next().map_or(node.inputs.is_empty(), |link| is_scanned[link.node]);
        is_scanned.push(reads_archive && node.entry.intake == Intake::Stream);
        places.push(match node.entry.intake {
            Intake::Stream if reads_archive => "executors",
            Intake::Sample => "client, on a sample",
            _ => "client",
        });
    }
    places
}

pub fn draw(plan: &Plan, format: GraphFormat) -> String {
    let is_dot = matches!(format, GraphFormat::Dot);
    let node = |id: String, label: String| {
        if is_dot { format!("  {id} [label=\"{label}\"];\n") } else { format!("  {id}[\"{label}\"]\n") }
    };
    // The copies that `for_each` makes are drawn as one.
    let id = |node: usize| {
        format!("n{}", plan.nodes.iter().position(|first| first.base == plan.nodes[node].base).unwrap_or(node))
    };
    let edge = |from: &Link, to: String| {
        let (label, from) = (plan.port(*from).name, id(from.node));
        if is_dot {
            format!("  {from} -> {to} [label=\"{label}\"];\n")
        } else {
            format!("  {from} -->|{label}| {to}\n")
        }
    };
    let (mut lines, places) = (Vec::new(), places(plan));
    for (index, step) in plan.nodes.iter().enumerate().filter(|(_, step)| step.copy == 1) {
        let copies: Vec<&str> =
            plan.nodes.iter().filter(|copy| copy.base == step.base).map(|copy| copy.entry.about.name).collect();
        let ops = copies.iter().copied().collect::<BTreeSet<_>>().into_iter().collect::<Vec<_>>().join(", ");
        let times = if copies.len() > 1 { format!(" x{}", copies.len()) } else { String::new() };
        lines.push(node(
            id(index),
            format!("{}: {ops}{times}{}({})", step.base, if is_dot { "\\n" } else { "<br>" }, places[index]),
        ));
        lines.extend(step.links().map(|link| edge(&link, id(index))));
    }
    for (index, (name, links)) in plan.outputs.iter().enumerate() {
        lines.push(node(format!("out{index}"), format!("{name}.parquet")));
        lines.extend(links.iter().map(|link| edge(link, format!("out{index}"))));
    }
    lines.dedup();
    let lines = lines.concat();
    if is_dot { format!("digraph {{\n  node [shape=box];\n{lines}}}\n") } else { format!("flowchart TD\n{lines}") }
}
