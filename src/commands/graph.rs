//! Draws a plan. Names hold only letters, digits, `_` and `-`, so they need no escaping.

use sensift_runtime::{Link, Plan};

use crate::arguments::GraphFormat;

pub fn draw(plan: &Plan, format: GraphFormat) -> String {
    let is_dot = matches!(format, GraphFormat::Dot);
    let node = |id: String, label: String| {
        if is_dot { format!("  {id} [label=\"{label}\"];\n") } else { format!("  {id}[\"{label}\"]\n") }
    };
    let edge = |from: &Link, to: String| {
        let (label, from) = (plan.port(*from).name, from.node);
        if is_dot {
            format!("  n{from} -> {to} [label=\"{label}\"];\n")
        } else {
            format!("  n{from} -->|{label}| {to}\n")
        }
    };
    let mut lines = String::new();
    for (index, step) in plan.nodes.iter().enumerate() {
        lines += &node(format!("n{index}"), format!("{}: {}", step.name, step.entry.about.name));
        lines.extend(step.links().map(|link| edge(&link, format!("n{index}"))));
    }
    for (index, (name, links)) in plan.outputs.iter().enumerate() {
        lines += &node(format!("out{index}"), format!("{name}.parquet"));
        lines.extend(links.iter().map(|link| edge(link, format!("out{index}"))));
    }
    if is_dot { format!("digraph {{\n  node [shape=box];\n{lines}}}\n") } else { format!("flowchart TD\n{lines}") }
}
