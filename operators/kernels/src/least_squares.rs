//! Linear fits from a Gram matrix.

use faer::linalg::triangular_solve::{solve_lower_triangular_in_place, solve_upper_triangular_in_place};
use faer::{Mat, Par};
use serde::{Deserialize, Serialize};

use crate::moments::Moments;
use crate::vectors::{add_gram, add_scaled, dot};

/// A column that keeps less than this share of its variance, given the columns before it, counts as their copy.
const LEAST_PIVOT: f64 = 1e-12;
const MOST_SWEEPS: usize = 2000;
const LEAST_STEP: f64 = 1e-9;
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
    size: usize,
    /// Row after row.
    cells: Vec<f64>,
}

/// The root of what a column keeps of its `own` sum of squares, or 0 if it counts as a copy.
#[inline(always)]
pub(crate) fn pivot(kept: f64, own: f64) -> f64 {
    if kept > LEAST_PIVOT * own.abs() { kept.sqrt() } else { 0.0 }
}

/// Solves `L z = values` in place, for the leading rows of the factor in `cells`.
#[inline]
fn substitute(mut cells: &[f64], values: &mut [f64]) {
    for at in 0..values.len() {
        let (row, rest) = cells.split_at(at + 1);
        // The reciprocal does not wait for the sum, as a division would.
        let inverse = if row[at] > 0.0 { row[at].recip() } else { 0.0 };
        (values[at], cells) =
            (if inverse > 0.0 { (values[at] - dot(row, &values[..at])) * inverse } else { 0.0 }, rest);
    }
}

impl Cholesky {
    pub fn of(size: usize, entry: impl Fn(usize, usize) -> f64) -> Self {
        let mut cells = Vec::with_capacity(size * (size + 1) / 2);
        for row in 0..size {
            let (start, own) = (cells.len(), entry(row, row));
            cells.extend((0..row).map(|column| entry(row, column)));
            let (above, solved) = cells.split_at_mut(start);
            substitute(above, solved);
            let kept = own - dot(solved, solved);
            cells.push(pivot(kept, own));
        }
        Self { size, cells }
    }

    fn row(&self, row: usize) -> &[f64] {
        &self.cells[row * (row + 1) / 2..][..=row]
    }

    /// How many of the first `columns` were not left out.
    pub fn rank(&self, columns: usize) -> usize {
        self.pivots().take(columns).filter(|&pivot| pivot > 0.0).count()
    }

    pub fn log_determinant(&self) -> f64 {
        2.0 * self.pivots().map(f64::ln).sum::<f64>()
    }

    fn pivots(&self) -> impl Iterator<Item = f64> {
        (0..self.size).map(|row| self.row(row)[row])
    }

    /// Solves `L z = products`. For a response's products with the columns, `z[i]` squared is the sum of squares that
    /// column `i` explains beyond those before it.
    pub fn forward(&self, products: impl IntoIterator<Item = f64>) -> Vec<f64> {
        let mut solved: Vec<f64> = products.into_iter().take(self.size).collect();
        substitute(&self.cells, &mut solved);
        solved
    }

    /// The coefficients of the regression with these `products`. A column that was left out gets 0.
    pub fn solve(&self, products: impl IntoIterator<Item = f64>) -> Vec<f64> {
        let mut solved = self.forward(products);
        for (index, row) in (0..solved.len()).rev().map(|index| (index, self.row(index))) {
            let coefficient = if row[index] > 0.0 { solved[index] / row[index] } else { 0.0 };
            solved[index] = coefficient;
            solved[..index].iter_mut().zip(row).for_each(|(value, weight)| *value -= weight * coefficient);
        }
        solved
    }

    /// [`Cholesky::solve`] for many responses at once, with a column of coefficients for each.
    pub(crate) fn solve_many(&self, responses: usize, product: impl Fn(usize, usize) -> f64) -> Mat<f64> {
        let is_used: Vec<bool> = self.pivots().map(|pivot| pivot > 0.0).collect();
        let upper = Mat::from_fn(self.size, self.size, |column, row| match self.row(row).get(column) {
            Some(&cell) if is_used[row] => cell,
            _ => f64::from(row == column),
        });
        let mut solved =
            Mat::from_fn(self.size, responses, |row, at| if is_used[row] { product(row, at) } else { 0.0 });
        solve_lower_triangular_in_place(upper.transpose(), solved.as_mut(), Par::Seq);
        solve_upper_triangular_in_place(upper.as_ref(), solved.as_mut(), Par::Seq);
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
        self.line(chosen, factor.solve(chosen.iter().map(|&input| product(input, response))))
    }

    /// The elastic net on all inputs, by coordinate descent (Friedman, Hastie and Tibshirani, 2010). The penalties on
    /// the standardised slopes, `l1 |b| + l2 b^2 / 2`, are added to half the sum of squares.
    pub fn fit_sparse(&self, l1: f64, l2: f64) -> Linear {
        let inputs = self.moments.len() - 1;
        let products = Mat::from_fn(inputs, inputs, |a, b| self.products[(a.max(b), a.min(b))]);
        // Each input's product with the residual.
        let mut pulls: Vec<f64> = (0..inputs).map(|input| self.products[(inputs, input)]).collect();
        let mut slopes = vec![0.0; inputs];
        for _ in 0..MOST_SWEEPS {
            let mut longest: f64 = 0.0;
            for (input, slope) in slopes.iter_mut().enumerate().filter(|(at, _)| products[(*at, *at)] > 0.0) {
                let own = products[(input, input)];
                let pull = pulls[input] + own * *slope;
                let step = (pull.abs() - l1).max(0.0).copysign(pull) / (own + l2) - *slope;
                if step != 0.0 {
                    add_scaled(&mut pulls, -step, products.col_as_slice(input));
                    (*slope, longest) = (*slope + step, longest.max(step.abs()));
                }
            }
            if longest < LEAST_STEP {
                break;
            }
        }
        self.line(&(0..inputs).collect::<Vec<_>>(), slopes)
    }

    /// From standardised `slopes`.
    fn line(&self, chosen: &[usize], slopes: Vec<f64>) -> Linear {
        let response = self.moments.len() - 1;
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
