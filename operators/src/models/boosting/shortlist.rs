//! Which of very many inputs are worth the trees' time.
//!
//! A round costs as much for a useless input as for a useful one, and each useless one is a chance to fit noise. So a
//! short, coarse run of LightGBM sees them all, and makes only the forks that gain more than chance would.

use anyhow::Result;
use sensift_lightgbm::{Booster, Dataset};
use sensift_runtime::Context;

use super::base::Base;
use super::race::seed;
use super::{Boosting, Link};
use crate::models::inputs::Input;
use crate::models::problem::Problem;

const ROUNDS: usize = 40;
const RATE: f64 = 0.4;
const LEAVES: usize = 15;
const BINS: usize = 15;
/// Coarse bins need few rows.
const ROWS_TO_LEARN_BINS: usize = 1000;
/// With fewer rows for each input, a linear fit would absorb much of what the trees should find.
const ROWS_FOR_A_LINE: usize = 10;

impl Boosting {
    /// The inputs that the run forks on.
    pub(super) fn scout(&self, problem: &Problem, context: &Context) -> Result<Vec<Input>> {
        let (rows, columns) = ((0..problem.folds.training_rows).collect::<Vec<_>>(), self.tree_inputs(problem));
        let bases = self.bases(problem);
        let is_linear = bases.contains(&Base::Linear) && rows.len() >= ROWS_FOR_A_LINE * problem.inputs.len();
        let safest = bases.iter().copied().find(|&base| base != Base::Linear).unwrap_or(bases[0]);
        let base = if is_linear { Base::Linear } else { safest };
        let (link, labels) = Link::fit(problem, &rows, base.fit(problem, &rows))?;
        let seed = seed(context);
        let binning = format!("max_bin={BINS} bin_construct_sample_cnt={ROWS_TO_LEARN_BINS} seed={seed}");
        let dataset = Dataset::new(&columns, &binning)?.labelled(rows.iter().copied(), &labels)?;
        let (objective, min_rows) = (link.objective(), self.min_rows);
        let parameters =
            format!("{objective} num_leaves={LEAVES} learning_rate={RATE} min_data_in_leaf={min_rows} seed={seed}");
        let mut booster = Booster::new(dataset, &parameters)?;
        // The gain of a fork on noise is chi-squared, and the best of k such gains is about 2 ln k.
        let chance = 2.0 * ((columns.len() * BINS) as f64).ln();
        for round in 0..ROUNDS {
            context.check_stop()?;
            // Residuals start with a variance of 1, and each fork takes this share of its gain off their squares.
            let fitted = RATE * (2.0 - RATE) * booster.gains()?.iter().sum::<f64>() / rows.len() as f64;
            let variance = if problem.classes > 0 { 1.0 } else { (1.0 - fitted).max(0.0) };
            booster.set(&format!("min_gain_to_split={}", chance * variance))?;
            if booster.boost()? <= round {
                break;
            }
        }
        let gains = problem.inputs.iter().zip(booster.gains()?);
        Ok(gains.filter(|(_, gain)| *gain > 0.0).map(|(input, _)| input.clone()).collect())
    }
}
