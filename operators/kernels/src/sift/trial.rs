//! Tests one term on held-out blocks.
//!
//! Each block is predicted from the others. The term holds if those predictions follow the residual *within* the
//! blocks, consistently from one block to the next. Two unrelated drifts can agree over a whole log, but their wiggles
//! within separate blocks agree only by chance, and independently.

use std::ops::Range;

use statrs::distribution::{ContinuousCDF, StudentsT};

use super::fit::{Fit, new_direction};
use super::sample::SLOTS;
use super::{Pick, Reading, Sample, Term};
use crate::moments::Moments;
use crate::vectors::{add_scaled, dot};

/// How often noise may pass each of the six kinds of test in a round: a line or a curve, and prompt, late or crossed.
const FALSE_ALARMS: f64 = 0.004;
/// The blocks predict each other, so their correlations are not quite independent, and t overstates by about this.
const OVERSTATEMENT: f64 = 1.1;
/// A bin's mean is shrunk as if it had this many more rows at 0.
const SHRINKAGE: f64 = 8.0;
/// A term that removes this share of the held-out error holds, even if it only varies from block to block.
const DECISIVE: f64 = 0.97;
/// What a gain within blocks counts for, when drift between them leaves less.
const LOCAL_WORTH: f64 = 0.25;

pub(super) struct Trial {
    pub term: Term,
    pub holds: bool,
    pub gain: f64,
    columns: Vec<Vec<f64>>,
}

/// How held-out predictions did against the residual.
struct Outcome {
    gain: f64,
    local_gain: f64,
    /// The one-sided p-value of their correlations within blocks.
    p_value: f64,
}

/// A curve can learn a block's own slope from the levels before and after it, so for one that slope is `detrended`.
fn judge(sample: &Sample, residual: &[f64], predicted: &[f64], detrended: bool) -> Outcome {
    let (mut gain, mut local_gain, mut local, mut plain) = (0.0, 0.0, Vec::new(), Vec::new());
    for block in &sample.layout.blocks {
        let [mask, ramp, actual, predicted] =
            [&sample.layout.mask[..], &sample.layout.ramps, residual, predicted].map(|values| &values[block.clone()]);
        let along =
            |a: &[f64], b: &[f64], direction: &[f64]| dot(a, direction) * dot(b, direction) / dot(direction, direction);
        let products = [(actual, predicted), (predicted, predicted), (actual, actual)].map(|(a, b)| {
            let whole = dot(a, b);
            (whole, whole - along(a, b, mask) - if detrended { along(a, b, ramp) } else { 0.0 })
        });
        let [(shared, local_shared), (own, local_own), (theirs, local_theirs)] = products;
        gain += 2.0 * shared - own;
        local_gain += 2.0 * local_shared - local_own;
        if local_own > 1e-9 * own && local_theirs > 1e-9 * theirs {
            local.push(local_shared / (local_own * local_theirs).sqrt());
            plain.push(shared / (own * theirs).sqrt());
        }
    }
    // Within a block, a drifting target seems to return to the block's mean (Nickell's bias), which its lags would
    // lend to any sensor fitted beside them. Plain correlations are free of that.
    let p_value = p_value(&local).max(if sample.lags.is_empty() { 0.0 } else { p_value(&plain) });
    Outcome { gain, local_gain, p_value }
}

/// One-sided, of a mean above 0.
fn p_value(correlations: &[f64]) -> f64 {
    let moments = Moments::of(correlations);
    let t = moments.mean * (moments.count as f64).sqrt() / moments.sample_deviation().max(1e-6) / OVERSTATEMENT;
    StudentsT::new(0.0, 1.0, moments.count as f64 - 1.0)
        .ok()
        .filter(|_| t.is_finite())
        .map_or(1.0, |chance| chance.sf(t))
}

/// The columns in which the term is linear.
fn lines(Term { reading, crossed }: Term, sample: &Sample) -> Vec<Vec<f64>> {
    match crossed {
        Some(other) => vec![sample.masked(sample.values(reading).iter().zip(sample.values(other)).map(|(a, b)| a * b))],
        // Beside the target's lags, a model also gets each input's previous value.
        None => (0..=usize::from(!sample.lags.is_empty()))
            .map(|more| sample.column(Reading { delay: reading.delay + more, ..reading }))
            .collect(),
    }
}

/// A fit, and what one trial adds to it.
struct Extension<'a> {
    fit: &'a Fit<'a>,
    directions: Vec<Vec<f64>>,
    residual: Vec<f64>,
}

impl Extension<'_> {
    /// Fits `lines` to the residual, and returns what they predict for each block from the others.
    fn add_lines(&mut self, lines: &[Vec<f64>]) -> Vec<f64> {
        let mut held_out = vec![0.0; self.residual.len()];
        for line in lines {
            let Some(direction) = new_direction(line.clone(), self.fit.basis.iter().chain(&self.directions)) else {
                continue;
            };
            let share = dot(&self.residual, &direction);
            for block in &self.fit.sample.layout.blocks {
                let inside = &direction[block.clone()];
                let slope =
                    (share - dot(&self.residual[block.clone()], inside)) / (1.0 - dot(inside, inside)).max(1e-6);
                add_scaled(&mut held_out[block.clone()], slope, inside);
            }
            add_scaled(&mut self.residual, -share, &direction);
            self.directions.push(direction);
        }
        held_out
    }
}

/// Returns the mean of `residual` in each row's bin: from the other blocks, and from all.
fn fit_curve(bins: &[u8], residual: &[f64], sample: &Sample) -> (Vec<f64>, Vec<f64>) {
    let mask = &sample.layout.mask;
    let tally = |rows: Range<usize>| {
        let mut sums = [[0.0; 2]; SLOTS];
        for ((&bin, value), count) in bins[rows.clone()].iter().zip(&residual[rows.clone()]).zip(&mask[rows]) {
            let [sum, total] = &mut sums[usize::from(bin) % SLOTS];
            (*sum, *total) = (*sum + value, *total + count);
        }
        sums
    };
    let tallies: Vec<[[f64; 2]; SLOTS]> = sample.layout.blocks.iter().cloned().map(tally).collect();
    let all: [[f64; 2]; SLOTS] =
        std::array::from_fn(|bin| [0, 1].map(|part| tallies.iter().map(|sums| sums[bin][part]).sum()));
    let curve = |without: &[[f64; 2]; SLOTS], rows: Range<usize>| {
        let means: [f64; SLOTS] =
            std::array::from_fn(|bin| (all[bin][0] - without[bin][0]) / (all[bin][1] - without[bin][1] + SHRINKAGE));
        bins[rows.clone()].iter().zip(&mask[rows]).map(move |(&bin, mask)| mask * means[usize::from(bin) % SLOTS])
    };
    let mut held_out = vec![0.0; sample.layout.blocks[0].start];
    sample.layout.blocks.iter().zip(&tallies).for_each(|(block, own)| held_out.extend(curve(own, block.clone())));
    (held_out, curve(&[[0.0; 2]; SLOTS], 0..mask.len()).collect())
}

impl Trial {
    pub fn of(term: Term, fit: &Fit) -> Self {
        let sample = fit.sample;
        let mut extension = Extension { fit, directions: Vec::new(), residual: fit.residual.clone() };
        // A crossing must earn its place by what neither reading does alone, or one could ride in on the other.
        for reading in term.readings().filter(|_| term.crossed.is_some()) {
            extension.add_lines(&[sample.column(reading)]);
            let (_, curve) = fit_curve(sample.bins(reading), &extension.residual, sample);
            add_scaled(&mut extension.residual, -1.0, &curve);
        }
        let (mut columns, before) = (lines(term, sample), extension.residual.clone());
        let mut held_out = extension.add_lines(&columns);
        let straight = judge(sample, &before, &held_out, false);
        let bins = term
            .crossed
            .map_or_else(|| sample.bins(term.reading).to_vec(), |other| sample.crossed_bins(term.reading, other));
        let (by_curve, curve) = fit_curve(&bins, &extension.residual, sample);
        let bent = judge(sample, &extension.residual, &by_curve, true);

        // Undoing a spurious part of this same trial would pass those tests, so the whole must also follow the residual.
        let mut p_value = straight.p_value.max(judge(sample, &fit.residual, &held_out, false).p_value);
        add_scaled(&mut held_out, 1.0, &by_curve);
        p_value = p_value.min(bent.p_value.max(judge(sample, &fit.residual, &held_out, true).p_value));

        let sensors = sample.sensors.len();
        let choices = if term.crossed.is_some() {
            sensors * sensors
        } else if term.reading.delay > 0 {
            sensors * sample.max_delay()
        } else {
            sensors
        };
        let holds = p_value < FALSE_ALARMS / choices as f64 || straight.gain > DECISIVE * fit.squares();
        let worth = |outcome: &Outcome| outcome.gain.max(LOCAL_WORTH * outcome.local_gain).max(0.0);
        // A curve that is only chance would put noise in the residual, for another sensor to explain.
        let is_curved = bent.p_value < FALSE_ALARMS && worth(&bent) > 0.0;
        let gain = worth(&straight) + if is_curved { worth(&bent) } else { 0.0 };
        columns.extend(is_curved.then_some(curve));
        Self { term, holds: holds && gain > 0.0, gain, columns }
    }

    pub fn take(self, fit: &mut Fit) -> Pick {
        let Self { term, gain, mut columns, .. } = self;
        // A model gets a delayed sensor's present reading too.
        columns.extend(
            term.readings()
                .filter(|reading| reading.delay > 0)
                .map(|reading| fit.sample.column(Reading { delay: 0, ..reading })),
        );
        columns.iter().for_each(|column| fit.add(column.clone()));
        Pick { term, gain, columns }
    }
}
