//! Running summaries of a series' past, a row at a time. Missing values are passed over.

use serde::{Deserialize, Serialize};

use crate::moments::Moments;

/// The moments of the latest rows. Nothing is ever subtracted, so a spike leaves no rounding behind once it has passed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Window {
    /// For the older rows, oldest last: the moments of each and of the older rows after it.
    older: Vec<Moments>,
    newer: Vec<Moments>,
    all_newer: Moments,
}

impl Window {
    /// Takes in `value`, and returns the moments of the latest `len` rows.
    pub fn push(&mut self, value: f64, len: usize) -> Moments {
        if self.older.len() + self.newer.len() == len {
            if self.older.is_empty() {
                let mut later = Moments::default();
                self.all_newer = later;
                self.older.extend(self.newer.drain(..).rev().map(|row| {
                    later.merge(row);
                    later
                }));
            }
            self.older.pop();
        }
        self.newer.push(Moments::single(value));
        self.all_newer.merge(Moments::single(value));
        let mut moments = self.older.last().copied().unwrap_or_default();
        moments.merge(self.all_newer);
        moments
    }
}

/// How a [`RunningMean`] weighs the past.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Weighting {
    /// Each row weighs `1 - rate` of the next.
    Exponential(f64),
    /// Only this many first readings count.
    First(usize),
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct RunningMean {
    mean: f64,
    weight: f64,
}

impl RunningMean {
    /// Takes in `value`, and returns the mean so far.
    pub fn push(&mut self, value: f64, weighting: Weighting) -> f64 {
        let (kept, counts) = match weighting {
            Weighting::Exponential(rate) => (1.0 - rate, true),
            Weighting::First(count) => (1.0, self.weight < count as f64),
        };
        if counts && !value.is_nan() {
            self.weight = self.weight * kept + 1.0;
            self.mean += (value - self.mean) / self.weight;
        }
        if self.weight > 0.0 { self.mean } else { f64::NAN }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_window_forgets_a_spike_entirely() {
        let mut window = Window::default();
        let seen = [1.0, 1e17, 2.0, f64::NAN, 4.0, 6.0, 8.0, 1.0].map(|value| window.push(value, 3));
        assert_eq!(
            seen[4..].iter().map(|moments| (moments.mean, moments.max)).collect::<Vec<_>>(),
            [(3.0, 4.0), (5.0, 6.0), (6.0, 8.0), (5.0, 8.0)]
        );
    }

    #[test]
    fn running_means_match_figures_worked_by_hand() {
        let means = |weighting| {
            let mut mean = RunningMean::default();
            [3.0, 6.0, f64::NAN, 12.0].map(|value| mean.push(value, weighting))
        };
        assert_eq!(means(Weighting::Exponential(0.5)), [3.0, 5.0, 5.0, 9.0]);
        assert_eq!(means(Weighting::First(2)), [3.0, 4.5, 4.5, 4.5]);
    }
}
