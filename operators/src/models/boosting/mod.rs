//! LightGBM, boosted from a base that validation chooses, since trees cannot follow a target past its training range.

mod base;
mod link;
mod race;
mod shortlist;

use std::sync::Arc;

use anyhow::Result;
use schemars::JsonSchema;
use sensift_runtime::{Context, Mistakes, OneOrMany};
use sensift_schemas::Column;
use serde::{Deserialize, Serialize};

use super::folds::Fold;
use super::grid::MOST_GRID_POINTS;
use super::inputs::{Input, InputKind, with_previous};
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
    /// The only inputs that the trees read, if not all.
    #[serde(skip)]
    shortlist: Option<Vec<Input>>,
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
            shortlist: None,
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
    fn is_for_trees(&self, input: &Input) -> bool {
        input.kind != InputKind::Previous && self.shortlist.as_ref().is_none_or(|inputs| inputs.contains(input))
    }

    /// The training rows of the inputs that the trees read. Those that serve only the base come after them.
    fn tree_inputs<'a>(&self, problem: &'a Problem) -> Vec<&'a [f64]> {
        let count = problem.inputs.iter().take_while(|input| self.is_for_trees(input)).count();
        problem.x[..count].iter().map(|column| &column[..problem.folds.training_rows]).collect()
    }

    fn bases(&self, problem: &Problem) -> Vec<Base> {
        if problem.classes > 0 { vec![Base::None] } else { Base::usable(&self.base, problem.inputs) }
    }

    /// The cheapest first: few leaves, at a high rate.
    fn candidates(&self, problem: &Problem) -> Vec<Candidate> {
        let mut points: Vec<(usize, f64)> =
            self.leaves.iter().flat_map(|&leaves| self.rate.iter().map(move |&rate| (leaves, rate))).collect();
        points.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        points.dedup();
        let bases = self.bases(problem);
        points
            .into_iter()
            .flat_map(|(leaves, rate)| bases.iter().map(move |&base| Candidate { base, leaves, rate }))
            .collect()
    }

    /// The best of the candidates that `enters` accepts.
    fn race(&self, problem: &Problem, enters: impl Fn(&Candidate) -> bool, context: &Context) -> Result<Trained> {
        let mut entrants: Vec<(usize, Candidate)> = self.candidates(problem).into_iter().enumerate().collect();
        entrants.retain(|(_, candidate)| enters(candidate));
        Track::new(self, problem, &problem.folds.folds, context)?.race(&entrants, None)
    }

    /// Walks the grid from `best`: to more leaves for as long as that pays, and then to lower rates.
    fn refine(&self, mut best: Trained, problem: &Problem, is_sample: bool, context: &Context) -> Result<Trained> {
        let (candidates, track) = (self.candidates(problem), Track::new(self, problem, &problem.folds.folds, context)?);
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
        let growth = (whole.folds.training_rows as f64 / sample.folds.training_rows as f64).sqrt();
        let needed = (winner.leaves as f64 * (growth * best.rounds as f64 / self.rounds as f64).max(1.0)) as usize;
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

    fn inputs(&self, mut inputs: Vec<Input>) -> Vec<Input> {
        inputs.sort_by_cached_key(|input| !self.is_for_trees(input));
        if self.base.iter().any(|base| matches!(base, Base::Changes | Base::Linear)) {
            with_previous(inputs)
        } else {
            inputs
        }
    }

    fn narrowed(&self, sample: &Problem, kept: &[Input], context: &Context) -> Result<Option<Arc<dyn Learner>>> {
        if self.exhaustive {
            return Ok(None);
        }
        let shortlist = Some([kept, &self.scout(sample, context)?].concat());
        Ok(Some(Arc::new(Self { shortlist, ..self.clone() })))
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
        let has_trees = screened.rounds > 0;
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

    /// With as many rounds, since no rows say when to stop.
    fn refit(&self, finished: &Trained, all: &Problem, context: &Context) -> Result<Fit> {
        let fold = [Fold { train: (0..all.folds.training_rows).collect(), validation: Vec::new() }];
        Track::new(self, all, &fold, context)?.boost(self.candidates(all)[finished.choice], finished.rounds)
    }
}
