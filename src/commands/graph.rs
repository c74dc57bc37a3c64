//! Draws a plan. Names hold only letters, digits, `_` and `-`, so they need no escaping.

use std::collections::BTreeSet;

use sensift_runtime::{Link, Plan};

use crate::arguments::GraphFormat;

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
    let mut lines = Vec::new();
    for (index, step) in plan.nodes.iter().enumerate().filter(|(_, step)| step.copy == 1) {
        let copies: Vec<&str> =
            plan.nodes.iter().filter(|copy| copy.base == step.base).map(|copy| copy.entry.about.name).collect();
        let ops = copies.iter().copied().collect::<BTreeSet<_>>().into_iter().collect::<Vec<_>>().join(", ");
        let times = if copies.len() > 1 { format!(" x{}", copies.len()) } else { String::new() };
        lines.push(node(id(index), format!("{}: {ops}{times}", step.base)));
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
