//! Finds the leaf of many rows at once, as QuickScorer does (Lucchese and others, 2015).
//!
//! Number the leaves from left to right. A fork that sends a row right rules out the leaves to its left, whether or not
//! the row reaches that fork, and the row's leaf is the first that remains. So no step depends on another, or branches.

use std::ops::Range;

use super::{Fork, Tree};

/// Few enough rows that their bits stay in registers.
const BLOCK_ROWS: usize = 64;
/// With fewer rows than this left over, it is quicker to walk each down the trees than to fill a block.
const FEWEST_PADDED: usize = 6;
const WORD: usize = u64::BITS as usize;

#[derive(Clone, Debug)]
pub(super) struct Exits {
    /// The leaves' values, from left to right.
    values: Vec<f64>,
    /// For each word of leaves, the forks that can rule out any of them, and which.
    words: Vec<Vec<(Fork, u64)>>,
}

impl Exits {
    pub fn new(forks: &[Fork], leaves: &[f64]) -> Self {
        let mut sizes = vec![0; forks.len()];
        let size = |sizes: &[usize], child: i32| usize::try_from(child).map_or(1, |fork| sizes[fork]);
        for (at, fork) in forks.iter().enumerate().rev() {
            sizes[at] = (size(&sizes, fork.left) + size(&sizes, fork.right)).min(leaves.len());
        }
        let (mut firsts, mut values) = (vec![0; forks.len()], leaves.to_vec());
        let mut words = vec![Vec::new(); leaves.len().div_ceil(WORD)];
        for (at, fork) in forks.iter().enumerate() {
            let Range { start, end } = firsts[at]..(firsts[at] + size(&sizes, fork.left)).min(leaves.len() - 1);
            for (child, first) in [(fork.left, start), (fork.right, end)] {
                match usize::try_from(child) {
                    Ok(fork) => firsts[fork] = first,
                    Err(_) => values[first] = leaves[!child as usize],
                }
            }
            for (word, forks) in words.iter_mut().enumerate().take(end.div_ceil(WORD)).skip(start / WORD) {
                forks.push((
                    *fork,
                    (start..end).filter(|leaf| leaf / WORD == word).fold(0, |bits, leaf| bits | 1 << (leaf % WORD)),
                ));
            }
        }
        Self { values, words }
    }

    #[inline(always)]
    fn add<const ROWS: usize>(&self, inputs: &[&[f64]], start: usize, sums: &mut [f64; ROWS]) {
        let mut exits = [0; ROWS];
        for (word, forks) in self.words.iter().enumerate().rev() {
            let mut ruled_out = [0_u64; ROWS];
            for &(fork, bits) in forks {
                let values = &inputs[fork.input][start..start + ROWS];
                let mut rule_out = |fork: Fork| {
                    for row in 0..ROWS {
                        ruled_out[row] |= if fork.goes_left(values[row]) { 0 } else { bits };
                    }
                };
                // Settling this outside the loop over rows leaves one comparison in it.
                if fork.missing_goes_left {
                    rule_out(Fork { missing_goes_left: true, ..fork })
                } else {
                    rule_out(Fork { missing_goes_left: false, ..fork })
                }
            }
            for row in 0..ROWS {
                let first = ruled_out[row].trailing_ones() as usize;
                exits[row] = if first < WORD { word * WORD + first } else { exits[row] };
            }
        }
        sums.iter_mut().zip(exits).for_each(|(sum, exit)| *sum += self.values[exit]);
    }
}

vectorised! {
    fn add_blocks(trees: &[&Tree], inputs: &[&[f64]], blocks: &mut [[f64; BLOCK_ROWS]]) {
        for (block, sums) in blocks.iter_mut().enumerate() {
            for tree in trees {
                tree.exits.add(inputs, block * BLOCK_ROWS, sums);
            }
        }
    }
}

/// Each row's leaves are added in the trees' order, so its sum does not depend on the rows around it.
pub(super) fn add_trees(trees: &[&Tree], inputs: &[&[f64]], sums: &mut [f64]) {
    let (blocks, rest) = sums.as_chunks_mut::<BLOCK_ROWS>();
    add_blocks(trees, inputs, blocks);
    let rows = blocks.len() * BLOCK_ROWS..blocks.len() * BLOCK_ROWS + rest.len();
    if rest.len() < FEWEST_PADDED {
        for (row, sum) in rows.zip(rest) {
            let values: Vec<f64> = inputs.iter().map(|input| input[row]).collect();
            *sum = trees.iter().fold(*sum, |sum, tree| sum + tree.walk(&values));
        }
        return;
    }
    let pad = |values: &[f64]| std::array::from_fn(|row| values.get(row).copied().unwrap_or(0.0));
    let (padded, mut block): (Vec<[f64; BLOCK_ROWS]>, _) =
        (inputs.iter().map(|it| pad(&it[rows.clone()])).collect(), [pad(rest)]);
    add_blocks(trees, &padded.iter().map(|values| &values[..]).collect::<Vec<_>>(), &mut block);
    rest.copy_from_slice(&block[0][..rows.len()]);
}
