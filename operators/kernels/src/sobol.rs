//! Sobol total effects, by Jansen's (1999) estimator.

use crate::comparison::{Interval, resamples};
use crate::moments::Moments;

pub const MOST_POINTS: usize = 1 << 16;

/// One coordinate, in [0, 1), of each point of a scrambled Sobol design.
pub fn design_column(points: usize, dimension: usize, seed: u64) -> Vec<f64> {
    // Past the sequence's last dimension, an independently shuffled copy takes over.
    let (copy, dimension) =
        (dimension as u32 / sobol_burley::NUM_DIMENSIONS, dimension as u32 % sobol_burley::NUM_DIMENSIONS);
    let seed = (seed as u32).wrapping_mul(0x9E37_79B9).wrapping_add(copy);
    (0..points as u32).map(|point| sobol_burley::sample(point, dimension, seed).into()).collect()
}

/// A model's outputs on the two designs, A and B, as a list of points for each output.
pub struct Designs {
    on_a: Vec<Vec<f64>>,
    /// For each block of points, its part of the variance of the outputs.
    variances: Vec<f64>,
}

const BLOCKS: usize = 256;

fn by_block(outputs: impl Iterator<Item = Vec<f64>>) -> Vec<f64> {
    let blocks = outputs.map(|values| crate::comparison::block_sums(&values, BLOCKS));
    blocks.reduce(|sums, more| sums.iter().zip(more).map(|(sum, more)| sum + more).collect()).unwrap_or_default()
}

impl Designs {
    pub fn new(on_a: Vec<Vec<f64>>, on_b: &[Vec<f64>]) -> Self {
        let squares = |(a, b): (&Vec<f64>, &Vec<f64>)| {
            let mean = Moments::of(a).mean.midpoint(Moments::of(b).mean);
            a.iter().zip(b).map(|(a, b)| (a - mean).powi(2) + (b - mean).powi(2)).collect()
        };
        Self { variances: by_block(on_a.iter().zip(on_b).map(squares)), on_a }
    }

    /// From the outputs on A with one factor taken from B: the share of the variance that involves that factor.
    pub fn total_effect(&self, on_mixed: &[Vec<f64>], seed: u64) -> Interval {
        let changes =
            by_block(self.on_a.iter().zip(on_mixed).map(|(a, mixed)| crate::scores::squared_errors(a, mixed)));
        let share = |blocks: &[usize]| {
            let sum = |values: &[f64]| blocks.iter().map(|&block| values[block]).sum::<f64>();
            Some(sum(&changes) / sum(&self.variances)).filter(|share| share.is_finite()).unwrap_or(0.0)
        };
        Interval::of(
            share(&(0..changes.len()).collect::<Vec<_>>()),
            resamples(changes.len(), seed).map(|blocks| share(&blocks)).collect(),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ishigami_function_has_its_known_total_effects() {
        let column = |dimension| {
            design_column(8192, dimension, 1)
                .iter()
                .map(|u| std::f64::consts::PI * (2.0 * u - 1.0))
                .collect::<Vec<f64>>()
        };
        let ishigami = |dimensions: [usize; 3]| {
            let [x, y, z] = dimensions.map(column);
            vec![
                (0..8192)
                    .map(|at| x[at].sin() + 7.0 * y[at].sin().powi(2) + 0.1 * z[at].powi(4) * x[at].sin())
                    .collect(),
            ]
        };
        let designs = Designs::new(ishigami([0, 1, 2]), &ishigami([3, 4, 5]));
        for (mixed, known) in [([3, 1, 2], 0.558), ([0, 4, 2], 0.442), ([0, 1, 5], 0.244)] {
            let Interval { value, low, high } = designs.total_effect(&ishigami(mixed), 1);
            assert!(
                (value - known).abs() < 0.005 && low < value && value < high && high - low < 0.1,
                "{value} {low} {high}"
            );
        }
    }
}
