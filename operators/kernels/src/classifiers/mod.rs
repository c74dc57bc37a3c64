//! Classifiers on standardised inputs, given as a slice for each input, with none missing.

mod neighbours;
mod support_vectors;
mod tree;

pub use neighbours::Neighbours;
pub use support_vectors::SupportVectors;
pub use tree::DecisionTree;

vectorised! {
    /// Sets `distances` to the squared distance of each of `points` from row `row` of `from`.
    fn squared_distances(points: &[Vec<f64>], from: &[Vec<f64>], row: usize, distances: &mut [f64]) {
        const BLOCK: usize = 512;
        for (block, distances) in distances.chunks_mut(BLOCK).enumerate() {
            distances.fill(0.0);
            for (column, from) in points.iter().zip(from) {
                let x = from[row];
                distances.iter_mut().zip(&column[block * BLOCK..]).for_each(|(sum, point)| *sum += (point - x) * (point - x));
            }
        }
    }
}
