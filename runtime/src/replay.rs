//! What a run folder keeps of the way from the source to each model, so that new data can take it too.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::{Kind, Node, NodeRecord, Plan, Port};

/// What becomes of a node when a saved model that stands behind it is given new data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Replay {
    /// The model cannot be used on new data.
    Never,
    /// It changes no value that a model reads, so it is passed over.
    Unchanged,
    /// The filters that it saved are applied.
    Filters,
    /// So too, and each segment loses the rows that the slowest of them needs to warm up.
    WarmRows,
    /// A row that lacks a reading is dropped, and ends its segment.
    CompleteRows,
    /// It learns nothing, and runs again on the whole of the new table, which rules out a stream.
    Again,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Learned {
    pub file: PathBuf,
    /// The BLAKE3 hash of the content.
    pub fingerprint: String,
}

/// A node that holds models, or that their data passed through.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SavedNode {
    pub name: String,
    pub op: String,
    /// The node that its data came from.
    pub from: Option<String>,
    pub with: Json,
    pub replay: Replay,
    pub holds_models: bool,
    pub learned: Option<Learned>,
}

/// The node whose table `node` takes as its data, if there is just one.
fn parent(node: &Node) -> Option<usize> {
    match node.inputs.iter().find(|(port, _)| port.name == Port::DATA.name)?.1[..] {
        [only] => Some(only.node),
        _ => None,
    }
}

fn replay_of(node: &Node) -> Replay {
    match node.operator.replay() {
        _ if node.entry.inputs.is_empty() => Replay::Unchanged,
        _ if parent(node).is_none() => Replay::Never,
        // New data is one table.
        Replay::Again if node.links().count() > 1 => Replay::Never,
        declared => declared,
    }
}

impl Node {
    pub fn gives_models(&self) -> bool {
        self.entry.outputs.iter().any(|port| port.kind == Kind::Model)
    }

    /// How the names of its files in a run folder start.
    pub fn file_stem(&self) -> String {
        if self.axes.is_empty() { self.base.clone() } else { format!("{}.{}", self.base, self.copy) }
    }
}

pub(crate) fn learned_file(node: &Node) -> PathBuf {
    format!("{}.learned.json", node.file_stem()).into()
}

/// In the plan's order.
pub(crate) fn saved_nodes(plan: &Plan, records: &[NodeRecord]) -> Vec<SavedNode> {
    let (mut is_on_the_way, mut saved) = (vec![false; plan.nodes.len()], Vec::new());
    for (index, (node, record)) in plan.nodes.iter().zip(records).enumerate().rev() {
        let holds_models = record.learned.is_some() && node.gives_models();
        if holds_models || is_on_the_way[index] {
            parent(node).into_iter().for_each(|parent| is_on_the_way[parent] = true);
            let learned = |state: &String| Learned {
                file: learned_file(node),
                fingerprint: blake3::hash(state.as_bytes()).to_string(),
            };
            saved.push(SavedNode {
                name: node.name.clone(),
                op: node.entry.about.name.into(),
                from: parent(node).map(|parent| plan.nodes[parent].name.clone()),
                with: node.options.clone(),
                replay: replay_of(node),
                holds_models,
                learned: record.learned.as_ref().map(learned),
            });
        }
    }
    saved.reverse();
    saved
}
