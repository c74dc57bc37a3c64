//! Linear fits from a Gram matrix.

use faer::Mat;
use serde::{Deserialize, Serialize};

use crate::moments::Moments;
use crate::vectors::{add_gram, dot};

/// A column that keeps less than this share of its variance, given the columns before it, counts as their copy.
const LEAST_PIVOT: f64 = 1e-12;
const CHUNK_ROWS: usize = 512;

/// `intercept + sum of slope * (x - centre)`. A missing input adds nothing, as if it were at its centre.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Linear {
    pub intercept: f64,
    pub terms: Vec<Term>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Term {
    pub input: usize,
    /// Another input to subtract, which makes `x` a change.
    pub less: Option<usize>,
    pub centre: f64,
    pub slope: f64,
}

impl Linear {
    /// Repeats one input.
    pub fn copying(input: usize) -> Self {
        Self { intercept: 0.0, terms: vec![Term { input, less: None, centre: 0.0, slope: 1.0 }] }
    }

    /// For each term, its input and how far it moves each row's prediction from their mean.
    pub fn contributions(&self, inputs: &[&[f64]], rows: usize) -> impl Iterator<Item = (usize, Vec<f64>)> {
        self.terms.iter().map(move |&term| {
            let alone = Linear { intercept: 0.0, terms: vec![term] }.predict(inputs, rows);
            let mean = Moments::of(&alone).mean;
            (term.input, alone.iter().map(|value| value - mean).collect())
        })
    }

    pub fn predict(&self, inputs: &[impl AsRef<[f64]>], rows: usize) -> Vec<f64> {
        let mut predicted = vec![self.intercept; rows];
        for Term { input, less, centre, slope } in &self.terms {
            let add = |sum: &mut f64, x: f64| *sum += if x.is_nan() { 0.0 } else { slope * (x - centre) };
            let rows = predicted.iter_mut().zip(inputs[*input].as_ref());
            match less {
                Some(less) => rows.zip(inputs[*less].as_ref()).for_each(|((sum, x), before)| add(sum, x - before)),
                None => rows.for_each(|(sum, &x)| add(sum, x)),
            }
        }
        predicted
    }
}

/// The lower triangle of a symmetric positive semi-definite matrix, factored as `L L'`.
///
/// A column that depends on earlier ones is left out, with a zero pivot, rather than reordered. The leading rows are
/// therefore the factor of the leading block, and one factor serves every nested regression.
#[derive(Clone, Debug, Default)]
pub struct Cholesky {
    rows: Vec<Vec<f64>>,
}

impl Cholesky {
    pub fn of(size: usize, entry: impl Fn(usize, usize) -> f64) -> Self {
        Self::default().extended(size, entry)
    }

    /// The factor of a larger matrix, of which this one's is the leading block.
    pub fn extended(mut self, size: usize, entry: impl Fn(usize, usize) -> f64) -> Self {
        self.rows.reserve(size.saturating_sub(self.rows.len()));
        for row in self.rows.len()..size {
            let mut solved = self.forward((0..row).map(|column| entry(row, column)));
            let pivot = entry(row, row) - dot(&solved, &solved);
            solved.push(if pivot > LEAST_PIVOT * entry(row, row).abs() { pivot.sqrt() } else { 0.0 });
            self.rows.push(solved);
        }
        self
    }

    /// The factor of the leading block.
    pub fn truncate(&mut self, size: usize) {
        self.rows.truncate(size);
    }

    /// How many of the first `columns` were not left out.
    pub fn rank(&self, columns: usize) -> usize {
        self.pivots().take(columns).filter(|&pivot| pivot > 0.0).count()
    }

    pub fn log_determinant(&self) -> f64 {
        2.0 * self.pivots().map(f64::ln).sum::<f64>()
    }

    fn pivots(&self) -> impl Iterator<Item = f64> {
        self.rows.iter().map(|row| row[row.len() - 1])
    }

    /// Solves `L z = products`. For a response's products with the columns, `z[i]` squared is the sum of squares that
    /// column `i` explains beyond those before it.
    pub fn forward(&self, products: impl IntoIterator<Item = f64>) -> Vec<f64> {
        let mut solved = Vec::with_capacity(self.rows.len() + 1);
        for (row, product) in self.rows.iter().zip(products) {
            let pivot = row[solved.len()];
            solved.push(if pivot > 0.0 { (product - dot(row, &solved)) / pivot } else { 0.0 });
        }
        solved
    }

    /// The coefficients of the regression with these `products`. A column that was left out gets 0.
    pub fn solve(&self, products: impl IntoIterator<Item = f64>) -> Vec<f64> {
        let mut solved = self.forward(products);
        for (index, row) in self.rows[..solved.len()].iter().enumerate().rev() {
            let coefficient = if row[index] > 0.0 { solved[index] / row[index] } else { 0.0 };
            solved[index] = coefficient;
            solved[..index].iter_mut().zip(row).for_each(|(value, weight)| *value -= weight * coefficient);
        }
        solved
    }
}

/// The products of standardised inputs and a response, from which any linear fit among them follows.
pub struct Gram {
    /// Of the inputs, and last of the response.
    moments: Vec<Moments>,
    products: Mat<f64>,
}

impl Gram {
    /// Over `rows`. Missing inputs count as their mean.
    pub fn of(inputs: &[impl AsRef<[f64]>], response: &[f64], rows: &[usize]) -> Self {
        let columns: Vec<&[f64]> = inputs.iter().map(AsRef::as_ref).chain([response]).collect();
        let moments_of = |column: &&[f64]| Moments::of(&rows.iter().map(|&row| column[row]).collect::<Vec<_>>());
        let moments: Vec<Moments> = columns.iter().map(moments_of).collect();
        let mut products = Mat::zeros(columns.len(), columns.len());
        let mut chunk = Mat::zeros(CHUNK_ROWS, columns.len());
        for rows in rows.chunks(CHUNK_ROWS) {
            for (index, (column, moments)) in columns.iter().zip(&moments).enumerate() {
                let (mean, scale) = (moments.mean, moments.inverse_deviation());
                for (cell, &row) in chunk.col_as_slice_mut(index).iter_mut().zip(rows) {
                    *cell = if column[row].is_nan() { 0.0 } else { (column[row] - mean) * scale };
                }
            }
            add_gram(&mut products, chunk.subrows(0, rows.len()), 1.0);
        }
        Self { moments, products }
    }

    /// Least squares on the `chosen` inputs, with `penalty` times the squares of their standardised slopes added.
    pub fn fit(&self, chosen: &[usize], penalty: f64) -> Linear {
        let response = self.moments.len() - 1;
        let product = |a: usize, b: usize| self.products[(a.max(b), a.min(b))] + if a == b { penalty } else { 0.0 };
        let factor = Cholesky::of(chosen.len(), |row, column| product(chosen[row], chosen[column]));
        let slopes = factor.solve(chosen.iter().map(|&input| product(input, response)));
        let term = |(&input, slope): (&usize, f64)| {
            let scale = self.moments[response].population_deviation() * self.moments[input].inverse_deviation();
            Term { input, less: None, centre: self.moments[input].mean, slope: slope * scale }
        };
        let terms = chosen.iter().zip(slopes).map(term).filter(|term| term.slope != 0.0).collect();
        Linear { intercept: self.moments[response].mean, terms }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plane_is_recovered_despite_an_offset_a_copy_and_a_constant() {
        let series = |value: &dyn Fn(f64) -> f64| (0..2000).map(|row| value(row.into())).collect::<Vec<f64>>();
        let inputs = [
            series(&|t| 1e7 + t.sin()),
            series(&|_| 4.0),
            series(&|t| (0.3 * t).cos()),
            series(&|t| 2.0 * (0.3 * t).cos()),
        ];
        let response = series(&|t| 5.0 + 3.0 * t.sin() - 2.0 * (0.3 * t).cos());
        let fit = Gram::of(&inputs, &response, &(0..1500).collect::<Vec<_>>()).fit(&[0, 1, 2, 3], 0.0);
        assert_eq!(fit.terms.iter().map(|term| term.input).collect::<Vec<_>>(), [0, 2]);
        assert!(
            fit.predict(&inputs, 2000)
                .iter()
                .zip(&response)
                .all(|(predicted, actual)| (predicted - actual).abs() < 1e-7)
        );
    }
}
