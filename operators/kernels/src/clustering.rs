//! Seeded k-means, and a way to tell how many clusters there are.

use rand::distr::Distribution;
use rand::distr::weighted::WeightedIndex;
use serde::{Deserialize, Serialize};

use crate::sampling::generator;
use crate::vectors::add_scaled;

const RESTARTS: u64 = 4;
const MOST_ITERATIONS: usize = 30;
/// One smooth cloud scores about 0.65 however it is cut, and clusters with clear gaps between them about 0.95.
const CLEAR_SILHOUETTE: f64 = 0.85;

/// The centres, sorted, so that their numbers do not depend on how they were found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Clusters(pub Vec<Vec<f64>>);

/// Over the coordinates that `point` has.
fn squared_distance(point: &[f64], centre: &[f64]) -> f64 {
    point.iter().zip(centre).map(|(x, centre)| if x.is_nan() { 0.0 } else { (x - centre).powi(2) }).sum()
}

impl Clusters {
    fn distances(&self, point: &[f64]) -> impl Iterator<Item = f64> {
        self.0.iter().map(move |centre| squared_distance(point, centre))
    }

    pub fn nearest(&self, point: &[f64]) -> usize {
        self.distances(point).enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(cluster, _)| cluster)
    }

    fn misfits(&self, points: &[Vec<f64>]) -> Vec<f64> {
        points.iter().map(|point| self.distances(point).fold(f64::MAX / points.len() as f64, f64::min)).collect()
    }

    /// Lloyd's iterations from a k-means++ start.
    fn attempt(points: &[Vec<f64>], count: usize, attempt: u64) -> Self {
        let (mut random, mut clusters) = (generator(0, attempt), Self::default());
        while let Some(draw) =
            WeightedIndex::new(if clusters.0.is_empty() { vec![1.0; points.len()] } else { clusters.misfits(points) })
                .ok()
                .filter(|_| clusters.0.len() < count)
        {
            clusters.0.push(points[draw.sample(&mut random)].clone());
        }
        for _ in 0..MOST_ITERATIONS {
            let mut sums = vec![(vec![0.0; points[0].len()], 0.0); clusters.0.len()];
            for point in points {
                let (sum, size) = &mut sums[clusters.nearest(point)];
                add_scaled(sum, 1.0, point);
                *size += 1.0;
            }
            let moved = Self(
                sums.iter()
                    .filter(|(_, size)| *size > 0.0)
                    .map(|(sum, size)| sum.iter().map(|sum| sum / size).collect())
                    .collect(),
            );
            if std::mem::replace(&mut clusters, moved) == clusters {
                break;
            }
        }
        clusters.0.sort_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
        clusters
    }

    /// At most `count` clusters of some `points`, which have no missing coordinate.
    pub fn fit(points: &[Vec<f64>], count: usize) -> Self {
        let attempts = (0..RESTARTS).map(|attempt| Self::attempt(points, count, attempt));
        let scored = attempts.map(|clusters| (clusters.misfits(points).iter().sum::<f64>(), clusters));
        scored.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default().1
    }

    /// The mean of 1 - (distance to the nearest centre) / (distance to the next).
    fn silhouette(&self, points: &[Vec<f64>]) -> f64 {
        let of_point = |point: &Vec<f64>| {
            let two_least =
                |(least, next): (f64, f64), distance: f64| (least.min(distance), next.min(least.max(distance)));
            let (least, next) = self.distances(point).fold((f64::INFINITY, f64::INFINITY), two_least);
            if next.is_finite() { 1.0 - (least / next).sqrt() } else { 0.0 }
        };
        points.iter().map(of_point).sum::<f64>() / points.len() as f64
    }

    /// The most distinct of `candidates`, if its clusters are clearly apart.
    pub fn clearest(candidates: Vec<Clusters>, points: &[Vec<f64>]) -> Option<Self> {
        let scored = candidates.into_iter().rev().map(|clusters| (clusters.silhouette(points), clusters));
        scored
            .filter(|(score, _)| *score >= CLEAR_SILHOUETTE)
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .map(|(_, clusters)| clusters)
    }
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;

    #[test]
    fn separate_clouds_are_counted_and_one_cloud_is_not_cut() {
        let mut random = generator(3, 0);
        let mut count = |clouds: u32| {
            let points: Vec<Vec<f64>> = (0..600)
                .map(|row| vec![30.0 * f64::from(row % clouds) + random.random::<f64>(), random.random()])
                .collect();
            Clusters::clearest((2..9).map(|count| Clusters::fit(&points, count)).collect(), &points)
                .map(|clusters| clusters.0.len())
        };
        assert_eq!([count(1), count(2), count(5)], [None, Some(2), Some(5)]);
    }
}
