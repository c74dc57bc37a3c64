//! Boosts candidates side by side in heats, and drops those that can no longer win.
//!
//! Every decision falls between heats, so the result does not depend on threads.

use std::ops::Range;
use std::sync::OnceLock;

use anyhow::{Context as _, Result};
use sensift_kernels::forest::Forest;
use sensift_kernels::least_squares::Linear;
use sensift_lightgbm::{Booster, Dataset};
use sensift_runtime::Context;

use super::base::Base;
use super::{Boosting, Candidate, Link};
use crate::models::Trained;
use crate::models::folds::Fold;
use crate::models::predictor::Fit;
use crate::models::problem::{HeldOut, Problem, Score};

pub const HEAT_ROUNDS: usize = 10;
/// A candidate is dropped if this many times its gain in the last heat would not bring it level.
const HOPE: f64 = 4.0;
/// The share of the loss by which a costlier candidate must win.
pub const WORTH_COST: f64 = 0.005;
/// A smaller share of the loss does not count as a gain for early stopping.
const LEAST_GAIN: f64 = 0.001;
/// By the time that rounds times rate reach this, trees have made up for any head start that a base gave.
const SETTLED: f64 = 8.0;
const ROWS_TO_LEARN_BINS: usize = 10_000;

/// A problem, binned once for all candidates and folds.
pub struct Track<'a> {
    settings: &'a Boosting,
    problem: &'a Problem<'a>,
    context: &'a Context<'a>,
    training: Dataset,
    stages: Vec<Stage<'a>>,
}

/// One fold, ready for any candidate.
struct Stage<'a> {
    fold: &'a Fold,
    /// Each base is fitted once, and only if a candidate starts from it.
    bases: [OnceLock<Linear>; Base::ALL.len()],
    held_out: HeldOut,
}

/// One candidate on one fold. We predict its validation rows ourselves, which LightGBM would take far longer over.
struct Lane<'a> {
    held_out: &'a HeldOut,
    booster: Booster,
    /// How many rounds the booster has, which stops rising when no fork is worth making.
    rounds: usize,
    link: Link,
    /// For the validation rows: what the link starts from, and the trees' raw scores so far.
    start: Vec<f64>,
    raw: Vec<Vec<f64>>,
}

struct Runner<'a> {
    choice: usize,
    candidate: Candidate,
    lanes: Vec<Lane<'a>>,
    /// After each round, from 0 rounds on.
    scores: Vec<Score>,
    best_round: usize,
    /// The last round that gained enough to renew its patience.
    last_gain: usize,
    is_running: bool,
}

/// LightGBM's seeds are 32-bit signed integers.
pub fn seed(context: &Context) -> u64 {
    context.seed() % (1 << 31)
}

impl<'a> Track<'a> {
    pub fn new(
        settings: &'a Boosting,
        problem: &'a Problem<'a>,
        folds: &'a [Fold],
        context: &'a Context<'a>,
    ) -> Result<Self> {
        // Looking through the bins takes most of a round on a short table, which cannot fill many anyway.
        let bins = problem.folds.training_rows.isqrt().clamp(32, 255);
        let parameters = format!("max_bin={bins} bin_construct_sample_cnt={ROWS_TO_LEARN_BINS} seed={}", seed(context));
        let training = Dataset::new(&settings.tree_inputs(problem), &parameters)?;
        let stage = |fold: &'a Fold| Stage { fold, bases: Default::default(), held_out: problem.held_out(fold) };
        Ok(Self { settings, problem, context, training, stages: folds.iter().map(stage).collect() })
    }

    fn lane<'b>(&self, candidate: Candidate, Stage { fold, bases, held_out }: &'b Stage) -> Result<Lane<'b>> {
        let base = bases[candidate.base as usize].get_or_init(|| candidate.base.fit(self.problem, &fold.train));
        let (link, labels) = Link::fit(self.problem, &fold.train, base.clone())?;
        let Boosting { min_rows, feature_share, extra_trees, .. } = self.settings;
        let parameters = format!(
            "{} num_leaves={} learning_rate={} min_data_in_leaf={min_rows} \
             feature_fraction={feature_share} extra_trees={extra_trees} seed={}",
            link.objective(),
            candidate.leaves,
            candidate.rate,
            seed(self.context),
        );
        let booster = Booster::new(self.training.labelled(fold.train.iter().copied(), &labels)?, &parameters)?;
        let (start, raw) =
            (link.start(&held_out.inputs(), held_out.len()), vec![vec![0.0; held_out.len()]; link.raw_outputs()]);
        Ok(Lane { held_out, booster, rounds: 0, link, start, raw })
    }

    fn runner(&self, choice: usize, candidate: Candidate) -> Result<Runner<'_>> {
        let lanes = self.context.map(&self.stages, |stage| self.lane(candidate, stage))?;
        let scores = vec![lanes.iter().map(Lane::score).collect()];
        Ok(Runner { choice, candidate, lanes, scores, best_round: 0, last_gain: 0, is_running: true })
    }

    fn grow(&self, lane: &mut Lane, rounds: usize) -> Result<()> {
        for _ in 0..rounds {
            self.context.check_stop()?;
            lane.rounds = lane.booster.boost()?;
        }
        Ok(())
    }

    /// The lane's score after each of `rounds` more rounds.
    fn advance(&self, lane: &mut Lane, rounds: usize) -> Result<Vec<Score>> {
        let first = lane.rounds;
        self.grow(lane, rounds)?;
        let (trees, inputs) = (lane.trees(first..first + rounds)?, lane.held_out.inputs());
        let after = |round: usize| {
            trees.add(round..round + 1, &inputs, &mut lane.raw);
            lane.score()
        };
        Ok((0..rounds).map(after).collect())
    }

    /// One candidate on the last fold, for exactly `rounds`.
    pub fn boost(&self, candidate: Candidate, rounds: usize) -> Result<Fit> {
        let mut lane = self.lane(candidate, self.stages.last().context("there are no folds")?)?;
        self.grow(&mut lane, rounds)?;
        lane.into_fit(rounds)
    }

    /// The first of `entrants` that is as good as the best, unless it fails to beat a `rival` by that share of
    /// its loss.
    pub fn race(&self, entrants: &[(usize, Candidate)], rival: Option<(&Trained, f64)>) -> Result<Trained> {
        let mut runners = self.context.map(entrants, |&(choice, candidate)| self.runner(choice, candidate))?;
        let to_beat = rival.map_or(f64::INFINITY, |(rival, margin)| rival.score.loss() * (1.0 - margin));
        let mut done = 0;
        while runners.iter().any(|runner| runner.is_running) {
            let rounds = HEAT_ROUNDS.min(self.settings.rounds - done);
            let lanes: Vec<&mut Lane> =
                runners.iter_mut().filter(|runner| runner.is_running).flat_map(|runner| &mut runner.lanes).collect();
            let heats = self.context.map(lanes, |lane| self.advance(lane, rounds))?;
            for (runner, folds) in
                runners.iter_mut().filter(|runner| runner.is_running).zip(heats.chunks(self.stages.len()))
            {
                (0..rounds).for_each(|round| {
                    runner.record(folds.iter().map(|fold| fold[round].clone()).collect(), self.settings)
                });
            }
            done += rounds;
            if !self.settings.exhaustive && self.settings.patience > 0 {
                let lead = runners.iter().map(Runner::loss).fold(to_beat, f64::min);
                // Where validation rows are plenty, trees that add nothing to the best base will not do better from another.
                let is_futile = self.stages.len() == 1
                    && runners.iter().any(|runner| runner.loss() == lead && runner.has_found_nothing());
                runners.iter_mut().for_each(|runner| runner.is_running &= !is_futile && runner.hoped_loss() <= lead);
                if runners.iter().all(|runner| done as f64 * runner.candidate.rate >= SETTLED) {
                    let leader = Runner::leader(&runners);
                    runners
                        .iter_mut()
                        .enumerate()
                        .for_each(|(place, runner)| runner.is_running &= leader == Some(place));
                }
            }
        }
        let winner = runners.swap_remove(Runner::leader(&runners).context("the grid is empty")?);
        match rival {
            Some((rival, _)) if winner.loss() >= to_beat => Ok(rival.clone()),
            _ => winner.into_trained(self.settings, self.problem.folds.last_trains_on_all()),
        }
    }
}

impl Lane<'_> {
    fn score(&self) -> Score {
        self.held_out.judge(&self.link.finish(&self.start, &self.raw))
    }

    fn into_fit(self, rounds: usize) -> Result<Fit> {
        Ok(Fit::Boosted { trees: (rounds > 0).then(|| self.trees(0..rounds)).transpose()?, link: self.link })
    }

    fn trees(&self, rounds: Range<usize>) -> Result<Forest> {
        Forest::try_from(self.booster.text(rounds)?).map_err(anyhow::Error::msg)
    }
}

impl Runner<'_> {
    /// The place of the first that is as good as the best.
    fn leader(runners: &[Self]) -> Option<usize> {
        Score::first_as_good_as_best(runners.iter().map(|runner| &runner.scores[runner.best_round]))
    }

    fn loss(&self) -> f64 {
        self.scores[self.best_round].loss()
    }

    fn record(&mut self, score: Score, settings: &Boosting) {
        let round = self.scores.len();
        if self.is_running && (settings.patience == 0 || score.loss() < self.loss()) {
            self.best_round = round;
        }
        if settings.patience == 0 || score.loss() < self.scores[self.last_gain].loss() * (1.0 - LEAST_GAIN) {
            self.last_gain = round;
        }
        self.scores.push(score);
        self.is_running &= round < settings.rounds && round - self.last_gain < settings.patience.max(1);
    }

    /// Whether it has gained nothing in enough rounds to have fitted most of any signal.
    fn has_found_nothing(&self) -> bool {
        self.last_gain == 0 && self.scores.len() as f64 * self.candidate.rate > 1.0
    }

    /// A hopeful guess at the loss that it will end with.
    fn hoped_loss(&self) -> f64 {
        let last = self.scores.len() - 1;
        let gain = self.scores[last.saturating_sub(HEAT_ROUNDS)].loss() - self.scores[last].loss();
        self.loss() - HOPE * gain.max(0.0)
    }

    fn into_trained(mut self, settings: &Boosting, keeps_fit: bool) -> Result<Trained> {
        let lane = self.lanes.pop().context("there are no folds")?;
        let is_worth_trees = settings.patience == 0 || self.loss() < self.scores[0].loss() * (1.0 - WORTH_COST);
        let rounds = if is_worth_trees { self.best_round } else { 0 };
        let (Candidate { leaves, rate, .. }, start) = (self.candidate, lane.link.start_in_words(self.candidate.base));
        let description = match rounds {
            0 => format!("{start}, which trees did not improve"),
            _ => format!("{rounds} rounds of {leaves} leaves at rate {rate}, from {start}"),
        };
        let fit = keeps_fit.then(|| lane.into_fit(rounds)).transpose()?;
        Ok(Trained { score: self.scores.swap_remove(rounds), fit, choice: self.choice, rounds, description })
    }
}
