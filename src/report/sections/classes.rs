//! Confusion matrices, ROC curves, and the error rate by period.

use anyhow::Result;
use sensift_kernels::sampling::thinned;
use sensift_kernels::scores::Outputs;
use sensift_schemas::predictions::{ACTUAL_CODE, KIND, PROBABILITY};
use sensift_schemas::{ConfusionCell, NO_SENSORS, Record};

use crate::report::chart::{BLUE, Drawing, GREY, Heatmap, Mark, Plot, Series, Spacing, Tile};
use crate::report::page::Page;
use crate::report::run::{Run, distinct, first_records, grouped};
use crate::report::scored::{Scored, parts};
use crate::report::sheet::thousands;
use crate::summary::most_independent;

const MOST_MATRICES: usize = 6;
const MOST_CLASSES: usize = 30;
const MOST_CURVES: usize = 7;
/// A longer table is sampled for its curves, since sorting it all would show no more.
const MOST_SORTED_ROWS: usize = 200_000;
/// A curve gets a point once it has moved this far.
const RESOLUTION: f64 = 0.004;
const PERIODS: usize = 20;
const LEAST_PERIOD_ROWS: usize = 10;

fn matrix(cells: &[ConfusionCell], classes: &[String], parts: usize) -> Drawing {
    let rows = grouped(cells, |cell| &cell.actual);
    let tile = |row: usize, column: usize| {
        let (_, cells) = rows.get(row)?;
        let count = cells.iter().find(|cell| cell.predicted == classes[column])?.count;
        let total = cells.iter().map(|cell| cell.count).sum::<usize>().max(1);
        Some(Tile { depth: count as f64 / total as f64, text: thousands(count) })
    };
    let title = format!("{}, {}", cells[0].model, cells[0].selector);
    Heatmap {
        title: &title,
        rows: ("actual", classes),
        columns: ("predicted", classes),
        key: ("0%", "100% of the row"),
    }
    .draw(parts, tile)
}

fn confusion(run: &Run, page: &mut Page) -> Result<()> {
    for (output, table) in run.tables(ConfusionCell::KIND) {
        let mut cells: Vec<ConfusionCell> = first_records([table])?;
        let split = most_independent(cells.iter().map(|cell| &cell.split)).name();
        cells.retain(|cell| cell.split == split && cell.selector != NO_SENSORS);
        let mut classes = distinct(cells.iter().map(|cell| &cell.actual));
        let cut =
            if classes.len() > MOST_CLASSES { format!(" The first {MOST_CLASSES} classes.") } else { String::new() };
        classes.truncate(MOST_CLASSES);
        let matrices = grouped(cells, |cell| (cell.model.clone(), cell.selector.clone()));
        let (parts, most) = if classes.len() <= 4 { (2, MOST_MATRICES) } else { (1, 2) };
        let panels: Vec<Drawing> =
            matrices.iter().take(most).map(|(_, cells)| matrix(cells, &classes, parts)).collect();
        if !panels.is_empty() {
            let caption = format!(
                "Counts of {split} rows, for {} of {} pairs of model and selector.{cut}",
                panels.len(),
                matrices.len()
            );
            page.figure(
                &run.title("Confusion matrices", ConfusionCell::KIND, output),
                &caption,
                Drawing::panels(panels),
            );
        }
    }
    Ok(())
}

/// The false and true positive rates as the threshold falls, from each row's score and whether it is positive.
fn roc_curve(mut rows: Vec<(f64, bool)>) -> Option<Vec<(f64, f64)>> {
    let positives = rows.iter().filter(|row| row.1).count();
    let negatives = rows.len() - positives;
    rows.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
    let (mut curve, mut hits, mut alarms) = (vec![(0.0, 0.0)], 0, 0);
    for tied in rows.chunk_by(|a, b| a.0 == b.0) {
        let found = tied.iter().filter(|row| row.1).count();
        (hits, alarms) = (hits + found, alarms + tied.len() - found);
        let (point, last) =
            ((alarms as f64 / negatives as f64, hits as f64 / positives as f64), curve[curve.len() - 1]);
        if point.0 - last.0 + point.1 - last.1 >= RESOLUTION || hits + alarms == rows.len() {
            curve.push(point);
        }
    }
    (positives > 0 && negatives > 0).then_some(curve)
}

fn curves(run: &Run, scored: &Scored, page: &mut Page) -> Result<()> {
    let (classes, actual) = (scored.classes(), scored.values(ACTUAL_CODE)?);
    let probabilities =
        classes.iter().map(|class| scored.values(&format!("{PROBABILITY}{class}"))).collect::<Result<Vec<_>>>()?;
    let stride = actual.len().div_ceil(MOST_SORTED_ROWS).max(1);
    let curve = |class: usize| {
        let rows = thinned(0..actual.len(), stride);
        let curve = roc_curve(rows.map(|row| (probabilities[class][row], actual[row] == class as f64)).collect())?;
        Some((class, curve))
    };
    let drawn = (usize::from(classes.len() == 2)..classes.len()).filter_map(curve).take(MOST_CURVES).enumerate();
    let mut series: Vec<Series> =
        drawn.map(|(place, (class, curve))| Series::nth(place, &classes[class], Mark::Line, curve)).collect();
    let (model, split) = (format!("{}, {}", scored.model, scored.selector), scored.split.name());
    if !series.is_empty() {
        let caption =
            format!("A class against the rest, on the {split} rows. The nearer the top left corner, the better.");
        series.push(Series::new("chance", Mark::Dashes, GREY, [(0.0, 0.0), (1.0, 1.0)]));
        let plot =
            Plot::new(Spacing::Linear.axis("false positive rate"), Spacing::Linear.axis("true positive rate"), series);
        page.figure(&run.title("ROC curves", KIND, scored.output), &caption, plot.titled(model).draw(2, 300.0));
    }
    let periods = PERIODS.min(actual.len() / LEAST_PERIOD_ROWS);
    if scored.units.len() == 1 && periods > 1 {
        let predicted = Outputs::Probabilities(probabilities).best_guesses();
        let points = parts(0..actual.len(), periods).map(|rows| {
            let wrong = rows.clone().filter(|&row| actual[row] != predicted[row]).count();
            (scored.time(rows.start.midpoint(rows.end)), wrong as f64 / rows.len() as f64)
        });
        let series = vec![Series::new("", Mark::DottedLine, BLUE, points)];
        let plot = Plot::new(scored.time_axis(), Spacing::FromZero.axis(run.error_label("error rate")), series);
        let caption = format!("{periods} periods of equally many {split} rows. A rising error is drift.");
        page.figure(&run.title("Error rate by period", KIND, scored.output), &caption, plot.draw(1, 190.0));
    }
    Ok(())
}

pub fn write(run: &Run, page: &mut Page) -> Result<()> {
    confusion(run, page)?;
    Scored::all(run)
        .iter()
        .filter(|scored| !scored.classes().is_empty())
        .try_for_each(|scored| curves(run, scored, page))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_curve_steps_up_at_each_positive_and_right_at_each_negative() {
        let curve = super::roc_curve(vec![(0.1, false), (0.4, false), (0.35, true), (0.8, true)]);
        assert_eq!(curve, Some(vec![(0.0, 0.0), (0.0, 0.5), (0.5, 0.5), (0.5, 1.0), (1.0, 1.0)]));
        assert_eq!(super::roc_curve(vec![(0.1, true)]), None);
    }
}
