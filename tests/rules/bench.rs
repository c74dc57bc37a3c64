//! Runs one operator's example on a log, behind the nodes that examples take their inputs from.

use std::sync::LazyLock;

use sensift_operators::{Permit, allow_programs};
use sensift_runtime::{Family, Kind, Pipeline, Settings, Stop, execute};

use crate::support::{Frame, Log, Noise, Workspace};

pub const UNIT_ROWS: usize = 200;
const UNITS: usize = 5;

/// For `external`. It is the whole process's, so no test may give it up.
static PERMIT: LazyLock<Permit> = LazyLock::new(|| allow_programs(Stop::default()));

/// Each stands after those that it needs.
const UPSTREAM: &[(&str, &str)] = &[
    ("log", "{ op: read, with: { path: logs, target: I4, unit: unit, time: time } }"),
    ("parts", "{ op: split, from: log, with: { by: time } }"),
    ("untargeted", "{ op: read, with: { path: logs, unit: unit, time: time, ignore: I4 } }"),
    ("fleet", "{ op: split, from: untargeted, with: { by: time } }"),
    ("life", "{ op: rul, from: fleet, with: { cap: 125 } }"),
    ("regimes", "{ op: regimes, from: parts, with: { columns: [I6, I7], count: 2 } }"),
    ("slow", "{ op: resample, from: log, with: { every: 4 } }"),
    ("lagged", "{ op: lag, from: parts, with: { columns: target, steps: [1, 2, 3] } }"),
    ("events", "{ op: detect_events, from: parts, with: { deviations: 1 } }"),
    ("weights", "{ op: eventtracker, from: parts }"),
    ("halves", "{ op: subsample, from: parts, with: { draw: '${draw}' }, for_each: { draw: [1, 2] } }"),
    ("redrawn", "{ op: eventtracker, from: halves }"),
    ("subset", "{ op: top_k, from: weights, with: { k: 2 } }"),
    (
        "model",
        "{ op: train, from: { data: lagged, selection: subset }, with: { model: { lightgbm: { rounds: 20, leaves: 7, rate: 0.2 } } } }",
    ),
    ("fitted", "{ op: predict, from: { data: lagged, model: model } }"),
];

/// Channels I0 to I7, with some blanks. I4 follows I5 two rows late, and the size of I3.
pub fn standard_log() -> Log {
    let (rows, mut noise) = (UNITS * UNIT_ROWS, Noise(7));
    let start = Log::default()
        .with("unit", (0..rows).map(|row| (row / UNIT_ROWS) as f64))
        .with("time", (0..rows).map(|row| (row % UNIT_ROWS + 1) as f64));
    let log = (0..8).fold(start, |log, channel| {
        log.with(&format!("I{channel}"), noise.series(rows, if channel == 7 { 1.0 } else { 0.6 }))
    });
    let target: Vec<f64> = (0..rows)
        .map(|row| {
            2.0 * log.column("I5")[row.saturating_sub(2)] + 2.0 * log.column("I3")[row].abs() + 0.3 * noise.normal()
        })
        .collect();
    let with_blanks = |values: &[f64], every: usize| {
        values
            .iter()
            .enumerate()
            .map(|(row, &value)| if row % every == 0 { f64::NAN } else { value })
            .collect::<Vec<_>>()
    };
    let gappy = with_blanks(log.column("I0"), 20);
    log.with("I4", with_blanks(&target, 77)).with("I0", gappy)
}

/// Everything about a run that must not change its results.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub threads: usize,
    pub batch_rows: usize,
    pub files: usize,
    pub extension: &'static str,
    pub from_saved_yaml: bool,
    /// Whether no table stays in memory, as with an archive.
    pub is_scanned: bool,
}

impl Default for Layout {
    fn default() -> Self {
        Self { threads: 1, batch_rows: 4096, files: 1, extension: "parquet", from_saved_yaml: false, is_scanned: false }
    }
}

#[derive(PartialEq)]
pub struct Results {
    /// Each with whether it is sensor data.
    pub tables: Vec<(bool, Frame)>,
    pub learned: Vec<Option<String>>,
}

impl Results {
    pub fn map(&self, change: impl Fn(&Frame) -> Frame) -> Self {
        Self {
            tables: self.tables.iter().map(|(is_data, frame)| (*is_data, change(frame))).collect(),
            learned: self.learned.clone(),
        }
    }
}

pub struct Trial {
    pub name: &'static str,
    pub family: Family,
    yaml: String,
}

pub fn trials() -> impl Iterator<Item = Trial> {
    sensift_operators::registry().entries().to_vec().into_iter().map(|entry| {
        let mut nodes = format!("  it: {}\n", entry.about.example);
        for (name, node) in UPSTREAM.iter().rev() {
            if [",", " }", "]"].iter().any(|after| nodes.contains(&format!(" {name}{after}"))) {
                nodes = format!("  {name}: {node}\n{nodes}");
            }
        }
        let tables = entry.outputs.iter().filter(|port| port.kind != Kind::Model);
        let outputs: String = tables.map(|port| format!("  {0}: it.{0}\n", port.name)).collect();
        Trial {
            name: entry.about.name,
            family: entry.about.family,
            yaml: format!("nodes:\n{nodes}outputs:\n{outputs}"),
        }
    })
}

impl Trial {
    pub fn attempt(&self, log: &Log, layout: Layout) -> Result<Results, String> {
        let (workspace, registry) = (Workspace::new(), sensift_operators::registry());
        for file in 0..layout.files {
            let rows = file * log.rows() / layout.files..(file + 1) * log.rows() / layout.files;
            log.slice(rows).write(&workspace.path(&format!("logs/part-{file}.{}", layout.extension)));
        }
        let plan = |file, yaml: &str| {
            Pipeline::from_text(workspace.path(file), yaml).plan(&registry).map_err(|problems| problems.to_string())
        };
        let mut planned = plan("pipeline.yaml", &self.yaml)?;
        if layout.from_saved_yaml {
            planned = plan("elsewhere/pipeline.yaml", &planned.resolved_yaml().unwrap())?;
        }
        LazyLock::force(&PERMIT);
        let settings = Settings {
            threads: layout.threads,
            batch_rows: layout.batch_rows,
            held_bytes: layout.is_scanned.then_some(0),
            ..Settings::default()
        };
        let finished =
            execute(&planned, &settings, &()).and_then(|run| run.previewed()).map_err(|error| format!("{error:#}"))?;
        let timeless = |kind: &Kind, table| Frame::of(table, *kind == Kind::Data).timeless();
        let tables =
            finished.outputs.iter().map(|(_, kind, table)| (*kind == Kind::Data, timeless(kind, table))).collect();
        Ok(Results { tables, learned: finished.nodes.into_iter().map(|node| node.learned).collect() })
    }

    pub fn results(&self, log: &Log, layout: Layout) -> Results {
        let results = self.attempt(log, layout).unwrap_or_else(|message| panic!("{}: {message}", self.name));
        let has_output = results.tables.iter().any(|(_, frame)| frame.len() > 0)
            || results.learned.last().is_some_and(Option::is_some);
        assert!(has_output, "the example of {} gives nothing to compare", self.name);
        results
    }
}
