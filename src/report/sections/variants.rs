//! The error along the axes of `for_each`, such as the intensity of a perturbation.

use anyhow::Result;
use sensift_runtime::SEED_AXIS;
use sensift_schemas::{Comparison, Metric, NO_SENSORS};

use super::models::held_out;
use crate::report::chart::{Drawing, Mark, Plot, Series, Spacing};
use crate::report::page::Page;
use crate::report::run::{Run, Variant, entrant_name, grouped, variant_in_words};
use crate::report::sheet::{Cell, Sheet, cells};
use crate::summary::Entrant;

const MOST_PANELS: usize = 8;
const MOST_LINES: usize = 12;

type Point = (Variant, Entrant);

fn points(run: &Run) -> Result<Vec<Point>> {
    let compared = run.varied::<Comparison>()?;
    if !compared.is_empty() {
        return Ok(compared.into_iter().map(|(variant, row)| (variant, Entrant::compared(&row))).collect());
    }
    let metrics = held_out(run.varied::<Metric>()?, |(_, metric)| metric);
    let groups = grouped(metrics, |(variant, row)| (variant.clone(), row.model.clone(), row.selector.clone()));
    let point = |((variant, ..), rows): ((Variant, _, _), Vec<(Variant, Metric)>)| {
        Some((variant, Entrant::of(&rows.into_iter().map(|(_, row)| row).collect::<Vec<_>>())?))
    };
    Ok(groups.into_iter().filter_map(point).collect())
}

fn number(variant: &Variant, axis: &str) -> Option<f64> {
    variant.iter().find(|(name, _)| name == axis)?.1.parse().ok()
}

/// A line for each entrant, and a panel for each value of the other axes.
fn along(axis: &str, points: &[Point], run: &Run, page: &mut Page) {
    let others = |(variant, _): &&Point| variant.iter().filter(|(name, _)| name != axis).cloned().collect::<Variant>();
    let panels = grouped(points, others);
    let names = grouped(points, |(_, entrant)| entrant_name(entrant));
    let draw = |(others, points): &(Variant, Vec<&Point>)| {
        let line = |(place, (name, _)): (usize, &(String, _))| {
            let own = points.iter().filter(|(_, entrant)| entrant_name(entrant) == *name);
            let mut own: Vec<_> =
                own.filter_map(|(variant, entrant)| Some((number(variant, axis)?, entrant))).collect();
            own.sort_by(|a, b| a.0.total_cmp(&b.0));
            let mark = if own.first()?.1.selector == NO_SENSORS { Mark::Dashes } else { Mark::DottedLine };
            let mut series = Series::nth(place, name, mark, own.iter().map(|(x, entrant)| (*x, entrant.error)));
            series.intervals =
                own.iter().filter_map(|(x, entrant)| entrant.interval.map(|(low, high)| (*x, low, high))).collect();
            Some(series)
        };
        let series = names.iter().take(MOST_LINES).enumerate().filter_map(line).collect();
        let errors = Spacing::Linear.axis(run.error_label(points[0].1.measure));
        Plot::new(Spacing::Linear.axis(axis), errors, series)
            .titled(variant_in_words(others))
            .draw(panels.len().min(2), 240.0)
    };
    let is_cut = panels.len() > MOST_PANELS || names.len() > MOST_LINES;
    let remarks = [
        (true, "On held-out rows; lower is better."),
        (points.iter().any(|(_, entrant)| entrant.interval.is_some()), "Upright lines are 95% intervals."),
        (points.iter().any(|(_, entrant)| entrant.selector == NO_SENSORS), "Dashed lines use no sensor."),
        (is_cut, "The table has those not drawn."),
    ];
    let caption =
        remarks.into_iter().filter_map(|(applies, remark)| applies.then_some(remark)).collect::<Vec<_>>().join(" ");
    page.figure(
        &format!("Error against {axis}"),
        &caption,
        Drawing::panels(panels.iter().take(MOST_PANELS).map(draw).collect()),
    );
}

pub fn write(run: &Run, page: &mut Page) -> Result<()> {
    let points = points(run)?;
    let entrants = grouped(&points, |(_, entrant)| (&entrant.model, &entrant.selector));
    // An axis over selectors or models repeats only the baselines, and other sections show it.
    let mut repeated = entrants.iter().filter(|((_, selector), _)| *selector != NO_SENSORS).map(|(_, own)| own);
    let Some(own) = repeated.find(|own| own.iter().any(|point| point.0 != own[0].0)) else { return Ok(()) };
    let (first, entrant) = own[0];
    let varies = |axis: &str| {
        axis != SEED_AXIS
            && number(first, axis).is_some()
            && own.iter().any(|point| number(&point.0, axis) != number(first, axis))
    };
    if let Some((axis, _)) = first.iter().find(|(axis, _)| varies(axis)) {
        along(axis, &points, run, page);
    }
    let axes = first.iter().map(|(axis, _)| axis.as_str());
    let header: Vec<&str> = axes.chain(["model", "selector", entrant.measure, "low", "high"]).collect();
    let row = |(variant, entrant): &Point| {
        let (low, high) = entrant.interval.unzip();
        let cell = |value: &String| {
            value.parse::<usize>().map(Cell::from).or(value.parse::<f64>().map(Cell::from)).unwrap_or(value.into())
        };
        variant
            .iter()
            .map(|(_, value)| cell(value))
            .chain(cells![&entrant.model, &entrant.selector, entrant.error, low, high])
            .collect()
    };
    page.table("Error in each variant", "", Sheet::new(&header, points.iter().map(row)));
    Ok(())
}
