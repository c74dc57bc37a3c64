//! Count, mean, spread and range, in a form that merges.

use serde::{Deserialize, Serialize};

const LANES: usize = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Moments {
    pub count: u64,
    pub mean: f64,
    /// The sum of squared distances from the mean.
    pub squares: f64,
    pub min: f64,
    pub max: f64,
}

/// Folds into a fixed number of lanes, which vectorises and still gives the same bits on every processor.
#[inline(always)]
pub(crate) fn fold_lanes(values: &[f64], start: f64, fold: impl Fn(f64, f64) -> f64) -> [f64; LANES] {
    let mut lanes = [start; LANES];
    let (chunks, rest) = values.as_chunks::<LANES>();
    for chunk in chunks {
        lanes = std::array::from_fn(|lane| fold(lanes[lane], chunk[lane]));
    }
    lanes.iter_mut().zip(rest).for_each(|(lane, &value)| *lane = fold(*lane, value));
    lanes
}

/// Of the values that are not missing.
#[inline(always)]
pub(crate) fn largest(values: &[f64]) -> f64 {
    fold_lanes(values, -f64::INFINITY, |max, x| if x > max { x } else { max })
        .into_iter()
        .fold(-f64::INFINITY, f64::max)
}

vectorised! {
    fn moments(values: &[f64]) -> Moments {
        let count = values.iter().filter(|value| !value.is_nan()).count();
        if count == 0 {
            return Moments::default();
        }
        let min = fold_lanes(values, f64::INFINITY, |min, x| if x < min { x } else { min }).into_iter().fold(f64::INFINITY, f64::min);
        let max = largest(values);
        // Summing above the minimum keeps a constant's mean exact, and a large offset harmless.
        let above: f64 = fold_lanes(values, 0.0, |sum, x| sum + if x.is_nan() { 0.0 } else { x - min }).iter().sum();
        let mean = min + above / count as f64;
        let squares = fold_lanes(values, 0.0, |sum, x| sum + if x.is_nan() { 0.0 } else { (x - mean) * (x - mean) });
        Moments { count: count as u64, mean, squares: squares.iter().sum(), min, max }
    }
}

impl Moments {
    /// Of the values that are not missing.
    pub fn of(values: &[f64]) -> Self {
        moments(values)
    }

    /// The pairwise update of Chan, Golub and LeVeque.
    pub fn merge(&mut self, other: Moments) {
        if self.count == 0 {
            *self = other;
        } else if other.count > 0 {
            let (shift, share) = (other.mean - self.mean, other.count as f64 / (self.count + other.count) as f64);
            self.squares += other.squares + shift * shift * self.count as f64 * share;
            self.mean += shift * share;
            self.count += other.count;
            (self.min, self.max) = (self.min.min(other.min), self.max.max(other.max));
        }
    }

    /// Tested as min = max, since rounding can leave a constant with some deviation.
    pub fn is_constant(&self) -> bool {
        self.min == self.max
    }

    pub fn sample_deviation(&self) -> f64 {
        if self.count < 2 { 0.0 } else { (self.squares / (self.count - 1) as f64).sqrt() }
    }

    /// What scales the values to deviation 1, or 0 if they are constant.
    pub fn inverse_deviation(&self) -> f64 {
        Some(self.population_deviation().recip())
            .filter(|inverse| inverse.is_finite() && !self.is_constant())
            .unwrap_or(0.0)
    }

    /// The z-score, with a missing value at the mean.
    pub fn standardise(&self, values: &[f64]) -> Vec<f64> {
        let scale = self.inverse_deviation();
        values.iter().map(|value| if value.is_nan() { 0.0 } else { (value - self.mean) * scale }).collect()
    }

    pub fn population_deviation(&self) -> f64 {
        (self.squares / self.count.max(1) as f64).sqrt()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merged_parts_give_the_textbook_figures_despite_an_offset_and_a_blank() {
        let values = [2.0, 4.0, f64::NAN, 4.0, 4.0, 5.0, 5.0, 7.0, 9.0].map(|value| value + 1e9);
        for cut in 0..=values.len() {
            let mut moments = Moments::of(&values[..cut]);
            moments.merge(Moments::of(&values[cut..]));
            assert_eq!((moments.count, moments.min, moments.max), (8, 1e9 + 2.0, 1e9 + 9.0));
            assert!((moments.mean - 1e9 - 5.0).abs() < 1e-6 && (moments.population_deviation() - 2.0).abs() < 1e-6);
        }
    }
}
