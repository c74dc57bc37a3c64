//! `select` and `rank`, which only write an ordinary pipeline and run it.

use std::path::Path;

use anyhow::Result;
use sensift_runtime::{Entry, Family, Registry};
use sensift_schemas::unknown;
use serde_json::{Map, Value as Json, json};

use super::WrongUsage;
use super::run::{plan_document, run};
use crate::arguments::{Question, Rank, Running, Select};
use crate::reading::given;

const FORECAST_LAGS: u16 = 3;

/// A pipeline in the making.
struct Draft {
    name: String,
    nodes: Map<String, Json>,
    outputs: Map<String, Json>,
    /// The node whose data the next step takes.
    data: &'static str,
}

impl Draft {
    /// Options that are null or empty lists are left to their defaults.
    fn add(&mut self, name: &str, op: &str, from: Json, with: Json) {
        self.nodes.insert(name.into(), given(json!({ "op": op, "from": from, "with": given(with) })));
    }

    fn prepare(&mut self, name: &'static str, op: &str, with: Json) {
        self.add(name, op, self.data.into(), with);
        self.data = name;
    }

    /// As far as the rankings. `split` has the options that hold rows out.
    fn ranking(question: &Question, target: Option<&str>, mut split: Json, registry: &Registry) -> Result<Self> {
        let Question { reading, pivot, task, regimes, horizon, max_delay, .. } = question;
        let stem = Path::new(&reading.data).file_stem().unwrap_or_default().to_string_lossy();
        let name = [&stem, target.unwrap_or_default()].join(" ").trim().to_owned();
        let mut draft = Self { name, nodes: Map::new(), outputs: Map::new(), data: "log" };
        let mut read = reading.options();
        read["sentinels"] = "stop".into();
        if pivot.is_empty() {
            (read["target"], read["task"]) = (json!(target), json!(task));
        }
        if !reading.sensors.is_empty() {
            read["sensors"] = [&reading.sensors[..], regimes].concat().into();
        }
        draft.add("log", "read", Json::Null, read);
        if !pivot.is_empty() {
            draft.prepare("wide", "pivot", json!({ "names": pivot, "target": target, "task": task }));
        }
        if *horizon > 0 {
            split["horizon"] = (*horizon).into();
        }
        draft.prepare("parts", "split", split);
        if !regimes.is_empty() {
            draft.prepare("regimes", "regimes", json!({ "columns": regimes }));
            draft.prepare("scaled", "scale", json!({ "by": "regime" }));
        }
        draft.prepare("varying", "drop_constant", Json::Null);
        draft.prepare("clean", "impute", json!({ "strategy": "forward_fill" }));
        let lags = question.target_lags.unwrap_or(if *horizon > 0 { FORECAST_LAGS } else { 0 });
        if lags > 0 {
            draft.prepare("lagged", "lag", json!({ "columns": "target", "steps": (1..=lags).collect::<Vec<_>>() }));
        }
        let methods = methods(&question.method, registry)?;
        for method in &methods {
            let max_delay = max_delay.filter(|_| method.has_option("max_delay"));
            draft.add(method.about.name, method.about.name, draft.data.into(), json!({ "max_delay": max_delay }));
            draft.outputs.extend(
                method.outputs[1..]
                    .iter()
                    .map(|port| (port.name.into(), format!("{}.{}", method.about.name, port.name).into())),
            );
        }
        let names: Vec<&str> = methods.iter().map(|method| method.about.name).collect();
        draft.outputs.insert("ranking".into(), if let [only] = names[..] { only.into() } else { names.into() });
        Ok(draft)
    }

    fn run(self, running: &Running, registry: &Registry) -> Result<String> {
        let document = json!({ "name": self.name, "nodes": self.nodes, "outputs": self.outputs });
        run(plan_document(document, registry)?, running)
    }
}

/// The selectors called `names`, among those that need no option.
fn methods<'a>(names: &[String], registry: &'a Registry) -> Result<Vec<&'a Entry>> {
    let is_method =
        |entry: &&Entry| entry.about.family == Family::Rank && entry.options_schema().get("required").is_none();
    let known: Vec<&Entry> = registry.entries().iter().filter(is_method).collect();
    let mut found: Vec<&Entry> = Vec::new();
    for name in names {
        let Some(method) = known.iter().find(|method| method.about.name == name) else {
            return Err(WrongUsage::from(unknown("method", name, known.iter().map(|method| method.about.name))));
        };
        if found.iter().all(|earlier| earlier.about.name != name) {
            found.push(method);
        }
    }
    Ok(found)
}

pub fn rank(Rank { target, question, running }: &Rank, registry: &Registry) -> Result<String> {
    let all_rows = json!({ "test": 0, "validation": 0, "by": "time" });
    let mut draft = Draft::ranking(question, target.as_deref(), all_rows, registry)?;
    draft.name += " ranking";
    draft.run(running, registry)
}

pub fn select(
    Select { target, question, require, max_sensors, running }: &Select,
    registry: &Registry,
) -> Result<String> {
    let mut draft = Draft::ranking(question, Some(target), json!({ "test": 0.2, "validation": 0.1 }), registry)?;
    let (data, ranking) = (draft.data, draft.outputs["ranking"].clone());
    draft.add(
        "subset",
        "pg_cis",
        json!({ "data": data, "ranking": ranking }),
        json!({ "require": require, "max_sensors": max_sensors }),
    );
    draft.add("model", "train", json!({ "data": data, "selection": "subset" }), Json::Null);
    draft.add("fitted", "predict", json!({ "data": data, "model": "model" }), Json::Null);
    draft.add("scores", "evaluate", "fitted".into(), Json::Null);
    draft.outputs.extend(
        [("selection", "subset"), ("predictions", "fitted"), ("metrics", "scores"), ("confusion", "scores.confusion")]
            .map(|(name, node)| (name.into(), node.into())),
    );
    draft.run(running, registry)
}
