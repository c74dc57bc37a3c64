//! Path-dependent TreeSHAP, by quadrature.
//!
//! Let `z` be the share of the training rows that a path's forks on one input let through, and `o` be 1 if they let
//! this row through and 0 if not. Shapley's weights are Beta integrals, so a leaf of value `v` gives input `i`
//! `v (o_i - z_i) ∫ Π_{j≠i} (z_j (1 - t) + o_j t) dt` over t from 0 to 1. That is a polynomial, which a few
//! Gauss-Legendre points integrate exactly, and at each point one pass down the tree and one up serve all leaves.

use super::{Forest, Tree};

const BLOCK_ROWS: usize = 64;
type Lanes = [f64; BLOCK_ROWS];

/// One side of a fork. Those of fork `n` stand at `2n` and `2n + 1`.
#[derive(Clone, Copy, Debug)]
struct Edge {
    /// The edge that leads to its fork.
    above: Option<usize>,
    /// The nearest edge above that is on the same input.
    earlier: Option<usize>,
    /// `z` before and after it.
    shares: [f64; 2],
    /// How many inputs the path has met.
    inputs_met: usize,
    child: i32,
}

/// What an edge does at one point, for a row that `o` lets through it, stops at it, or had stopped already.
#[derive(Clone, Copy, Debug)]
struct Step {
    /// Multiplies the path's product.
    factors: [f64; 3],
    /// Times the sum over the leaves below, it is the edge's part of its input's value.
    credits: [f64; 2],
}

struct Prepared<'a> {
    tree: &'a Tree,
    edges: Vec<Edge>,
    /// For each point, for each edge.
    steps: Vec<Step>,
}

/// Points in (0, 1) and their weights, by Newton's method on the Legendre polynomial.
fn gauss_legendre(count: usize) -> Vec<(f64, f64)> {
    let order = count as f64;
    let point = |index: usize| {
        let (mut x, mut slope) = ((std::f64::consts::PI * (index as f64 + 0.75) / (order + 0.5)).cos(), 1.0);
        for _ in 0..8 {
            let recur = |(lower, value): (f64, f64), n: usize| {
                (value, ((2 * n + 1) as f64 * x * value - n as f64 * lower) / (n + 1) as f64)
            };
            let (lower, value) = (0..count).fold((0.0, 1.0), recur);
            slope = order * (x * value - lower) / (x * x - 1.0);
            x -= value / slope;
        }
        ((1.0 + x) / 2.0, 1.0 / ((1.0 - x * x) * slope * slope))
    };
    (0..count).map(point).collect()
}

impl<'a> Prepared<'a> {
    fn new(tree: &'a Tree) -> Self {
        let (mut edges, mut leading) = (Vec::<Edge>::new(), vec![None; tree.forks.len()]);
        for (here, fork) in tree.forks.iter().enumerate() {
            let above: Option<usize> = leading[here];
            let earlier = std::iter::successors(above, |&edge| edges[edge].above)
                .find(|edge| tree.forks[edge / 2].input == fork.input);
            let before = earlier.map_or(1.0, |edge| edges[edge].shares[1]);
            let inputs_met = above.map_or(0, |edge| edges[edge].inputs_met) + usize::from(earlier.is_none());
            for child in [fork.left, fork.right] {
                let rows = usize::try_from(child)
                    .map_or_else(|_| tree.leaf_rows[!child as usize], |child| tree.forks[child].rows);
                usize::try_from(child).into_iter().for_each(|child| leading[child] = Some(edges.len()));
                edges.push(Edge {
                    above,
                    earlier,
                    shares: [before, before * rows.max(f64::EPSILON) / fork.rows],
                    inputs_met,
                    child,
                });
            }
        }
        let step = |(t, weight): (f64, f64), Edge { shares: [before, after], .. }: Edge| {
            let (old, passed, stopped) = (before * (1.0 - t) + t, after * (1.0 - t) + t, after * (1.0 - t));
            // An edge takes back what the earlier one on its input credited for the leaves below it.
            let credited = (1.0 - before) / old;
            Step {
                factors: [passed / old, stopped / old, after / before],
                credits: [weight * ((1.0 - after) / passed - credited), weight * (-1.0 / (1.0 - t) - credited)],
            }
        };
        let points = gauss_legendre(edges.iter().map(|edge| edge.inputs_met).max().unwrap_or(0).div_ceil(2));
        Self {
            tree,
            steps: points.iter().flat_map(|&point| edges.iter().map(move |&edge| step(point, edge))).collect(),
            edges,
        }
    }
}

/// For each edge.
#[derive(Default)]
struct Scratch {
    /// The position among a step's factors.
    cases: Vec<[u8; BLOCK_ROWS]>,
    /// The path's product on the way down, and the sum over the leaves below on the way up.
    values: Vec<Lanes>,
}

vectorised! {
    fn explain_block(prepared: &Prepared, inputs: &[Lanes], Scratch { cases, values }: &mut Scratch, credits: &mut [Lanes]) {
        let Prepared { tree, edges, steps } = prepared;
        cases.resize(edges.len(), [0; BLOCK_ROWS]);
        values.resize(edges.len(), [0.0; BLOCK_ROWS]);
        for (at, edge) in edges.iter().enumerate() {
            let (fork, earlier) = (&tree.forks[at / 2], edge.earlier.map_or([0; BLOCK_ROWS], |earlier| cases[earlier]));
            for ((case, &x), earlier) in cases[at].iter_mut().zip(&inputs[fork.input]).zip(earlier) {
                *case = if earlier > 0 { 2 } else { u8::from(fork.goes_left(x) != (at % 2 == 0)) };
            }
        }
        for steps in steps.chunks(edges.len().max(1)) {
            for (at, (edge, Step { factors: [passed, stopped, gone], .. })) in edges.iter().zip(steps).enumerate() {
                let (done, rest) = values.split_at_mut(at);
                let (passed, stopped, gone) = (*passed, *stopped, *gone);
                for ((value, above), &case) in rest[0].iter_mut().zip(edge.above.map_or(&[1.0; BLOCK_ROWS], |above| &done[above])).zip(&cases[at]) {
                    *value = above * if case == 0 { passed } else if case == 1 { stopped } else { gone };
                }
            }
            for (at, (edge, Step { credits: [passed, stopped], .. })) in edges.iter().zip(steps).enumerate().rev() {
                let (pending, below) = values.split_at_mut(at + 1);
                let (sums, passed, stopped) = (&mut pending[at], *passed, *stopped);
                if let Ok(child) = usize::try_from(edge.child) {
                    let first = 2 * child - at - 1;
                    sums.iter_mut().zip(&below[first]).zip(&below[first + 1]).for_each(|((sum, left), right)| *sum = left + right);
                } else {
                    let leaf = tree.leaves[!edge.child as usize];
                    sums.iter_mut().for_each(|sum| *sum *= leaf);
                }
                for ((credit, sum), &case) in credits[tree.forks[at / 2].input].iter_mut().zip(&*sums).zip(&cases[at]) {
                    *credit += sum * if case == 0 { passed } else if case == 1 { stopped } else { 0.0 };
                }
            }
        }
    }
}

/// The trees of one output, ready to explain any rows.
pub struct Explainer<'a>(Vec<Prepared<'a>>);

impl Forest {
    pub fn explainer(&self, output: usize) -> Explainer<'_> {
        Explainer(self.trees.iter().skip(output).step_by(self.outputs).map(Prepared::new).collect())
    }
}

impl Explainer<'_> {
    /// For each input, its contribution to the raw score of each of `rows` rows.
    pub fn shap_values(&self, inputs: &[&[f64]], rows: usize) -> Vec<Vec<f64>> {
        let (mut all, mut scratch) = (vec![Vec::with_capacity(rows); inputs.len()], Scratch::default());
        for start in (0..rows).step_by(BLOCK_ROWS) {
            let block: Vec<Lanes> =
                inputs.iter().map(|values| std::array::from_fn(|lane| values[(start + lane).min(rows - 1)])).collect();
            let mut credits = vec![[0.0; BLOCK_ROWS]; inputs.len()];
            self.0.iter().for_each(|tree| explain_block(tree, &block, &mut scratch, &mut credits));
            all.iter_mut().zip(credits).for_each(|(all, credits)| all.extend(credits.iter().take(rows - start)));
        }
        all
    }
}
