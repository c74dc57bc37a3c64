//! The leading selector's weights, why each other sensor was dropped, and how many were enough.

use anyhow::Result;
use sensift_schemas::{Ranking, Selection, StandIn};

use crate::report::chart::{BLUE, Bar, GREY, Mark, Plot, RED, Series, Spacing, bars};
use crate::report::page::Page;
use crate::report::run::{Run, distinct, grouped};
use crate::report::sheet::{Sheet, cells};
use crate::summary::figure;

const MOST_BARS: usize = 20;
/// Enough to show where the weights end.
const EMPTY_BARS: usize = 2;

/// Whether a sensor is in the chosen subset or, if there is none, has any weight.
fn is_kept(row: &Ranking, run: &Run) -> bool {
    run.answer_of(&row.selector).map_or(row.weight > 0.0, |answer| answer.sensors.contains(&row.sensor))
}

fn weights(ranking: &[Ranking], run: &Run, page: &mut Page) {
    let weighty = ranking.iter().filter(|row| row.weight > 0.0).count();
    let (selector, shown) = (&ranking[0].selector, &ranking[..ranking.len().min(MOST_BARS).min(weighty + EMPTY_BARS)]);
    let bar = |row: &Ranking| Bar {
        name: row.sensor.clone(),
        value: row.weight,
        interval: row.low.zip(row.high),
        colour: if is_kept(row, run) { BLUE } else { GREY },
        note: match row.delay {
            delay if delay == 0 || row.weight == 0.0 => figure(row.weight),
            delay => format!("{}, delay {delay}", figure(row.weight)),
        },
    };
    if weighty > 0 {
        let cut = if shown.len() < ranking.len() {
            format!(" The first {} of {}.", shown.len(), ranking.len())
        } else {
            String::new()
        };
        let drawing = bars(&shown.iter().map(bar).collect::<Vec<_>>(), &format!("weight by {selector} (no unit)"));
        page.figure("Weights", &format!("Blue sensors are kept, grey ones dropped. Delays are in rows.{cut}"), drawing);
    }
    let row = |row: &Ranking| {
        cells![row.rank, &row.sensor, row.weight, row.low, row.high, row.strength, row.redundancy, row.delay, row.span]
    };
    page.table(
        "Kept sensors",
        "Strength is a sensor's tie to the target before others are considered, and redundancy how much it shares with \
         them. The delay is how many rows before the target it acts.",
        Sheet::new(
            &["rank", "sensor", "weight", "low", "high", "strength", "redundancy", "delay", "span"],
            ranking.iter().filter(|row| is_kept(row, run)).map(row),
        ),
    );
}

fn reason(row: &Ranking, ranking: &[Ranking]) -> String {
    /// A sensor with this share of the strongest one's strength does follow the target.
    const NOTABLE: f64 = 0.1;
    let strongest = ranking.iter().filter_map(|row| row.strength).fold(0.0, f64::max);
    // Without a strength, the selector may never have looked at the target.
    let may_matter = row.strength.is_none_or(|strength| ranking[0].weight > 0.0 && strength > NOTABLE * strongest);
    let is_covered = may_matter && row.redundancy.is_some_and(|redundancy| redundancy > NOTABLE);
    match (&row.copy_of, row.correlation) {
        (Some(original), Some(correlation)) => format!("near-copy of {original} (r = {correlation:.3})"),
        _ if row.weight > 0.0 => "below the cut".into(),
        _ if is_covered => "adds nothing to the others".into(),
        _ if may_matter => format!("no weight from {}", row.selector),
        _ => "no signal found".into(),
    }
}

fn dropped(ranking: &[Ranking], run: &Run, page: &mut Page) {
    let learned =
        run.finished.nodes.iter().filter(|node| node.op == "drop_constant").filter_map(|node| node.learned.as_ref());
    let constant: Vec<String> =
        learned.filter_map(|names| serde_json::from_str::<Vec<String>>(names).ok()).flatten().collect();
    let constant = distinct(constant.iter().filter(|name| ranking.iter().all(|row| row.sensor != **name)));
    let mut ranked: Vec<&Ranking> = ranking.iter().filter(|row| !is_kept(row, run)).collect();
    // Among hundreds with no signal, a near-copy would be folded out of sight.
    ranked.sort_by_key(|row| row.weight == 0.0 && row.copy_of.is_none());
    let rows = constant.iter().map(|name| cells![name, "constant or empty"]).chain(
        ranked
            .into_iter()
            .map(|row| cells![&row.sensor, &reason(row, ranking), row.rank, row.weight, row.strength, row.redundancy]),
    );
    page.table(
        "Dropped sensors",
        "Judged on the training rows. A sensor below the cut has some weight, but the subset was complete before it. \
         Constant sensors are not ranked, nor counted in the headline.",
        Sheet::new(&["sensor", "reason", "rank", "weight", "strength", "redundancy"], rows),
    );
}

fn sizes(run: &Run, page: &mut Page) -> Result<()> {
    let Some(answer) = run.answers.first() else { return Ok(()) };
    // A pipeline may try its taus in one node or, through `for_each`, in one copy each.
    let tried = run.varied::<Selection>()?.into_iter().map(|(_, row)| row);
    let tried = tried.filter(|row| row.validation_error.is_some() && row.selector == answer.selector);
    let by_tau = grouped(tried, |row| row.tau.map(f64::to_bits));
    let mut subsets: Vec<Selection> = by_tau.into_iter().filter_map(|(_, rows)| rows.into_iter().next()).collect();
    subsets.sort_by_key(|row| row.sensors.len());
    let point = |row: &Selection| (row.sensors.len() as f64, row.validation_error.unwrap_or(f64::NAN));
    let sizes: Vec<&[Selection]> = subsets.chunk_by(|a, b| a.sensors == b.sensors).collect();
    if sizes.len() < 2 {
        return Ok(());
    }
    let note = |rows: &&[Selection]| {
        let ((x, y), first, last) = (point(&rows[0]), rows[0].tau?, rows[rows.len() - 1].tau?);
        Some((x, y, if first == last { format!("τ {first}") } else { format!("τ {first}–{last}") }))
    };
    let (chosen, others): (Vec<&[Selection]>, Vec<_>) =
        sizes.iter().partition(|rows| rows[0].sensors == answer.sensors);
    let series = vec![
        Series::new("candidate subsets", Mark::DottedLine, BLUE, sizes.iter().map(|rows| point(&rows[0]))),
        Series::new("chosen", Mark::Rings, RED, chosen.iter().map(|rows| point(&rows[0]))),
    ];
    let is_quantity = run.lead().is_some_and(|lead| lead.measure == "RMSE");
    let errors = Spacing::Linear.axis(if is_quantity { run.error_label("RMSE") } else { "validation error".into() });
    let mut plot = Plot::new(Spacing::Whole.axis("number of sensors"), errors, series);
    plot.notes = chosen.iter().chain(&others).filter_map(note).collect();
    page.figure(
        "Error against the number of sensors",
        "On held-out rows, never the test rows. Each τ keeps the sensors that reach that share of the total weight. Of \
         the subsets offered to it, pg_cis chooses the smallest that is not significantly worse than the best.",
        plot.draw(1, 220.0),
    );
    Ok(())
}

pub fn write(run: &Run, page: &mut Page) -> Result<()> {
    let ranking = run.rankings.first();
    ranking.inspect(|ranking| weights(ranking, run, page));
    sizes(run, page)?;
    dropped(ranking.map_or(&[], Vec::as_slice), run, page);
    let mut stand_ins: Vec<StandIn> = run.records()?;
    stand_ins.retain(|row| ranking.is_none_or(|ranking| ranking[0].selector == row.selector));
    let row = |row: &StandIn| cells![&row.sensor, &row.stand_in, row.correlation, row.validation_error, row.as_good];
    page.table(
        "Stand-ins",
        "What could replace a kept sensor, and the error on held-out rows if it did.",
        Sheet::new(
            &["kept sensor", "stand-in", "correlation", "validation error", "as good"],
            stand_ins.iter().map(row),
        ),
    );
    Ok(())
}
