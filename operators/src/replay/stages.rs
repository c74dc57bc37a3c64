//! From what each node saved to the programs that compute a model's inputs, and no more than those.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use sensift_runtime::{AnyFilter, Formula, Program, Registry, Replay, SavedNode, SavedRun, WarmUp};
use serde::Deserialize;
use serde_json::Value as Json;

use crate::models::Input;
use crate::prepare::lag::{Delay, Gaps};

/// A column that a node computes.
pub(super) struct Recipe {
    pub column: String,
    pub inputs: Vec<String>,
    pub filter: AnyFilter,
}

pub(super) fn recipes(run: &SavedRun, node: &SavedNode, registry: &Registry) -> Result<Vec<Recipe>> {
    #[derive(Deserialize)]
    struct Saved {
        column: String,
        inputs: Vec<String>,
        kind: String,
        filter: Json,
    }
    if !matches!(node.replay, Replay::Filters | Replay::WarmRows) {
        return Ok(Vec::new());
    }
    let load = |Saved { column, inputs, kind, filter }| {
        let filter = registry.filter(&kind).and_then(|kind| (kind.load)(filter));
        Ok(Recipe {
            filter: filter.with_context(|| format!("node `{}`, column `{column}`", node.name))?,
            column,
            inputs,
        })
    };
    run.learned::<Vec<Saved>>(node)?.unwrap_or_default().into_iter().map(load).collect()
}

/// The formula of each column that has been computed. Any other is read.
#[derive(Default)]
pub(super) struct Columns(HashMap<String, Arc<Formula>>);

impl Columns {
    pub fn formula(&self, name: &str) -> Arc<Formula> {
        self.0.get(name).cloned().unwrap_or_else(|| Arc::new(Formula::Read(name.into())))
    }

    /// Each of a node's recipes reads the columns as they were before the node.
    pub fn add(&mut self, recipes: Vec<Recipe>) {
        let formula = |Recipe { column, inputs, filter }| {
            let inputs = inputs.iter().map(|input| self.formula(input)).collect();
            (column.clone(), Arc::new(Formula::Filtered { column, filter, inputs }))
        };
        let added: Vec<_> = recipes.into_iter().map(formula).collect();
        self.0.extend(added);
    }
}

/// Which rows go on from one stage to the next.
#[derive(Clone)]
pub(super) enum Gate {
    Open,
    /// Those after this many of their segment.
    After(usize),
    /// Those with a value in each of these outputs.
    Complete(Vec<usize>),
}

/// The filters between two nodes that drop rows. Its outputs are the inputs of the next.
pub(super) struct Stage {
    pub program: Program,
    pub warm_up: WarmUp,
    pub gate: Gate,
}

impl Stage {
    fn new(outputs: &[Arc<Formula>], gate: Gate) -> Self {
        let program = Program::new(outputs);
        Self { warm_up: program.warm_up(), program, gate }
    }
}

/// Every column of every stage, before it is known which are wanted.
pub(super) struct Draft<'a> {
    closed: Vec<(Columns, Gate)>,
    last: Columns,
    live_target: Option<&'a str>,
}

impl<'a> Draft<'a> {
    pub fn new(
        run: &SavedRun,
        nodes: &[&SavedNode],
        live_target: Option<&'a str>,
        registry: &Registry,
    ) -> Result<Self> {
        let mut draft = Self { closed: Vec::new(), last: Columns::default(), live_target };
        for node in nodes {
            let recipes = recipes(run, node, registry)?;
            let gate = match node.replay {
                Replay::WarmRows => recipes.iter().map(|recipe| recipe.filter.warm_up()).max().map(Gate::After),
                Replay::CompleteRows => Some(Gate::Complete(Vec::new())),
                _ => None,
            };
            draft.last.add(recipes);
            draft.closed.extend(gate.map(|gate| (std::mem::take(&mut draft.last), gate)));
        }
        Ok(draft)
    }

    /// Whether `name`, at the end of the first `count` closed stages, comes from the target.
    fn is_of_target(&self, name: &str, count: usize) -> bool {
        let Some(stage) = count.checked_sub(1) else { return Some(name) == self.live_target };
        let program = Program::new(&[self.closed[stage].0.formula(name)]);
        program.inputs().iter().any(|input| self.is_of_target(input, stage))
    }

    /// The outputs of the last stage are `inputs` and then `further`.
    pub fn stages(&self, inputs: &[Input], further: &[&str]) -> Vec<Stage> {
        let delayed = |Input { column, delay, .. }: &Input| match *delay {
            0 => self.last.formula(column),
            steps => Arc::new(Formula::Filtered {
                column: format!("{column}[t-{steps}]"),
                filter: AnyFilter::new(Delay { steps, gaps: Gaps::First }),
                inputs: vec![self.last.formula(column)],
            }),
        };
        let outputs: Vec<_> =
            inputs.iter().map(delayed).chain(further.iter().map(|it| self.last.formula(it))).collect();
        let mut stages = vec![Stage::new(&outputs, Gate::Open)];
        for (place, (columns, gate)) in self.closed.iter().enumerate().rev() {
            let names = stages[0].program.inputs();
            let gate = match gate {
                Gate::Complete(_) => {
                    Gate::Complete((0..names.len()).filter(|&at| !self.is_of_target(&names[at], place + 1)).collect())
                }
                other => other.clone(),
            };
            let outputs: Vec<_> = names.iter().map(|name| columns.formula(name)).collect();
            stages.insert(0, Stage::new(&outputs, gate));
        }
        stages
    }
}
