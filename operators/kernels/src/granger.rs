//! Granger tests and vector autoregression. Every regression is a block of one [`LaggedGram`].

use statrs::distribution::{ContinuousCDF, FisherSnedecor};

use crate::adf::EXACT_FIT;
use crate::lagged::LaggedGram;
use crate::least_squares::{Cholesky, pivot};
use crate::vectors::add_scaled;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FTest {
    pub f: f64,
    pub p_value: f64,
    /// The residual degrees of freedom.
    pub freedom: usize,
}

/// Why a pair has no test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Untestable {
    /// One of the two does not vary.
    Constant,
    /// The cause's lags are a combination of the effect's.
    Copy,
    /// The effect is predicted without error, so F has no finite value.
    Exact,
}

vectorised! {
    /// For every cause at once, the Cholesky factor of the effect's lags, the cause's lags and last the effect's present.
    /// It comes row after row, and each cell has a value for each cause.
    fn factors(gram: &LaggedGram, effect: usize) -> Vec<f64> {
        let (lags, causes, size) = (gram.lags, gram.series, 2 * gram.lags + 1);
        let of_effect = |at: usize| gram.column(effect, if at < lags { at + 1 } else { 0 });
        let of_cause = |at: usize| (lags..2 * lags).contains(&at).then(|| at + 1 - lags);
        let place = |row: usize, column: usize| (row * (row + 1) / 2 + column) * causes;
        let (mut cells, mut kept) = (Vec::with_capacity(place(size, 0)), vec![0.0; causes]);
        for row in 0..size {
            for column in 0..=row {
                match (of_cause(row), of_cause(column)) {
                    (Some(lag), Some(other)) => cells.extend_from_slice(gram.with_own(lag, other)),
                    (Some(lag), None) => cells.extend_from_slice(gram.with_all(of_effect(column), lag)),
                    (None, Some(lag)) => cells.extend_from_slice(gram.with_all(of_effect(row), lag)),
                    (None, None) => cells.resize(cells.len() + causes, gram.get(of_effect(row), of_effect(column))),
                }
                let (earlier, cell) = cells.split_at_mut(place(row, column));
                kept.copy_from_slice(cell);
                for at in 0..column {
                    let pairs = earlier[place(row, at)..].iter().zip(&earlier[place(column, at)..]);
                    kept.iter_mut().zip(pairs).for_each(|(kept, (a, b))| *kept -= a * b);
                }
                if column == row {
                    cell.iter_mut().zip(&kept).for_each(|(cell, &kept)| *cell = pivot(kept, *cell));
                } else {
                    for ((cell, kept), &pivot) in cell.iter_mut().zip(&kept).zip(&earlier[place(column, column)..]) {
                        *cell = if pivot > 0.0 { kept / pivot } else { 0.0 };
                    }
                }
            }
        }
        cells
    }
}

/// Whether the lags of each series add to those of `effect` in predicting it. The effect itself is a `Copy`.
pub fn granger(gram: &LaggedGram, effect: usize) -> Vec<Result<FTest, Untestable>> {
    let (lags, present, factors) = (gram.lags, gram.column(effect, 0), factors(gram, effect));
    let total = gram.get(present, present);
    let test = |cause: usize| {
        if total <= 0.0 || (1..=lags).all(|lag| gram.with_own(lag, lag)[cause] <= 0.0) {
            return Err(Untestable::Constant);
        }
        let cell = |row: usize, column: usize| factors[(row * (row + 1) / 2 + column) * gram.series + cause];
        let rank = |from: usize| (from..2 * lags).filter(|&at| cell(at, at) > 0.0).count();
        let (added, freedom) = (rank(lags), gram.freedom - rank(0));
        let chance = FisherSnedecor::new(added as f64, freedom as f64).map_err(|_| Untestable::Copy)?;
        let residual = cell(2 * lags, 2 * lags).powi(2);
        let explained: f64 = (lags..2 * lags).map(|at| cell(2 * lags, at).powi(2)).sum();
        let f = explained / added as f64 / (residual / freedom as f64);
        (residual > EXACT_FIT * total && f.is_finite())
            .then(|| FTest { f, p_value: chance.sf(f), freedom })
            .ok_or(Untestable::Exact)
    };
    (0..gram.series).map(test).collect()
}

/// A vector autoregression: for each effect, the coefficient of each cause at each lag, at `(lag - 1) * series + cause`.
pub struct Var(pub Vec<Vec<f64>>);

impl Var {
    /// In the series' own units, given the `scales` that the Gram matrix has them in.
    pub fn fit(gram: &LaggedGram, scales: &[f64]) -> Self {
        let (series, size) = (gram.series, gram.series * gram.lags);
        let factor = Cholesky::of(size, |a, b| gram.get(series + a, series + b));
        let scaled = factor.solve_many(series, |at, effect| gram.get(effect, series + at));
        let equation = |effect: usize| {
            scaled
                .col_as_slice(effect)
                .iter()
                .zip(scales.iter().cycle())
                .map(|(&value, scale)| if value == 0.0 { 0.0 } else { value * scale / scales[effect] })
                .collect()
        };
        Self((0..series).map(equation).collect())
    }

    /// For each of steps 0 to `steps`, each effect's response to a unit impulse in each cause.
    pub fn impulse_responses(&self, steps: usize) -> Vec<Vec<Vec<f64>>> {
        let series = self.0.len();
        let mut responses: Vec<Vec<Vec<f64>>> =
            vec![(0..series).map(|effect| (0..series).map(|cause| f64::from(cause == effect)).collect()).collect()];
        for _ in 0..steps {
            let respond = |coefficients: &Vec<f64>| {
                let mut response = vec![0.0; series];
                coefficients
                    .iter()
                    .zip(responses.iter().rev().flatten())
                    .for_each(|(&coefficient, earlier)| add_scaled(&mut response, coefficient, earlier));
                response
            };
            responses.push(self.0.iter().map(respond).collect());
        }
        responses
    }
}
