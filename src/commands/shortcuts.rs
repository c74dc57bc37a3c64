//! `select` and `rank`, which only write an ordinary pipeline and run it.

use std::path::Path;

use anyhow::Result;
use sensift_runtime::{Entry, Family, Registry, SEED_AXIS, axis_placeholder};
use sensift_schemas::unknown;
use serde_json::{Map, Value as Json, json};

use super::WrongUsage;
use super::run::{plan_document, run};
use crate::arguments::{Question, Rank, Running, Select};
use crate::reading::given;

const RESAMPLES: u64 = 10;
const FORECAST_LAGS: u16 = 3;

/// A pipeline in the making.
struct Draft {
    name: String,
    nodes: Map<String, Json>,
    outputs: Map<String, Json>,
    /// The node whose data the next step takes.
    data: &'static str,
    /// The selectors, with their options.
    methods: Vec<(&'static str, Json)>,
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

    /// Adds a node for each method, and returns the reference to all their rankings.
    fn rank(&mut self, suffix: &str, data: &str) -> Json {
        let mut names = Vec::new();
        for (op, with) in self.methods.clone() {
            names.push(format!("{op}{suffix}"));
            self.add(&format!("{op}{suffix}"), op, data.into(), with);
        }
        if let [only] = &names[..] { only.as_str().into() } else { names.into() }
    }

    fn output(&mut self, name: &str, reference: &str) {
        self.outputs.insert(name.into(), reference.into());
    }

    /// As far as the rankings. `split` has the options that hold rows out.
    fn ranking(question: &Question, target: Option<&str>, mut split: Json, registry: &Registry) -> Result<Self> {
        let Question { reading, pivot, task, regimes, horizon, max_delay, .. } = question;
        let stem = Path::new(&reading.data).file_stem().unwrap_or_default().to_string_lossy();
        let name = [&stem, target.unwrap_or_default()].join(" ").trim().to_owned();
        let mut draft = Self { name, nodes: Map::new(), outputs: Map::new(), data: "log", methods: Vec::new() };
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
            draft.methods.push((method.about.name, json!({ "max_delay": max_delay })));
            draft.outputs.extend(
                method.outputs[1..]
                    .iter()
                    .map(|port| (port.name.into(), format!("{}.{}", method.about.name, port.name).into())),
            );
        }
        let rankings = draft.rank("", draft.data);
        draft.outputs.insert("ranking".into(), rankings);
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
    if names.iter().any(|name| name == "all") {
        return Ok(known);
    }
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

pub fn select(select: &Select, registry: &Registry) -> Result<String> {
    let Select { target, question, require, max_sensors, model, window, repeats, resamples, running, .. } = select;
    let mut draft = Draft::ranking(question, Some(target), json!({ "test": 0.2, "validation": 0.1 }), registry)?;
    let (data, ranking) = (draft.data, draft.outputs["ranking"].clone());
    draft.add(
        "subset",
        "pg_cis",
        json!({ "data": data, "ranking": ranking }),
        json!({ "require": require, "max_sensors": max_sensors, "model": model, "window": window }),
    );
    draft.add(
        "model",
        "train",
        json!({ "data": data, "selection": "subset" }),
        json!({ "model": model, "interval": select.interval, "window": window, "refit": select.refit.then_some(true) }),
    );
    draft.add("fitted", "predict", json!({ "data": data, "model": "model" }), Json::Null);
    draft.add("scores", "evaluate", "fitted".into(), Json::Null);
    draft.add(
        "verdict",
        "verdict",
        json!({ "predictions": "fitted", "selection": "subset", "ranking": ranking }),
        Json::Null,
    );
    // Each candidate costs a fit, which a plain run should not spend most of its time on.
    let candidates = (draft.methods.len() == 1).then_some(1);
    draft.add(
        "swaps",
        "stand_ins",
        json!({ "data": data, "selection": "subset" }),
        json!({ "candidates": candidates, "model": model, "window": window }),
    );
    let tables = [
        ("selection", "subset"),
        ("predictions", "fitted"),
        ("metrics", "scores"),
        ("confusion", "scores.confusion"),
        ("comparison", "verdict"),
        ("stand_ins", "swaps"),
    ];
    tables.into_iter().for_each(|(name, reference)| draft.output(name, reference));
    if *repeats > 1 {
        let first = running.seed.unwrap_or(0);
        draft.nodes["parts"]["for_each"] =
            json!({ SEED_AXIS: (0..*repeats).map(|repeat| first.wrapping_add(repeat)).collect::<Vec<_>>() });
    }
    let resamples = resamples.unwrap_or(if draft.methods.len() > 1 { RESAMPLES.div_ceil(*repeats) } else { 0 });
    if resamples > 0 {
        draft.add("halves", "subsample", data.into(), json!({ "draw": axis_placeholder("draw") }));
        draft.nodes["halves"]["for_each"] = json!({ "draw": (1..=resamples).collect::<Vec<_>>() });
        let redrawn = draft.rank("_again", "halves");
        draft.add("steadiness", "stability", json!({ "ranking": redrawn, "selection": "subset" }), Json::Null);
        draft.output("stability", "steadiness");
    }
    draft.run(running, registry)
}
