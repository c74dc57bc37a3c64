//! How far predictions are from the truth.

use crate::moments::Moments;

pub fn squared_errors(actual: &[f64], predicted: &[f64]) -> Vec<f64> {
    actual.iter().zip(predicted).map(|(actual, predicted)| (predicted - actual).powi(2)).collect()
}

/// What a model gives for some rows.
#[derive(Clone, Debug, PartialEq)]
pub enum Outputs {
    Values(Vec<f64>),
    /// For each class, its probability in each row.
    Probabilities(Vec<Vec<f64>>),
}

impl Outputs {
    /// Probability 1 for the class with each of `codes`.
    pub fn certain(codes: &[f64], classes: usize) -> Self {
        Self::Probabilities(
            (0..classes).map(|class| codes.iter().map(|&code| f64::from(code == class as f64)).collect()).collect(),
        )
    }

    /// From a log-odds for each class or, if there is one list, for the second of two classes.
    pub fn softmax(mut scores: Vec<Vec<f64>>) -> Self {
        if let [only] = &scores[..] {
            scores.insert(0, vec![0.0; only.len()]);
        }
        for row in 0..scores[0].len() {
            let largest = scores.iter().map(|class| class[row]).fold(f64::MIN, f64::max);
            scores.iter_mut().for_each(|class| class[row] = (class[row] - largest).exp());
            let total: f64 = scores.iter().map(|class| class[row]).sum();
            scores.iter_mut().for_each(|class| class[row] /= total);
        }
        Self::Probabilities(scores)
    }

    /// The values, or the code of each row's likeliest class.
    pub fn best_guesses(&self) -> Vec<f64> {
        match self {
            Self::Values(values) => values.clone(),
            Self::Probabilities(classes) => {
                let likeliest =
                    |row: usize| (0..classes.len()).rev().max_by(|&a, &b| classes[a][row].total_cmp(&classes[b][row]));
                (0..classes[0].len()).map(|row| likeliest(row).unwrap_or(0) as f64).collect()
            }
        }
    }

    /// Each row's squared error or, for classes, its Brier score, from 0 to 1.
    pub fn losses(&self, actual: &[f64]) -> Vec<f64> {
        match self {
            Self::Values(values) => squared_errors(actual, values),
            Self::Probabilities(classes) => {
                let miss =
                    |row: usize, class: usize| (classes[class][row] - f64::from(actual[row] == class as f64)).powi(2);
                (0..actual.len())
                    .map(|row| (0..classes.len()).map(|class| miss(row, class)).sum::<f64>() / 2.0)
                    .collect()
            }
        }
    }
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
