//! A CART classification tree, split by Gini impurity. Of equal splits, it takes the first.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Node {
    /// The share of each class.
    Leaf(Vec<f64>),
    /// The left child is the next node.
    Fork { input: usize, threshold: f64, right: usize },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DecisionTree {
    classes: usize,
    nodes: Vec<Node>,
}

struct Grower<'a> {
    inputs: &'a [Vec<f64>],
    labels: &'a [usize],
    min_rows: usize,
    tree: DecisionTree,
}

impl Grower<'_> {
    /// The input and threshold that leave the purest sides. `orders` has the node's rows, sorted by each input.
    fn best_fork(&self, orders: &[Vec<usize>], counts: &[f64]) -> Option<(usize, f64)> {
        let (mut best, mut best_purity) = (None, f64::MIN);
        for (input, (values, order)) in self.inputs.iter().zip(orders).enumerate() {
            let (mut left, mut right) = (vec![0.0; counts.len()], counts.to_vec());
            let (mut left_squares, mut right_squares) = (0.0, crate::vectors::dot(counts, counts));
            for (pair, size) in order.windows(2).zip(1..) {
                let class = self.labels[pair[0]];
                (left_squares, right_squares) =
                    (left_squares + 2.0 * left[class] + 1.0, right_squares - 2.0 * right[class] + 1.0);
                (left[class], right[class]) = (left[class] + 1.0, right[class] - 1.0);
                let purity = left_squares / size as f64 + right_squares / (order.len() - size) as f64;
                let (below, above) = (values[pair[0]], values[pair[1]]);
                if purity > best_purity && below < above && size.min(order.len() - size) >= self.min_rows {
                    (best, best_purity) = (Some((input, below.midpoint(above).min(above.next_down()))), purity);
                }
            }
        }
        best
    }

    fn grow(&mut self, orders: Vec<Vec<usize>>, depth: usize) {
        let (mut counts, rows) = (vec![0.0; self.tree.classes], orders[0].len() as f64);
        orders[0].iter().for_each(|&row| counts[self.labels[row]] += 1.0);
        let here = self.tree.nodes.len();
        self.tree.nodes.push(Node::Leaf(counts.iter().map(|count| count / rows).collect()));
        let Some((input, threshold)) =
            (depth > 0 && !counts.contains(&rows)).then(|| self.best_fork(&orders, &counts)).flatten()
        else {
            return;
        };
        let (left, right) = orders
            .into_iter()
            .map(|order| order.into_iter().partition(|&row| self.inputs[input][row] <= threshold))
            .unzip();
        self.grow(left, depth - 1);
        self.tree.nodes[here] = Node::Fork { input, threshold, right: self.tree.nodes.len() };
        self.grow(right, depth - 1);
    }
}

impl DecisionTree {
    /// There is at least one input and one row. Each leaf has at least `min_rows`.
    pub fn fit(inputs: &[Vec<f64>], labels: &[usize], classes: usize, depth: usize, min_rows: usize) -> Self {
        let order = |values: &Vec<f64>| {
            let mut rows: Vec<usize> = (0..labels.len()).collect();
            rows.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
            rows
        };
        let mut grower = Grower { inputs, labels, min_rows, tree: Self { classes, nodes: Vec::new() } };
        grower.grow(inputs.iter().map(order).collect(), depth);
        grower.tree
    }

    fn leaf(&self, inputs: &[Vec<f64>], row: usize) -> &[f64] {
        let mut at = 0;
        loop {
            match &self.nodes[at] {
                Node::Leaf(shares) => return shares,
                Node::Fork { input, threshold, right } => {
                    at = if inputs[*input][row] <= *threshold { at + 1 } else { *right }
                }
            }
        }
    }

    /// For each class, its share of the leaf that each row reaches.
    pub fn shares(&self, inputs: &[Vec<f64>], rows: usize) -> Vec<Vec<f64>> {
        let leaves: Vec<&[f64]> = (0..rows).map(|row| self.leaf(inputs, row)).collect();
        (0..self.classes).map(|class| leaves.iter().map(|shares| shares[class]).collect()).collect()
    }
}
