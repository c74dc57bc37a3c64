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
