//! Granger tests and vector autoregression. Every regression is a block of one [`LaggedGram`].

use statrs::distribution::{ContinuousCDF, FisherSnedecor};

use crate::adf::EXACT_FIT;
use crate::lagged::LaggedGram;
use crate::least_squares::Cholesky;
use crate::vectors::{add_scaled, dot};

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

/// Whether the lags of each series add to those of `effect` in predicting it. The effect itself is a `Copy`.
pub fn granger(gram: &LaggedGram, effect: usize) -> Vec<Result<FTest, Untestable>> {
    let (lags, present) = (gram.lags, gram.column(effect, 0));
    let mut factor = Cholesky::of(lags, |a, b| gram.get(gram.column(effect, a + 1), gram.column(effect, b + 1)));
    let total = gram.get(present, present);
    let test = |cause: usize| {
        let columns: Vec<usize> =
            [effect, cause].iter().flat_map(|&series| (1..=lags).map(move |lag| gram.column(series, lag))).collect();
        let column = |at: usize| columns[at];
        if total <= 0.0 || (lags..2 * lags).all(|at| gram.get(column(at), column(at)) <= 0.0) {
            return Err(Untestable::Constant);
        }
        factor.truncate(lags);
        factor = std::mem::take(&mut factor).extended(2 * lags, |a, b| gram.get(column(a), column(b)));
        let explained = factor.forward((0..2 * lags).map(|at| gram.get(column(at), present)));
        let (added, freedom) = (factor.rank(2 * lags) - factor.rank(lags), gram.freedom - factor.rank(2 * lags));
        let chance = FisherSnedecor::new(added as f64, freedom as f64).map_err(|_| Untestable::Copy)?;
        let residual = total - dot(&explained, &explained);
        let f = dot(&explained[lags..], &explained[lags..]) / added as f64 / (residual / freedom as f64);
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
        let equation = |effect: usize| {
            let scaled = factor.solve((0..size).map(|at| gram.get(series + at, effect)));
            scaled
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
