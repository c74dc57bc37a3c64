//! Whether one model's losses really exceed another's. Neighbouring rows err alike, so blocks are the observations.

use rand::Rng;
use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::moments::Moments;
use crate::quantiles::quantiles;
use crate::sampling::generator;

const CONFIDENCE: f64 = 0.95;
const RESAMPLES: usize = 2000;

/// Sums `losses` over at most `count` contiguous blocks of nearly equal length.
pub fn block_sums(losses: &[f64], count: usize) -> Vec<f64> {
    let count = count.min(losses.len());
    (0..count)
        .map(|block| losses[block * losses.len() / count..(block + 1) * losses.len() / count].iter().sum())
        .collect()
}

/// A one-sided paired t-test on the losses of the same blocks.
pub fn is_significantly_worse(losses: &[f64], others: &[f64]) -> bool {
    let gaps = Moments::of(&losses.iter().zip(others).map(|(loss, other)| loss - other).collect::<Vec<_>>());
    let Ok(chance) = StudentsT::new(0.0, 1.0, gaps.count as f64 - 1.0) else { return false };
    gaps.mean > chance.inverse_cdf(CONFIDENCE) * gaps.sample_deviation() / (gaps.count as f64).sqrt()
}

/// An estimate, and its 95% percentile bootstrap interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl Interval {
    pub fn of(value: f64, mut resampled: Vec<f64>) -> Self {
        let ends = quantiles(&mut resampled, [(1.0 - CONFIDENCE) / 2.0, (1.0 + CONFIDENCE) / 2.0]);
        Self { value, low: ends[0], high: ends[1] }
    }
}

/// Draws of `blocks` blocks with replacement. The same seed gives the same draws, which pairs two models' errors.
pub fn resamples(blocks: usize, seed: u64) -> impl Iterator<Item = Vec<usize>> {
    let mut random = generator(seed, 0);
    (0..RESAMPLES).map(move |_| (0..blocks).map(|_| random.random_range(0..blocks)).collect())
}

/// The two-sided p-value of a difference between two statistics, from their values on the same resamples.
pub fn paired_p_value(resampled: &[f64], others: &[f64]) -> f64 {
    let count = |is: fn(&f64, &f64) -> bool| resampled.iter().zip(others).filter(|(a, b)| is(a, b)).count();
    (2.0 * (count(f64::le).min(count(f64::ge)) + 1) as f64 / (resampled.len() + 1) as f64).min(1.0)
}

/// Holm's adjustment, which keeps the chance of any false alarm among all the tests at the stated level.
pub fn holm(p_values: &[f64]) -> Vec<f64> {
    let raised = |p: f64| p * p_values.iter().filter(|&&other| other >= p).count() as f64;
    p_values
        .iter()
        .map(|&p| p_values.iter().filter(|&&other| other <= p).map(|&other| raised(other)).fold(0.0, f64::max).min(1.0))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bootstrap_interval_of_a_mean_is_about_two_standard_errors_wide_each_way() {
        // 400 values of 0 or 1, half each, have a standard error of 0.025.
        let mean = |blocks: Vec<usize>| blocks.iter().map(|block| (block % 2) as f64).sum::<f64>() / 400.0;
        let Interval { low, high, .. } = Interval::of(0.5, resamples(400, 1).map(mean).collect());
        assert!((low - 0.451).abs() < 0.005 && (high - 0.549).abs() < 0.005);
    }

    #[test]
    fn holm_matches_an_example_worked_by_hand() {
        assert_eq!(holm(&[0.25, 0.0625, 0.1875]), [0.375, 0.1875, 0.375]);
    }

    #[test]
    fn the_verdict_turns_at_the_tabled_value_of_t() {
        // Gaps of m - 1, m and m + 1 have t = m sqrt(3), and the 95% point with 2 degrees of freedom is 2.920.
        let gaps = |t: f64| [-1.0, 0.0, 1.0].map(|gap| gap + t / 3.0_f64.sqrt());
        assert!(is_significantly_worse(&gaps(2.93), &[0.0; 3]));
        assert!(!is_significantly_worse(&gaps(2.91), &[0.0; 3]));
        assert!(!is_significantly_worse(&[9.0], &[0.0]));
    }
}
