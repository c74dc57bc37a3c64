//! Every model on every subset.

use anyhow::Result;
use sensift_schemas::{BEATS_BASELINES, Comparison, INTERVAL_LEVEL, Metric, Record};

use super::answer::error_bar;
use crate::report::chart::bars;
use crate::report::page::Page;
use crate::report::run::{Run, distinct, first_records, grouped};
use crate::report::sheet::{Cell, Sheet, cells};
use crate::summary::{Entrant, most_independent};

const MOST_BARS: usize = 40;

/// The metrics of the most independent split that was scored.
pub fn held_out<T>(mut rows: Vec<T>, metric: impl Fn(&T) -> &Metric) -> Vec<T> {
    let split = most_independent(rows.iter().map(|row| &metric(row).split));
    rows.retain(|row| metric(row).split == split.name());
    rows
}

fn errors(title: &str, caption: &str, mut entrants: Vec<Entrant>, run: &Run, page: &mut Page) {
    // The answer's own figure has that many already.
    if entrants.len() > run.answers.first().map_or(0, |answer| 1 + answer.against.len()) {
        entrants.sort_by(|a, b| a.error.total_cmp(&b.error));
        let rows: Vec<_> = entrants.iter().take(MOST_BARS).map(error_bar).collect();
        let cut = if entrants.len() > MOST_BARS {
            format!(" The best {MOST_BARS} of {}.", entrants.len())
        } else {
            String::new()
        };
        let caption = format!("{caption} Dark bars use chosen sensors, light ones all, and grey ones none.{cut}");
        page.figure(title, &caption, bars(&rows, &run.error_label(entrants[0].measure)));
    }
}

fn comparison(rows: &[Comparison], output: &str, run: &Run, page: &mut Page) {
    let caption = "On the test rows, with 95% intervals.";
    errors(
        &run.title("Error of each model", Comparison::KIND, output),
        caption,
        rows.iter().map(Entrant::compared).collect(),
        run,
        page,
    );
    let row = |row: &Comparison| {
        let Comparison { model, selector, sensors, tau, error, spread, low, high, p_value, .. } = row;
        cells![
            model,
            selector,
            Some(sensors.len()).filter(|count| *count > 0),
            *tau,
            *error,
            *spread,
            *low,
            *high,
            *p_value,
            row.worse_than_best,
            row.model_seconds
        ]
    };
    let measure = rows.first().map_or("error", |row| Entrant::compared(row).measure);
    let header =
        ["model", "selector", "sensors", "τ", measure, "spread", "low", "high", "p", "worse than best", "seconds"];
    page.table(
        &run.title("Which differences are real", Comparison::KIND, output),
        "The test error is the mean over repeats. Low and high bound its 95% block-bootstrap interval, and p tests it \
         against the best.",
        Sheet::new(&header, rows.iter().map(row)),
    );
}

pub fn write(run: &Run, page: &mut Page) -> Result<()> {
    for (output, table) in run.tables(Comparison::KIND) {
        comparison(&first_records([table])?, output, run, page);
    }
    for (output, table) in run.tables(Metric::KIND) {
        let metrics = held_out(first_records::<Metric>([table])?, |metric| metric);
        let Some(first) = metrics.first() else { continue };
        let caption = format!("On the {} rows.", first.split);
        let level = metrics.iter().find(|row| row.metric == INTERVAL_LEVEL).map(|row| row.value);
        let mut names = distinct(metrics.iter().map(|row| &row.metric));
        // One level for all rows is better said once.
        let level = level.filter(|level| metrics.iter().all(|row| row.metric != INTERVAL_LEVEL || row.value == *level));
        names.retain(|name| level.is_none() || name != INTERVAL_LEVEL);
        let scores = grouped(metrics, |row| (row.model.clone(), row.selector.clone()));
        if run.tables(Comparison::KIND).next().is_none() {
            let entrants = scores.iter().filter_map(|(_, metrics)| Entrant::of(metrics)).collect();
            errors(&run.title("Error of each model", Metric::KIND, output), &caption, entrants, run, page);
        }
        let row = |((model, selector), metrics): &((String, String), Vec<Metric>)| {
            let cell = |name: &String| match metrics.iter().find(|row| row.metric == *name).map(|row| row.value) {
                value if name == BEATS_BASELINES => Cell::from(value.map(|value| value == 1.0)),
                value => value.into(),
            };
            cells![model, selector].into_iter().chain(names.iter().map(cell)).collect()
        };
        let header: Vec<String> = ["model", "selector"]
            .into_iter()
            .chain(names.iter().map(String::as_str))
            .map(|name| name.replace('_', " "))
            .collect();
        let intervals = level.map(|level| format!(" The prediction intervals aim to cover {level} of them."));
        let caption = caption + &intervals.unwrap_or_default();
        page.table(&run.title("Scores", Metric::KIND, output), &caption, Sheet::new(&header, scores.iter().map(row)));
    }
    Ok(())
}
