//! Selectors side by side: their choices, ranks, cost and stability.

use anyhow::Result;
use sensift_schemas::{ALL_SENSORS, Comparison, NO_SENSORS, Stability};

use crate::report::chart::{Heatmap, Mark, Plot, Series, Spacing, Tile};
use crate::report::page::Page;
use crate::report::run::{Run, distinct, grouped};
use crate::report::sheet::{Sheet, cells};
use crate::summary::{Answer, Entrant};

const MOST_SENSORS: usize = 25;
const MOST_SELECTORS: usize = 24;
/// A quicker ranking is drawn here, since a logarithmic axis has no 0.
const LEAST_SECONDS: f64 = 1e-4;

fn choices(run: &Run, page: &mut Page) {
    let row = |answer: &Answer| {
        let (score, sensors) = (answer.score.as_ref(), answer.sensors.join(", "));
        cells![
            &answer.selector,
            answer.sensors.len(),
            &sensors,
            score.map(|own| &own.model),
            score.map(|own| own.error)
        ]
    };
    let answers: Vec<&Answer> = run.answers.iter().filter(|answer| answer.selector != ALL_SENSORS).collect();
    if answers.len() > 1 {
        let header = ["selector", "kept", "sensors", "model", run.lead().map_or("error", |lead| lead.measure)];
        let caption = format!("Errors are on the {} rows.", answers[0].split.name());
        page.table("What each selector keeps", &caption, Sheet::new(&header, answers.into_iter().map(row)));
    }
}

fn ranks(run: &Run, page: &mut Page) {
    let rankings = &run.rankings[..run.rankings.len().min(MOST_SELECTORS)];
    if rankings.len() < 2 {
        return;
    }
    let mut rows: Vec<_> = rankings.iter().flatten().collect();
    rows.sort_by_key(|row| (row.weight == 0.0, row.rank));
    let mut sensors = distinct(rows.iter().map(|row| &row.sensor));
    let caption = format!(
        "{} of {} sensors, by their best rank. A star marks one that is kept, and a dash one with no weight.",
        sensors.len().min(MOST_SENSORS),
        sensors.len()
    );
    sensors.truncate(MOST_SENSORS);
    let selectors: Vec<String> = rankings.iter().map(|ranking| ranking[0].selector.clone()).collect();
    let tile = |sensor: usize, selector: usize| {
        let row = rankings[selector].iter().find(|row| row.sensor == sensors[sensor])?;
        let is_kept = run.answer_of(&row.selector).is_some_and(|answer| answer.sensors.contains(&row.sensor));
        let (depth, text) = match row.weight > 0.0 {
            true => (1.0 - (row.rank as f64 - 1.0) / sensors.len() as f64, row.rank.to_string()),
            false => (0.0, "–".into()),
        };
        Some(Tile { depth, text: text + if is_kept { "*" } else { "" } })
    };
    let map =
        Heatmap { title: "", rows: ("sensor", &sensors), columns: ("selector", &selectors), key: ("last", "first") };
    page.figure("Ranks", &caption, map.draw(1, tile));
}

fn cost(run: &Run, page: &mut Page) -> Result<()> {
    let mut rows: Vec<Comparison> = run.records()?;
    let model = rows.iter().find(|row| row.selector != NO_SENSORS).map(|row| row.model.clone()).unwrap_or_default();
    rows.retain(|row| row.model == model && row.ranking_seconds.is_some());
    let selectors = grouped(&rows, |row| &row.selector);
    if selectors.len() < 2 {
        return Ok(());
    }
    let seconds = |row: &Comparison| row.ranking_seconds.unwrap_or(0.0).max(LEAST_SECONDS);
    let series = selectors.iter().take(MOST_SELECTORS).enumerate().map(|(place, (selector, rows))| {
        let mut series = Series::nth(place, selector, Mark::Dots, rows.iter().map(|row| (seconds(row), row.error)));
        series.intervals = rows.iter().map(|row| (seconds(row), row.low, row.high)).collect();
        series
    });
    let errors = Spacing::Linear.axis(run.error_label(Entrant::compared(&rows[0]).measure));
    let plot = Plot::new(Spacing::Logarithmic.axis("seconds to rank (logarithmic)"), errors, series.collect());
    let caption =
        format!("The test error of {model} on each selector's sensors, with its 95% interval. Lower left is better.");
    page.figure("Error against seconds", &caption, plot.draw(1, 240.0));
    Ok(())
}

fn stability(run: &Run, page: &mut Page) -> Result<()> {
    let mut rows: Vec<Stability> = run.records()?;
    let mut selectors = distinct(rows.iter().map(|row| &row.selector));
    rows.sort_by(|a, b| b.chosen.cmp(&a.chosen).then(b.share.total_cmp(&a.share)));
    let mut sensors = distinct(rows.iter().filter(|row| row.chosen || row.share > 0.0).map(|row| &row.sensor));
    if sensors.is_empty() {
        return Ok(());
    }
    sensors.truncate(MOST_SENSORS);
    selectors.truncate(MOST_SELECTORS);
    let tile = |sensor: usize, selector: usize| {
        let row = rows.iter().find(|row| row.sensor == sensors[sensor] && row.selector == selectors[selector]);
        let (share, star) = row.map_or((0.0, ""), |row| (row.share, if row.chosen { "*" } else { "" }));
        Some(Tile { depth: share, text: format!("{:.0}%{star}", 100.0 * share) })
    };
    let caption = format!(
        "How often each sensor was picked in {} resamples of the training rows. A star marks one that is kept.",
        rows[0].resamples
    );
    let map =
        Heatmap { title: "", rows: ("sensor", &sensors), columns: ("selector", &selectors), key: ("never", "always") };
    page.figure("Stability", &caption, map.draw(1, tile));
    Ok(())
}

pub fn write(run: &Run, page: &mut Page) -> Result<()> {
    choices(run, page);
    ranks(run, page);
    cost(run, page)?;
    stability(run, page)
}
