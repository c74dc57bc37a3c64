//! Seeded k-means, and a way to tell how many clusters there are.

use rand::distr::Distribution;
use rand::distr::weighted::WeightedIndex;
use serde::{Deserialize, Serialize};

use crate::sampling::generator;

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

vectorised! {
    /// For each point of `columns`, its nearest centre and its squared distance from that.
    fn assign(columns: &[Vec<f64>], centres: &[Vec<f64>]) -> (Vec<usize>, Vec<f64>) {
        let count = columns[0].len();
        let (mut nearest, mut least) = (vec![0; count], vec![f64::MAX / count as f64; count]);
        let mut distances = vec![0.0; count];
        for (cluster, centre) in centres.iter().enumerate() {
            distances.fill(0.0);
            for (column, centre) in columns.iter().zip(centre) {
                distances.iter_mut().zip(column).for_each(|(sum, x)| *sum += (x - centre) * (x - centre));
            }
            for ((nearest, least), &distance) in nearest.iter_mut().zip(&mut least).zip(&distances) {
                (*nearest, *least) = if distance < *least { (cluster, distance) } else { (*nearest, *least) };
            }
        }
        (nearest, least)
    }
}

impl Clusters {
    fn distances(&self, point: &[f64]) -> impl Iterator<Item = f64> {
        self.0.iter().map(move |centre| squared_distance(point, centre))
    }

    pub fn nearest(&self, point: &[f64]) -> usize {
        self.distances(point).enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(cluster, _)| cluster)
    }

    /// Lloyd's iterations from a k-means++ start.
    fn attempt(points: &[Vec<f64>], columns: &[Vec<f64>], count: usize, attempt: u64) -> Self {
        let (mut random, mut clusters) = (generator(0, attempt), Self::default());
        while clusters.0.len() < count {
            let weights = if clusters.0.is_empty() { vec![1.0; points.len()] } else { assign(columns, &clusters.0).1 };
            let Ok(draw) = WeightedIndex::new(weights) else { break };
            clusters.0.push(points[draw.sample(&mut random)].clone());
        }
        for _ in 0..MOST_ITERATIONS {
            let mut sums = vec![(vec![0.0; columns.len()], 0.0); clusters.0.len()];
            for (point, nearest) in points.iter().zip(assign(columns, &clusters.0).0) {
                let (sum, size) = &mut sums[nearest];
                sum.iter_mut().zip(point).for_each(|(sum, x)| *sum += x);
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
        let columns: Vec<Vec<f64>> =
            (0..points[0].len()).map(|at| points.iter().map(|point| point[at]).collect()).collect();
        let attempts = (0..RESTARTS).map(|attempt| Self::attempt(points, &columns, count, attempt));
        let scored = attempts.map(|clusters| (assign(&columns, &clusters.0).1.iter().sum::<f64>(), clusters));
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
