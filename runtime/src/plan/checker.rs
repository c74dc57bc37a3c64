//! Walks a pipeline, gathering every mistake, and builds the plan if there is none.

use std::path::Path;

use sensift_schemas::Schema;
use serde_json::{Map, Value as Json, json};

use super::draft::{Draft, Drafter};
use super::params::Params;
use super::problem::Findings;
use super::wiring::{self, Wiring};
use super::yaml::{self, Place};
use super::{Link, Node, Pipeline, Plan, Problem, axes};
use crate::{Kind, Mistakes, Port, Registry};

const PIPELINE_KEYS: [&str; 5] = ["name", "seed", "params", "nodes", "outputs"];
const MOST_NODES: usize = 1000;

struct Checker {
    findings: Findings,
}

pub(super) fn check(pipeline: &Pipeline, registry: &Registry) -> Result<Plan, Vec<Problem>> {
    let (document, spans) = yaml::parse(&pipeline.text).map_err(|problem| vec![problem])?;
    let (root, mut findings) = (Place::default(), Findings { spans, problems: Vec::new() });
    let mut document = Json::Object(findings.known_keys(&document, &PIPELINE_KEYS, &root));
    let defaults = findings.mapping(&document["params"], &root.at("params"));
    let params = Params::new(defaults, &pipeline.settings, &mut findings);
    for key in ["name", "seed", "outputs"] {
        let _ = params.fill(&mut document[key], &root.at(key), &mut findings);
    }
    let name = match &document["name"] {
        Json::Null => pipeline.file.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
        name => name.as_str().map_or_else(|| name.to_string(), str::to_owned),
    };
    if !document["seed"].is_null() && !document["seed"].is_u64() {
        findings.at_value(&root.at("seed"), "`seed` must be a whole number, 0 or more");
    }
    let nodes = findings.mapping(&document["nodes"], &root.at("nodes"));
    if !(1..=MOST_NODES).contains(&nodes.len()) {
        findings.at_key(&root.at("nodes"), format!("a pipeline needs from 1 to {MOST_NODES} entries under `nodes`"));
        return Err(findings.problems);
    }

    let Some(copies) = axes::expand(&nodes, &params, registry, &mut findings) else { return Err(findings.problems) };
    let drafter = Drafter { registry, folder: pipeline.file.parent().unwrap_or(Path::new("")), params: &params };
    let mut checker = Checker { findings };
    let (mut drafts, mut resolved_nodes) = (Vec::new(), Map::new());
    for ((name, node), copies) in nodes.iter().zip(&copies) {
        let place = root.at("nodes").at(name);
        checker.check_name(name, &place);
        drafts.extend(
            copies
                .iter()
                .zip(1..)
                .map(|(axes, copy)| drafter.draft(name, copy, axes, node, &place, &mut checker.findings)),
        );
        resolved_nodes.insert(name.clone(), drafter.resolved(node, copies));
    }
    let wiring = Wiring(drafts.iter().map(|draft| (draft.name, draft.axes, draft.entry)).collect());
    for draft in &mut drafts {
        if let Some(entry) = draft.entry {
            draft.inputs = wiring.inputs(entry, &draft.from, draft.axes, &draft.place, &mut checker.findings);
        }
    }
    let outputs = checker.outputs(&document["outputs"], &wiring);
    let order = checker.order(&drafts);
    checker.check_columns(&mut drafts, &order);
    if !checker.findings.problems.is_empty() {
        return Err(checker.findings.problems);
    }

    let resolved = json!({ "name": name, "seed": null, "nodes": resolved_nodes, "outputs": document["outputs"] });
    let mut plan = Plan {
        name,
        seed: document["seed"].as_u64().unwrap_or(0),
        nodes: Vec::new(),
        outputs,
        resolved,
        registry: registry.clone(),
    };
    plan.place_nodes(drafts, &order);
    Ok(plan)
}

impl Plan {
    /// Takes the nodes in `order`, and renumbers every link to match.
    fn place_nodes(&mut self, drafts: Vec<Draft>, order: &[usize]) {
        let mut positions = vec![0; order.len()];
        order.iter().enumerate().for_each(|(position, &node)| positions[node] = position);
        let mut drafts: Vec<_> = positions.iter().zip(drafts).collect();
        drafts.sort_by_key(|(position, _)| **position);
        let node = |(_, Draft { name, copy, axes, entry, options, operator, inputs, programs, .. })| {
            let labels: Vec<String> =
                axes.iter().map(|(axis, value)| format!("{axis}={}", axes::label(value))).collect();
            let shown = if axes.is_empty() { name.to_owned() } else { format!("{name}[{}]", labels.join(", ")) };
            Some(Node {
                name: shown,
                base: name.to_owned(),
                copy,
                axes: axes.clone(),
                entry: *entry?,
                options,
                inputs,
                programs,
                operator: operator?,
            })
        };
        self.nodes = drafts.into_iter().filter_map(node).collect();
        let inputs = self.nodes.iter_mut().flat_map(|node| &mut node.inputs).map(|(_, links)| links);
        for link in inputs.chain(self.outputs.iter_mut().map(|(_, links)| links)).flatten() {
            link.node = positions[link.node];
        }
    }
}

impl Checker {
    /// Names of nodes and outputs become names of files.
    fn check_name(&mut self, name: &str, place: &Place) {
        if name.is_empty() || name.len() > 100 || !name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-')) {
            self.findings
                .at_key(place, format!("`{name}` cannot be a name: use up to 100 letters, digits, `_` and `-`"));
        }
    }

    fn outputs(&mut self, outputs: &Json, wiring: &Wiring) -> Vec<(String, Vec<Link>)> {
        let place = Place::default().at("outputs");
        let outputs = self.findings.mapping(outputs, &place);
        let resolve = |(name, references): (String, Json)| {
            self.check_name(&name, &place.at(&name));
            let mut first = None;
            let accept = |kind| match *first.get_or_insert(kind) {
                _ if kind == Kind::Model => Err("outputs are tables; models are saved without being listed".to_owned()),
                first if first != kind => Err(format!("the list began with {first}")),
                _ => Ok(()),
            };
            let links = wiring.links(&references, &Vec::new(), &place.at(&name), &mut self.findings, accept);
            (name, links)
        };
        outputs.into_iter().map(resolve).collect()
    }

    fn order(&mut self, drafts: &[Draft]) -> Vec<usize> {
        let needs = |draft: &Draft| draft.inputs.iter().flat_map(|(_, links)| links).map(|link| link.node).collect();
        let (order, cycles) = wiring::order(&drafts.iter().map(needs).collect::<Vec<_>>());
        for cycle in cycles {
            let names: Vec<&str> = cycle.iter().chain(&cycle[..1]).rev().map(|&node| drafts[node].name).collect();
            let message = format!("these nodes feed each other in a cycle: {}", names.join(" -> "));
            self.findings.at_value(&drafts[cycle[0]].place.at("from"), message);
        }
        order
    }

    /// Passes columns down from the sources. Nodes in or after a cycle still get their options checked.
    fn check_columns(&mut self, drafts: &mut [Draft], order: &[usize]) {
        let (count, mut schemas) = (drafts.len(), vec![None::<Schema>; drafts.len()]);
        for node in order.iter().copied().chain((0..count).filter(|node| order.len() < count && !order.contains(node)))
        {
            let Draft { operator: Some(operator), inputs, place, programs, .. } = &mut drafts[node] else { continue };
            let data =
                inputs.iter().find(|(port, _)| port.name == Port::DATA.name).and_then(|(_, links)| links.first());
            let mut mistakes = Mistakes::default();
            schemas[node] = operator.check(data.and_then(|link| schemas[link.node].as_ref()), &mut mistakes);
            *programs = mistakes.programs().to_vec();
            for (option, message) in mistakes.found {
                match option {
                    Some(option) => self.findings.at_value(&place.at("with").at(option), message),
                    None => self.findings.at_value(&place.at("from"), message),
                }
            }
        }
    }
}
