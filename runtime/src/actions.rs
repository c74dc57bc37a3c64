//! A chain of nodes that a command puts together, some of which are its own code.

use anyhow::{Context as _, Result};
use schemars::JsonSchema;
use sensift_schemas::Schema;
use serde::Deserialize;
use serde_json::{Map, Value as Json, json};

use crate::{About, Context, Family, Intake, Mistakes, Operator, Pipeline, Plan, Port, Registry, Table, Value};

const FIRST_OP: &str = "first action";

type Work = Box<dyn Fn(&Context) -> Result<Table> + Send + Sync>;

/// It gets the table of the action before it as its data, which for an [`Action::Work`] may be scanned.
pub enum Action {
    Node { name: String, op: String, with: Json },
    Work(Work),
}

impl Action {
    /// How the name ends of the operator that errors in an [`Action::Work`] are put down to.
    pub const OP: &str = "action";

    pub fn work(work: impl Fn(&Context) -> Result<Table> + Send + Sync + 'static) -> Self {
        Action::Work(Box::new(work))
    }
}

#[derive(Deserialize, JsonSchema)]
struct Worker<const IS_FIRST: bool> {
    #[serde(skip)]
    work: Option<Work>,
}

impl<const IS_FIRST: bool> Operator for Worker<IS_FIRST> {
    const ABOUT: About =
        About { name: if IS_FIRST { FIRST_OP } else { Action::OP }, family: Family::Extend, example: "" };
    const INTAKE: Intake = Intake::Stream;
    const INPUTS: &'static [Port] = if IS_FIRST { &[] } else { &[Port::DATA] };

    fn check(&self, _: Option<&Schema>, _: &mut Mistakes) -> Option<Schema> {
        None
    }

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        Ok(vec![self.work.as_ref().context("it has no work")?(context)?.into()])
    }
}

impl Plan {
    pub fn of_actions(actions: Vec<Action>, registry: &Registry) -> Result<Self> {
        let mut nodes = Map::new();
        for (place, action) in actions.iter().enumerate() {
            let (name, mut node) = match action {
                Action::Node { name, op, with } => (name.clone(), json!({ "op": op, "with": with })),
                Action::Work(_) => {
                    (format!("{}-{place}", Action::OP), json!({ "op": if place == 0 { FIRST_OP } else { Action::OP } }))
                }
            };
            if let Some(before) = nodes.keys().next_back() {
                node["from"] = before.as_str().into();
            }
            nodes.insert(name, node);
        }
        let mut plan = Pipeline::from_document(json!({ "nodes": nodes }))?
            .plan(&registry.clone().with::<Worker<true>>().with::<Worker<false>>())?;
        for (node, action) in plan.nodes.iter_mut().zip(actions) {
            if let Action::Work(work) = action {
                node.operator = Box::new(Worker::<false> { work: Some(work) });
            }
        }
        Ok(plan)
    }
}
