//! The recent past of a series that arrives in pieces.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct History {
    waiting: VecDeque<f64>,
}

impl History {
    /// Appends to `output` the value `steps` rows before each of `values`, and `before_start` where there is none.
    pub fn delay(&mut self, values: &[f64], steps: usize, before_start: f64, output: &mut Vec<f64>) {
        let unknown = (steps - self.waiting.len()).min(values.len());
        let remembered = (values.len() - unknown).min(self.waiting.len());
        let (fresh, kept) = values.split_at(values.len() - unknown - remembered);
        output.extend(std::iter::repeat_n(before_start, unknown));
        output.extend(self.waiting.drain(..remembered));
        output.extend_from_slice(fresh);
        self.waiting.extend(kept);
    }

    /// Appends `x[t] - x[t - steps]`.
    pub fn difference(&mut self, values: &[f64], steps: usize, output: &mut Vec<f64>) {
        let start = output.len();
        self.delay(values, steps, f64::NAN, output);
        output[start..].iter_mut().zip(values).for_each(|(earlier, value)| *earlier = value - *earlier);
    }

    /// The earliest value that has not been given out yet.
    pub fn oldest(&self) -> Option<f64> {
        self.waiting.front().copied()
    }
}

/// Replaces each missing value with the latest one that was not, which `latest` carries between calls.
pub fn fill_forward(values: &mut [f64], latest: &mut Option<f64>) {
    let mut carried = latest.unwrap_or(f64::NAN);
    for value in values {
        carried = if value.is_nan() { carried } else { *value };
        *value = carried;
    }
    *latest = (!carried.is_nan()).then_some(carried);
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]
        #[test]
        fn a_delay_is_a_shift_however_the_series_is_cut(len in 0..60_usize, steps in 0..20_usize, piece in 1..30_usize) {
            let values: Vec<f64> = (0..len).map(|row| row as f64).collect();
            let (mut history, mut output) = (History::default(), Vec::new());
            values.chunks(piece).for_each(|piece| history.delay(piece, steps, -1.0, &mut output));
            let shifted: Vec<f64> = (0..len).map(|row| row.checked_sub(steps).map_or(-1.0, |row| row as f64)).collect();
            prop_assert_eq!(output, shifted);
        }
    }
}
