//! Resolves `from` and `outputs`, and orders the nodes.

use sensift_schemas::unknown;
use serde_json::Value as Json;

use super::Link;
use super::axes::{Assignment, agree};
use super::problem::Findings;
use super::yaml::Place;
use crate::{Entry, Kind, Port};

/// Each copy of each node: its name in the YAML, its axes, and its operator if that is known.
pub(super) struct Wiring<'a>(pub Vec<(&'a str, &'a Assignment, Option<&'a Entry>)>);

impl Wiring<'_> {
    /// Follows `node` or `node.output` to each copy that agrees with `axes`.
    fn follow(&self, reference: &Json, axes: &Assignment, place: &Place, findings: &mut Findings) -> Vec<(Link, Kind)> {
        let Some(reference) = reference.as_str() else {
            findings.at_value(place, "expected the name of a node");
            return Vec::new();
        };
        let (name, output) = reference.split_once('.').map_or((reference, None), |(name, output)| (name, Some(output)));
        let copies: Vec<usize> =
            (0..self.0.len()).filter(|&node| self.0[node].0 == name && agree(self.0[node].1, axes)).collect();
        if copies.is_empty() {
            findings.at_value(place, unknown("node", name, self.0.iter().map(|(name, ..)| *name)));
        }
        let link = |node: usize| {
            let outputs = self.0[node].2?.outputs;
            let Some(port) = outputs.iter().position(|port| output.is_none_or(|output| output == port.name)) else {
                let message = unknown("output", output.unwrap_or_default(), outputs.iter().map(|port| port.name));
                findings.at_value(place, format!("node `{name}`: {message}"));
                return None;
            };
            Some((Link { node, port }, outputs[port].kind))
        };
        copies.into_iter().filter_map(link).collect()
    }

    /// Follows one reference, or a list of them to stack. `accept` says why a kind will not do.
    pub fn links(
        &self,
        references: &Json,
        axes: &Assignment,
        place: &Place,
        findings: &mut Findings,
        mut accept: impl FnMut(Kind) -> Result<(), String>,
    ) -> Vec<Link> {
        let references: Vec<(Place, &Json)> = match references {
            Json::Array(items) if !items.is_empty() => {
                items.iter().enumerate().map(|(at, item)| (place.at(at), item)).collect()
            }
            single => vec![(place.clone(), single)],
        };
        let mut links = Vec::new();
        let followed: Vec<_> = references
            .iter()
            .flat_map(|(place, reference)| {
                self.follow(reference, axes, place, findings).into_iter().map(move |link| (place, link))
            })
            .collect();
        for (place, (link, kind)) in followed {
            let name = self.0[link.node].0;
            match accept(kind) {
                Err(why) => findings.at_value(place, format!("`{name}` gives {kind}, but {why}")),
                Ok(()) if references.len() > 1 && !matches!(kind, Kind::Results(_)) => {
                    findings.at_value(
                        place,
                        format!("`{name}` gives {kind}, and only result tables can be stacked in a list"),
                    );
                }
                Ok(()) => links.push(link),
            }
        }
        links
    }

    /// The inputs of the node at `node`, from its `from`.
    pub fn inputs(
        &self,
        entry: &Entry,
        from: &Json,
        axes: &Assignment,
        node: &Place,
        findings: &mut Findings,
    ) -> Vec<(Port, Vec<Link>)> {
        let (op, place) = (entry.about.name, node.at("from"));
        let given: Vec<(&str, Place, &Json)> = match (from, entry.inputs.first()) {
            (Json::Null, _) => Vec::new(),
            (_, None) => {
                findings.at_key(&place, format!("`{op}` takes no input"));
                Vec::new()
            }
            (Json::Object(ports), _) => {
                ports.iter().map(|(name, value)| (name.as_str(), place.at(name), value)).collect()
            }
            (references, Some(first)) => vec![(first.name, place.clone(), references)],
        };
        let (mut inputs, mut is_misspelt) = (Vec::new(), false);
        for (name, place, references) in &given {
            let Some(port) = entry.inputs.iter().find(|port| port.name == *name) else {
                findings.at_key(
                    place,
                    format!("`{op}`: {}", unknown("input", name, entry.inputs.iter().map(|port| port.name))),
                );
                is_misspelt = true;
                continue;
            };
            let accept = |kind| {
                if kind == port.kind { Ok(()) } else { Err(format!("input `{name}` of `{op}` takes {}", port.kind)) }
            };
            inputs.push((*port, self.links(references, axes, place, findings, accept)));
        }
        let is_lacking = |port: &&Port| port.required && given.iter().all(|(name, ..)| *name != port.name);
        for Port { name, kind, .. } in entry.inputs.iter().filter(is_lacking).filter(|_| !is_misspelt) {
            findings.at_key(&place, format!("`{op}` needs {kind}: add `from: {{ {name}: NODE }}`"));
        }
        if given.is_empty() && entry.inputs.iter().all(|port| !port.required) && !entry.inputs.is_empty() {
            findings.at_key(&place, format!("`{op}` needs an input: add `from: NODE`"));
        }
        inputs
    }
}

/// Orders nodes so that each follows those it `needs`. Returns that order, and the cycles among the nodes left out.
pub(super) fn order(needs: &[Vec<usize>]) -> (Vec<usize>, Vec<Vec<usize>>) {
    let (mut placed, mut order) = (vec![false; needs.len()], Vec::new());
    loop {
        let before = order.len();
        for node in 0..needs.len() {
            if !placed[node] && needs[node].iter().all(|&need| placed[need]) {
                placed[node] = true;
                order.push(node);
            }
        }
        if order.len() == before {
            break;
        }
    }
    // A node left out needs another that was left out, so following such needs ends in a cycle.
    let (mut walked, mut cycles) = (placed.clone(), Vec::new());
    for start in 0..needs.len() {
        let (mut path, mut node) = (Vec::new(), start);
        while !std::mem::replace(&mut walked[node], true) {
            path.push(node);
            node = needs[node].iter().copied().find(|&need| !placed[need]).unwrap_or(node);
        }
        cycles.extend(path.iter().position(|&earlier| earlier == node).map(|first| path[first..].to_vec()));
    }
    (order, cycles)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_cycle_is_found_once_and_without_the_nodes_that_only_follow_it() {
        let needs = [vec![2], vec![], vec![1, 3], vec![2], vec![4], vec![1]];
        assert_eq!(order(&needs), (vec![1, 5], vec![vec![2, 3], vec![4]]));
    }
}
