//! The rows that `sift` works on, laid out so that a delay is only an offset.

use std::ops::Range;

use super::Reading;
use crate::moments::Moments;
use crate::quantiles::Bins;
use crate::sampling::thinned;

pub const LEAST_ROWS: usize = 16;
pub(super) const BINS: usize = 16;
/// The bins, and one for a missing value, rounded up so that a mask can stand in for a bounds check.
pub(super) const SLOTS: usize = 32;
/// A long table is sampled in pieces of this many neighbouring rows.
const PIECE_ROWS: usize = 512;
const MOST_BLOCKS: usize = 40;
const ROWS_A_BLOCK: usize = 20;
const ROWS_TO_LEARN_BINS: usize = 4096;

/// Pieces of the table, each after the rows that serve as its past. At a stretch's start, those repeat its first row.
pub struct Layout {
    /// The table's row for each position.
    rows: Vec<usize>,
    pub(super) look_back: usize,
    /// From `look_back` on: 1 where a row counts, and 0 where it is only the past or lacks a target.
    pub(super) mask: Vec<f64>,
    /// Like the mask, but rising through each block, where it sums to nothing.
    pub(super) ramps: Vec<f64>,
    pub counted: usize,
    /// Ranges of the mask with about equal counts, which are held out in turn.
    pub(super) blocks: Vec<Range<usize>>,
}

impl Layout {
    /// About `most_rows` of the rows in `stretches`, evenly spread. Rows count only where they are `usable`.
    pub fn new(stretches: &[Range<usize>], usable: &[bool], max_delay: usize, most_rows: usize) -> Self {
        let look_back = max_delay + 1;
        let cut = |stretch: &Range<usize>| {
            let Range { start: first, end } = *stretch;
            (first..end).step_by(PIECE_ROWS).map(move |start| (first, start..end.min(start + PIECE_ROWS)))
        };
        let pieces: Vec<(usize, Range<usize>)> =
            stretches.iter().flat_map(cut).filter(|(_, rows)| usable[rows.clone()].contains(&true)).collect();
        let total: usize = pieces.iter().map(|(_, rows)| rows.len()).sum();
        // Where targets are sparse, more rows are needed to count as many.
        let with_target =
            stretches.iter().flat_map(|stretch| &usable[stretch.clone()]).filter(|&&usable| usable).count();
        let kept = (pieces.len() * most_rows).div_ceil(with_target.max(total / 8).max(1)).min(pieces.len());
        let (mut rows, mut mask) = (Vec::new(), Vec::new());
        for (first, piece) in (0..kept).map(|place| pieces[place * pieces.len() / kept].clone()) {
            if piece.start == first || rows.last() != Some(&(piece.start - 1)) {
                rows.extend((1..=look_back).rev().map(|back| piece.start.saturating_sub(back).max(first)));
                mask.resize(rows.len(), 0.0);
            }
            mask.extend(usable[piece.clone()].iter().map(|&usable| f64::from(usable)));
            rows.extend(piece);
        }
        mask.drain(..look_back.min(mask.len()));
        let positions: Vec<usize> = (0..mask.len()).filter(|&position| mask[position] > 0.0).collect();
        let count = (positions.len() / ROWS_A_BLOCK).clamp(LEAST_ROWS / 2, MOST_BLOCKS);
        let edge = |block: usize| positions.get(block * positions.len() / count).copied().unwrap_or(mask.len());
        let blocks = (0..count).map(|block| edge(block)..edge(block + 1)).collect();
        let mut ramps = vec![0.0; mask.len()];
        for block in
            (0..count).map(|block| &positions[block * positions.len() / count..(block + 1) * positions.len() / count])
        {
            let middle = block.iter().sum::<usize>() as f64 / block.len() as f64;
            block.iter().for_each(|&position| ramps[position] = position as f64 - middle);
        }
        Self { rows, look_back, counted: positions.len(), mask, ramps, blocks }
    }

    /// A column of the table at the positions of the mask, standardised, and 0 where a row does not count.
    pub fn counted_values(&self, column: &[f64]) -> Vec<f64> {
        let values: Vec<f64> = self.rows[self.look_back..]
            .iter()
            .zip(&self.mask)
            .map(|(&row, &mask)| if mask > 0.0 { column[row] } else { f64::NAN })
            .collect();
        Moments::of(&values).standardise(&values)
    }

    pub fn sensor(&self, column: &[f64]) -> Sensor {
        let values: Vec<f64> = self.rows.iter().map(|&row| column[row]).collect();
        let sampled =
            thinned(0..values.len(), (values.len() / ROWS_TO_LEARN_BINS).max(1)).map(|position| values[position]);
        let bins = Bins::learn(sampled.collect(), BINS);
        // Spreading few classes over the bins keeps the quarters that crossing uses apart.
        let spread = BINS / (bins.edges.len() + 1);
        let bin = |&value: &f64| if value.is_nan() { BINS } else { bins.class(value) * spread } as u8;
        Sensor { bins: values.iter().map(bin).collect(), values: Moments::of(&values).standardise(&values) }
    }
}

/// At every position of the layout.
pub struct Sensor {
    /// Standardised.
    values: Vec<f64>,
    bins: Vec<u8>,
}

pub struct Sample {
    pub layout: Layout,
    pub sensors: Vec<Sensor>,
    /// The target's lags, from [`Layout::counted_values`].
    pub lags: Vec<Vec<f64>>,
}

impl Sample {
    pub(super) fn max_delay(&self) -> usize {
        self.layout.look_back - 1
    }

    fn positions(&self, delay: usize) -> Range<usize> {
        let start = self.layout.look_back - delay;
        start..start + self.layout.mask.len()
    }

    /// Lined up with the mask. The delay may be one past the longest.
    pub(super) fn values(&self, Reading { sensor, delay }: Reading) -> &[f64] {
        &self.sensors[sensor].values[self.positions(delay)]
    }

    pub(super) fn masked(&self, values: impl IntoIterator<Item = f64>) -> Vec<f64> {
        values.into_iter().zip(&self.layout.mask).map(|(value, mask)| value * mask).collect()
    }

    pub(super) fn column(&self, reading: Reading) -> Vec<f64> {
        self.masked(self.values(reading).iter().copied())
    }

    pub(super) fn bins(&self, Reading { sensor, delay }: Reading) -> &[u8] {
        &self.sensors[sensor].bins[self.positions(delay)]
    }

    /// The cell of a 4 x 4 table of two readings' quarters, or one more if either is missing.
    pub(super) fn crossed_bins(&self, first: Reading, second: Reading) -> Vec<u8> {
        let cell = |(&a, &b): (&u8, &u8)| if usize::from(a.max(b)) == BINS { BINS as u8 } else { a / 4 * 4 + b / 4 };
        self.bins(first).iter().zip(self.bins(second)).map(cell).collect()
    }
}
