//! k nearest neighbours by a plain scan, which beats a tree index beyond a few inputs.

use serde::{Deserialize, Serialize};

use super::squared_distances;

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
        const CHUNK: usize = 16;
        let (mut votes, mut distances) = (vec![0.0; rows * self.classes], vec![0.0; self.labels.len()]);
        let k = self.k.min(self.labels.len());
        for (row, votes) in votes.chunks_mut(self.classes).enumerate() {
            squared_distances(&self.points, inputs, row, &mut distances);
            let mut nearest = vec![(f64::INFINITY, 0); k];
            for (distances, labels) in distances.chunks(CHUNK).zip(self.labels.chunks(CHUNK)) {
                let reach = nearest[k - 1].0;
                if distances.iter().fold(false, |any, &distance| any | (distance < reach)) {
                    for (&distance, &label) in distances.iter().zip(labels).filter(|(distance, _)| **distance < reach) {
                        nearest.insert(nearest.partition_point(|other| other.0 <= distance), (distance, label));
                        nearest.pop();
                    }
                }
            }
            nearest.iter().for_each(|&(_, label)| votes[label] += 1.0);
        }
        (0..self.classes)
            .map(|class| votes.chunks(self.classes).map(|votes| votes[class] / k as f64).collect())
            .collect()
    }
}
