//! The model that the model-based selectors explain, and the rows that they explain it on.

use std::sync::Arc;

use anyhow::Result;
use sensift_kernels::forest::Forest;
use sensift_kernels::least_squares::Linear;
use sensift_kernels::sampling::{shuffled, thinned};
use sensift_kernels::scores::Outputs;
use sensift_kernels::vectors::add_scaled;
use sensift_runtime::{Context, Run, Table};
use sensift_schemas::{ALL_SENSORS, Split};

use super::boosting::Link;
use super::folds::Usage;
use super::inputs::{prepare, scored_rows};
use super::predictor::Fit;
use super::problem::pick;
use super::{Fitter, Model, ModelSpec, Subset};

const HELD_OUT_SHARE: f64 = 0.1;
/// A small table holds out more, up to twice that share, to get this many rows.
const ENOUGH_HELD_OUT: usize = 4000;
const MOST_ROWS: usize = 20_000;
const ENOUGH_UNITS: usize = 5;
const SHAP_CHUNK_ROWS: usize = 1024;

/// The inputs of some rows, with a list for each input.
pub type Matrix = Vec<Vec<f64>>;

/// A model on every sensor, fitted to most of the training rows. Validation rows are left to judge all selectors alike.
pub struct Explained {
    pub model: Model,
    /// Sorted.
    pub sensors: Vec<String>,
    /// For each sensor, the inputs that came from it.
    pub groups: Vec<Vec<usize>>,
    /// Of the training rows that were held out.
    pub x: Matrix,
    pub y: Vec<f64>,
    /// Of some of the rows that it was fitted to.
    pub fitted_x: Matrix,
}

/// The training rows, of which the last of each unit, or whole units, now validate. All other rows are out of reach.
fn hold_out(data: &Table, seed: u64) -> Table {
    let (runs, training) = (data.runs(), data.training_runs());
    let rows: usize = training.iter().map(|run| run.rows.len()).sum();
    let share = (ENOUGH_HELD_OUT as f64 / rows as f64).clamp(HELD_OUT_SHARE, 2.0 * HELD_OUT_SHARE);
    let units: Vec<&[Run]> = training.chunk_by(|a, b| a.unit == b.unit).collect();
    let held_units =
        shuffled((0..units.len()).collect(), seed, 1).split_off((units.len() as f64 * (1.0 - share)) as usize);
    let mut marked: Vec<Run> =
        runs.into_iter().filter(|run| run.split != Split::Train).map(|run| Run { split: Split::Test, ..run }).collect();
    for (place, unit) in units.iter().enumerate() {
        let kept_share = if units.len() < ENOUGH_UNITS { 1.0 - share } else { f64::from(!held_units.contains(&place)) };
        let mut to_keep = (kept_share * unit.iter().map(|run| run.rows.len()).sum::<usize>() as f64).ceil() as usize;
        for run in *unit {
            let edge = run.rows.end.min(run.rows.start + to_keep);
            to_keep -= edge - run.rows.start;
            marked.extend([
                Run { rows: run.rows.start..edge, ..*run },
                Run { rows: edge..run.rows.end, split: Split::Validation, ..*run },
            ]);
        }
    }
    marked.retain(|run| !run.rows.is_empty());
    marked.sort_by_key(|run| run.rows.start);
    data.with_runs(&marked)
}

pub fn slices(matrix: &Matrix) -> Vec<&[f64]> {
    matrix.iter().map(Vec::as_slice).collect()
}

impl Explained {
    /// For the node's data. Selectors that ask for the same model share it.
    pub fn of(spec: &ModelSpec, context: &Context) -> Result<Arc<Self>> {
        let data = context.data()?;
        context.shared(format!("explained {} {spec:?}", data.id()), || {
            let data = hold_out(data, context.seed());
            let sensors: Vec<String> = data.schema().sensors().into_iter().map(String::from).collect();
            let fitter = Fitter::using(&data, Usage { window: None, calibrates: false }, context)?;
            fitter.ensure_memory(spec)?;
            let model =
                fitter.fit(spec, &Subset { sensors: sensors.clone(), delays: Vec::new() }, ALL_SENSORS, None)?;

            let (usable, runs) = (scored_rows(&data)?, data.runs());
            let [fitted, held_out] = [Split::Train, Split::Validation].map(|split| {
                let rows: Vec<usize> = runs
                    .iter()
                    .filter(|run| run.split == split)
                    .flat_map(|run| run.rows.clone())
                    .filter(|&row| usable[row])
                    .collect();
                thinned(0..rows.len(), rows.len().div_ceil(MOST_ROWS).max(1)).map(|at| rows[at]).collect::<Vec<_>>()
            });
            anyhow::ensure!(held_out.len() > 1, "too few training rows have the target to hold some out");
            let (prepared, names) = prepare(&model.inputs, &data, context)?;
            let columns = context.map(&names, |name| {
                prepared.values(name).map(|values| (pick(&values, &held_out), pick(&values, &fitted)))
            })?;
            let (x, fitted_x) = columns.into_iter().unzip();
            let mut groups = vec![Vec::new(); sensors.len()];
            for (position, input) in model.inputs.iter().enumerate() {
                let sources = &data.schema().column(&input.column).map_err(anyhow::Error::msg)?.sensors;
                sources
                    .iter()
                    .filter_map(|source| sensors.binary_search(source).ok())
                    .for_each(|sensor| groups[sensor].push(position));
            }
            let y = pick(&data.values(&data.schema().target().map_err(anyhow::Error::msg)?.name)?, &held_out);
            Ok(Self { model, sensors, groups, x, y, fitted_x })
        })
    }

    /// For each sensor, the mean size of the sum of its inputs' SHAP values, added up over the model's raw outputs.
    pub fn mean_shap_sizes(&self, context: &Context) -> Result<Vec<f64>> {
        let (base, scale, trees, outputs): (Option<&Linear>, f64, Option<&Forest>, usize) = match &self.model.fit {
            Fit::Linear(linear) => (Some(linear), 1.0, None, 1),
            Fit::Boosted { link: Link::Residual { base, scale, .. }, trees } => (Some(base), *scale, trees.as_ref(), 1),
            Fit::Boosted { link, trees } => (None, 1.0, trees.as_ref(), link.raw_outputs()),
            _ => anyhow::bail!("TreeSHAP cannot explain `{}`; use `permutation` or `sobol`", self.model.name),
        };
        let (rows, inputs) = (self.y.len(), slices(&self.x));
        let mut linear = vec![vec![0.0; rows]; inputs.len()];
        base.into_iter()
            .flat_map(|base| base.contributions(&inputs, rows))
            .for_each(|(input, values)| add_scaled(&mut linear[input], 1.0, &values));
        // An input made of several sensors is shared among them.
        let owners: Vec<f64> = (0..inputs.len())
            .map(|input| self.groups.iter().filter(|group| group.contains(&input)).count() as f64)
            .collect();
        let mut sizes = vec![0.0; self.groups.len()];
        for output in 0..outputs {
            let explainer = trees.map(|trees| trees.explainer(output));
            let chunk = |start: usize| {
                let len = SHAP_CHUNK_ROWS.min(rows - start);
                let of_trees = explainer.as_ref().map(|explainer| {
                    explainer.shap_values(&inputs.iter().map(|values| &values[start..]).collect::<Vec<_>>(), len)
                });
                let size = |group: &Vec<usize>| {
                    let mut sums = vec![0.0; len];
                    for &input in group {
                        add_scaled(&mut sums, owners[input].recip(), &linear[input][start..]);
                        of_trees.iter().for_each(|values| add_scaled(&mut sums, scale / owners[input], &values[input]));
                    }
                    sums.iter().map(|sum| sum.abs()).sum()
                };
                Ok(self.groups.iter().map(size).collect::<Vec<f64>>())
            };
            context
                .map((0..rows).step_by(SHAP_CHUNK_ROWS), chunk)?
                .iter()
                .for_each(|sums| add_scaled(&mut sizes, 1.0 / rows as f64, sums));
        }
        Ok(sizes)
    }

    /// Predicts for `x`, and is then quick to do so again with a few inputs changed.
    pub fn probe<'a>(&'a self, x: &'a Matrix) -> Probe<'a> {
        let (fit, rows) = (&self.model.fit, x[0].len());
        let raw = if let Fit::Boosted { trees: Some(trees), .. } = fit {
            trees.predict(&slices(x), rows)
        } else {
            Vec::new()
        };
        Probe { fit, x, raw }
    }
}

pub struct Probe<'a> {
    fit: &'a Fit,
    x: &'a Matrix,
    /// The trees' scores, if there are trees.
    raw: Matrix,
}

impl Probe<'_> {
    /// The predictions with the inputs in `group` replaced by each of `replacements` in turn.
    pub fn vary(
        &self,
        group: &[usize],
        replacements: impl Iterator<Item = Matrix>,
    ) -> impl Iterator<Item = Result<Outputs>> {
        let rows = self.x[0].len();
        // Where few trees read the group, it pays to take their part off once and run only them.
        let partial = match self.fit {
            Fit::Boosted { link, trees: Some(trees) } => {
                Some((link, trees.reading(group))).filter(|(_, (_, share))| *share < 0.5)
            }
            _ => None,
        };
        let partial = partial.map(|(link, (trees, _))| {
            let mut rest = self.raw.clone();
            rest.iter_mut()
                .zip(trees.predict(&slices(self.x), rows))
                .for_each(|(rest, own)| add_scaled(rest, -1.0, &own));
            (link, trees, rest)
        });
        replacements.map(move |replacement| {
            let mut inputs = slices(self.x);
            group.iter().zip(&replacement).for_each(|(&input, values)| inputs[input] = values);
            let Some((link, trees, rest)) = &partial else { return self.fit.predict(&inputs, rows) };
            let mut raw = rest.clone();
            trees.add(0..trees.rounds(), &inputs, &mut raw);
            Ok(link.finish(&link.start(&inputs, rows), &raw))
        })
    }

    pub fn unchanged(&self) -> Result<Outputs> {
        self.vary(&[], [Matrix::new()].into_iter()).next().unwrap_or(Ok(Outputs::Values(Vec::new())))
    }
}
