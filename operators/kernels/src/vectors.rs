//! Products of vectors and of matrices.

use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::{Accum, Mat, MatRef, Par};

const LANES: usize = 32;

vectorised! {
    /// Sums in a fixed number of lanes, so that every processor gives the same bits.
    fn long_dot(a: &[f64], b: &[f64]) -> f64 {
        let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
        let mut lanes = [0.0; LANES];
        for (a, b) in a.iter().zip(b) {
            for lane in 0..LANES {
                lanes[lane] += a[lane] * b[lane];
            }
        }
        lanes.iter().sum::<f64>() + short_dot(a_rest, b_rest)
    }
}

#[inline]
fn short_dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Over the length of the shorter.
#[inline]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    let len = a.len().min(b.len());
    if len < 2 * LANES { short_dot(a, b) } else { long_dot(&a[..len], &b[..len]) }
}

vectorised! {
    /// `sums += factor * values`.
    pub fn add_scaled(sums: &mut [f64], factor: f64, values: &[f64]) {
        sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += factor * value);
    }
}

/// `e^x` to about 1e-13, for `x` within 700 of 0. Unlike the system's, it vectorises, and has the same bits everywhere.
#[inline(always)]
pub(crate) fn exp(x: f64) -> f64 {
    // Adding this rounds to a whole number, which then stands in the lowest bits.
    const ROUNDER: f64 = (3_u64 << 51) as f64;
    let rounded = x * std::f64::consts::LOG2_E + ROUNDER;
    let rest = x - (rounded - ROUNDER) * std::f64::consts::LN_2;
    let (mut series, mut coefficient) = (0.0, 1.0 / 39_916_800.0);
    for power in (0..12).rev() {
        series = series * rest + coefficient;
        coefficient *= f64::from(power);
    }
    series * f64::from_bits(rounded.to_bits().wrapping_add(1023) << 52)
}

vectorised! {
    /// `e^(rate x) - 1` for each of `values`, with the exponent no more than `most`.
    pub(crate) fn growth(values: &[f64], rate: f64, most: f64) -> Vec<f64> {
        let mut grown = values.to_vec();
        for value in &mut grown {
            *value = exp(if rate * *value < most { rate * *value } else { most }) - 1.0;
        }
        grown
    }
}

/// Adds `factor * rows' rows` to the lower triangle of `sums`.
pub(crate) fn add_gram(sums: &mut Mat<f64>, rows: MatRef<f64>, factor: f64) {
    let whole = BlockStructure::Rectangular;
    matmul(sums, BlockStructure::TriangularLower, Accum::Add, rows.transpose(), whole, rows, whole, factor, Par::Seq);
}

/// Whether `values` differ by no more than rounding of numbers as large as `size` can explain.
pub(crate) fn is_flat(values: &[f64], size: f64) -> bool {
    let moments = crate::moments::Moments::of(values);
    moments.max - moments.min <= 4.0 * f64::EPSILON * size
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_exponential_agrees_with_the_systems() {
        for x in (-7000..7000).map(|step| f64::from(step) / 10.01) {
            assert!((super::exp(x) / x.exp() - 1.0).abs() < 2e-13, "{x}");
        }
    }
}
