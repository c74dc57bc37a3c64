//! Whether one model's losses really exceed another's. Neighbouring rows err alike, so blocks are the observations.

use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::moments::Moments;

const CONFIDENCE: f64 = 0.95;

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_verdict_turns_at_the_tabled_value_of_t() {
        // Gaps of m - 1, m and m + 1 have t = m sqrt(3), and the 95% point with 2 degrees of freedom is 2.920.
        let gaps = |t: f64| [-1.0, 0.0, 1.0].map(|gap| gap + t / 3.0_f64.sqrt());
        assert!(is_significantly_worse(&gaps(2.93), &[0.0; 3]));
        assert!(!is_significantly_worse(&gaps(2.91), &[0.0; 3]));
        assert!(!is_significantly_worse(&[9.0], &[0.0]));
    }
}
