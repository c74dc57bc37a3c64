//! Boosts candidates side by side in heats, and drops those that can no longer win.
//!
//! Every decision falls between heats, so the result does not depend on threads.

use anyhow::{Context as _, Result};
use sensift_kernels::forest::Forest;
use sensift_kernels::least_squares::{Gram, Linear};
use sensift_kernels::moments::Moments;
use sensift_lightgbm::{Booster, Dataset};
use sensift_runtime::Context;

use super::{Boosting, Candidate};
use crate::models::Trained;
use crate::models::folds::Fold;
use crate::models::predictor::Fit;
use crate::models::problem::{Problem, Score, pick};

const HEAT_ROUNDS: usize = 10;
/// A candidate is dropped if this many times its gain in the last heat would not bring it level.
const HOPE: f64 = 4.0;
/// The share of the loss by which a costlier candidate must win.
const WORTH_COST: f64 = 0.002;
/// A smaller share of the loss does not count as a gain for early stopping.
const LEAST_GAIN: f64 = 0.0001;
const ROWS_A_BIN: usize = 16;
const ROWS_TO_LEARN_BINS: usize = 30_000;

/// A problem, binned once for all candidates and folds.
pub struct Track<'a> {
    settings: &'a Boosting,
    problem: &'a Problem<'a>,
    context: &'a Context<'a>,
    training: Dataset,
    validation: Option<Dataset>,
    /// For each fold.
    grams: Vec<Gram>,
}

/// One candidate on one fold.
struct Lane<'a> {
    fold: &'a Fold,
    booster: Booster,
    base: Linear,
    /// Labels are single precision, so the trees fit the base's residuals divided by this.
    scale: f64,
    /// The base's predictions for the validation rows.
    start: Vec<f64>,
}

struct Runner<'a> {
    choice: usize,
    candidate: Candidate,
    lanes: Vec<Lane<'a>>,
    /// After each round, from 0 rounds on.
    scores: Vec<Score>,
    best_round: usize,
    is_running: bool,
}

impl<'a> Track<'a> {
    pub fn new(settings: &'a Boosting, problem: &'a Problem<'a>, context: &'a Context<'a>) -> Result<Self> {
        let edge = problem.folds.training_rows;
        let (training, validation): (Vec<&[f64]>, Vec<&[f64]>) =
            problem.x.iter().map(|column| column.split_at(edge)).unzip();
        // Looking through bins takes most of a round on a short table, where many would hold a row or two.
        let bins = (edge / ROWS_A_BIN).clamp(32, 255);
        let training =
            Dataset::new(&training, &format!("max_bin={bins} bin_construct_sample_cnt={ROWS_TO_LEARN_BINS}"))?;
        let validation = (edge < problem.y.len()).then(|| training.bin(&validation)).transpose()?;
        let grams = problem.folds.folds.iter().map(|fold| Gram::of(&problem.x, &problem.y, &fold.train)).collect();
        Ok(Self { settings, problem, context, training, validation, grams })
    }

    fn lane(&self, candidate: Candidate, fold: &'a Fold, gram: &Gram) -> Result<Lane<'a>> {
        let Problem { inputs, x, y, folds, .. } = self.problem;
        let base = candidate.base.fit(inputs, gram);
        let predicted = base.predict(x, y.len());
        let residuals: Vec<f64> = fold.train.iter().map(|&row| y[row] - predicted[row]).collect();
        let scale = Moments::of(&residuals).population_deviation();
        anyhow::ensure!(scale.is_finite(), "the target has values too large to model");
        let labels: Vec<f32> =
            residuals.iter().map(|residual| if scale > 0.0 { (residual / scale) as f32 } else { 0.0 }).collect();
        // We score the validation rows ourselves, so LightGBM needs no labels for them.
        let unlabelled = |dataset: &Dataset, first: usize| {
            dataset.labelled(fold.validation.iter().map(|row| row - first), &vec![0.0; fold.validation.len()])
        };
        let validation = match (fold.validation.first(), &self.validation) {
            (None, _) => None,
            (Some(&row), Some(validation)) if row >= folds.training_rows => {
                Some(unlabelled(validation, folds.training_rows)?)
            }
            _ => Some(unlabelled(&self.training, 0)?),
        };
        let Boosting { min_rows, feature_share, extra_trees, .. } = self.settings;
        let parameters = format!(
            "objective=l2 boost_from_average=false num_leaves={} learning_rate={} min_data_in_leaf={min_rows} \
             feature_fraction={feature_share} extra_trees={extra_trees} seed={}",
            candidate.leaves,
            candidate.rate,
            self.context.seed() % (1 << 31),
        );
        let booster =
            Booster::new(self.training.labelled(fold.train.iter().copied(), &labels)?, validation, &parameters)?;
        Ok(Lane { fold, booster, base, scale, start: pick(&predicted, &fold.validation) })
    }

    fn runner(&self, choice: usize, candidate: Candidate) -> Result<Runner<'a>> {
        let folds = self.problem.folds.folds.iter().zip(&self.grams);
        let lanes: Vec<Lane> = folds.map(|(fold, gram)| self.lane(candidate, fold, gram)).collect::<Result<_>>()?;
        let start = lanes.iter().map(|lane| self.problem.judge(lane.fold, &lane.start)).collect();
        Ok(Runner { choice, candidate, lanes, scores: vec![start], best_round: 0, is_running: true })
    }

    /// The lane's score after each of `rounds` more rounds.
    fn advance(&self, lane: &mut Lane, rounds: usize) -> Result<Vec<Score>> {
        let mut predicted = Vec::new();
        let round = |_| {
            self.context.check_stop()?;
            lane.booster.boost()?;
            if !lane.start.is_empty() {
                lane.booster.validation_predictions(&mut predicted)?;
            }
            predicted.iter_mut().zip(&lane.start).for_each(|(trees, start)| *trees = start + lane.scale * *trees);
            Ok(self.problem.judge(lane.fold, &predicted))
        };
        (0..rounds).map(round).collect()
    }

    /// The best of `entrants`, which come cheapest first, unless a still cheaper `rival` is about as good.
    pub fn race(&self, entrants: &[(usize, Candidate)], rival: Option<&Trained>) -> Result<Trained> {
        let mut runners = self.context.map(entrants, |&(choice, candidate)| self.runner(choice, candidate))?;
        let to_beat = rival.map_or(f64::INFINITY, |rival| rival.score.loss() * (1.0 - WORTH_COST));
        let mut done = 0;
        while runners.iter().any(|runner| runner.is_running) {
            let rounds = HEAT_ROUNDS.min(self.settings.rounds - done);
            let lanes: Vec<&mut Lane> =
                runners.iter_mut().filter(|runner| runner.is_running).flat_map(|runner| &mut runner.lanes).collect();
            let heats = self.context.map(lanes, |lane| self.advance(lane, rounds))?;
            for (runner, folds) in
                runners.iter_mut().filter(|runner| runner.is_running).zip(heats.chunks(self.grams.len()))
            {
                (0..rounds).for_each(|round| {
                    runner.record(folds.iter().map(|fold| fold[round].clone()).collect(), self.settings)
                });
            }
            done += rounds;
            if !self.settings.exhaustive && self.settings.patience > 0 {
                let lead = runners.iter().map(Runner::loss).fold(to_beat, f64::min);
                runners.iter_mut().for_each(|runner| runner.is_running &= runner.hoped_loss() <= lead);
            }
        }
        let better = |leader: Runner<'a>, next: Runner<'a>| {
            if next.loss() < leader.loss() * (1.0 - WORTH_COST) { next } else { leader }
        };
        let winner = runners.into_iter().reduce(better).context("the grid is empty")?;
        match rival {
            Some(rival) if winner.loss() >= to_beat => Ok(rival.clone()),
            _ => winner.into_trained(),
        }
    }
}

impl Runner<'_> {
    fn loss(&self) -> f64 {
        self.scores[self.best_round].loss()
    }

    fn record(&mut self, score: Score, settings: &Boosting) {
        let round = self.scores.len();
        if self.is_running && (settings.patience == 0 || score.loss() < self.loss() * (1.0 - LEAST_GAIN)) {
            self.best_round = round;
        }
        self.scores.push(score);
        self.is_running &=
            round < settings.rounds && (settings.patience == 0 || round - self.best_round < settings.patience);
    }

    /// A hopeful guess at the loss that it will end with.
    fn hoped_loss(&self) -> f64 {
        let last = self.scores.len() - 1;
        let gain = self.scores[last.saturating_sub(HEAT_ROUNDS)].loss() - self.scores[last].loss();
        self.loss() - HOPE * gain.max(0.0)
    }

    fn into_trained(mut self) -> Result<Trained> {
        let Lane { booster, base, scale, .. } = self.lanes.pop().context("there are no folds")?;
        let (Candidate { leaves, rate, .. }, start, rounds) =
            (self.candidate, self.candidate.base.in_words(), self.best_round);
        let (fit, description) = if rounds == 0 {
            (Fit::Linear(base), format!("{start}, which trees did not improve"))
        } else {
            let trees = Forest::try_from(booster.text(rounds)?).map_err(anyhow::Error::msg)?;
            (
                Fit::Boosted { base, scale, trees },
                format!("{rounds} rounds of {leaves} leaves at rate {rate}, from {start}"),
            )
        };
        Ok(Trained { score: self.scores.swap_remove(rounds), fit, choice: self.choice, description })
    }
}
