//! Steps as grades, a bit a row for each grade, so that counting is AND and popcount.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{GRADES, Table};
use crate::quantiles::quantiles;

/// Narrow outer classes keep more of a correlation than equal ones do (the Lloyd-Max levels of a normal variable).
const SHARES: [f64; GRADES - 1] = [0.1, 0.35, 0.65, 0.9];
const WORD: usize = u64::BITS as usize;

vectorised! {
    /// `x[t] - x[t - span]` within each of `stretches`, and NaN elsewhere. Single precision makes steps equal that
    /// differ only by the rounding of their ends.
    pub fn steps(values: &[f64], stretches: &[Range<usize>], span: usize) -> Vec<f32> {
        let mut steps = vec![f32::NAN; values.len().next_multiple_of(WORD)];
        for stretch in stretches.iter().filter(|stretch| stretch.len() > span) {
            let values = &values[stretch.clone()];
            for ((step, now), before) in steps[stretch.start + span..].iter_mut().zip(&values[span..]).zip(values) {
                *step = ((now - before) as f32).clamp(f32::MIN, f32::MAX);
            }
        }
        steps
    }
}

/// The steps at which the grade changes. A step equal to a threshold takes the grade nearer the middle.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Thresholds([f32; GRADES - 1]);

impl Thresholds {
    pub fn learn(steps: &[f32]) -> Self {
        let mut steps: Vec<f64> = steps.iter().filter(|step| !step.is_nan()).map(|&step| step.into()).collect();
        if steps.is_empty() {
            return Self::default();
        }
        let mut cuts = quantiles(&mut steps, SHARES);
        // A held signal mostly stands still, so its outer grades halve the falls and the rises that it does make.
        for (outer, inner, side) in [(0, 1, -1.0), (3, 2, 1.0)] {
            if cuts[outer] == cuts[inner] {
                let beyond = steps.iter().copied().filter(|step| (step - cuts[inner]) * side > 0.0).collect();
                cuts[outer] = crate::quantiles::median(beyond).unwrap_or(cuts[inner]);
            }
        }
        Self(std::array::from_fn(|cut| cuts[cut] as f32))
    }
}

/// For each grade, the rows that have it. A row with no step has none.
pub(super) struct Planes([Vec<u64>; GRADES]);

#[inline(always)]
fn bits(steps: &[f32; WORD], is_set: impl Fn(f32) -> bool) -> u64 {
    let half =
        |steps: &[f32]| steps.iter().enumerate().fold(0, |bits, (bit, &step)| bits | u32::from(is_set(step)) << bit);
    u64::from(half(&steps[..WORD / 2])) | u64::from(half(&steps[WORD / 2..])) << (WORD / 2)
}

vectorised! {
    fn grade(steps: &[f32], cuts: [f32; GRADES - 1]) -> [Vec<u64>; GRADES] {
        let (words, _) = steps.as_chunks::<WORD>();
        let mut planes = std::array::from_fn(|_| vec![0; words.len()]);
        for (word, steps) in words.iter().enumerate() {
            let at_least = [
                bits(steps, |step| !step.is_nan()),
                bits(steps, |step| step >= cuts[0]),
                bits(steps, |step| step >= cuts[1]),
                bits(steps, |step| step > cuts[2]),
                bits(steps, |step| step > cuts[3]),
                0,
            ];
            for (grade, plane) in planes.iter_mut().enumerate() {
                plane[word] = at_least[grade] & !at_least[grade + 1];
            }
        }
        planes
    }
}

vectorised! {
    fn cross(rows: &[Vec<u64>; GRADES], columns: &[Vec<u64>; GRADES]) -> Table {
        let mut table = Table::default();
        for (counts, row) in table.iter_mut().zip(rows) {
            let [a, b, c, d, e] = columns.each_ref().map(|column| &column[..row.len()]);
            let mut sums = [0; GRADES];
            for (at, word) in row.iter().enumerate() {
                let met = [a[at], b[at], c[at], d[at], e[at]];
                sums = std::array::from_fn(|grade| sums[grade] + u64::from((word & met[grade]).count_ones()));
            }
            *counts = sums;
        }
        table
    }
}

/// The rows from `start` on that have at least `delay` earlier rows in their stretch, as bits.
pub(super) fn counted_rows(stretches: &[Range<usize>], start: usize, delay: usize) -> Vec<u64> {
    let mut words = vec![0; stretches.last().map_or(0, |last| last.end.div_ceil(WORD))];
    let ones_below =
        |row: usize, word: usize| !u64::MAX.unbounded_shl(row.saturating_sub(word * WORD).min(WORD) as u32);
    for stretch in stretches {
        let first = (stretch.start + delay).max(start);
        for (word, bits) in words.iter_mut().enumerate().take(stretch.end.div_ceil(WORD)).skip(first / WORD) {
            *bits |= ones_below(stretch.end, word) & !ones_below(first, word);
        }
    }
    words
}

impl Planes {
    pub fn new(steps: &[f32], thresholds: Thresholds) -> Self {
        Self(grade(steps, thresholds.0))
    }

    /// Keeps the `counted` rows, and moves each `delay` rows earlier, to meet the row of another series that led it.
    pub fn advanced(&self, counted: &[u64], delay: usize) -> Self {
        let shift = (delay % WORD) as u32;
        Self(self.0.each_ref().map(|plane| {
            let mut kept: Vec<u64> =
                plane.iter().zip(counted).skip(delay / WORD).map(|(word, counted)| word & counted).collect();
            kept.resize(plane.len() + 1, 0);
            kept.iter()
                .zip(&kept[1..])
                .map(|(low, high)| low >> shift | high.unbounded_shl(u64::BITS - shift))
                .collect()
        }))
    }

    pub fn cross(&self, other: &Planes) -> Table {
        cross(&self.0, &other.0)
    }
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;

    #[test]
    fn bit_counts_equal_a_plain_loop_over_stretches_and_delays() {
        let mut random = crate::sampling::generator(1, 0);
        let mut series = || (0..400).map(|_| f64::from(random.random_range(0..4))).collect::<Vec<_>>();
        let (x, y, stretches, start) = (series(), series(), [0..150, 150..153, 153..400], 70);
        let planes = |values: &[f64]| Planes::new(&steps(values, &stretches, 2), Thresholds([-1.0, 0.0, 0.0, 1.0]));
        let grade = |values: &[f64], row: usize| ((values[row] - values[row - 2]).clamp(-2.0, 2.0) + 2.0) as usize;
        for delay in [0, 1, 63, 64, 100] {
            let mut expected = Table::default();
            for row in stretches.iter().flat_map(|stretch| (stretch.start + delay + 2).max(start)..stretch.end) {
                expected[grade(&x, row - delay)][grade(&y, row)] += 1;
            }
            assert_eq!(
                planes(&x).cross(&planes(&y).advanced(&counted_rows(&stretches, start, delay), delay)),
                expected
            );
        }
    }

    #[test]
    fn a_held_signal_still_gets_five_grades() {
        let steps = [vec![0.0; 94], vec![-3.0, -2.0, -1.0, 1.0, 2.0, 3.0]].concat();
        assert_eq!(Thresholds::learn(&steps), Thresholds([-2.0, 0.0, 0.0, 2.0]));
    }
}
