//! The lowest and highest values of a series and their neighbours, in a form that merges.

use serde::{Deserialize, Serialize};

use crate::moments::fold_lanes;

/// Distinct values are counted up to this many.
pub const MOST_DISTINCT: usize = 10;

/// The lowest value. That of the negated series stands for the highest.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct End {
    pub value: f64,
    /// The nearest other value.
    pub next: f64,
    pub count: usize,
    /// In how many unbroken stretches it stands.
    pub stretches: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Extremes {
    /// Of the values, and of their negatives.
    pub ends: [End; 2],
    pub distinct: Vec<f64>,
    /// The first value and the last.
    edges: [f64; 2],
}

vectorised! {
    fn end(values: &[f64], sign: f64) -> End {
        let least_above = |floor: f64| {
            let lanes = fold_lanes(values, f64::INFINITY, |least, x| {
                let x = if x * sign > floor { x * sign } else { f64::INFINITY };
                if x < least { x } else { least }
            });
            lanes.into_iter().fold(f64::INFINITY, f64::min)
        };
        let value = least_above(f64::NEG_INFINITY);
        let count = values.iter().filter(|&&x| x * sign == value).count();
        let repeats = || values.iter().zip(&values[1..]).filter(|(a, b)| (**a * sign == value) & (a == b)).count();
        End { value, next: least_above(value), count, stretches: if count > 1 { count - repeats() } else { count } }
    }
}

fn gather_distinct(distinct: &mut Vec<f64>, values: &[f64]) {
    for value in values.chunk_by(|a, b| a == b).map(|same| same[0]).filter(|value| !value.is_nan()) {
        if distinct.len() == MOST_DISTINCT {
            break;
        }
        distinct.extend((!distinct.contains(&value)).then_some(value));
    }
}

impl Extremes {
    /// Of the values that are not missing.
    pub fn of(values: &[f64]) -> Self {
        let (mut distinct, edges) = (Vec::new(), [values.first(), values.last()].map(|it| *it.unwrap_or(&f64::NAN)));
        gather_distinct(&mut distinct, values);
        Self { ends: [end(values, 1.0), end(values, -1.0)], distinct, edges }
    }

    /// Joins on the values that follow.
    pub fn merge(&mut self, later: Extremes) {
        for ((end, other), sign) in self.ends.iter_mut().zip(later.ends).zip([1.0, -1.0]) {
            let (low, high) = if end.value <= other.value { (*end, other) } else { (other, *end) };
            *end = if low.value < high.value {
                End { next: low.next.min(high.value), ..low }
            } else {
                let is_joined = [self.edges[1], later.edges[0]].iter().all(|edge| edge * sign == low.value);
                let stretches = low.stretches + high.stretches - usize::from(is_joined);
                End { next: low.next.min(high.next), count: low.count + high.count, stretches, ..low }
            };
        }
        gather_distinct(&mut self.distinct, &later.distinct);
        self.edges[1] = later.edges[1];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ends_are_the_same_wherever_the_series_is_cut() {
        let values = [3.0, -9.0, -9.0, f64::NAN, 1.0, -9.0, 8.0, 8.0, 8.0, 5.0];
        for cut in 1..values.len() {
            let mut extremes = Extremes::of(&values[..cut]);
            extremes.merge(Extremes::of(&values[cut..]));
            assert_eq!(extremes.ends[0], End { value: -9.0, next: 1.0, count: 3, stretches: 2 });
            assert_eq!(extremes.ends[1], End { value: -8.0, next: -5.0, count: 3, stretches: 1 });
            assert_eq!(extremes.distinct, [3.0, -9.0, 1.0, 8.0, 5.0]);
        }
    }
}
