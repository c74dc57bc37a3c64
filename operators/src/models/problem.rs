//! A learner's matrix, and how its candidates are scored.

use anyhow::Result;
use sensift_kernels::comparison::{block_sums, is_significantly_worse};
use sensift_kernels::scores::Outputs;
use sensift_runtime::{Context, Table};

use sensift_schemas::Role;

use super::folds::{Fold, Folds};
use super::inputs::{Input, prepare};

/// The matrix itself, the copy that LightGBM bins, and working space.
const COPIES_OF_MATRIX: u64 = 3;

/// A t-test can miss a large excess that falls in a few blocks, so this share of the loss always counts as worse.
const NEVER_CHANCE: f64 = 0.25;
/// A smaller share is not worth a sensor or a riskier model, however sure it is.
const NEVER_MATTERS: f64 = 0.002;

pub struct Problem<'a> {
    pub inputs: &'a [Input],
    pub folds: &'a Folds,
    /// For each input, its value in each of the folds' rows.
    pub x: Vec<Vec<f64>>,
    pub y: Vec<f64>,
    /// How many classes `y` has codes for, or 0 if it is a quantity.
    pub classes: usize,
    pub is_label: bool,
}

/// The validation rows of one fold.
pub struct HeldOut {
    x: Vec<Vec<f64>>,
    y: Vec<f64>,
    blocks: usize,
}

impl HeldOut {
    pub fn len(&self) -> usize {
        self.y.len()
    }

    pub fn inputs(&self) -> Vec<&[f64]> {
        self.x.iter().map(Vec::as_slice).collect()
    }

    pub fn judge(&self, predicted: &Outputs) -> Score {
        Score { blocks: block_sums(&predicted.losses(&self.y), self.blocks), rows: self.len() }
    }
}

pub fn pick(values: &[f64], rows: &[usize]) -> Vec<f64> {
    rows.iter().map(|&row| values[row]).collect()
}

impl<'a> Problem<'a> {
    /// About how much memory a fit to `folds` takes.
    pub fn bytes(inputs: &[Input], folds: &Folds) -> u64 {
        COPIES_OF_MATRIX * (folds.rows.len() * (inputs.len() + 1) * size_of::<f64>()) as u64
    }

    pub fn gather(data: &Table, inputs: &'a [Input], folds: &'a Folds, context: &Context) -> Result<Self> {
        let (rows, width) = (folds.rows.len(), inputs.len() + 1);
        context.ensure_memory(Self::bytes(inputs, folds), format_args!("a model on {rows} rows of {width} columns"))?;
        let (data, names) = prepare(inputs, data, context)?;
        let gather = |name: &String| Ok(pick(&data.values(name)?, &folds.rows));
        let target = data.schema().target().map_err(anyhow::Error::msg)?;
        Ok(Self {
            inputs,
            folds,
            x: context.map(&names, gather)?,
            y: gather(&target.name)?,
            classes: target.classes.len(),
            is_label: target.role == Role::Label,
        })
    }

    /// The inputs of some rows.
    pub fn x_of(&self, rows: &[usize]) -> Vec<Vec<f64>> {
        self.x.iter().map(|column| pick(column, rows)).collect()
    }

    pub fn held_out(&self, fold: &Fold) -> HeldOut {
        HeldOut {
            x: self.x_of(&fold.validation),
            y: pick(&self.y, &fold.validation),
            blocks: self.folds.blocks_a_fold(),
        }
    }

    /// The codes of the classes of `rows`.
    pub fn labels(&self, rows: &[usize]) -> Vec<usize> {
        rows.iter().map(|&row| self.y[row] as usize).collect()
    }

    /// The share of each class among `rows`.
    pub fn class_shares(&self, rows: &[usize]) -> Vec<f64> {
        (0..self.classes)
            .map(|class| rows.iter().filter(|&&row| self.y[row] == class as f64).count() as f64 / rows.len() as f64)
            .collect()
    }
}

/// Squared errors of values or of class probabilities on held-out rows, summed over blocks of neighbouring rows.
#[derive(Clone, Debug, Default)]
pub struct Score {
    blocks: Vec<f64>,
    rows: usize,
}

impl FromIterator<Score> for Score {
    fn from_iter<I: IntoIterator<Item = Score>>(folds: I) -> Self {
        folds.into_iter().fold(Score::default(), |all, fold| Score {
            blocks: [all.blocks, fold.blocks].concat(),
            rows: all.rows + fold.rows,
        })
    }
}

impl Score {
    /// The mean. A fit that overflowed loses to every other.
    pub fn loss(&self) -> f64 {
        (self.blocks.iter().sum::<f64>() / self.rows as f64).min(f64::MAX)
    }

    pub fn error(&self) -> f64 {
        self.loss().sqrt()
    }

    pub fn is_worse_than(&self, other: &Score) -> bool {
        let excess = self.loss() / other.loss() - 1.0;
        excess > NEVER_CHANCE || (excess > NEVER_MATTERS && is_significantly_worse(&self.blocks, &other.blocks))
    }

    /// The position of the first of `scores` that is not significantly worse than the best.
    pub fn first_as_good_as_best<'a>(mut scores: impl Iterator<Item = &'a Score> + Clone) -> Option<usize> {
        let best = scores.clone().min_by(|a, b| a.loss().total_cmp(&b.loss()))?;
        scores.position(|score| !score.is_worse_than(best))
    }
}
