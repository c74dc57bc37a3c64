//! The verdict on several selectors or models, and what is known of how firm a choice is.

use anyhow::Result;
use sensift_runtime::Finished;
use sensift_schemas::{ALL_SENSORS, Comparison, NO_SENSORS, Record, Stability, StandIn};

use super::{figure, records, render};

fn cells(axes: &[(&str, String)], row: &Comparison) -> Vec<String> {
    let standing = match (row.p_value, row.worse_than_best) {
        (None, _) => "best".into(),
        (Some(p_value), is_worse) => format!("{} (p {p_value:.3})", if is_worse { "worse" } else { "no clear gap" }),
    };
    let optional = |value: Option<f64>| value.map_or(String::new(), figure);
    let tau = row.tau.map_or(String::new(), |tau| tau.to_string());
    let texts = [row.model.clone(), row.selector.clone(), tau, row.sensors.join(", "), standing];
    let interval = format!("{} to {}", figure(row.low), figure(row.high));
    let figures =
        [figure(row.error), optional(row.spread), interval, optional(row.ranking_seconds), figure(row.model_seconds)];
    axes.iter().map(|(_, value)| value.clone()).chain(texts).chain(figures).collect()
}

/// The comparison tables, unless they have only one subset, its model on all sensors and the baselines.
pub fn of_several(finished: &Finished) -> Result<Option<String>> {
    let (mut texts, mut is_several) = (Vec::new(), false);
    for table in finished.tables(Comparison::KIND) {
        let rows: Vec<(_, Comparison)> = table.labelled_records()?;
        let Some((axes, first)) = rows.first() else { continue };
        let contenders =
            rows.iter().filter(|(_, row)| ![ALL_SENSORS, NO_SENSORS].contains(&row.selector.as_str())).count();
        is_several |= contenders != 1 || first.repeats > 1;
        let texts_header = axes.iter().map(|(axis, _)| *axis).chain(["model", "selector", "tau", "sensors", "verdict"]);
        let header = texts_header.chain([&first.metric, "spread", "95% interval", "ranking s", "model s"]).collect();
        let title = if first.repeats > 1 {
            format!("Verdict on the test rows, over {} repeats", first.repeats)
        } else {
            "Verdict on the test rows".into()
        };
        texts.push(render(&title, header, rows.iter().map(|(axes, row)| cells(axes, row)), axes.len() + 5));
    }
    Ok(is_several.then(|| texts.join("\n\n")))
}

pub fn remarks(finished: &Finished) -> Result<Vec<String>> {
    let (shares, swaps): (Vec<Stability>, Vec<StandIn>) = (records(finished)?, records(finished)?);
    let steadiness = shares.chunk_by(|a, b| a.selector == b.selector).map(|rows| {
        let share = |row: &Stability| format!("{} {:.0}%", row.sensor, 100.0 * row.share);
        let seen: Vec<String> = rows.iter().filter(|row| row.chosen || row.share >= 0.25).map(share).collect();
        format!("Chosen by {} in {} resamples: {}.", rows[0].selector, rows[0].resamples, seen.join(", "))
    });
    let mut stand_ins: Vec<String> = swaps
        .iter()
        .filter(|swap| swap.as_good)
        .map(|swap| format!("{} could stand in for {}.", swap.stand_in, swap.sensor))
        .collect();
    stand_ins.sort();
    stand_ins.dedup();
    Ok(vec![steadiness.collect::<Vec<_>>().join("\n"), stand_ins.join("\n")])
}
