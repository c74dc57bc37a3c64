//! Exact order statistics.

/// The median of the values that are not missing, if there are any.
pub fn median(mut values: Vec<f64>) -> Option<f64> {
    values.retain(|value| !value.is_nan());
    let len = values.len();
    let (below, &mut upper, _) = (len > 0).then(|| values.select_nth_unstable_by(len / 2, f64::total_cmp))?;
    let lower = if len.is_multiple_of(2) { below.iter().copied().fold(f64::MIN, f64::max) } else { upper };
    Some(lower.midpoint(upper))
}

/// The value below which each of the rising `shares` of `values` lies. There are some values, and none is missing.
pub fn quantiles(values: &mut [f64], shares: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let (len, mut settled) = (values.len(), 0);
    let select = |share: f64| {
        let rank = ((share * len as f64) as usize).min(len - 1);
        let value = *values[settled..].select_nth_unstable_by(rank - settled, f64::total_cmp).1;
        settled = rank;
        value
    };
    shares.into_iter().map(select).collect()
}

/// Cuts values into classes of about equal size, with equal values in one class.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Bins {
    /// The least value of each class after the first.
    pub edges: Vec<f64>,
}

impl Bins {
    /// At most `count` classes, from the values that are not missing.
    pub fn learn(mut values: Vec<f64>, count: usize) -> Self {
        values.retain(|value| !value.is_nan());
        // With the bits of negative values flipped, whole numbers sort as the values do, and sooner.
        let flipped = |bits: i64| bits ^ ((bits >> 63) & i64::MAX);
        let mut keys: Vec<i64> = values.into_iter().map(|value| flipped(value.to_bits() as i64)).collect();
        keys.sort_unstable();
        let values: Vec<f64> = keys.into_iter().map(|key| f64::from_bits(flipped(key) as u64)).collect();
        let (mut edges, mut rest) = (Vec::new(), &values[..]);
        for classes_left in (2..=count).rev() {
            let Some(&cut) = rest.get(rest.len() / classes_left) else { break };
            // A value that fills several classes gets one, and those left share the rest.
            let below = rest.partition_point(|&value| value < cut);
            rest = &rest[if below > 0 { below } else { rest.partition_point(|&value| value <= cut) }..];
            edges.extend(rest.first());
        }
        Self { edges }
    }

    pub fn class(&self, value: f64) -> usize {
        self.edges.partition_point(|&edge| edge <= value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_median_skips_blanks_and_averages_the_middle_pair() {
        assert_eq!(median(vec![9.0, f64::NAN, 1.0, 4.0, 2.0]), Some(3.0));
        assert_eq!(median(vec![9.0, 1.0, 4.0]), Some(4.0));
        assert_eq!(median(vec![f64::NAN]), None);
    }

    #[test]
    fn bins_are_even_and_a_dominant_value_does_not_swallow_the_rest() {
        assert_eq!(Bins::learn((0..8).map(f64::from).collect(), 4).edges, [2.0, 4.0, 6.0]);
        let mostly_zero = [vec![0.0; 96], vec![1.0, 2.0, 3.0, 4.0]].concat();
        assert_eq!(Bins::learn(mostly_zero, 3).edges, [1.0, 3.0]);
        assert_eq!(Bins::learn(vec![7.0; 5], 4).edges, []);
    }
}
