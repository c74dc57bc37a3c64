//! Predicts from LightGBM's trees, many rows at a time.

mod exits;
mod shap;

use std::ops::Range;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use exits::{Exits, add_trees};
pub use shap::Explainer;

#[derive(Clone, Copy, Debug)]
struct Fork {
    input: usize,
    threshold: f64,
    missing_goes_left: bool,
    /// A fork's position, which is always later than its parent's, or the complement of a leaf's.
    left: i32,
    right: i32,
    /// How many training rows reached it.
    rows: f64,
}

impl Fork {
    #[inline(always)]
    fn goes_left(&self, x: f64) -> bool {
        (x <= self.threshold) | (self.missing_goes_left & x.is_nan())
    }
}

#[derive(Clone, Debug)]
struct Tree {
    forks: Vec<Fork>,
    leaves: Vec<f64>,
    leaf_rows: Vec<f64>,
    exits: Exits,
}

/// A LightGBM model. It is saved as LightGBM's own text.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Forest {
    text: String,
    /// The trees of a round take turns among this many outputs.
    outputs: usize,
    trees: Vec<Tree>,
}

fn field<T: FromStr>(section: &str, key: &str) -> Result<Vec<T>, String> {
    let line = section.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('='));
    let values = line.and_then(|line| line.split_ascii_whitespace().map(|value| value.parse().ok()).collect());
    values.ok_or_else(|| format!("the LightGBM model has no usable `{key}`"))
}

impl Tree {
    /// The value of the leaf that one row reaches.
    fn walk(&self, row: &[f64]) -> f64 {
        let mut at = if self.forks.is_empty() { !0 } else { 0 };
        while let Some(fork) = usize::try_from(at).ok().map(|at| &self.forks[at]) {
            at = if fork.goes_left(row[fork.input]) { fork.left } else { fork.right };
        }
        self.leaves[!at as usize]
    }

    fn parse(section: &str) -> Result<Self, String> {
        const DEFAULT_LEFT: u8 = 0b10;
        const NAN_IS_MISSING: u8 = 0b1000;
        let leaves: Vec<f64> = field(section, "leaf_value")?;
        let (inputs, thresholds) = (field::<usize>(section, "split_feature")?, field::<f64>(section, "threshold")?);
        let (lefts, rights) = (field::<i32>(section, "left_child")?, field::<i32>(section, "right_child")?);
        let kinds: Vec<u8> = field(section, "decision_type")?;
        let (fork_rows, mut leaf_rows) =
            (field::<f64>(section, "internal_count")?, field::<f64>(section, "leaf_count")?);
        leaf_rows.resize(leaves.len(), 0.0);
        let fork = |at: usize| {
            let (threshold, kind) = (*thresholds.get(at)?, *kinds.get(at)?);
            let child = |children: &[i32]| {
                children.get(at).copied().filter(|&child| {
                    if child < 0 {
                        (!child as usize) < leaves.len()
                    } else {
                        (at + 1..leaves.len() - 1).contains(&(child as usize))
                    }
                })
            };
            // A fork that met no missing value in training reads one as zero.
            let missing_goes_left =
                if kind & NAN_IS_MISSING == 0 { 0.0 <= threshold } else { kind & DEFAULT_LEFT != 0 };
            let is_plain = kind & !(DEFAULT_LEFT | NAN_IS_MISSING) == 0;
            is_plain.then_some(Fork {
                input: *inputs.get(at)?,
                threshold,
                missing_goes_left,
                left: child(&lefts)?,
                right: child(&rights)?,
                rows: *fork_rows.get(at)?,
            })
        };
        let forks: Option<Vec<Fork>> = leaves.len().checked_sub(1).and_then(|count| (0..count).map(fork).collect());
        let forks = forks.ok_or("the LightGBM model has a tree that is damaged or of an unknown kind")?;
        Ok(Self { exits: Exits::new(&forks, &leaves), forks, leaves, leaf_rows })
    }
}

impl TryFrom<String> for Forest {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let mut sections = text.split("\nTree=");
        let outputs = field(sections.next().unwrap_or_default(), "num_tree_per_iteration")?
            .first()
            .map_or(1, |&count: &usize| count.max(1));
        let trees = sections.map(Tree::parse).collect::<Result<_, _>>()?;
        Ok(Self { text, outputs, trees })
    }
}

impl From<Forest> for String {
    fn from(forest: Forest) -> String {
        forest.text
    }
}

impl Forest {
    pub fn rounds(&self) -> usize {
        self.trees.len() / self.outputs
    }

    /// Adds what `rounds` contribute to the raw `scores` of each output, from a slice for each input.
    pub fn add(&self, rounds: Range<usize>, inputs: &[&[f64]], scores: &mut [Vec<f64>]) {
        let rounds = || self.trees.chunks_exact(self.outputs).take(rounds.end).skip(rounds.start);
        for (output, sums) in scores.iter_mut().enumerate() {
            add_trees(&rounds().map(|trees| &trees[output]).collect::<Vec<_>>(), inputs, sums);
        }
    }

    /// Only the rounds that read any of `inputs`, and their share of all. It is for predicting, not for saving.
    pub fn reading(&self, inputs: &[usize]) -> (Self, f64) {
        let reads =
            |round: &&[Tree]| round.iter().flat_map(|tree| &tree.forks).any(|fork| inputs.contains(&fork.input));
        let trees: Vec<Tree> = self.trees.chunks_exact(self.outputs).filter(reads).flatten().cloned().collect();
        let share = trees.len() as f64 / self.trees.len().max(1) as f64;
        (Self { text: String::new(), outputs: self.outputs, trees }, share)
    }

    /// The raw score of each output for each of `rows` rows.
    pub fn predict(&self, inputs: &[&[f64]], rows: usize) -> Vec<Vec<f64>> {
        let mut scores = vec![vec![0.0; rows]; self.outputs];
        self.add(0..self.rounds(), inputs, &mut scores);
        scores
    }
}
