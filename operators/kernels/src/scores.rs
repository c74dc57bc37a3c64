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

    /// The values as one list, or a list for each class.
    pub fn lists(&self) -> &[Vec<f64>] {
        match self {
            Self::Values(values) => std::slice::from_ref(values),
            Self::Probabilities(classes) => classes,
        }
    }

    pub fn is_finite(&self) -> bool {
        self.lists().iter().flatten().all(|value| value.is_finite())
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

    pub fn merge(&mut self, next: Errors) {
        self.actual.merge(next.actual);
        self.squared += next.squared;
        self.absolute += next.absolute;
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

/// The score of the 2008 prognostics challenge (Saxena and Goebel), which punishes a late prediction more.
pub fn nasa_score(actual: &[f64], predicted: &[f64]) -> f64 {
    let penalty = |late: f64| if late < 0.0 { -late / 13.0 } else { late / 10.0 }.exp_m1();
    actual.iter().zip(predicted).map(|(actual, predicted)| penalty(predicted - actual)).sum()
}

/// For each actual class, how many rows were given each class.
#[derive(Clone, Debug, PartialEq)]
pub struct Confusion(pub Vec<Vec<usize>>);

impl Confusion {
    pub fn of(actual: &[f64], predicted: &[f64], classes: usize) -> Self {
        let mut counts = vec![vec![0; classes]; classes];
        actual.iter().zip(predicted).for_each(|(&actual, &predicted)| counts[actual as usize][predicted as usize] += 1);
        Self(counts)
    }

    pub fn merge(&mut self, next: Confusion) {
        self.0.iter_mut().flatten().zip(next.0.into_iter().flatten()).for_each(|(count, more)| *count += more);
    }

    pub fn accuracy(&self) -> f64 {
        (0..self.0.len()).map(|class| self.0[class][class]).sum::<usize>() as f64
            / self.0.iter().flatten().sum::<usize>() as f64
    }

    /// Precision, recall and F1: of the second of two classes, or else averaged over the classes that occur.
    pub fn precision_recall_f1(&self) -> [f64; 3] {
        let of_class = |class: usize| {
            let (actual, predicted): (usize, usize) =
                (self.0[class].iter().sum(), self.0.iter().map(|row| row[class]).sum());
            let hits_over = |count: usize| self.0[class][class] as f64 / count.max(1) as f64;
            (actual + predicted > 0)
                .then(|| [hits_over(predicted), hits_over(actual), 2.0 * hits_over(actual + predicted)])
        };
        let classes: Vec<[f64; 3]> = (usize::from(self.0.len() == 2)..self.0.len()).filter_map(of_class).collect();
        std::array::from_fn(|score| classes.iter().map(|class| class[score]).sum::<f64>() / classes.len().max(1) as f64)
    }
}

/// From the hits and misses at each rising score.
fn area(tied: impl Iterator<Item = [usize; 2]>) -> Option<f64> {
    let (mut positives, mut negatives, mut wins) = (0.0, 0.0, 0.0);
    for [misses, hits] in tied.map(|counts| counts.map(|count| count as f64)) {
        (wins, positives, negatives) = (wins + hits * (negatives + misses / 2.0), positives + hits, negatives + misses);
    }
    (positives * negatives > 0.0).then(|| wins / (positives * negatives))
}

/// How one class's probability ranks its rows against the rest.
#[derive(Clone, Debug)]
enum Curve {
    Exact(Vec<(f64, bool)>),
    /// The misses and hits in each bin of log-odds. A bin spans under 1% of its distance from even odds.
    Binned(Vec<[usize; 2]>),
}

/// The ROC curve of each class against the rest or, of two classes, that of the second.
#[derive(Clone, Debug)]
pub struct RocCurves(Vec<Curve>);

impl RocCurves {
    const MOST_EXACT_CELLS: usize = 1 << 21;

    pub fn new(classes: usize, rows: usize) -> Self {
        let is_exact = rows * classes <= Self::MOST_EXACT_CELLS;
        let curve = if is_exact { Curve::Exact(Vec::new()) } else { Curve::Binned(vec![[0; 2]; 1 << u16::BITS]) };
        Self(vec![curve; classes - usize::from(classes == 2)])
    }

    pub fn add(&mut self, actual: &[f64], probabilities: &[Vec<f64>]) {
        let bin = |probability: f64| {
            let bits = ((probability / (1.0 - probability)).ln() as f32).to_bits();
            (if bits >> 31 == 1 { !bits } else { bits | 1 << 31 } >> u16::BITS) as usize
        };
        let classes = probabilities.iter().enumerate().skip(probabilities.len() - self.0.len());
        for (curve, (class, scores)) in self.0.iter_mut().zip(classes) {
            let rows = scores.iter().zip(actual).map(|(&score, &actual)| (score, actual == class as f64));
            match curve {
                Curve::Exact(all) => all.extend(rows),
                Curve::Binned(bins) => rows.for_each(|(score, is_hit)| bins[bin(score)][usize::from(is_hit)] += 1),
            }
        }
    }

    /// The area under them, averaged over the classes that have one.
    pub fn area(self) -> Option<f64> {
        let of_curve = |curve| match curve {
            Curve::Binned(bins) => area(bins.into_iter()),
            Curve::Exact(mut rows) => {
                rows.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
                let count =
                    |tied: &[(f64, bool)]| [false, true].map(|is| tied.iter().filter(|row| row.1 == is).count());
                area(rows.chunk_by(|a, b| a.0 == b.0).map(count))
            }
        };
        let areas: Vec<f64> = self.0.into_iter().filter_map(of_curve).collect();
        (!areas.is_empty()).then(|| areas.iter().sum::<f64>() / areas.len() as f64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn late_costs_more_than_early() {
        assert!(
            (nasa_score(&[50.0, 50.0, 50.0], &[37.0, 70.0, 50.0]) - (1.0_f64.exp() + 2.0_f64.exp() - 2.0)).abs()
                < 1e-12
        );
    }

    #[test]
    fn class_scores_match_figures_worked_by_hand() {
        let actual = [0.0, 0.0, 0.0, 1.0, 1.0];
        let confusion = Confusion::of(&actual, &[0.0, 1.0, 1.0, 1.0, 0.0], 2);
        assert_eq!((confusion.accuracy(), confusion.precision_recall_f1()), (0.4, [1.0 / 3.0, 0.5, 0.4]));
        for rows in [5, 1 << 30] {
            let mut curves = RocCurves::new(2, rows);
            curves.add(&actual, &[vec![], vec![0.0, 0.6, 0.4, 1.0, 0.4]]);
            assert_eq!(curves.area(), Some(4.5 / 6.0));
        }
        assert_eq!(Confusion::of(&[0.0, 1.0, 2.0, 2.0], &[0.0, 2.0, 2.0, 2.0], 3).precision_recall_f1()[1], 2.0 / 3.0);
    }

    #[test]
    fn errors_match_figures_worked_by_hand() {
        let errors = Errors::of(&[1.0, 2.0, 3.0, 6.0], &[2.0, 2.0, 0.0, 6.0]);
        assert_eq!((errors.rmse(), errors.mae(), errors.r2()), (2.5_f64.sqrt(), 1.0, Some(1.0 - 10.0 / 14.0)));
        assert_eq!(Errors::of(&[1.0, 1.0], &[0.0, 1.0]).r2(), None);
    }
}
