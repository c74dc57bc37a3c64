//! Drops the picks that later ones made unnecessary, such as a mixture of two drivers or a late copy of one.

use faer::Mat;

use super::fit::Fit;
use super::{Pick, Reading, Sample, Term};
use crate::least_squares::Cholesky;
use crate::vectors::{add_gram, dot};

/// A sensor stays if it explains this many times the residual variance, beyond one for each of its columns. Noise
/// seldom does, even at the best of many delays.
const BEYOND_CHANCE: f64 = 18.0;
/// Errors that persist from row to row raise what chance gives, but are allowed for only this far.
const MOST_INFLATION: f64 = 5.0;
const CHUNK_ROWS: usize = 512;

/// Why a column is there.
#[derive(Clone, Copy)]
enum Source {
    Start,
    Pick(Term),
    /// A picked sensor at another pick's delay, where it may do that pick's work.
    StandIn(Reading),
}

/// The terms to keep, unless all `picks` are needed. `start` is the fit before them, and `end` the fit after.
pub(super) fn necessary(sample: &Sample, start: &Fit, end: &Fit, picks: &[Pick]) -> Option<Vec<Term>> {
    let mut terms: Vec<Term> = picks.iter().map(|pick| pick.term).collect();
    let distinct = |key: fn(Reading) -> usize, terms: &[Term]| {
        terms.iter().flat_map(|term| term.readings()).map(key).collect::<std::collections::BTreeSet<_>>()
    };
    let (sensors, delays) = (distinct(|reading| reading.sensor, &terms), distinct(|reading| reading.delay, &terms));
    if sensors.len() < 2 {
        return None;
    }
    let stand_ins = sensors.iter().flat_map(|&sensor| delays.iter().map(move |&delay| Reading { sensor, delay }));
    let (sources, mut columns): (Vec<Source>, Vec<&[f64]>) = (start
        .basis
        .iter()
        .map(|column| (Source::Start, &column[..])))
    .chain(picks.iter().flat_map(|pick| pick.columns.iter().map(|column| (Source::Pick(pick.term), &column[..]))))
    .chain(stand_ins.map(|reading| (Source::StandIn(reading), sample.values(reading))))
    .unzip();
    columns.push(&start.residual);
    let (mask, mut products) = (&sample.layout.mask, Mat::zeros(columns.len(), columns.len()));
    for first in (0..mask.len()).step_by(CHUNK_ROWS) {
        let chunk = Mat::from_fn(CHUNK_ROWS.min(mask.len() - first), columns.len(), |row, column| {
            columns[column][first + row] * mask[first + row]
        });
        add_gram(&mut products, chunk.as_ref(), 1.0);
    }

    let memory = (dot(&end.residual, &end.residual[1..]) / end.squares()).max(0.0);
    let inflation = ((1.0 + memory) / (1.0 - memory)).clamp(1.0, MOST_INFLATION);
    let chance = inflation * end.squares().max(1e-9 * start.squares()) / sample.layout.counted as f64;
    // What `sensor` explains that the others cannot, in units of what it must.
    let necessity = |sensor: usize, terms: &[Term]| {
        let own_delays = distinct(
            |reading| reading.delay,
            &terms.iter().copied().filter(|term| term.uses(sensor)).collect::<Vec<_>>(),
        );
        let is_own =
            |at: &usize| matches!(sources[*at], Source::Pick(term) if term.uses(sensor) && terms.contains(&term));
        let is_others = |at: &usize| match sources[*at] {
            Source::Start => true,
            Source::Pick(term) => !term.uses(sensor) && terms.contains(&term),
            Source::StandIn(other) => {
                other.sensor != sensor
                    && own_delays.contains(&other.delay)
                    && terms.iter().any(|term| term.uses(other.sensor))
            }
        };
        let others: Vec<usize> = (0..sources.len()).filter(is_others).collect();
        let order: Vec<usize> = others.iter().copied().chain((0..sources.len()).filter(is_own)).collect();
        let factor = Cholesky::of(order.len(), |a, b| products[(order[a].max(order[b]), order[a].min(order[b]))]);
        let own = factor.forward(order.iter().map(|&at| products[(sources.len(), at)])).split_off(others.len());
        dot(&own, &own) / (chance * (own.len() as f64 + BEYOND_CHANCE))
    };
    let mut dropped = Vec::new();
    loop {
        let sensors = distinct(|reading| reading.sensor, &terms);
        let weakest =
            sensors.iter().rev().map(|&sensor| (necessity(sensor, &terms), sensor)).min_by(|a, b| a.0.total_cmp(&b.0));
        let Some((_, sensor)) = weakest.filter(|(necessity, _)| *necessity < 1.0 && sensors.len() > 1) else { break };
        terms.retain(|term| !term.uses(sensor));
        dropped.push(sensor);
    }
    // The other half of a crossed term that was dropped may still matter alone.
    for reading in picks.iter().flat_map(|pick| pick.term.readings()) {
        if !dropped.contains(&reading.sensor) && !terms.iter().any(|term| term.uses(reading.sensor)) {
            terms.push(Term { reading, crossed: None });
        }
    }
    (!dropped.is_empty()).then_some(terms)
}
