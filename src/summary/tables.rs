//! Rankings and scores as tables of text.

use comfy_table::{CellAlignment, Table, presets};
use sensift_schemas::{BEATS_BASELINES, Metric, Ranking};

use super::{Results, figure};

const MOST_SENSORS: usize = 12;

/// The first `text_columns` are aligned left.
pub fn render(title: &str, header: Vec<&str>, rows: impl Iterator<Item = Vec<String>>, text_columns: usize) -> String {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_header(header).add_rows(rows);
    table.column_iter_mut().skip(text_columns).for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    format!("{title}\n{}", table.trim_fmt())
}

pub fn ranking(rows: &[Ranking]) -> String {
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
    let mut names: Vec<&str> = Vec::new();
    for Metric { metric, .. } in results.metrics.iter().filter(|row| row.metric != BEATS_BASELINES) {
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
