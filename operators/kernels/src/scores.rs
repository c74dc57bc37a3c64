//! How far predictions are from the truth.

use crate::moments::Moments;

pub fn squared_errors(actual: &[f64], predicted: &[f64]) -> Vec<f64> {
    actual.iter().zip(predicted).map(|(actual, predicted)| (predicted - actual).powi(2)).collect()
}

/// Errors of a regression, in a form that merges.
#[derive(Clone, Copy, Debug, Default)]
pub struct Errors {
    actual: Moments,
    squared: f64,
    absolute: f64,
}

impl Errors {
    pub fn of(actual: &[f64], predicted: &[f64]) -> Self {
        let add = |(squared, absolute): (f64, f64), error: f64| (squared + error * error, absolute + error.abs());
        let (squared, absolute) =
            actual.iter().zip(predicted).map(|(actual, predicted)| predicted - actual).fold((0.0, 0.0), add);
        Self { actual: Moments::of(actual), squared, absolute }
    }

    pub fn rmse(&self) -> f64 {
        (self.squared / self.actual.count as f64).sqrt()
    }

    pub fn mae(&self) -> f64 {
        self.absolute / self.actual.count as f64
    }

    /// Undefined where the truth is constant.
    pub fn r2(&self) -> Option<f64> {
        (self.actual.squares > 0.0).then(|| 1.0 - self.squared / self.actual.squares)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_match_figures_worked_by_hand() {
        let errors = Errors::of(&[1.0, 2.0, 3.0, 6.0], &[2.0, 2.0, 0.0, 6.0]);
        assert_eq!((errors.rmse(), errors.mae(), errors.r2()), (2.5_f64.sqrt(), 1.0, Some(1.0 - 10.0 / 14.0)));
        assert_eq!(Errors::of(&[1.0, 1.0], &[0.0, 1.0]).r2(), None);
    }
}
