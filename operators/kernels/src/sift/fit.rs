//! The least-squares fit on everything taken so far.

use super::Sample;
use crate::vectors::{add_scaled, dot};

/// A column that keeps less than this share of its sum of squares adds nothing to the fit.
const LEAST_NEW: f64 = 1e-10;

#[derive(Clone)]
pub(super) struct Fit<'a> {
    pub sample: &'a Sample,
    /// Orthonormal columns, which are 0 where a row does not count.
    pub basis: Vec<Vec<f64>>,
    pub residual: Vec<f64>,
}

/// The part of `column` that lies outside the orthonormal `basis`, with length 1, if there is any.
pub(super) fn new_direction<'b>(mut column: Vec<f64>, basis: impl Iterator<Item = &'b Vec<f64>>) -> Option<Vec<f64>> {
    let before = dot(&column, &column);
    for direction in basis {
        let share = dot(&column, direction);
        add_scaled(&mut column, -share, direction);
    }
    let scale = Some(dot(&column, &column)).filter(|&after| after > LEAST_NEW * before)?.sqrt().recip();
    column.iter_mut().for_each(|value| *value *= scale);
    Some(column)
}

impl<'a> Fit<'a> {
    /// On the mean and the target's lags.
    pub fn new(sample: &'a Sample, target: &[f64]) -> Self {
        let mut fit = Self { sample, basis: Vec::new(), residual: target.to_vec() };
        [&sample.layout.mask].into_iter().chain(&sample.lags).for_each(|column| fit.add(column.clone()));
        fit
    }

    pub fn add(&mut self, column: Vec<f64>) {
        if let Some(direction) = new_direction(column, self.basis.iter()) {
            let share = dot(&self.residual, &direction);
            add_scaled(&mut self.residual, -share, &direction);
            self.basis.push(direction);
        }
    }

    pub fn squares(&self) -> f64 {
        dot(&self.residual, &self.residual)
    }
}
