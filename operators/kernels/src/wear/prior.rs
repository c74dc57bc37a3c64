//! What failed units say of the curve that the next will follow: a mixture of Gaussians, one for each way of wearing.

use serde::{Deserialize, Serialize};

use super::INDICES;
use super::curves::Curve;
use crate::clustering::Clusters;
use crate::least_squares::Cholesky;
use crate::vectors::dot;

/// `ln T` and `ln k`, then `b` and `a`.
pub const PARAMETERS: usize = 2 + 2 * INDICES;
const MOST_GROUPS: usize = 4;
const UNITS_A_GROUP: usize = 4;
/// A group's covariance is shrunk toward that within all groups, as if it had this many more units.
const SHRINKAGE: f64 = 5.0;
const LEAST_VARIANCE: f64 = 1e-3;

type Parameters = [f64; PARAMETERS];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Group {
    pub mean: Parameters,
    /// The inverse of the covariance.
    pub precision: Vec<Vec<f64>>,
    /// Of its share of the units, over the normalising constant of its density.
    pub log_weight: f64,
}

fn parameters(curve: &Curve) -> Parameters {
    let all = [&[curve.life.ln(), curve.bend.ln()][..], &curve.start, &curve.rise].concat();
    std::array::from_fn(|at| all[at])
}

/// Units are grouped by the direction in which their indices move, which tells faults apart.
pub fn groups(curves: &[Curve]) -> Vec<Group> {
    let direction = |curve: &Curve| {
        curve.rise.map(|rise| rise / dot(&curve.rise, &curve.rise).sqrt().max(f64::MIN_POSITIVE)).to_vec()
    };
    let clusters = Clusters::fit(
        &curves.iter().map(direction).collect::<Vec<_>>(),
        (curves.len() / UNITS_A_GROUP).clamp(1, MOST_GROUPS),
    );
    let mut members = vec![Vec::new(); clusters.0.len()];
    curves.iter().for_each(|curve| members[clusters.nearest(&direction(curve))].push(parameters(curve)));
    members.retain(|units| !units.is_empty());

    let mean = |units: &[Parameters]| -> Parameters {
        std::array::from_fn(|at| units.iter().map(|unit| unit[at]).sum::<f64>() / units.len() as f64)
    };
    let scatter = |units: &[Parameters], a: usize, b: usize| {
        let mean = mean(units);
        units.iter().map(|unit| (unit[a] - mean[a]) * (unit[b] - mean[b])).sum::<f64>()
    };
    let pooled =
        |a, b| members.iter().map(|units| scatter(units, a, b)).sum::<f64>() / (curves.len() - members.len()) as f64;
    let group = |units: &Vec<Parameters>| {
        let count = units.len() as f64;
        let covariance = |a, b| {
            (scatter(units, a, b) + SHRINKAGE * pooled(a, b)) / (count - 1.0 + SHRINKAGE)
                + if a == b { LEAST_VARIANCE } else { 0.0 }
        };
        let factor = Cholesky::of(PARAMETERS, covariance);
        let precision =
            (0..PARAMETERS).map(|row| factor.solve((0..PARAMETERS).map(|column| f64::from(row == column)))).collect();
        Group { mean: mean(units), precision, log_weight: count.ln() - factor.log_determinant() / 2.0 }
    };
    members.iter().map(group).collect()
}
