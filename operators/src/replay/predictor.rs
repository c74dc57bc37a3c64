//! One model of a saved run, with all that stands between it and raw data.

use anyhow::{Result, bail};
use sensift_runtime::{Registry, Replay, SavedNode, SavedRun};
use sensift_schemas::quoted_list;
use serde_json::Value as Json;

use super::choice::{Choice, Chosen};
use super::source::Source;
use super::stages::{Draft, Stage};
use super::status::Watch;
use super::tables::Reshaping;
use super::training::Training;
use crate::models::Model;

pub struct Predictor {
    pub(super) model: Model,
    pub(super) classes: Vec<String>,
    pub(super) training: Training,
    pub source: Source,
    /// The nodes up to the last that needs the whole table.
    pub(super) reshaping: Vec<Reshaping>,
    /// The nodes after those. There is at least one stage.
    pub(super) stages: Vec<Stage>,
    /// One for each reading.
    pub(super) watches: Vec<Watch>,
    /// The training range of each output that the last stage has beyond the model's inputs.
    pub(super) ranges: Vec<(f64, f64)>,
    description: String,
    /// Whether the run has another that would have been as natural a choice.
    pub has_rivals: bool,
    /// Differs between any two models.
    pub identity: String,
}

fn ensure_replayable(way: &[&SavedNode]) -> Result<()> {
    match way.iter().rfind(|node| node.replay == Replay::Never) {
        Some(SavedNode { name, op, .. }) => bail!(
            "the model stands behind node `{name}` ({op}), which cannot be replayed on one table of new data; \
             save that node's table as an output, and fit a model to the saved file"
        ),
        None => Ok(()),
    }
}

impl Predictor {
    /// `reading` has options of `read` that take the place of the run's.
    pub fn open(run: &SavedRun, choice: Choice, reading: Json, registry: &Registry) -> Result<Self> {
        let Chosen { node, model, others, has_rivals } = choice.find(run)?;
        let (way, training) = (run.way_to(node), Training::saved(run, node)?);
        ensure_replayable(&way)?;
        let Some((source, way)) = way.split_first() else { bail!("node `{}` has no one source of data", node.name) };
        let (front, back) =
            way.split_at(way.iter().rposition(|node| node.replay == Replay::Again).map_or(0, |at| at + 1));

        let draft = Draft::new(run, back, training.live_target.as_deref(), registry)?;
        let reads = |further: &[&str]| draft.stages(&model.inputs, further)[0].program.inputs().to_vec();
        let readings = reads(&[]);
        // A range is that of the prepared column, so that a reading is judged within its own regime.
        let is_ranged = |name: &&str| training.columns.contains_key(*name) && reads(&[name]).len() == readings.len();
        let ranged: Vec<&str> = readings.iter().map(String::as_str).filter(is_ranged).collect();
        let stages = draft.stages(&model.inputs, &ranged);
        let watch = |name: &String| Watch {
            stuck_after: training.columns.get(name).and_then(|habit| habit.stuck_after),
            is_late: !training.is_forecast && training.live_target.as_ref() == Some(name),
        };

        let mut names = readings.clone();
        names.sort();
        let learned = way.iter().chain([&node]).filter_map(|node| Some(node.learned.as_ref()?.fingerprint.as_str()));
        Ok(Self {
            identity: learned.chain([model.name.as_str(), &model.selector]).collect::<Vec<_>>().join(" "),
            description: format!(
                "Predicting `{}`{} with the model `{}`, selector `{}`, of node `{}`.",
                others.target,
                if names.is_empty() { String::new() } else { format!(" from {}", quoted_list(&names)) },
                model.name,
                model.selector,
                node.name
            ),
            source: Source::of_run(run, source, &training, reading)?,
            reshaping: front.iter().map(|node| Reshaping::new(run, node, registry)).collect::<Result<_>>()?,
            watches: stages[0].program.inputs().iter().map(watch).collect(),
            ranges: ranged.iter().map(|name| (training.columns[*name].least, training.columns[*name].most)).collect(),
            classes: others.classes,
            stages,
            model,
            training,
            has_rivals,
        })
    }

    /// The columns that it needs.
    pub fn readings(&self) -> &[String] {
        self.stages[0].program.inputs()
    }

    /// If the reading `name` is a target of classes, their names.
    pub fn classes_of(&self, name: &str) -> &[String] {
        if self.training.live_target.as_deref() == Some(name) { &self.classes } else { &[] }
    }

    /// Which model it is, and how to have another.
    pub fn describe(&self) -> String {
        let advice = if self.has_rivals { " --model, --selector and --node choose another." } else { "" };
        format!("{}{advice}", self.description)
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    pub fn ensure_streamable(&self) -> Result<()> {
        match self.reshaping.iter().find(|step| step.node.replay == Replay::Again) {
            Some(Reshaping { node: SavedNode { name, op, .. }, .. }) => {
                bail!("node `{name}` ({op}) needs the whole table, so this run cannot stream; `predict` can use it")
            }
            None => Ok(()),
        }
    }
}
