//! LightGBM, boosted from a base that validation chooses, since trees cannot follow a target past its training range.

mod base;
mod race;

use anyhow::Result;
use schemars::JsonSchema;
use sensift_runtime::{Context, Mistakes, OneOrMany};
use serde::{Deserialize, Serialize};

use super::problem::Problem;
use super::{Learner, Trained};
use base::Base;
use race::Track;

const MOST_GRID_POINTS: usize = 256;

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

impl Boosting {
    pub fn check(&self, mistakes: &mut Mistakes) {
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

    /// The cheapest first: few leaves, at a high rate.
    fn candidates(&self, problem: &Problem) -> Vec<Candidate> {
        let mut points: Vec<(usize, f64)> =
            self.leaves.iter().flat_map(|&leaves| self.rate.iter().map(move |&rate| (leaves, rate))).collect();
        points.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        points.dedup();
        let bases = Base::usable(&self.base, problem.inputs);
        points
            .into_iter()
            .flat_map(|(leaves, rate)| bases.iter().map(move |&base| Candidate { base, leaves, rate }))
            .collect()
    }

    /// The best of `rival` and the candidates that `enters` accepts.
    fn race(
        &self,
        problem: &Problem,
        enters: impl Fn(&Candidate) -> bool,
        rival: Option<&Trained>,
        context: &Context,
    ) -> Result<Trained> {
        let entrants: Vec<(usize, Candidate)> =
            self.candidates(problem).into_iter().enumerate().filter(|(_, candidate)| enters(candidate)).collect();
        match rival {
            Some(rival) if entrants.is_empty() => Ok(rival.clone()),
            _ => Track::new(self, problem, context)?.race(&entrants, rival),
        }
    }
}

impl Learner for Boosting {
    fn searches_on_sample(&self) -> bool {
        !self.exhaustive
    }

    /// Chooses the base, at the cheapest point of the grid.
    fn screen(&self, sample: &Problem, context: &Context) -> Result<Trained> {
        let first = self.candidates(sample)[0];
        self.race(
            sample,
            |candidate| self.exhaustive || Candidate { base: first.base, ..*candidate } == first,
            None,
            context,
        )
    }

    /// Chooses leaves and rate for that base, and then fits the winner to all rows.
    fn finish(
        &self,
        screened: &Trained,
        sample: &Problem,
        whole: Option<&Problem>,
        context: &Context,
    ) -> Result<Trained> {
        let candidates = self.candidates(sample);
        let leader = candidates[screened.choice];
        let is_untried =
            |candidate: &Candidate| !self.exhaustive && candidate.base == leader.base && *candidate != leader;
        let best = self.race(sample, is_untried, Some(screened), context)?;
        match whole {
            Some(whole) => self.race(whole, |candidate| *candidate == candidates[best.choice], None, context),
            None => Ok(best),
        }
    }
}
