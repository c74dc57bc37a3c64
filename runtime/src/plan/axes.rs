//! `for_each`: which copies of each node there are.

use serde_json::{Map, Value as Json};

use super::params::Params;
use super::problem::Findings;
use super::wiring;
use super::yaml::Place;
use crate::Registry;

/// The axis whose values seed the nodes that it repeats.
pub const SEED_AXIS: &str = "seed";
const MOST_COPIES: usize = 10_000;

/// A value for each of some axes.
pub type Assignment = Vec<(String, Json)>;
type Axis = (String, Vec<Json>);

/// Whether two assignments differ on no axis that both have.
pub(super) fn agree(a: &Assignment, b: &Assignment) -> bool {
    a.iter().all(|(axis, value)| b.iter().all(|(other, its)| other != axis || its == value))
}

/// How a value of an axis is shown.
pub(crate) fn label(value: &Json) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

fn own_axes(node: &Json, place: &Place, params: &Params, findings: &mut Findings) -> Vec<Axis> {
    let (mut declared, place) = (node["for_each"].clone(), place.at("for_each"));
    let _ = params.fill(&mut declared, &place, findings);
    let mut axes = Vec::new();
    for (name, values) in findings.mapping(&declared, &place) {
        let values = if let Json::Array(values) = values { values } else { vec![values] };
        let is_repeated = values.len() <= MOST_COPIES && (1..values.len()).any(|at| values[..at].contains(&values[at]));
        if values.is_empty() || is_repeated {
            findings.at_key(&place.at(&name), format!("axis `{name}` needs a list of distinct values"));
        } else if name == SEED_AXIS && !values.iter().all(Json::is_u64) {
            findings.at_key(&place.at(&name), "seeds must be whole numbers, 0 or more");
        }
        axes.extend((!values.is_empty()).then_some((name, values)));
    }
    axes
}

/// The nodes that `from` names. Mistakes in it are reported when it is wired.
fn upstream(from: &Json, nodes: &Map<String, Json>, params: &Params) -> Vec<usize> {
    match params.quietly_filled(from) {
        Json::String(reference) => {
            nodes.keys().position(|name| reference.split('.').next() == Some(name)).into_iter().collect()
        }
        Json::Array(items) => items.iter().flat_map(|item| upstream(item, nodes, &Params::default())).collect(),
        Json::Object(ports) => ports.values().flat_map(|item| upstream(item, nodes, &Params::default())).collect(),
        _ => Vec::new(),
    }
}

/// For each node, an assignment for each of its copies. A node has its own axes and, unless its operator gathers, those
/// of its inputs. Axes of one name go in step.
pub(super) fn expand(
    nodes: &Map<String, Json>,
    params: &Params,
    registry: &Registry,
    findings: &mut Findings,
) -> Option<Vec<Vec<Assignment>>> {
    let places: Vec<Place> = nodes.keys().map(|name| Place::default().at("nodes").at(name)).collect();
    let mut axes: Vec<Vec<Axis>> =
        nodes.values().zip(&places).map(|(node, place)| own_axes(node, place, params, findings)).collect();
    for (node, (name, values)) in
        axes.iter().enumerate().flat_map(|(node, own)| own.iter().map(move |axis| (node, axis)))
    {
        if axes[..node].iter().flatten().any(|(other, its)| other == name && its != values) {
            findings.at_key(
                &places[node].at("for_each").at(name),
                format!("another node gives axis `{name}` other values"),
            );
            return None;
        }
    }
    let gathers = |node: &Json| {
        params
            .quietly_filled(&node["op"])
            .as_str()
            .and_then(|op| registry.find(op).ok())
            .is_some_and(|entry| entry.gathers)
    };
    let needs: Vec<Vec<usize>> = nodes
        .values()
        .map(|node| if gathers(node) { Vec::new() } else { upstream(&node["from"], nodes, params) })
        .collect();
    for node in wiring::order(&needs).0 {
        let mut all: Vec<Axis> = Vec::new();
        for axis in needs[node].iter().chain([&node]).flat_map(|&source| &axes[source]) {
            if all.iter().all(|(name, _)| *name != axis.0) {
                all.push(axis.clone());
            }
        }
        axes[node] = all;
    }
    let copies = |axes: &Vec<Axis>| axes.iter().fold(1_usize, |count, (_, values)| count.saturating_mul(values.len()));
    if axes.iter().map(copies).fold(0, usize::saturating_add) > MOST_COPIES {
        findings.elsewhere(format!("`for_each` would make more than the limit of {MOST_COPIES} nodes"));
        return None;
    }
    let extend = |so_far: Vec<Assignment>, (name, values): &Axis| {
        so_far
            .iter()
            .flat_map(|start| values.iter().map(|value| [start.clone(), vec![(name.clone(), value.clone())]].concat()))
            .collect()
    };
    Some(axes.iter().map(|axes| axes.iter().fold(vec![Vec::new()], extend)).collect())
}
