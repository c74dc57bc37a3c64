use anyhow::{Result, ensure};
use schemars::JsonSchema;
use sensift_runtime::{
    About, Context, Derived, Family, Filter, FilterKind, Intake, Mistakes, OneOrMany, Operator, Replay, Value,
};
use sensift_schemas::{Column, Role, Schema};
use serde::{Deserialize, Serialize};

use crate::measure::moments::training_moments;

/// Cuts the target into classes, such as failure within 30 cycles or not.
///
/// With edges 15 and 30, the classes are `over 30`, `up to 30` and `up to 15`. Of two classes, the lower is the one
/// that precision and recall speak of.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Label {
    /// The greatest value of each class but the highest.
    edges: OneOrMany<f64>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Class {
    edges: Vec<f64>,
}

impl Filter for Class {
    const KIND: &'static str = "class";
    type Memory = ();

    fn apply(&self, (): &mut (), inputs: &[&[f64]], output: &mut Vec<f64>) {
        let code = |value: f64| self.edges.iter().filter(|&&edge| value <= edge).count() as f64;
        output.extend(inputs[0].iter().map(|&value| if value.is_nan() { value } else { code(value) }));
    }
}

impl Label {
    fn falling_edges(&self) -> Vec<f64> {
        let mut edges = self.edges.to_vec();
        edges.sort_by(|a, b| b.total_cmp(a));
        edges.dedup();
        edges
    }

    /// The schema in which the former target is only carried along, and the column of classes.
    fn columns(&self, data: &Schema) -> Result<(Schema, Column), String> {
        let (target, edges, mut schema) = (data.target()?, self.falling_edges(), data.clone());
        if !target.classes.is_empty() || data.first(Role::TargetLag).is_some() {
            return Err(format!("`{}` must be a quantity with no lags to be cut into classes", target.name));
        }
        let classes = edges
            .first()
            .map(|edge| format!("over {edge}"))
            .into_iter()
            .chain(edges.iter().map(|edge| format!("up to {edge}")))
            .collect();
        let is_former = |column: &&mut Column| {
            matches!(column.role, Role::Target | Role::Label | Role::Uncapped | Role::LiveTarget)
        };
        schema.columns.iter_mut().filter(is_former).for_each(|column| column.role = Role::Other);
        schema
            .columns
            .iter_mut()
            .filter(|column| column.role == Role::Estimate)
            .for_each(|column| column.role = Role::Feature);
        Ok((
            schema,
            Column { classes, ..Column::number(data.free_name(&format!("{}_class", target.name)), Role::Label) },
        ))
    }
}

impl Operator for Label {
    const ABOUT: About = About {
        name: "label",
        family: Family::Prepare,
        example: "{ op: label, from: life, with: { edges: [75, 100] } }",
    };
    const FILTERS: &'static [FilterKind] = &[FilterKind::of::<Class>()];
    const INTAKE: Intake = Intake::Stream;

    fn check(&self, data: Option<&Schema>, mistakes: &mut Mistakes) -> Option<Schema> {
        if !(1..100).contains(&self.edges.len()) {
            mistakes.add("edges", "`edges` needs from 1 to 99 values");
        }
        let (mut schema, label) = mistakes.need(self.columns(data?))?;
        schema.put(label);
        Some(schema)
    }

    fn replay(&self) -> Replay {
        Replay::Unchanged
    }

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        let (data, edges) = (context.data()?, self.falling_edges());
        let (schema, label) = self.columns(data.schema()).map_err(anyhow::Error::msg)?;
        let target = &data.schema().target().map_err(anyhow::Error::msg)?.name;
        let highest = training_moments(data, &[target], context)?[0].max;
        ensure!(
            highest > edges[0],
            "`{target}` never exceeds the edge {} in the training rows; if it has a cap, raise that",
            edges[0]
        );
        let derived = [Derived { column: label, inputs: vec![target.clone()], filter: Class { edges } }];
        Ok(vec![context.derive(&data.with_schema(schema), &derived)?.into()])
    }
}
