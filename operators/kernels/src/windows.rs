//! Running summaries of a series' past, a row at a time. Missing values are passed over.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug)]
pub enum Figure {
    Mean,
    /// Of a sample, so it needs two values.
    Deviation,
    Least,
    Greatest,
}

/// What a [`Figure`] needs of some rows: how many have a value, their mean or extreme, and their squares about the mean.
type Tally = [f64; 3];

/// The pairwise update of Chan, Golub and LeVeque.
#[inline(always)]
fn pooled([count, mean, squares]: Tally, [more, other, further]: Tally) -> Tally {
    let (shift, share) = (other - mean, more / (count + more).max(1.0));
    [count + more, mean + shift * share, squares + further + (shift * count) * (shift * share)]
}

/// A figure of the latest rows. Nothing is ever subtracted, so a spike leaves no rounding behind once it has passed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Window {
    /// Rows come in blocks as long as the window. Up to `filled` these are the rows of the present block. Each of the
    /// others is of one row of the block before and all its rows after that.
    tallies: Vec<Tally>,
    filled: usize,
    present: Tally,
}

impl Window {
    /// For each of `values`, appends the figure of the latest `len` rows.
    pub fn slide(&mut self, values: &[f64], len: usize, figure: Figure, output: &mut Vec<f64>) {
        let extreme =
            |a: Tally, b: Tally, is_beyond: bool| if a[0] == 0.0 || (b[0] > 0.0 && is_beyond) { b } else { a };
        let middle = |[count, value, _]: Tally| if count > 0.0 { value } else { f64::NAN };
        let deviation =
            |[count, _, squares]: Tally| if count > 1.0 { (squares / (count - 1.0)).sqrt() } else { f64::NAN };
        let mean = |a: Tally, b: Tally| [pooled(a, b)[0], pooled(a, b)[1], 0.0];
        match figure {
            Figure::Mean => self.slide_with(values, len, mean, middle, output),
            Figure::Deviation => self.slide_with(values, len, pooled, deviation, output),
            Figure::Least => self.slide_with(values, len, |a, b| extreme(a, b, b[1] < a[1]), middle, output),
            Figure::Greatest => self.slide_with(values, len, |a, b| extreme(a, b, b[1] > a[1]), middle, output),
        }
    }

    fn slide_with(
        &mut self,
        values: &[f64],
        len: usize,
        merge: impl Fn(Tally, Tally) -> Tally,
        figure: impl Fn(Tally) -> f64,
        output: &mut Vec<f64>,
    ) {
        self.tallies.resize(len.min(self.tallies.len() + values.len()), Tally::default());
        let (tallies, mut filled, mut present) = (&mut self.tallies[..], self.filled, self.present);
        output.extend(values.iter().map(|&value| {
            if filled == len {
                let mut later = Tally::default();
                for tally in tallies.iter_mut().rev() {
                    later = merge(later, *tally);
                    *tally = later;
                }
                (filled, present) = Default::default();
            }
            let own = if value.is_nan() { Tally::default() } else { [1.0, value, 0.0] };
            (tallies[filled], present) = (own, merge(present, own));
            filled += 1;
            figure(merge(present, tallies.get(filled).copied().unwrap_or_default()))
        }));
        (self.filled, self.present) = (filled, present);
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
        let slide = |figure, piece: usize| {
            let (mut window, mut seen) = (Window::default(), Vec::new());
            let values = [1.0, 1e17, 2.0, f64::NAN, 4.0, 6.0, 8.0, 1.0];
            values.chunks(piece).for_each(|values| window.slide(values, 3, figure, &mut seen));
            seen.split_off(4)
        };
        for piece in 1..9 {
            assert_eq!(slide(Figure::Mean, piece), [3.0, 5.0, 6.0, 5.0]);
            assert_eq!(slide(Figure::Greatest, piece), [4.0, 6.0, 8.0, 8.0]);
            assert_eq!(slide(Figure::Least, piece), [2.0, 4.0, 4.0, 1.0]);
            assert_eq!(slide(Figure::Deviation, piece), [2.0, 2.0, 4.0, 13.0].map(f64::sqrt));
        }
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
