//! The DAG with its times, and all that is needed to run it again.

use anyhow::Result;
use maud::html;
use sensift_runtime::{Link, Node, NodeRecord};

use crate::report::chart::{Step, graph};
use crate::report::page::Page;
use crate::report::run::{Run, grouped};
use crate::report::sheet::{Sheet, cells, thousands};

/// One for each node of the YAML, however often `for_each` repeats it.
fn steps(run: &Run) -> Vec<Step> {
    let groups = grouped(run.plan.nodes.iter().zip(&run.finished.nodes), |(node, _)| node.base.as_str());
    let step = |(name, repeats): &(&str, Vec<(&Node, &NodeRecord)>)| {
        let ((node, first), count) = (repeats[0], repeats.len());
        let place = |link: Link| groups.iter().position(|(name, _)| *name == run.plan.nodes[link.node].base);
        let mut inputs: Vec<usize> = node.links().filter_map(place).collect();
        inputs.dedup();
        let seconds: f64 = repeats.iter().map(|(_, record)| record.seconds).sum();
        let state = match repeats.iter().filter(|(_, record)| record.cached).count() {
            0 => "computed".into(),
            cached if cached == count => "cached".into(),
            cached => format!("{cached} cached"),
        };
        let name = if count > 1 { format!("{name} × {count}") } else { (*name).into() };
        Step { inputs, cells: [name, first.op.into(), thousands(first.rows), state, format!("{seconds:.3}")], seconds }
    };
    groups.iter().map(step).collect()
}

pub fn write(run: &Run, page: &mut Page) -> Result<()> {
    let caption = format!(
        "Data flows down the lines from the black sources. The run took {:.2} seconds; nodes can run side by side.",
        run.finished.seconds
    );
    page.figure("The pipeline", &caption, graph(["node", "operator", "rows", "cache", "seconds"], &steps(run)));
    let inputs = grouped(run.finished.nodes.iter().flat_map(|node| &node.inputs), |input| &input.path);
    let rows = inputs.iter().map(|(path, same)| cells![*path, same[0].bytes as usize, &same[0].fingerprint]);
    page.table("Inputs", "", Sheet::new(&["file", "bytes", "BLAKE3 fingerprint"], rows));
    let yaml = run.plan.resolved_yaml()?;
    page.add(html! {
        h3 { "The YAML" }
        p {
            "Made by sensift " (env!("CARGO_PKG_VERSION")) " with seed " (run.plan.seed) ". To repeat it, save this as "
            code { "pipeline.yaml" } " and run " code { "sensift run pipeline.yaml" } "."
        }
        pre.pipeline { (yaml) }
    });
    Ok(())
}
