//! Logistic regression by Newton's method. Each step comes from conjugate gradients, so no Hessian is formed.

use std::ops::Range;

use crate::vectors::{add_scaled, dot, exp};

/// A block's inputs are still in the cache when they are read a second time.
const BLOCK_ROWS: usize = 512;
const MOST_STEPS: usize = 100;
const MOST_CONJUGATE_STEPS: usize = 200;
const MOST_HALVINGS: i32 = 30;
/// It stops after a step that promised less than this share of the loss.
const LEAST_GAIN: f64 = 1e-8;

vectorised! {
    /// Turns each row's `scores` into probabilities, and returns the sum over the rows of `ln sum e^score`.
    fn softmax(scores: &mut [Vec<f64>]) -> f64 {
        let mut highest = scores[0].clone();
        for scores in &scores[1..] {
            highest.iter_mut().zip(scores).for_each(|(high, &score)| *high = if score > *high { score } else { *high });
        }
        let mut totals = vec![0.0; highest.len()];
        for scores in scores.iter_mut() {
            for ((score, high), total) in scores.iter_mut().zip(&highest).zip(&mut totals) {
                *score = exp(if *score - high > -700.0 { *score - high } else { -700.0 });
                *total += *score;
            }
        }
        for scores in scores {
            scores.iter_mut().zip(&totals).for_each(|(score, total)| *score /= total);
        }
        // No total exceeds the number of classes, so one logarithm serves many.
        highest.iter().sum::<f64>() + totals.chunks(32).map(|some| some.iter().product::<f64>().ln()).sum::<f64>()
    }
}

/// The weights are, for each class that is free, its slopes and then its intercept.
struct Objective<'a> {
    inputs: &'a [Vec<f64>],
    labels: &'a [usize],
    /// Of two classes the first is fixed at a score of 0, as in scikit-learn. Of more, none is.
    fixed: usize,
    penalty: f64,
}

struct Point {
    weights: Vec<f64>,
    loss: f64,
    gradient: Vec<f64>,
    /// For each block and class.
    probabilities: Vec<Vec<Vec<f64>>>,
}

impl Objective<'_> {
    fn width(&self) -> usize {
        self.inputs.len() + 1
    }

    fn blocks(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let rows = self.labels.len();
        (0..rows).step_by(BLOCK_ROWS).map(move |start| start..rows.min(start + BLOCK_ROWS))
    }

    /// `X w`, for each class.
    fn scores(&self, weights: &[f64], rows: &Range<usize>) -> Vec<Vec<f64>> {
        let mut scores = vec![vec![0.0; rows.len()]; self.fixed];
        for weights in weights.chunks(self.width()) {
            let mut sums = vec![weights[self.inputs.len()]; rows.len()];
            self.inputs.iter().zip(weights).for_each(|(x, &slope)| add_scaled(&mut sums, slope, &x[rows.clone()]));
            scores.push(sums);
        }
        scores
    }

    /// `sums += X' residuals`.
    fn gather(&self, sums: &mut [f64], residuals: &[Vec<f64>], rows: &Range<usize>) {
        for (sums, residuals) in sums.chunks_mut(self.width()).zip(&residuals[self.fixed..]) {
            sums.iter_mut().zip(self.inputs).for_each(|(sum, x)| *sum += dot(residuals, &x[rows.clone()]));
            sums[self.inputs.len()] += dot(residuals, &[1.0; BLOCK_ROWS]);
        }
    }

    /// The gradient of the penalty, which spares the intercepts.
    fn shrinkage(&self, weights: &[f64]) -> Vec<f64> {
        let shrink =
            |(weight, place): (&f64, usize)| if place % self.width() == 0 { 0.0 } else { self.penalty * weight };
        weights.iter().zip(1..).map(shrink).collect()
    }

    fn at(&self, weights: Vec<f64>) -> Point {
        let mut gradient = self.shrinkage(&weights);
        let (mut loss, mut probabilities) = (dot(&gradient, &weights) / 2.0, Vec::new());
        for rows in self.blocks() {
            let (mut scores, labels) = (self.scores(&weights, &rows), self.labels[rows.clone()].iter().enumerate());
            let own: f64 = labels.clone().map(|(row, &label)| scores[label][row]).sum();
            loss += softmax(&mut scores) - own;
            let mut residuals = scores.clone();
            labels.for_each(|(row, &label)| residuals[label][row] -= 1.0);
            self.gather(&mut gradient, &residuals, &rows);
            probabilities.push(scores);
        }
        Point { weights, loss, gradient, probabilities }
    }

    /// The Hessian times `direction`: `X' (p * (u - sum of p u))` with `u = X direction`, plus the penalty's part.
    fn curvature(&self, point: &Point, direction: &[f64]) -> Vec<f64> {
        let mut product = self.shrinkage(direction);
        for (rows, probabilities) in self.blocks().zip(&point.probabilities) {
            let (mut moves, mut means) = (self.scores(direction, &rows), vec![0.0; rows.len()]);
            for (moves, shares) in moves.iter().zip(probabilities).skip(self.fixed) {
                means.iter_mut().zip(moves).zip(shares).for_each(|((mean, u), p)| *mean += p * u);
            }
            for (moves, shares) in moves.iter_mut().zip(probabilities).skip(self.fixed) {
                moves.iter_mut().zip(&means).zip(shares).for_each(|((u, mean), p)| *u = p * (*u - mean));
            }
            self.gather(&mut product, &moves, &rows);
        }
        product
    }

    /// Solves `H step = gradient`, until what is left of the gradient's square is `share` of it.
    fn newton_step(&self, point: &Point, share: f64) -> Vec<f64> {
        let (mut step, mut rest, mut direction) =
            (vec![0.0; point.weights.len()], point.gradient.clone(), point.gradient.clone());
        let mut square = dot(&rest, &rest);
        let enough = share * square;
        for _ in 0..MOST_CONJUGATE_STEPS {
            let curved = self.curvature(point, &direction);
            let length = square / dot(&direction, &curved);
            if !(length > 0.0 && length.is_finite()) {
                break;
            }
            add_scaled(&mut step, length, &direction);
            add_scaled(&mut rest, -length, &curved);
            let before = std::mem::replace(&mut square, dot(&rest, &rest));
            if square <= enough {
                break;
            }
            direction.iter_mut().zip(&rest).for_each(|(way, rest)| *way = rest + square / before * *way);
        }
        step
    }
}

/// Minimises the log loss plus `penalty / 2` times the squared slopes. Gives each class's slopes and then its intercept.
/// Each of the `classes` must be among the `labels`.
pub fn logistic_weights<E>(
    inputs: &[Vec<f64>],
    labels: &[usize],
    classes: usize,
    penalty: f64,
    check_stop: impl Fn() -> Result<(), E>,
) -> Result<Vec<Vec<f64>>, E> {
    let objective = Objective { inputs, labels, fixed: usize::from(classes == 2), penalty };
    let mut point = objective.at(vec![0.0; (classes - objective.fixed) * objective.width()]);
    let first = dot(&point.gradient, &point.gradient);
    for _ in 0..MOST_STEPS {
        check_stop()?;
        // Steps far from the optimum need not be exact.
        let share = (dot(&point.gradient, &point.gradient) / first).sqrt().clamp(1e-6, 0.01);
        let step = objective.newton_step(&point, share);
        let promised = dot(&point.gradient, &step);
        let moved =
            |length: f64| point.weights.iter().zip(&step).map(|(weight, step)| weight - length * step).collect();
        if promised <= LEAST_GAIN * point.loss {
            point.weights = moved(1.0);
            break;
        }
        let mut trials = (0..MOST_HALVINGS).map(|halvings| objective.at(moved(0.5_f64.powi(halvings))));
        let Some(better) = trials.find(|trial| trial.loss < point.loss) else { break };
        point = better;
    }
    let free = point.weights.chunks(objective.width()).map(<[f64]>::to_vec);
    Ok(vec![vec![0.0; objective.width()]; objective.fixed].into_iter().chain(free).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fit(x: Vec<f64>, labels: &[usize], classes: usize, penalty: f64) -> Vec<Vec<f64>> {
        logistic_weights(&[x], labels, classes, penalty, || Ok::<(), ()>(())).unwrap()
    }

    #[test]
    fn with_one_binary_input_and_no_penalty_the_weights_are_the_tables_log_odds() {
        // How many rows of each class have x = 0, and how many x = 1.
        let table = [[300, 100], [200, 700], [50, 400]];
        for classes in [2, 3] {
            let cells = (0..classes).flat_map(|class| [0, 1].map(|x| vec![(x as f64, class); table[class][x]]));
            let (x, labels): (Vec<f64>, Vec<usize>) = cells.flatten().unzip();
            let weights = fit(x, &labels, classes, 0.0);
            for (class, x) in (1..classes).flat_map(|class| [(class, 0), (class, 1)]) {
                let score = |class: usize| weights[class][0] * x as f64 + weights[class][1];
                let expected = (table[class][x] as f64 / table[0][x] as f64).ln();
                assert!((score(class) - score(0) - expected).abs() < 1e-6, "{weights:?}");
            }
        }
    }

    #[test]
    fn separable_classes_stop_where_the_penalty_balances_the_loss() {
        for penalty in [1.0, 1e-4, 1e-9] {
            let slope = fit(vec![-1.0, 1.0], &[0, 1], 2, penalty)[1][0];
            assert!((2.0 / (1.0 + slope.exp()) / (penalty * slope) - 1.0).abs() < 1e-3, "{slope} at {penalty}");
        }
    }
}
