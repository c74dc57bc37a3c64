//! The augmented Dickey-Fuller test with a constant, and lags chosen by AIC.

use statrs::distribution::{ContinuousCDF, Normal};

use crate::least_squares::Cholesky;
use crate::moments::Moments;
use crate::vectors::{dot, is_flat};

pub const LEAST_ROWS: usize = 4;
/// A regression that leaves less than this share of the variance has fitted exactly.
pub(crate) const EXACT_FIT: f64 = 1e-11;

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Adf {
    pub statistic: f64,
    pub p_value: f64,
    pub lags: usize,
    pub rows: usize,
}

/// Why a series has no test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Untestable {
    TooShort,
    Constant,
    /// Its steps are all equal.
    Ramp,
    /// Its past fixes its next value, so there is no noise to test against.
    Exact,
}

/// Centred products of the steps at lags 0 to `lags` and of the level, which comes last, over the rows that have all.
struct Products {
    lags: usize,
    rows: usize,
    raw: Vec<f64>,
    sums: Vec<f64>,
}

impl Products {
    fn of(levels: &[f64], steps: &[f64], lags: usize) -> Self {
        let (size, end) = (lags + 2, steps.len());
        let (lagged, level) = (|lag: usize| &steps[lags - lag..end - lag], &levels[lags..end]);
        let (mut raw, mut sums) = (vec![0.0; size * size], vec![lagged(0).iter().sum::<f64>()]);
        // Lagging both columns once more moves their window back a row, so only the first column needs dot products.
        for a in 0..=lags {
            raw[a * size] = dot(lagged(a), lagged(0));
            for b in 1..=a {
                raw[a * size + b] =
                    raw[(a - 1) * size + b - 1] + steps[lags - a] * steps[lags - b] - steps[end - a] * steps[end - b];
            }
            raw[(lags + 1) * size + a] = dot(level, lagged(a));
            sums.extend((a > 0).then(|| sums[a - 1] + steps[lags - a] - steps[end - a]));
        }
        raw[size * size - 1] = dot(level, level);
        sums.push(level.iter().sum());
        Self { lags, rows: end - lags, raw, sums }
    }

    fn get(&self, a: usize, b: usize) -> f64 {
        self.raw[a.max(b) * (self.lags + 2) + a.min(b)] - self.sums[a] * self.sums[b] / self.rows as f64
    }

    /// Regresses the present step on `columns`. Returns the factor, and what each column explains, as a signed root.
    fn regress(&self, columns: &[usize]) -> (Cholesky, Vec<f64>) {
        let factor = Cholesky::of(columns.len(), |a, b| self.get(columns[a], columns[b]));
        let explained = factor.forward(columns.iter().map(|&column| self.get(column, 0)));
        (factor, explained)
    }

    /// The number of lags with the least AIC. All are fitted on the same rows, so one factor serves.
    fn best_lags(&self) -> usize {
        let (factor, explained) = self.regress(&[self.lags + 1].into_iter().chain(1..=self.lags).collect::<Vec<_>>());
        let (total, mut residual) = (self.get(0, 0), self.get(0, 0));
        let aic = |(lags, explained): (usize, &f64)| {
            residual -= explained * explained;
            (self.rows as f64 * residual.max(EXACT_FIT * total).ln() + 2.0 * factor.rank(lags + 1) as f64, lags)
        };
        explained.iter().enumerate().map(aic).min_by(|a, b| a.0.total_cmp(&b.0)).map_or(0, |(_, lags)| lags)
    }
}

/// MacKinnon's (1994) response surface for one series with a constant.
fn p_value(statistic: f64) -> f64 {
    let coefficients: &[f64] = match statistic {
        ..-18.83 => return 0.0,
        ..=-1.61 => &[2.1659, 1.4412, 0.038269],
        ..=2.74 => &[1.7339, 0.93202, -0.12745, -0.010368],
        _ => return 1.0,
    };
    Normal::standard().cdf(coefficients.iter().rev().fold(0.0, |sum, coefficient| sum * statistic + coefficient))
}

pub fn steps(values: &[f64]) -> Vec<f64> {
    values.windows(2).map(|pair| pair[1] - pair[0]).collect()
}

/// Tests `values`, none of which is missing. `size` is that of the readings they came from, and tells rounding from
/// variation. Up to `12 (n / 100)^(1/4)` lags are tried (Schwert, 1989).
pub fn adf(values: &[f64], size: f64) -> Result<Adf, Untestable> {
    let mut steps = steps(values);
    match values.len() {
        ..LEAST_ROWS => return Err(Untestable::TooShort),
        _ if is_flat(values, size) => return Err(Untestable::Constant),
        _ if is_flat(&steps, size) => return Err(Untestable::Ramp),
        _ => {}
    }
    let (moments, drift) = (Moments::of(values), Moments::of(&steps).mean);
    let scale = (moments.max - moments.min).recip();
    let levels: Vec<f64> = values.iter().map(|value| (value - moments.mean) * scale).collect();
    steps.iter_mut().for_each(|step| *step = (*step - drift) * scale);

    let most_lags = ((12.0 * (values.len() as f64 / 100.0).powf(0.25)).ceil() as usize).min(values.len() / 2 - 2);
    let lags = Products::of(&levels, &steps, most_lags).best_lags();
    let products = Products::of(&levels, &steps, lags);
    // With the level last, what it explains is its coefficient over that coefficient's standard error, times sigma.
    let (factor, explained) = products.regress(&(1..=lags + 1).collect::<Vec<_>>());
    let residual = products.get(0, 0) - dot(&explained, &explained);
    let freedom = products.rows - 1 - factor.rank(lags + 1);
    let statistic = explained[lags] / (residual / freedom as f64).sqrt();
    let is_testable = residual > EXACT_FIT * dot(&steps, &steps)
        && factor.rank(lags + 1) > factor.rank(lags)
        && statistic.is_finite();
    is_testable
        .then(|| Adf { statistic, p_value: p_value(statistic), lags, rows: products.rows })
        .ok_or(Untestable::Exact)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn series_without_noise_are_named_rather_than_tested() {
        let test =
            |value: fn(f64) -> f64, rows: u32| adf(&(0..rows).map(|row| value(row.into())).collect::<Vec<_>>(), 100.0);
        assert_eq!(test(f64::sin, 3), Err(Untestable::TooShort));
        assert_eq!(test(|_| 0.1, 200), Err(Untestable::Constant));
        assert_eq!(test(|t| 7.0 + 0.1 * t, 200), Err(Untestable::Ramp));
        assert_eq!(test(f64::sin, 200), Err(Untestable::Exact));
    }

    #[test]
    fn p_values_agree_with_the_tabled_critical_values() {
        assert!((p_value(-2.86) - 0.05).abs() < 0.001 && (p_value(-3.43) - 0.01).abs() < 0.0005);
    }
}
