//! From the text of a pipeline to a checked plan.

mod binding;
mod checker;
mod options;
mod params;
mod pipeline;
mod problem;
mod schema;
mod wiring;
mod yaml;

use serde_json::Value as Json;

pub use pipeline::Pipeline;
pub use problem::{Problem, Problems};
pub use schema::json_schema;

use crate::registry::Configured;
use crate::{Entry, Port};

/// A pipeline in which no mistake was found.
pub struct Plan {
    pub name: String,
    pub seed: u64,
    /// Each stands after those that it takes input from.
    pub nodes: Vec<Node>,
    pub outputs: Vec<(String, Vec<Link>)>,
    /// The document with its params filled in and its paths absolute.
    resolved: Json,
}

pub struct Node {
    pub name: String,
    pub entry: Entry,
    /// Several links to one port are stacked into one table.
    pub inputs: Vec<(Port, Vec<Link>)>,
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
    pub fn port(&self, link: Link) -> Port {
        self.nodes[link.node].entry.outputs[link.port]
    }

    pub(crate) fn output_links(&self) -> impl Iterator<Item = Link> {
        self.outputs.iter().flat_map(|(_, links)| links).copied()
    }

    /// The names of the outputs of `node` that something takes.
    pub(crate) fn wanted(&self, node: usize) -> Vec<&'static str> {
        let links = self.nodes.iter().flat_map(Node::links).chain(self.output_links());
        links.filter(|link| link.node == node).map(|link| self.port(link).name).collect()
    }

    /// YAML that repeats this run from any folder.
    pub fn resolved_yaml(&self) -> anyhow::Result<String> {
        let mut document = self.resolved.clone();
        document["seed"] = self.seed.into();
        pipeline::to_yaml(document)
    }
}
