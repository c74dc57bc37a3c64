//! Which of a run's models to use.

use anyhow::{Context as _, Result, bail, ensure};
use sensift_runtime::{SavedNode, SavedRun};
use sensift_schemas::{ALL_SENSORS, NO_SENSORS, unknown};

use crate::models::{Model, Models};

/// Whatever is not given is the first that the run has, and a chosen subset comes before all sensors.
#[derive(Clone, Copy, Debug, Default)]
pub struct Choice<'a> {
    pub node: Option<&'a str>,
    pub model: Option<&'a str>,
    pub selector: Option<&'a str>,
}

pub(super) struct Chosen<'a> {
    pub node: &'a SavedNode,
    pub model: Model,
    /// The node's other models, and what they all share.
    pub others: Models,
    /// Whether the run has another that would have been as natural a choice.
    pub has_rivals: bool,
}

fn precedence(model: &Model) -> Option<usize> {
    [ALL_SENSORS, NO_SENSORS].iter().position(|selector| *selector == model.selector)
}

impl Choice<'_> {
    fn nodes<'a>(&self, run: &'a SavedRun) -> Result<Vec<&'a SavedNode>> {
        let mut nodes: Vec<&SavedNode> = run.model_nodes().collect();
        ensure!(!nodes.is_empty(), "{} holds no model; `select`, or a `train` node, saves one", run.folder().display());
        if let Some(wanted) = self.node {
            let names = || run.model_nodes().map(|node| node.name.as_str());
            nodes.retain(|node| node.name == wanted || node.name.split('[').next() == Some(wanted));
            ensure!(!nodes.is_empty(), unknown("node with models called", wanted, names()));
        }
        // Other nodes fit models on the way to something else.
        nodes.sort_by_key(|node| node.op != "train");
        Ok(nodes)
    }

    pub(super) fn find<'a>(&self, run: &'a SavedRun) -> Result<Chosen<'a>> {
        let fits = |model: &Model| {
            self.model.is_none_or(|name| name == model.name) && self.selector.is_none_or(|name| name == model.selector)
        };
        let (nodes, mut seen) = (self.nodes(run)?, Vec::new());
        for &node in &nodes {
            let mut others: Models = run.learned(node)?.context("a node's models were not saved")?;
            let fitting = others.models.iter().enumerate().filter(|(_, model)| fits(model));
            if let Some((best, _)) = fitting.min_by_key(|(_, model)| precedence(model)) {
                let model = others.models.remove(best);
                let has_rivals = nodes.iter().filter(|other| other.op == node.op).count() > 1
                    || others.models.iter().any(|other| fits(other) && precedence(other) == precedence(&model));
                return Ok(Chosen { node, model, others, has_rivals });
            }
            for model in others.models {
                let flags = format!("\n  --model {} --selector {}", model.name, model.selector);
                seen.extend((!seen.contains(&flags)).then_some(flags));
            }
        }
        bail!("the run has no such model; it has:{}", seen.concat())
    }
}
