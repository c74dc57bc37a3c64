//! The search of any family that simply fits each point of its grid.

use anyhow::Result;
use sensift_kernels::moments::Moments;
use sensift_runtime::{Context, Mistakes};
use sensift_schemas::Column;
use serde::{Deserialize, Serialize};

use super::predictor::Fit;
use super::problem::{Problem, Score};
use super::{Learner, Trained};

pub const MOST_GRID_POINTS: usize = 256;

/// The kind of target that a model can be fitted to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Predicts {
    Quantities,
    Classes,
    Either,
}

pub trait Grid: Send + Sync {
    type Point: Sync;
    /// How many training rows are enough to choose a point by, if a long table would be slow.
    const SEARCH_ROWS: Option<usize> = None;

    fn predicts(&self) -> Predicts;

    fn check(&self, mistakes: &mut Mistakes);

    /// Each with its description. Of equally good points, the first is taken.
    fn points(&self) -> Vec<(Self::Point, String)>;

    /// The bytes that a fit to this many rows may need, beyond its matrix.
    fn memory(&self, _rows: u64) -> u64 {
        0
    }

    /// `rows` have at least two classes, if there are classes.
    fn fit(&self, point: &Self::Point, problem: &Problem, rows: &[usize], context: &Context) -> Result<Fit>;
}

/// Turns inputs into z-scores, with a missing value at the mean.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scaler(pub Vec<Moments>);

impl Scaler {
    /// The scaler of `rows`, and their scaled inputs.
    pub fn fit(problem: &Problem, rows: &[usize]) -> (Self, Vec<Vec<f64>>) {
        let x = problem.x_of(rows);
        let scaler = Self(x.iter().map(|column| Moments::of(column)).collect());
        let scaled = scaler.apply(&x);
        (scaler, scaled)
    }

    pub fn apply(&self, inputs: &[impl AsRef<[f64]>]) -> Vec<Vec<f64>> {
        self.0.iter().zip(inputs).map(|(moments, values)| moments.standardise(values.as_ref())).collect()
    }
}

fn fit_point<G: Grid>(grid: &G, point: &G::Point, problem: &Problem, rows: &[usize], context: &Context) -> Result<Fit> {
    let shares = problem.class_shares(rows);
    if shares.contains(&1.0) { Ok(Fit::Shares(shares)) } else { grid.fit(point, problem, rows, context) }
}

impl<G: Grid> Learner for G {
    fn check(&self, target: Option<&Column>, mistakes: &mut Mistakes) {
        Grid::check(self, mistakes);
        if self.points().len() > MOST_GRID_POINTS {
            mistakes.add("model", format!("a grid may have at most {MOST_GRID_POINTS} points"));
        }
        match target {
            Some(Column { name, classes, .. }) if self.predicts() == Predicts::Quantities && !classes.is_empty() => {
                mistakes.add("model", format!("it predicts a quantity, but `{name}` has classes"))
            }
            _ => {}
        }
    }

    fn search_rows(&self) -> Option<usize> {
        G::SEARCH_ROWS
    }

    fn memory(&self, rows: u64) -> u64 {
        Grid::memory(self, rows)
    }

    fn screen(&self, problem: &Problem, context: &Context) -> Result<Trained> {
        anyhow::ensure!(
            self.predicts() != Predicts::Classes || problem.classes > 0,
            "the model classifies, but the target is a quantity; cut it with `label`, or read it with `task: classify`"
        );
        let mut points = self.points();
        let mut tried = context.map(&points, |(point, _)| {
            let folds = context.map(&problem.folds.folds, |fold| {
                let (fit, held_out) = (fit_point(self, point, problem, &fold.train, context)?, problem.held_out(fold));
                Ok((held_out.judge(&fit.predict(&held_out.inputs(), held_out.len())?), fit))
            })?;
            let (scores, mut fits): (Vec<Score>, Vec<Fit>) = folds.into_iter().unzip();
            Ok((scores.into_iter().collect::<Score>(), fits.swap_remove(fits.len() - 1)))
        })?;
        let choice = (0..tried.len()).min_by(|&a, &b| tried[a].0.loss().total_cmp(&tried[b].0.loss())).unwrap_or(0);
        let (score, fit) = tried.swap_remove(choice);
        let fit = problem.folds.last_trains_on_all().then_some(fit);
        Ok(Trained { score, fit, choice, rounds: 0, description: points.swap_remove(choice).1 })
    }

    fn finish(&self, screened: &Trained, _: &Problem, whole: Option<&Problem>, _: &Context) -> Result<Trained> {
        Ok(Trained { fit: screened.fit.clone().filter(|_| whole.is_none()), ..screened.clone() })
    }

    fn refit(&self, finished: &Trained, all: &Problem, context: &Context) -> Result<Fit> {
        let rows: Vec<usize> = (0..all.folds.training_rows).collect();
        fit_point(self, &self.points()[finished.choice].0, all, &rows, context)
    }
}
