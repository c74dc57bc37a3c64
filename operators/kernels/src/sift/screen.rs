//! A quick score for every sensor at every delay, which decides the few that get a trial.

use super::fit::Fit;
use super::sample::SLOTS;
use super::{Pick, Reading, Sample, Term};
use crate::vectors::dot;
use crate::workers::Workers;

/// A delay must score this much better than no delay, since among many one is likely to win by chance.
const WORTH_DELAY: f64 = 1.02;
/// Crossed with every other sensor: this many of the first picks, and of the sensors that best explain the residual's
/// size, which is all that the members of a pure product show alone.
const CROSSED_PICKS: usize = 4;
const CROSSED_BY_SIZE: usize = 2;
/// Few enough rows to stay in the nearest cache while every delay visits them.
const CACHED_ROWS: usize = 1024;

/// The ways of looking at the residual. Each row has all four side by side, so that one addition bins them all.
const LEVEL: usize = 0;
/// Less its block's mean, which a drifting target cannot drown.
const LOCAL: usize = 1;
const SIZE: usize = 2;
const COUNT: usize = 3;
type Views = [f32; 4];

/// A sensor's best delay in one view, and the sum of squares that it seems to explain there.
#[derive(Clone, Copy, Debug, Default)]
struct Peak {
    delay: usize,
    score: f64,
}

/// What is kept of a sensor from round to round.
#[derive(Clone, Debug, Default)]
struct Standing {
    /// The sum of squares of its present reading, in all and outside the fit.
    squares: f64,
    outside: f64,
    step_squares: f64,
    /// For each view. None once the sensor is taken.
    peaks: Option<[Peak; COUNT]>,
}

pub(super) struct Screening<'a> {
    sample: &'a Sample,
    standings: Vec<Standing>,
    /// How many columns of the fit have been taken off `outside`.
    known_columns: usize,
}

/// Each view scaled to unit variance.
fn views(Fit { sample, residual, .. }: &Fit) -> Vec<Views> {
    let (mask, counted) = (&sample.layout.mask, sample.layout.counted as f64);
    let mut local = residual.clone();
    for block in &sample.layout.blocks {
        let mean = residual[block.clone()].iter().sum::<f64>() / mask[block.clone()].iter().sum::<f64>();
        crate::vectors::add_scaled(&mut local[block.clone()], -mean, &mask[block.clone()]);
    }
    let mean_size = residual.iter().map(|value| value.abs()).sum::<f64>() / counted;
    let size = sample.masked(residual.iter().map(|value| value.abs() - mean_size));
    let [level_scale, local_scale, size_scale] =
        [residual, &local, &size].map(|view| (counted / dot(view, view).max(f64::MIN_POSITIVE)).sqrt().min(1e30));
    (0..mask.len())
        .map(|at| {
            [residual[at] * level_scale, local[at] * local_scale, size[at] * size_scale, mask[at]]
                .map(|value| value as f32)
        })
        .collect()
}

/// For each view, the sum of squares between bins, less the one for each that chance gives.
fn between_bins(bins: &[u8], views: &[Views]) -> [f64; COUNT] {
    // Neighbouring rows mostly share a bin, so they add to different copies rather than wait for each other.
    const COPIES: usize = 4;
    let mut copies = [[[0.0_f32; 4]; SLOTS]; COPIES];
    let add = |sums: &mut [Views; SLOTS], bin: u8, views: &Views| {
        let sums = &mut sums[usize::from(bin) % SLOTS];
        *sums = std::array::from_fn(|view| sums[view] + views[view]);
    };
    let ((bin_chunks, last_bins), (view_chunks, last_views)) =
        (bins.as_chunks::<COPIES>(), views.as_chunks::<COPIES>());
    for (bins, views) in bin_chunks.iter().zip(view_chunks) {
        (0..COPIES).for_each(|copy| add(&mut copies[copy], bins[copy], &views[copy]));
    }
    last_bins.iter().zip(last_views).for_each(|(&bin, views)| add(&mut copies[0], bin, views));
    let sum = |bin: usize, view: usize| copies.iter().map(|sums| f64::from(sums[bin][view])).sum::<f64>();
    std::array::from_fn(|view| {
        (0..SLOTS)
            .filter(|&bin| sum(bin, COUNT) > 0.0)
            .map(|bin| sum(bin, view).powi(2) / sum(bin, COUNT) - 1.0)
            .sum::<f64>()
            + 1.0
    })
}

impl<'a> Screening<'a> {
    pub fn new(sample: &'a Sample) -> Self {
        let standing = |sensor: usize| {
            let (now, before) =
                (sample.column(Reading { sensor, delay: 0 }), sample.column(Reading { sensor, delay: 1 }));
            let squares = dot(&now, &now);
            Standing {
                squares,
                outside: squares,
                step_squares: squares + dot(&before, &before) - 2.0 * dot(&now, &before),
                peaks: None,
            }
        };
        Self { sample, standings: (0..sample.sensors.len()).map(standing).collect(), known_columns: 0 }
    }

    /// Scores are in units of the residual's variance.
    fn screen(&self, sensor: usize, fit: &Fit, views: &[Views], variance: f64) -> Standing {
        let (sample, mut standing) = (self.sample, self.standings[sensor].clone());
        let at = |delay: usize| Reading { sensor, delay };
        standing.outside -=
            fit.basis[self.known_columns..].iter().map(|column| dot(column, sample.values(at(0))).powi(2)).sum::<f64>();
        let mut products = vec![0.0; sample.max_delay() + 2];
        for (chunk, residual) in fit.residual.chunks(CACHED_ROWS).enumerate() {
            products
                .iter_mut()
                .enumerate()
                .for_each(|(delay, sum)| *sum += dot(residual, &sample.values(at(delay))[chunk * CACHED_ROWS..]));
        }
        let explained = |product: f64, squares: f64| {
            if squares > 1e-9 * standing.squares { product * product / squares / variance - 1.0 } else { 0.0 }
        };
        let mut peaks = [Peak { delay: 0, score: f64::MIN }; COUNT];
        for delay in 0..=sample.max_delay() {
            let mut scores = between_bins(sample.bins(at(delay)), views);
            // Bins miss a line's tails, a change, and what is left of a sensor that the fit nearly holds already.
            let line = explained(products[delay], if delay == 0 { standing.outside } else { standing.squares });
            let change = if sample.lags.is_empty() {
                0.0
            } else {
                explained(products[delay] - products[delay + 1], standing.step_squares)
            };
            scores[LEVEL] = scores[LEVEL].max(line).max(change);
            for (peak, score) in peaks.iter_mut().zip(scores) {
                if score > peak.score * if peak.delay == 0 && delay > 0 { WORTH_DELAY } else { 1.0 } {
                    *peak = Peak { delay, score };
                }
            }
        }
        Standing { peaks: Some(peaks), ..standing }
    }

    /// The sensors not yet taken, best first in `view`.
    fn ranked(&self, view: usize) -> Vec<(Reading, f64)> {
        let peaks =
            self.standings.iter().enumerate().filter_map(|(sensor, standing)| Some((sensor, standing.peaks?[view])));
        let mut ranked: Vec<(Reading, f64)> =
            peaks.map(|(sensor, Peak { delay, score })| (Reading { sensor, delay }, score)).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked
    }

    /// Each partner with the sensor that it explains most with, best first.
    fn crossings<W: Workers>(
        &self,
        picks: &[Pick],
        views: &[Views],
        workers: &W,
    ) -> Result<Vec<(Term, f64)>, W::Error> {
        let (by_size, taken) = (self.ranked(SIZE), picks.iter().flat_map(|pick| pick.term.readings()));
        let leaders = || by_size.iter().take(CROSSED_BY_SIZE).map(|(reading, _)| *reading);
        let others: Vec<Reading> = by_size
            .iter()
            .map(|(reading, _)| Reading { delay: 0, ..*reading })
            .chain(leaders())
            .chain(taken.clone())
            .collect();
        let best_with = |partner: Reading| {
            let is_new = |other: &&Reading| {
                other.sensor != partner.sensor
                    && !picks.iter().any(|pick| pick.term.uses(other.sensor) && pick.term.uses(partner.sensor))
            };
            let score = |&other: &Reading| {
                (
                    Term { reading: other, crossed: Some(partner) },
                    between_bins(&self.sample.crossed_bins(other, partner), views)[LEVEL],
                )
            };
            // What the two explain one at a time is no reason to take them together.
            let alone = |reading: Reading| between_bins(self.sample.bins(reading), views)[LEVEL].max(0.0);
            let beyond = |(term, score): (Term, f64)| (term, score - alone(term.reading));
            others
                .iter()
                .filter(is_new)
                .map(score)
                .map(beyond)
                .max_by(|a, b| a.1.total_cmp(&b.1))
                .map(|(term, score)| (term, score - alone(partner)))
        };
        let mut crossings: Vec<(Term, f64)> = workers
            .map(taken.take(CROSSED_PICKS).chain(leaders()).collect(), best_with)?
            .into_iter()
            .flatten()
            .collect();
        crossings.sort_by(|a, b| b.1.total_cmp(&a.1));
        Ok(crossings)
    }

    /// The terms worth a trial, most promising first.
    pub fn candidates<W: Workers>(&mut self, fit: &Fit, picks: &[Pick], workers: &W) -> Result<Vec<Term>, W::Error> {
        let (views, variance) = (views(fit), fit.squares() / self.sample.layout.counted as f64);
        let is_taken =
            |sensor: usize| picks.iter().any(|pick| pick.term.reading.sensor == sensor && pick.term.crossed.is_none());
        let screen = |sensor: usize| {
            if is_taken(sensor) { Standing::default() } else { self.screen(sensor, fit, &views, variance) }
        };
        self.standings = workers.map((0..self.standings.len()).collect(), screen)?;
        self.known_columns = fit.basis.len();

        let alone = |view: usize| {
            self.ranked(view).into_iter().map(|(reading, score)| (Term { reading, crossed: None }, score))
        };
        let mut by_level: Vec<(Term, f64)> = alone(LEVEL).chain(self.crossings(picks, &views, workers)?).collect();
        by_level.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut local = alone(LOCAL).map(|(term, _)| term);
        let mut terms: Vec<Term> = Vec::new();
        for term in by_level
            .chunks(2)
            .flat_map(|pair| pair.iter().map(|(term, _)| *term).chain(local.next()).collect::<Vec<_>>())
            .take(64)
        {
            if !terms.contains(&term) {
                terms.push(term);
            }
        }
        self.standings
            .iter_mut()
            .flat_map(|standing| &mut standing.peaks)
            .for_each(|peaks| peaks[LEVEL].score *= variance);
        Ok(terms)
    }

    /// For each sensor not yet taken: the sum of squares that it seemed to explain, and the share of it that the fit holds.
    pub fn latest(&self) -> impl Iterator<Item = (usize, f64, f64)> {
        self.standings.iter().enumerate().filter_map(|(sensor, Standing { squares, outside, peaks, .. })| {
            Some((
                sensor,
                (*peaks)?[LEVEL].score.max(0.0),
                if *squares > 0.0 { (1.0 - outside / squares).clamp(0.0, 1.0) } else { 0.0 },
            ))
        })
    }
}
