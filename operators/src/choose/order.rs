//! One selector's ranking, and the subsets that can be cut from it.

use anyhow::{Result, ensure};
use sensift_runtime::Context;
use sensift_schemas::{Ranking, Selection};

/// Best first.
pub struct Order(pub Vec<Ranking>);

impl Order {
    /// One for each selector in the node's `ranking` input.
    pub fn all(context: &Context) -> Result<Vec<Order>> {
        let rows: Vec<Ranking> = context.records()?;
        let orders: Vec<Order> = rows.chunk_by(|_, next| next.rank > 1).map(|rows| Order(rows.to_vec())).collect();
        for (position, order) in orders.iter().enumerate() {
            let is_unique = orders[..position].iter().all(|earlier| earlier.selector() != order.selector());
            ensure!(is_unique, "two rankings are named `{}`; give one of them another `name`", order.selector());
        }
        Ok(orders)
    }

    pub fn selector(&self) -> &str {
        &self.0[0].selector
    }

    /// How many sensors weigh anything.
    pub fn weighty(&self) -> usize {
        self.0.iter().filter(|row| row.weight > 0.0).count()
    }

    /// The length of the shortest prefix whose share of the total weight reaches `tau`.
    pub fn reaching(&self, tau: f64) -> usize {
        let sums: Vec<f64> =
            self.0.iter().scan(0.0, |sum, row| Some(std::mem::replace(sum, *sum + row.weight) + row.weight)).collect();
        let needed = tau * sums[sums.len() - 1];
        // The allowance keeps a share of exactly tau from falling short by rounding.
        if tau >= 1.0 { self.weighty() } else { sums.partition_point(|&sum| sum < needed * (1.0 - 1e-12)) + 1 }
    }

    /// The first `count` sensors and the `required` ones, cut from the worst end to `most`, in order of rank.
    pub fn subset(&self, count: usize, required: &[&str], most: usize) -> Selection {
        let mut room = most.saturating_sub(required.len());
        let is_kept = |(place, row): &(usize, &Ranking)| {
            required.contains(&row.sensor.as_str())
                || (*place < count && room.checked_sub(1).map(|left| room = left).is_some())
        };
        let mut sensors: Vec<String> =
            self.0.iter().enumerate().filter(is_kept).map(|(_, row)| row.sensor.clone()).collect();
        let unranked = required.iter().filter(|name| self.0.iter().all(|row| row.sensor != **name));
        sensors.extend(unranked.map(|name| (*name).to_owned()));
        let (delayed_sensors, delays) =
            self.0.iter().filter(|row| row.delay > 0).map(|row| (row.sensor.clone(), row.delay)).unzip();
        Selection { selector: self.selector().to_owned(), sensors, delayed_sensors, delays, ..Selection::default() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn order(weights: &[f64]) -> Order {
        Order(
            weights
                .iter()
                .zip('a'..)
                .map(|(&weight, name)| Ranking { sensor: name.into(), weight, ..Ranking::default() })
                .collect(),
        )
    }

    #[test]
    fn a_prefix_ends_where_its_share_reaches_tau() {
        let order = order(&[0.5, 0.2, 0.2, 0.1, 0.0]);
        assert_eq!([0.5, 0.6, 0.7, 0.9, 0.93, 1.0].map(|tau| order.reaching(tau)), [1, 2, 2, 3, 4, 4]);
    }

    #[test]
    fn required_sensors_count_against_the_cap() {
        assert_eq!(order(&[4.0, 3.0, 2.0, 1.0]).subset(3, &["d"], 3).sensors, ["a", "b", "d"]);
    }
}
