//! k nearest neighbours by a plain scan, which beats a tree index beyond a few inputs.

use serde::{Deserialize, Serialize};

/// So many rows are compared with so many points at once, which fills the vector registers.
const ROWS: usize = 4;
const POINTS: usize = 32;

vectorised! {
    /// Both are given an input at a time.
    fn squared_distances(points: &[[f64; POINTS]], rows: &[[f64; ROWS]]) -> [[f64; POINTS]; ROWS] {
        // With a loop over the rows, the compiler vectorises across them, which is 18 times slower.
        let [mut first, mut second, mut third, mut fourth] = [[0.0; POINTS]; ROWS];
        for (points, rows) in points.iter().zip(rows) {
            add_squares(&mut first, points, rows[0]);
            add_squares(&mut second, points, rows[1]);
            add_squares(&mut third, points, rows[2]);
            add_squares(&mut fourth, points, rows[3]);
        }
        [first, second, third, fourth]
    }
}

#[inline(always)]
fn add_squares(sums: &mut [f64; POINTS], points: &[f64; POINTS], x: f64) {
    for (sum, point) in sums.iter_mut().zip(points) {
        *sum += (point - x) * (point - x);
    }
}

/// `N` values of each column from `start` on, and infinity past their end.
fn panel<const N: usize>(columns: &[Vec<f64>], start: usize) -> Vec<[f64; N]> {
    columns.iter().map(|column| std::array::from_fn(|at| *column.get(start + at).unwrap_or(&f64::INFINITY))).collect()
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Neighbours {
    pub points: Vec<Vec<f64>>,
    pub labels: Vec<usize>,
    pub classes: usize,
    pub k: usize,
}

impl Neighbours {
    /// For each class, its share of each row's neighbours. Of equally near rows, the earlier count.
    pub fn shares(&self, inputs: &[Vec<f64>], rows: usize) -> Vec<Vec<f64>> {
        let k = self.k.min(self.labels.len());
        let panels: Vec<Vec<[f64; ROWS]>> = (0..rows).step_by(ROWS).map(|start| panel(inputs, start)).collect();
        let mut nearest = vec![(f64::INFINITY, 0); rows * k];
        for (block, labels) in self.labels.chunks(POINTS).enumerate() {
            let points = panel(&self.points, block * POINTS);
            for (rows, nearest) in panels.iter().zip(nearest.chunks_mut(ROWS * k)) {
                for (distances, nearest) in squared_distances(&points, rows).iter().zip(nearest.chunks_mut(k)) {
                    let reach = nearest[k - 1].0;
                    if distances.iter().fold(false, |any, &distance| any | (distance < reach)) {
                        for (&distance, &label) in distances.iter().zip(labels) {
                            if distance < nearest[k - 1].0 {
                                let place = nearest.partition_point(|other| other.0 <= distance);
                                nearest.copy_within(place..k - 1, place + 1);
                                nearest[place] = (distance, label);
                            }
                        }
                    }
                }
            }
        }
        let mut votes = vec![0.0; rows * self.classes];
        for (votes, nearest) in votes.chunks_mut(self.classes).zip(nearest.chunks(k)) {
            nearest.iter().for_each(|&(_, label)| votes[label] += 1.0);
        }
        (0..self.classes)
            .map(|class| votes.chunks(self.classes).map(|votes| votes[class] / k as f64).collect())
            .collect()
    }
}
