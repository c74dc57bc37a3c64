//! Path-dependent TreeSHAP, by quadrature.
//!
//! Let `z` be the share of the training rows that a path's forks on one input let through, and `o` be 1 if they let
//! this row through and 0 if not. Shapley's weights are Beta integrals, so a leaf of value `v` gives input `i`
//! `v (o_i - z_i) ∫ Π_{j≠i} (z_j (1 - t) + o_j t) dt` over t from 0 to 1. That is a polynomial, which a few
//! Gauss-Legendre points integrate exactly, and at each point one pass down the tree and one up serve all leaves.

use super::{Forest, Tree};

const BLOCK_ROWS: usize = 32;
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
    /// `o` after it.
    through: Vec<Lanes>,
    /// The path's product on the way down, and the sum over the leaves below on the way up.
    values: Vec<Lanes>,
}

const ONES: Lanes = [1.0; BLOCK_ROWS];

/// The one of `values` for each row's case. `o` is 0 or 1, so this chooses without branching.
#[inline(always)]
fn by_case([passed, stopped, gone]: [f64; 3], before: &Lanes, after: &Lanes) -> Lanes {
    let mut chosen = [0.0; BLOCK_ROWS];
    for row in 0..BLOCK_ROWS {
        chosen[row] = after[row] * passed + (before[row] - after[row]) * stopped + (1.0 - before[row]) * gone;
    }
    chosen
}

#[inline(always)]
fn combine(a: &Lanes, b: &Lanes, operation: impl Fn(f64, f64) -> f64) -> Lanes {
    let mut combined = [0.0; BLOCK_ROWS];
    for row in 0..BLOCK_ROWS {
        combined[row] = operation(a[row], b[row]);
    }
    combined
}

vectorised! {
    fn explain_block(prepared: &Prepared, inputs: &[Lanes], scratch: &mut Scratch, credits: &mut [Lanes]) {
        let (Prepared { tree, edges, steps }, Scratch { through, values }) = (prepared, scratch);
        through.resize(edges.len(), ONES);
        values.resize(edges.len(), ONES);
        for (at, edge) in edges.iter().enumerate() {
            let (fork, before) = (tree.forks[at / 2], edge.earlier.map_or(&ONES, |earlier| &through[earlier]));
            through[at] = combine(&inputs[fork.input], before, |x, before| if fork.goes_left(x) == (at % 2 == 0) { before } else { 0.0 });
        }
        let before = |edge: &Edge| edge.earlier.map_or(&ONES, |earlier| &through[earlier]);
        for steps in steps.chunks(edges.len().max(1)) {
            for (at, (edge, step)) in edges.iter().zip(steps).enumerate() {
                let factors = by_case(step.factors, before(edge), &through[at]);
                values[at] = combine(edge.above.map_or(&ONES, |above| &values[above]), &factors, |above, factor| above * factor);
            }
            for (at, (edge, &Step { credits: [passed, stopped], .. })) in edges.iter().zip(steps).enumerate().rev() {
                let sums = match usize::try_from(edge.child) {
                    Ok(child) => combine(&values[2 * child], &values[2 * child + 1], |left, right| left + right),
                    Err(_) => combine(&values[at], &[tree.leaves[!edge.child as usize]; BLOCK_ROWS], |product, leaf| product * leaf),
                };
                let parts = combine(&sums, &by_case([passed, stopped, 0.0], before(edge), &through[at]), |sum, share| sum * share);
                let credits = &mut credits[tree.forks[at / 2].input];
                (*credits, values[at]) = (combine(credits, &parts, |credit, part| credit + part), sums);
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
