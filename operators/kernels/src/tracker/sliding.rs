//! The tracker over the latest rows of a stream: the batch counts, made a block at a time and summed over a window.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

use super::{Counts, Finding, MOST_COMPARED, SPANS, Thresholds, Tracker, steps};

/// The window moves on, and is ranked, this many times in its own length.
const BLOCKS: usize = 10;

/// Rows of one unit with no gap. Those before `start` were counted in an earlier block.
#[derive(Clone, Serialize, Deserialize)]
struct Piece {
    series: Vec<Vec<f64>>,
    start: usize,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Sliding {
    /// It has no thresholds during the warm-up.
    tracker: Tracker,
    series: usize,
    block_rows: usize,
    warm_up_blocks: usize,
    /// Each unit's latest piece.
    open: BTreeMap<usize, Piece>,
    /// The pieces of this block that a gap has ended.
    ended: Vec<Piece>,
    rows_in_block: usize,
    /// The blocks that wait for thresholds.
    held: Vec<Vec<Piece>>,
    window: VecDeque<Counts>,
}

impl Piece {
    fn rows(&self) -> std::ops::Range<usize> {
        0..self.series[0].len()
    }
}

impl Sliding {
    /// Series 0 is the target. The `window` and the `warm_up` are in rows, and are rounded up to whole blocks.
    pub fn new(series: usize, max_delay: usize, window: usize, warm_up: usize) -> Self {
        let tracker =
            Tracker { spans: SPANS.into(), max_delay, thresholds: Vec::new(), pairs: series - 1 <= MOST_COMPARED };
        let block_rows = window.div_ceil(BLOCKS).max(1);
        let (open, ended, held, window) = Default::default();
        Self {
            tracker,
            series,
            block_rows,
            warm_up_blocks: warm_up.div_ceil(block_rows),
            open,
            ended,
            rows_in_block: 0,
            held,
            window,
        }
    }

    /// The next row of `unit` follows a gap.
    pub fn cut(&mut self, unit: usize) {
        self.ended.extend(self.open.remove(&unit).filter(|piece| piece.start < piece.rows().end));
    }

    /// Takes rows of `unit` up to the end of the block, and returns how many, with the ranking if that is due.
    pub fn push(&mut self, unit: usize, series: &[&[f64]]) -> (usize, Option<Vec<Finding>>) {
        let taken = series[0].len().min(self.block_rows - self.rows_in_block);
        let piece = self.open.entry(unit).or_insert_with(|| Piece { series: vec![Vec::new(); series.len()], start: 0 });
        piece.series.iter_mut().zip(series).for_each(|(values, more)| values.extend(&more[..taken]));
        self.rows_in_block += taken;
        let is_due = self.held.len() + 1 >= self.warm_up_blocks || !self.tracker.thresholds.is_empty();
        match self.rows_in_block == self.block_rows {
            true if is_due => return (taken, Some(self.rank_now())),
            true => self.close_block(),
            false => {}
        }
        (taken, None)
    }

    fn close_block(&mut self) {
        let (mut pieces, look_back) = (std::mem::take(&mut self.ended), self.tracker.look_back());
        for piece in self.open.values_mut().filter(|piece| piece.start < piece.rows().end) {
            let start = look_back.min(piece.rows().end);
            let series = piece.series.iter().map(|values| values[values.len() - start..].to_vec()).collect();
            pieces.push(std::mem::replace(piece, Piece { series, start }));
        }
        self.held.push(pieces);
        self.rows_in_block = 0;
    }

    fn learn(&self, series: usize, span: usize) -> Thresholds {
        let counted = |piece: &Piece| steps(&piece.series[series], &[piece.rows()], span).split_off(piece.start);
        Thresholds::learn(&self.held.iter().flatten().flat_map(counted).collect::<Vec<_>>())
    }

    /// Closes the block, learns the thresholds if there are none yet, and ranks the window.
    pub fn rank_now(&mut self) -> Vec<Finding> {
        self.close_block();
        if self.tracker.thresholds.is_empty() {
            let of_series = |series| self.tracker.spans.iter().map(|&span| self.learn(series, span)).collect();
            self.tracker.thresholds = (0..self.series).map(of_series).collect();
        }
        let sum = |mut sum: Counts, next: Counts| {
            sum.merge(next);
            sum
        };
        for pieces in self.held.drain(..) {
            let counts = pieces.iter().map(|piece| self.tracker.count(&piece.series, &[piece.rows()], piece.start));
            self.window.extend(counts.reduce(sum));
            self.window.drain(..self.window.len().saturating_sub(BLOCKS));
        }
        self.window.iter().cloned().reduce(sum).map_or(Vec::new(), |counts| self.tracker.rank(&counts))
    }
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;

    #[test]
    fn the_window_ranks_as_one_pass_over_its_rows_does() {
        let mut random = crate::sampling::generator(1, 0);
        let mut series: Vec<Vec<f64>> = (0..3).map(|_| (0..3000).map(|_| random.random()).collect()).collect();
        series[0] = (0..3000).map(|row: usize| series[0][row] + series[2][row.saturating_sub(4)]).collect();
        let (mut sliding, mut ranking, mut row) = (Sliding::new(3, 8, 1000, 500), Vec::new(), 0);
        while row < 3000 {
            let (taken, found) =
                sliding.push(0, &series.iter().map(|it| &it[row..3000.min(row + 37)]).collect::<Vec<_>>());
            (row, ranking) = (row + taken, found.unwrap_or(ranking));
        }
        let whole = sliding.tracker.count(&series, std::slice::from_ref(&(0..3000)), 2000);
        assert_eq!(format!("{ranking:?}"), format!("{:?}", sliding.tracker.rank(&whole)));
        assert_eq!((ranking[0].sensor, ranking[0].delay), (1, 4));
    }
}
