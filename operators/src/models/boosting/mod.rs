//! LightGBM, boosted from a base that validation chooses, since trees cannot follow a target past its training range.

mod base;
mod link;
mod race;

use anyhow::Result;
use schemars::JsonSchema;
use sensift_runtime::{Context, Mistakes, OneOrMany};
use sensift_schemas::Column;
use serde::{Deserialize, Serialize};

use super::grid::MOST_GRID_POINTS;
use super::inputs::{Input, with_previous};
use super::predictor::Fit;
use super::problem::Problem;
use super::{Learner, Trained};
use base::Base;
pub use link::Link;
use race::{HEAT_ROUNDS, Track, WORTH_COST};

/// A low rate guards against noise, which matters far less on all rows than on a sample, so there it must win by more.
const WORTH_LOW_RATE_ON_SAMPLE: f64 = 0.03;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Boosting {
    /// Leaves a tree, to search over.
    leaves: OneOrMany<usize>,
    /// Learning rates to search over.
    rate: OneOrMany<f64>,
    /// The most rounds.
    rounds: usize,
    /// Stop after this many rounds with no gain on validation. With 0, every round is kept.
    patience: usize,
    /// What the trees start from, to search over. `none` alone is plain LightGBM.
    base: OneOrMany<Base>,
    /// The least rows in a leaf.
    min_rows: usize,
    /// The share of the inputs that each tree may use.
    feature_share: f64,
    /// Whether to try one random threshold for each input, which smooths the fit.
    extra_trees: bool,
    /// Run every candidate to its end on all rows, rather than dropping losers early on a sample.
    exhaustive: bool,
}

impl Default for Boosting {
    fn default() -> Self {
        Self {
            leaves: [15, 31, 63].into(),
            rate: [0.05, 0.1].into(),
            rounds: 500,
            patience: 30,
            base: Base::ALL.into(),
            min_rows: 20,
            feature_share: 1.0,
            extra_trees: false,
            exhaustive: false,
        }
    }
}

/// One point of the grid.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Candidate {
    base: Base,
    leaves: usize,
    rate: f64,
}

fn rounds_of(trained: &Trained) -> usize {
    if let Fit::Boosted { trees: Some(trees), .. } = &trained.fit { trees.rounds() } else { 0 }
}

impl Boosting {
    /// The cheapest first: few leaves, at a high rate.
    fn candidates(&self, problem: &Problem) -> Vec<Candidate> {
        let mut points: Vec<(usize, f64)> =
            self.leaves.iter().flat_map(|&leaves| self.rate.iter().map(move |&rate| (leaves, rate))).collect();
        points.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        points.dedup();
        let bases = if problem.classes > 0 { vec![Base::None] } else { Base::usable(&self.base, problem.inputs) };
        points
            .into_iter()
            .flat_map(|(leaves, rate)| bases.iter().map(move |&base| Candidate { base, leaves, rate }))
            .collect()
    }

    /// The best of the candidates that `enters` accepts.
    fn race(&self, problem: &Problem, enters: impl Fn(&Candidate) -> bool, context: &Context) -> Result<Trained> {
        let mut entrants: Vec<(usize, Candidate)> = self.candidates(problem).into_iter().enumerate().collect();
        entrants.retain(|(_, candidate)| enters(candidate));
        Track::new(self, problem, context)?.race(&entrants, None)
    }

    /// Walks the grid from `best`: to more leaves for as long as that pays, and then to lower rates.
    fn refine(&self, mut best: Trained, problem: &Problem, is_sample: bool, context: &Context) -> Result<Trained> {
        let (candidates, track) = (self.candidates(problem), Track::new(self, problem, context)?);
        let axes: [fn(Candidate, Candidate) -> Candidate; 2] = [
            |best, next| Candidate { leaves: next.leaves, ..best },
            |best, next| Candidate { rate: next.rate, ..best },
        ];
        for (along, margin) in
            axes.into_iter().zip([WORTH_COST, if is_sample { WORTH_LOW_RATE_ON_SAMPLE } else { WORTH_COST }])
        {
            let start = candidates[best.choice];
            for (choice, &next) in
                candidates.iter().enumerate().skip(best.choice + 1).filter(|(_, next)| along(start, **next) == **next)
            {
                best = track.race(&[(choice, next)], Some((&best, margin)))?;
                if best.choice != choice {
                    break;
                }
            }
        }
        Ok(best)
    }

    /// The candidate for `whole` rows that matches `best` on `sample`. More rows support more detail, about as their
    /// square root, so it gets enough leaves to hold that within the most rounds.
    fn scaled_up(&self, best: &Trained, sample: &Problem, whole: &Problem) -> Candidate {
        let winner = self.candidates(sample)[best.choice];
        let rounds = rounds_of(best);
        let growth = (whole.folds.training_rows as f64 / sample.folds.training_rows as f64).sqrt();
        let needed = (winner.leaves as f64 * (growth * rounds as f64 / self.rounds as f64).max(1.0)) as usize;
        let enough = self.leaves.iter().filter(|&&leaves| leaves >= needed).min();
        Candidate { leaves: *enough.or(self.leaves.iter().max()).unwrap_or(&winner.leaves), ..winner }
    }
}

impl Learner for Boosting {
    fn check(&self, _: Option<&Column>, mistakes: &mut Mistakes) {
        mistakes.all_within("leaves", &self.leaves, 2..=4096);
        mistakes.all_within("rate", &self.rate, 0.0001..=1.0);
        mistakes.within("rounds", self.rounds, 1..=100_000);
        mistakes.within("patience", self.patience, 0..=100_000);
        mistakes.within("min_rows", self.min_rows, 1..=1_000_000);
        mistakes.within("feature_share", self.feature_share, 0.01..=1.0);
        if !(1..=MOST_GRID_POINTS).contains(&(self.leaves.len().max(1) * self.rate.len().max(1) * self.base.len())) {
            mistakes
                .add("base", format!("`leaves`, `rate` and `base` must make a grid of 1 to {MOST_GRID_POINTS} points"));
        }
    }

    fn search_rows(&self) -> Option<usize> {
        (!self.exhaustive).then_some(16_000)
    }

    fn inputs(&self, inputs: Vec<Input>) -> Vec<Input> {
        if self.base.iter().any(|base| matches!(base, Base::Changes | Base::Linear)) {
            with_previous(inputs)
        } else {
            inputs
        }
    }

    /// Chooses the base, at the cheapest point of the grid.
    fn screen(&self, sample: &Problem, context: &Context) -> Result<Trained> {
        let first = self.candidates(sample)[0];
        self.race(sample, |candidate| self.exhaustive || Candidate { base: first.base, ..*candidate } == first, context)
    }

    /// Chooses leaves and rate for that base, and then fits the winner to all rows.
    fn finish(
        &self,
        screened: &Trained,
        sample: &Problem,
        whole: Option<&Problem>,
        context: &Context,
    ) -> Result<Trained> {
        let has_trees = !matches!(screened.fit, Fit::Boosted { trees: None, .. });
        let best = if has_trees && !self.exhaustive {
            self.refine(screened.clone(), sample, whole.is_some(), context)?
        } else {
            screened.clone()
        };
        let Some(whole) = whole else { return Ok(best) };
        let winner = self.scaled_up(&best, sample, whole);
        // Trees that found nothing in the sample get one heat to show that they find something in all rows.
        let patience = if has_trees { self.patience } else { self.patience.min(HEAT_ROUNDS) };
        Self { patience, ..self.clone() }.race(whole, |candidate| *candidate == winner, context)
    }

    /// With as many rounds, since no rows are left to say when to stop.
    fn refit(&self, finished: &Trained, all: &Problem, context: &Context) -> Result<Fit> {
        Track::new(self, all, context)?.boost(self.candidates(all)[finished.choice], rounds_of(finished))
    }
}
