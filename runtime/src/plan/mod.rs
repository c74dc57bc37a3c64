//! From the text of a pipeline to a checked plan.

mod axes;
mod binding;
mod checker;
mod draft;
mod options;
mod params;
mod pipeline;
mod problem;
mod schema;
mod wiring;
mod yaml;

use serde_json::Value as Json;

pub use axes::SEED_AXIS;
pub(crate) use axes::{Assignment, label};
pub use params::axis_placeholder;
pub use pipeline::Pipeline;
pub use problem::{Problem, Problems};
pub use schema::json_schema;

use crate::registry::Configured;
use crate::{Entry, Port, Registry};

pub(crate) fn parse_yaml(text: &str) -> Result<Json, Problem> {
    yaml::parse(text).map(|(document, _)| document)
}

/// A pipeline in which no mistake was found.
pub struct Plan {
    pub name: String,
    pub seed: u64,
    /// Each stands after those that it takes input from.
    pub nodes: Vec<Node>,
    pub outputs: Vec<(String, Vec<Link>)>,
    /// The document with its params filled in and its paths absolute.
    resolved: Json,
    pub(crate) registry: Registry,
}

pub struct Node {
    /// Like `scores[seed=2]` for a copy that `for_each` made.
    pub name: String,
    /// Its name in the YAML.
    pub base: String,
    /// Which copy it is, from 1.
    pub copy: usize,
    pub axes: Vec<(String, Json)>,
    pub entry: Entry,
    pub(crate) options: Json,
    /// Several links to one port are stacked into one table.
    pub inputs: Vec<(Port, Vec<Link>)>,
    /// The programs that it starts, in words.
    pub programs: Vec<String>,
    pub(crate) operator: Box<dyn Configured>,
}

/// One output of one node, by their positions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Link {
    pub node: usize,
    pub port: usize,
}

impl Node {
    pub fn links(&self) -> impl Iterator<Item = Link> {
        self.inputs.iter().flat_map(|(_, links)| links).copied()
    }
}

impl Plan {
    /// The operators that it was planned with.
    pub fn registry(&self) -> &Registry {
        &self.registry
    }

    pub fn port(&self, link: Link) -> Port {
        self.nodes[link.node].entry.outputs[link.port]
    }

    pub(crate) fn output_links(&self) -> impl Iterator<Item = Link> {
        self.outputs.iter().flat_map(|(_, links)| links).copied()
    }

    /// For each node, the names of its outputs that something takes.
    pub(crate) fn wanted(&self) -> Vec<Vec<&'static str>> {
        let mut wanted = vec![Vec::new(); self.nodes.len()];
        self.nodes
            .iter()
            .flat_map(Node::links)
            .chain(self.output_links())
            .for_each(|link| wanted[link.node].push(self.port(link).name));
        wanted
    }

    /// For each node, whether the plan and its files decide its outputs. What another program does is unknown, since it may
    /// read any script, library or file.
    pub fn is_repeatable(&self) -> Vec<bool> {
        let mut repeatable: Vec<bool> = Vec::new();
        for node in &self.nodes {
            repeatable.push(node.programs.is_empty() && node.links().all(|link| repeatable[link.node]));
        }
        repeatable
    }

    pub(crate) fn seed_of(&self, node: &Node) -> u64 {
        node.axes.iter().find(|(axis, _)| axis == SEED_AXIS).and_then(|(_, seed)| seed.as_u64()).unwrap_or(self.seed)
    }

    /// YAML that repeats this run from any folder.
    pub fn resolved_yaml(&self) -> anyhow::Result<String> {
        let mut document = self.resolved.clone();
        document["seed"] = self.seed.into();
        pipeline::to_yaml(document)
    }
}
