//! Remaining life, unit by unit.

use std::ops::Range;

use anyhow::Result;
use sensift_kernels::scores::Errors;
use sensift_schemas::predictions::{ACTUAL, ACTUAL_UNCAPPED, KIND, PREDICTED};

use super::fit::actual_and_predicted;
use crate::report::chart::{Drawing, INK, Mark, ORANGE, Plot, Series, Spacing};
use crate::report::page::Page;
use crate::report::run::Run;
use crate::report::scored::{Scored, parts};
use crate::report::sheet::{Sheet, cells};

const MOST_PANELS: usize = 9;
const MOST_DOTS: usize = 1000;
const BUCKETS: usize = 100;

fn counts_down(actual: &[f64], units: &[Range<usize>]) -> bool {
    let falls = |unit: &Range<usize>| actual[unit.clone()].is_sorted_by(|a, b| a >= b);
    units.len() > 1 && units.iter().all(falls) && units.iter().any(|unit| actual[unit.start] > actual[unit.end - 1])
}

/// At most `count` of `items`, evenly spread.
fn spread<T>(items: &[T], count: usize) -> impl Iterator<Item = (usize, &T)> {
    parts(0..items.len(), count).map(|part| (part.start, &items[part.start]))
}

fn write_fleet(run: &Run, scored: &Scored, page: &mut Page) -> Result<()> {
    let (actual, units) = (scored.values(ACTUAL)?, &scored.units);
    if scored.table.schema().column(ACTUAL_UNCAPPED).is_err() && !counts_down(&actual, units) {
        return Ok(());
    }
    let (predicted, split) = (scored.values(PREDICTED)?, scored.split.name());
    let title = |title| run.title(title, KIND, scored.output);
    let life = Spacing::FromZero.axis(format!("{} (time units)", run.target_of(scored.output)));
    let mut last_rows: Vec<usize> = units.iter().map(|unit| unit.end - 1).collect();
    last_rows.sort_by(|&a, &b| actual[a].total_cmp(&actual[b]));
    let dots = |name, mark, colour, values: &[f64]| {
        Series::new(
            name,
            mark,
            colour,
            spread(&last_rows, MOST_DOTS).map(|(place, &row)| (place as f64 + 1.0, values[row])),
        )
    };
    let series = vec![dots("actual", Mark::Line, INK, &actual), dots("predicted", Mark::Dots, ORANGE, &predicted)];
    page.figure(
        &title("Life left at each unit's last row"),
        &format!("The {} {split} units. A dot above the line promises more life than there was.", units.len()),
        Plot::new(Spacing::Whole.axis("units, from least life left to most"), life.clone(), series).draw(1, 220.0),
    );
    let courses: Vec<&Range<usize>> = units.iter().filter(|unit| unit.len() > 1).collect();
    let panel = |(_, unit): (usize, &&Range<usize>)| {
        let trace = |values| scored.trace(values, (*unit).clone(), BUCKETS, |row| scored.time(row));
        let plot = Plot::new(scored.time_axis(), life.clone(), actual_and_predicted(trace(&actual), trace(&predicted)));
        plot.titled(format!("unit {}", scored.unit_name(unit.start))).draw(3, 130.0)
    };
    if !courses.is_empty() {
        let caption =
            format!("{} of the {} {split} units, evenly picked.", courses.len().min(MOST_PANELS), units.len());
        page.figure(
            &title("Life over time"),
            &caption,
            Drawing::panels(spread(&courses, MOST_PANELS).map(panel).collect()),
        );
    }
    let mut urgent: Vec<&Range<usize>> = units.iter().collect();
    urgent.sort_by(|a, b| predicted[a.end - 1].total_cmp(&predicted[b.end - 1]));
    let row = |unit: &Range<usize>| {
        let (name, last) = (scored.unit_name(unit.start), unit.end - 1);
        let rmse = (unit.len() > 1).then(|| Errors::of(&actual[unit.clone()], &predicted[unit.clone()]).rmse());
        cells![&name, predicted[last], actual[last], predicted[last] - actual[last], rmse]
    };
    page.table(
        &title("Each unit"),
        "At its last scored row, with the least predicted life first. Actual life is capped as the label is.",
        Sheet::new(
            &["unit", "predicted", "actual", "predicted − actual", "RMSE over its rows"],
            urgent.into_iter().map(row),
        ),
    );
    Ok(())
}

pub fn write(run: &Run, page: &mut Page) -> Result<()> {
    Scored::all(run)
        .iter()
        .filter(|scored| scored.classes().is_empty())
        .try_for_each(|scored| write_fleet(run, scored, page))
}
