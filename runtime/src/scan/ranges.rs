//! Ranges of rows, laid end to end.

use std::ops::Range;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Ranges {
    starts: Vec<usize>,
    /// Where each range ends once they are laid end to end.
    ends: Vec<usize>,
}

impl FromIterator<Range<usize>> for Ranges {
    fn from_iter<I: IntoIterator<Item = Range<usize>>>(ranges: I) -> Self {
        let mut all = Self::default();
        for range in ranges {
            all.ends.push(all.rows() + range.len());
            all.starts.push(range.start);
        }
        all
    }
}

impl Ranges {
    /// For things with these lengths, whose rows each count from 0.
    pub fn of_lengths(lengths: impl IntoIterator<Item = usize>) -> Self {
        lengths.into_iter().map(|length| 0..length).collect()
    }

    pub fn rows(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    /// Which ranges the laid-out `rows` fall in, each with its own rows among them.
    pub fn locate(&self, rows: Range<usize>) -> impl Iterator<Item = (usize, Range<usize>)> + '_ {
        let first = self.ends.partition_point(|&end| end <= rows.start);
        let laid_start = |index: usize| index.checked_sub(1).map_or(0, |before| self.ends[before]);
        let own = move |index: usize| {
            let (laid, start) = (laid_start(index), self.starts[index]);
            (index, start + rows.start.max(laid) - laid..start + rows.end.min(self.ends[index]) - laid)
        };
        let overlapping = (first..self.ends.len()).take_while(move |&index| laid_start(index) < rows.end);
        overlapping.map(own).filter(|(_, rows)| !rows.is_empty())
    }

    pub fn resolve(&self, rows: Range<usize>) -> impl Iterator<Item = Range<usize>> + '_ {
        self.locate(rows).map(|(_, rows)| rows)
    }

    /// Like [`Ranges::locate`] for many, with neighbours that rise within one range gathered.
    pub fn group(&self, ranges: Vec<Range<usize>>) -> Vec<(usize, Vec<Range<usize>>)> {
        let mut groups: Vec<(usize, Vec<Range<usize>>)> = Vec::new();
        for (index, rows) in ranges.into_iter().flat_map(|range| self.locate(range)) {
            match groups.last_mut() {
                Some((last, own)) if *last == index && own[own.len() - 1].end <= rows.start => own.push(rows),
                _ => groups.push((index, vec![rows])),
            }
        }
        groups
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn laid_out_rows_lead_back_to_their_ranges() {
        let ranges: Ranges = [10..13, 5..5, 0..2, 20..24].into_iter().collect();
        assert_eq!(ranges.locate(2..7).collect::<Vec<_>>(), [(0, 12..13), (2, 0..2), (3, 20..22)]);
        assert_eq!(ranges.resolve(4..4).count(), 0);
        let grouped = Ranges::of_lengths([4, 4]).group(vec![0..1, 2..5, 7..8, 4..5]);
        assert_eq!(grouped[..2], [(0, vec![0..1, 2..4]), (1, vec![0..1, 3..4])]);
        assert_eq!(grouped.len(), 3);
    }
}
