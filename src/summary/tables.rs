//! Rankings and scores as tables of text.

use comfy_table::{CellAlignment, Table, presets};
use sensift_schemas::{BEATS_BASELINES, INTERVAL_LEVEL, Metric, Ranking};

use super::{Results, figure};

const MOST_SENSORS: usize = 12;

/// The first `text_columns` are aligned left.
pub fn render(title: &str, header: Vec<&str>, rows: impl Iterator<Item = Vec<String>>, text_columns: usize) -> String {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_header(header).add_rows(rows);
    table.column_iter_mut().skip(text_columns).for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    format!("{title}\n{}", table.trim_fmt())
}

/// One ranking with its weights, or several side by side.
pub fn rankings(results: &Results) -> Vec<String> {
    let all: Vec<&[Ranking]> = results.rankings().collect();
    if all.len() < 2 {
        return all.into_iter().map(ranking).collect();
    }
    let cell = |ranking: &&[Ranking], place: usize| {
        ranking.get(place).map_or(String::new(), |row| {
            if row.weight > 0.0 { row.sensor.clone() } else { format!("({})", row.sensor) }
        })
    };
    let row = |place: usize| {
        [(place + 1).to_string()].into_iter().chain(all.iter().map(|ranking| cell(ranking, place))).collect()
    };
    let header = ["rank"].into_iter().chain(all.iter().map(|ranking| ranking[0].selector.as_str())).collect();
    vec![render(
        "Rankings, with sensors that weigh nothing in brackets",
        header,
        (0..all[0].len().min(MOST_SENSORS)).map(row),
        all.len() + 1,
    )]
}

fn ranking(rows: &[Ranking]) -> String {
    let row = |row: &Ranking| vec![row.rank.to_string(), row.sensor.clone(), figure(row.weight), row.delay.to_string()];
    let cut = if rows.len() > MOST_SENSORS {
        format!(" (the first {MOST_SENSORS} of {})", rows.len())
    } else {
        String::new()
    };
    render(
        &format!("Ranking by {}{cut}", rows[0].selector),
        vec!["rank", "sensor", "weight", "delay"],
        rows.iter().take(MOST_SENSORS).map(row),
        2,
    )
}

pub fn scores(results: &Results) -> Option<String> {
    const LEFT_OUT: [&str; 2] = [BEATS_BASELINES, INTERVAL_LEVEL];
    let mut names: Vec<&str> = Vec::new();
    for Metric { metric, .. } in results.metrics.iter().filter(|row| !LEFT_OUT.contains(&row.metric.as_str())) {
        if !names.contains(&metric.as_str()) {
            names.push(metric);
        }
    }
    let row = |metrics: &[Metric]| {
        let cell =
            |name: &&str| metrics.iter().find(|row| row.metric == *name).map_or(String::new(), |row| figure(row.value));
        [metrics[0].model.clone(), metrics[0].selector.clone()].into_iter().chain(names.iter().map(cell)).collect()
    };
    let title = format!("Scores on the {} rows", results.split.name());
    (!names.is_empty())
        .then(|| render(&title, [&["model", "selector"], &names[..]].concat(), results.scores().map(row), 2))
}
