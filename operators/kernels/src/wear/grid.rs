//! What the posterior needs of one age, whichever unit has reached it. A lane of each array is one remaining life.

use super::INDICES;
use super::prior::{Group, PARAMETERS};

pub const HORIZONS: usize = 32;
/// `b` and `a`.
pub const LINEAR: usize = 2 * INDICES;

pub type Lanes = [f64; HORIZONS];

#[inline(always)]
pub fn lanes(lane: impl Fn(usize) -> f64) -> Lanes {
    let mut lanes = [0.0; HORIZONS];
    for (at, value) in lanes.iter_mut().enumerate() {
        *value = lane(at);
    }
    lanes
}

/// The place of a cell of a lower triangle.
#[inline(always)]
fn place(row: usize, column: usize) -> usize {
    row * (row + 1) / 2 + column
}

/// The curves of one rate that end at each remaining life.
pub struct Endings {
    /// `ln T` and `ln k`.
    pub fixed: [Lanes; 2],
    /// 1 over the curve at failure.
    pub factor: Lanes,
    /// The log of each lane's width, in `ln T`.
    pub log_width: Lanes,
    /// Of 1, of the curve and of its square, over the ages so far.
    pub sums: [f64; 3],
}

/// One group and rate. The log weights are `constant + |offset + whiten sums|^2 / 2`.
#[derive(Clone, Debug)]
#[repr(align(64))]
pub struct Points {
    constant: Lanes,
    offset: [Lanes; LINEAR],
    whiten: [Lanes; LINEAR * (LINEAR + 1) / 2],
}

vectorised! {
    pub fn points(group: &Group, Endings { fixed, factor, log_width, sums }: &Endings) -> Points {
        // The prior's exponent is a quadratic in all the parameters. Fix the first two, and it is one in b and a.
        let (mut offsets, mut pull) = ([[0.0; HORIZONS]; PARAMETERS], [[0.0; HORIZONS]; PARAMETERS]);
        for (at, offset) in offsets.iter_mut().enumerate() {
            let own = fixed.get(at).unwrap_or(&[0.0; HORIZONS]);
            *offset = lanes(|lane| own[lane] - group.mean[at]);
        }
        let mut exponent = [0.0; HORIZONS];
        for ((pull, row), own) in pull.iter_mut().zip(&group.precision).zip(&offsets) {
            for (precision, offset) in row.iter().zip(&offsets) {
                *pull = lanes(|lane| pull[lane] - precision * offset[lane]);
            }
            exponent = lanes(|lane| exponent[lane] + pull[lane] * own[lane]);
        }
        let powers = [[1.0; HORIZONS], *factor, lanes(|lane| factor[lane] * factor[lane])];
        // A Cholesky factor of the joint precision, with its diagonal inverted, solved a row at a time.
        let (mut lower, mut determinant) = ([[0.0; HORIZONS]; LINEAR * (LINEAR + 1) / 2], [1.0; HORIZONS]);
        let (mut whiten, mut offset) = (lower, [[0.0; HORIZONS]; LINEAR]);
        for row in 0..LINEAR {
            for column in 0..=row {
                let order = row / INDICES + column / INDICES;
                let sum = if row % INDICES == column % INDICES { sums[order] } else { 0.0 };
                let prior = group.precision[row + 2][column + 2];
                let mut cell = lanes(|lane| prior + sum * powers[order][lane]);
                for at in 0..column {
                    cell = lanes(|lane| cell[lane] - lower[place(row, at)][lane] * lower[place(column, at)][lane]);
                }
                lower[place(row, column)] = if column < row {
                    lanes(|lane| cell[lane] * lower[place(column, column)][lane])
                } else {
                    determinant = lanes(|lane| determinant[lane] * cell[lane]);
                    lanes(|lane| cell[lane].sqrt().recip())
                };
            }
            (offset[row], whiten[place(row, row)]) = (pull[row + 2], powers[row / INDICES]);
            for at in 0..row {
                let weight = &lower[place(row, at)];
                offset[row] = lanes(|lane| offset[row][lane] - weight[lane] * offset[at][lane]);
                for column in 0..=at {
                    let (own, earlier) = (place(row, column), place(at, column));
                    whiten[own] = lanes(|lane| whiten[own][lane] - weight[lane] * whiten[earlier][lane]);
                }
            }
            for solved in whiten[place(row, 0)..=place(row, row)].iter_mut().chain([&mut offset[row]]) {
                *solved = lanes(|lane| solved[lane] * lower[place(row, row)][lane]);
            }
        }
        let constant = lanes(|lane| group.log_weight + log_width[lane] + (exponent[lane] - determinant[lane].ln()) / 2.0);
        Points { constant: constant.map(|constant| if constant.is_finite() { constant } else { f64::NAN }), offset, whiten }
    }
}

impl Points {
    /// NaN for a point that cannot be.
    #[inline(always)]
    pub fn log_weights(&self, sums: &[f64; LINEAR]) -> Lanes {
        let mut weights = self.constant;
        for row in 0..LINEAR {
            let mut whitened = self.offset[row];
            for (column, sum) in self.whiten[place(row, 0)..=place(row, row)].iter().zip(sums) {
                whitened = lanes(|lane| whitened[lane] + column[lane] * sum);
            }
            weights = lanes(|lane| weights[lane] + whitened[lane] * whitened[lane] / 2.0);
        }
        weights
    }
}
