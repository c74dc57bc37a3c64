//! A support vector classifier with a Gaussian kernel, and a machine for each pair of classes.
//!
//! The solver is sequential minimal optimisation with the second-order choice of Fan, Chen and Lin (2005). It computes
//! only the kernel rows that it visits, which are mostly those of the support vectors.

use serde::{Deserialize, Serialize};

const TOLERANCE: f64 = 1e-3;
const STEPS_BETWEEN_CHECKS: usize = 256;

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Machine {
    /// A positive decision is a vote for the first.
    classes: [usize; 2],
    vectors: Vec<Vec<f64>>,
    weights: Vec<f64>,
    offset: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SupportVectors {
    classes: usize,
    gamma: f64,
    machines: Vec<Machine>,
}

vectorised! {
    /// Sets `distances` to the squared distance of each of `points` from row `row` of `from`.
    fn squared_distances(points: &[Vec<f64>], from: &[Vec<f64>], row: usize, distances: &mut [f64]) {
        const BLOCK: usize = 512;
        for (block, distances) in distances.chunks_mut(BLOCK).enumerate() {
            distances.fill(0.0);
            for (column, from) in points.iter().zip(from) {
                let x = from[row];
                distances.iter_mut().zip(&column[block * BLOCK..]).for_each(|(sum, point)| *sum += (point - x) * (point - x));
            }
        }
    }
}

fn kernel_row(points: &[Vec<f64>], from: &[Vec<f64>], row: usize, gamma: f64, scratch: &mut [f64]) -> Vec<f32> {
    squared_distances(points, from, row, scratch);
    scratch.iter().map(|distance| ((-gamma * distance) as f32).exp()).collect()
}

/// The position and size of the largest value. Finding the size first lets both loops be vectorised.
#[inline(always)]
fn largest(values: &[f64]) -> (usize, f64) {
    let size = crate::moments::largest(values);
    (values.iter().position(|&value| value == size).unwrap_or(0), size)
}

/// The dual problem in `weights[i] = y[i] alpha[i]`, each between its bounds, which sum to nothing.
struct Dual {
    weights: Vec<f64>,
    lower: Vec<f64>,
    upper: Vec<f64>,
    /// `y - K weights`.
    slopes: Vec<f64>,
    scratch: Vec<f64>,
}

vectorised! {
    /// The weight that gains most by rising, and its slope.
    fn best_to_raise(dual: &mut Dual) -> (usize, f64) {
        for (((score, &slope), weight), upper) in dual.scratch.iter_mut().zip(&dual.slopes).zip(&dual.weights).zip(&dual.upper) {
            *score = if weight < upper { slope } else { f64::MIN };
        }
        largest(&dual.scratch)
    }
}

vectorised! {
    /// The weight that gains most by falling as one with slope `top` and kernel row `row` rises, if any gains enough.
    fn best_to_lower(dual: &mut Dual, top: f64, row: &[f32]) -> Option<usize> {
        let mut is_open = false;
        for ((((score, slope), weight), lower), &kernel) in dual.scratch.iter_mut().zip(&dual.slopes).zip(&dual.weights).zip(&dual.lower).zip(row) {
            let gap = if weight > lower { top - slope } else { 0.0 };
            is_open |= gap >= TOLERANCE;
            *score = if gap > 0.0 { gap * gap / curvature(kernel) } else { 0.0 };
        }
        is_open.then(|| largest(&dual.scratch).0)
    }
}

#[inline(always)]
fn curvature(kernel: f32) -> f64 {
    2.0 - 2.0 * f64::from(kernel) + 1e-12
}

impl Machine {
    fn fit<E>(
        points: Vec<Vec<f64>>,
        signs: Vec<f64>,
        classes: [usize; 2],
        (c, gamma): (f64, f64),
        check: &impl Fn() -> Result<(), E>,
    ) -> Result<Self, E> {
        let (count, bound) =
            (signs.len(), |side: fn(f64, f64) -> f64| signs.iter().map(|sign| side(sign * c, 0.0)).collect());
        let mut dual = Dual {
            weights: vec![0.0; count],
            lower: bound(f64::min),
            upper: bound(f64::max),
            scratch: vec![0.0; count],
            slopes: signs,
        };
        let mut rows = vec![Vec::new(); count];
        let compute = |rows: &mut [Vec<f32>], row: usize, scratch: &mut [f64]| {
            if rows[row].is_empty() {
                rows[row] = kernel_row(&points, &points, row, gamma, scratch);
            }
        };
        let mut top = 0.0;
        for step in 0..1000 * count {
            step.is_multiple_of(STEPS_BETWEEN_CHECKS).then(check).transpose()?;
            let raised;
            (raised, top) = best_to_raise(&mut dual);
            compute(&mut rows, raised, &mut dual.scratch);
            let Some(lowered) = best_to_lower(&mut dual, top, &rows[raised]) else { break };
            compute(&mut rows, lowered, &mut dual.scratch);
            let Dual { weights, lower, upper, slopes, .. } = &mut dual;
            let (headroom, legroom) = (upper[raised] - weights[raised], weights[lowered] - lower[lowered]);
            let shift = ((top - slopes[lowered]) / curvature(rows[raised][lowered])).min(headroom).min(legroom);
            weights[raised] = if shift == headroom { upper[raised] } else { weights[raised] + shift };
            weights[lowered] = if shift == legroom { lower[lowered] } else { weights[lowered] - shift };
            slopes
                .iter_mut()
                .zip(&rows[raised])
                .zip(&rows[lowered])
                .for_each(|((slope, &up), &down)| *slope -= shift * (f64::from(up) - f64::from(down)));
        }
        // Weights between their bounds all have the offset as their slope. With none, it lies between the two kinds.
        let bottom = (0..count)
            .filter(|&row| dual.weights[row] > dual.lower[row])
            .map(|row| dual.slopes[row])
            .fold(f64::MAX, f64::min);
        let supports: Vec<usize> = (0..count).filter(|&row| dual.weights[row] != 0.0).collect();
        let pick = |values: &Vec<f64>| supports.iter().map(|&row| values[row]).collect();
        Ok(Self {
            classes,
            vectors: points.iter().map(pick).collect(),
            weights: pick(&dual.weights),
            offset: top.midpoint(bottom),
        })
    }
}

impl SupportVectors {
    /// At least two classes have rows. `check` is called often, and its error ends the fit.
    pub fn fit<E>(
        inputs: &[Vec<f64>],
        labels: &[usize],
        classes: usize,
        c: f64,
        gamma: f64,
        check: impl Fn() -> Result<(), E>,
    ) -> Result<Self, E> {
        let present: Vec<usize> = (0..classes).filter(|class| labels.contains(class)).collect();
        let pairs = present.iter().flat_map(|&first| {
            present.iter().filter(move |&&second| second > first).map(move |&second| [first, second])
        });
        let machine = |pair: [usize; 2]| {
            let rows: Vec<usize> = (0..labels.len()).filter(|&row| pair.contains(&labels[row])).collect();
            let points = inputs.iter().map(|values| rows.iter().map(|&row| values[row]).collect()).collect();
            Machine::fit(
                points,
                rows.iter().map(|&row| if labels[row] == pair[0] { 1.0 } else { -1.0 }).collect(),
                pair,
                (c, gamma),
                &check,
            )
        };
        Ok(Self { classes, gamma, machines: pairs.map(machine).collect::<Result<_, E>>()? })
    }

    /// For each class, a score in each row: its votes, plus less than half a vote for its margins. Their softmax
    /// orders rows and classes as the decisions do, but is not calibrated.
    pub fn scores(&self, inputs: &[Vec<f64>], rows: usize) -> Vec<Vec<f64>> {
        /// Makes a class that wins by a clear margin about as sure as such rows tend to be.
        const SHARPNESS: f64 = 2.0;
        let (mut votes, mut margins) = (vec![vec![0.0; rows]; self.classes], vec![vec![0.0; rows]; self.classes]);
        for Machine { classes: [first, second], vectors, weights, offset } in &self.machines {
            let mut scratch = vec![0.0; weights.len()];
            for row in 0..rows {
                let kernel = kernel_row(vectors, inputs, row, self.gamma, &mut scratch);
                let decision = offset
                    + kernel.iter().zip(weights).map(|(&kernel, weight)| f64::from(kernel) * weight).sum::<f64>();
                votes[if decision > 0.0 { *first } else { *second }][row] += 1.0;
                (margins[*first][row], margins[*second][row]) =
                    (margins[*first][row] + decision, margins[*second][row] - decision);
            }
        }
        let score = |(votes, margin): (&f64, &f64)| SHARPNESS * (votes + margin / (2.0 * (1.0 + margin.abs())));
        votes.iter().zip(&margins).map(|(votes, margins)| votes.iter().zip(margins).map(score).collect()).collect()
    }
}
