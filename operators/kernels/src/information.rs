//! Mutual information, in nats.

use std::sync::{LazyLock, OnceLock};

use foldhash::HashMap;

use crate::quantiles::Bins;

/// `count ln count`, of which entropies are sums.
#[inline]
fn count_log_count(count: u64, table: &[f64]) -> f64 {
    table.get(count as usize).copied().unwrap_or_else(|| count as f64 * (count as f64).ln())
}

static SMALL_COUNTS: LazyLock<Vec<f64>> =
    LazyLock::new(|| (0..1024).map(|count| f64::from(count) * f64::from(count.max(1)).ln()).collect());

fn sum_of_count_logs(counts: &[u64]) -> f64 {
    let table = &SMALL_COUNTS[..];
    counts.iter().map(|&count| count_log_count(count, table)).sum()
}

/// The size of the correlation that gives normal variables this mutual information.
pub fn correlation(nats: f64) -> f64 {
    (-(-2.0 * nats).exp_m1()).sqrt()
}

/// What a table of counts shows about the two variables that index it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Dependence {
    pub nats: f64,
    pub count: f64,
    /// (rows - 1)(columns - 1), without the empty ones.
    pub freedom: f64,
}

/// What mutual information needs of one variable's counts.
#[derive(Clone, Copy)]
struct Margin {
    count: f64,
    count_logs: f64,
    freedom: f64,
}

impl Margin {
    fn of(counts: &[u64]) -> Self {
        let freedom = counts.iter().filter(|&&count| count > 0).count().saturating_sub(1) as f64;
        Self { count: counts.iter().sum::<u64>() as f64, count_logs: sum_of_count_logs(counts), freedom }
    }
}

impl Dependence {
    /// `cells` is the sum of `count ln count` over the cells.
    fn from_margins(cells: f64, rows: Margin, columns: Margin) -> Self {
        let (count, freedom) = (rows.count, rows.freedom * columns.freedom);
        let nats =
            if freedom > 0.0 { (cells - rows.count_logs - columns.count_logs) / count + count.ln() } else { 0.0 };
        Self { nats: nats.max(0.0), count, freedom }
    }

    pub fn of_table<const N: usize>(table: &[[u64; N]; N]) -> Self {
        let columns: [u64; N] = std::array::from_fn(|column| table.iter().map(|row| row[column]).sum());
        let rows = table.map(|row| row.iter().sum());
        Self::from_margins(sum_of_count_logs(table.as_flattened()), Margin::of(&rows), Margin::of(&columns))
    }

    /// `counts` has rows of `width` cells.
    pub fn of_counts(counts: &[u64], width: usize) -> Self {
        let rows: Vec<u64> = counts.chunks(width).map(|row| row.iter().sum()).collect();
        let columns: Vec<u64> = (0..width).map(|column| counts[column..].iter().step_by(width).sum()).collect();
        Self::from_margins(sum_of_count_logs(counts), Margin::of(&rows), Margin::of(&columns))
    }

    /// Less what independent variables show on average (the Miller-Madow correction).
    pub fn beyond_chance(&self) -> f64 {
        (self.nats - self.freedom / (2.0 * self.count.max(1.0))).max(0.0)
    }
}

/// Up to this many classes, and one for missing values, joint counts are quickest from a bit for each class and row.
const FEW_CLASSES: usize = 17;
/// Masks are padded to whole turns of the vector loop.
const PADDED_WORDS: usize = 32;
/// As many words of all the masks as stay in the nearest cache.
const BLOCK_WORDS: usize = 128;

/// For each class, which rows are of it.
type Masks = [Vec<u64>; FEW_CLASSES];

vectorised! {
    /// Without the rows that miss either value.
    fn joint_counts(first: &Masks, second: &Masks) -> [[u64; FEW_CLASSES - 1]; FEW_CLASSES - 1] {
        let (mut counts, words) = ([[0; FEW_CLASSES - 1]; FEW_CLASSES - 1], first[0].len());
        for start in (0..words).step_by(BLOCK_WORDS) {
            for (counts, first) in counts.iter_mut().zip(&first[1..]) {
                for (count, second) in counts.iter_mut().zip(&second[1..]) {
                    let mut shared = 0;
                    for (a, b) in first[start..words.min(start + BLOCK_WORDS)].iter().zip(&second[start..]) {
                        shared += u64::from((a & b).count_ones());
                    }
                    *count += shared;
                }
            }
        }
        counts
    }
}

/// A series as class numbers, in forms from which joint counts need no hashing.
pub struct Labels {
    /// Class 0 is for missing values.
    classes: Vec<u32>,
    counts: Vec<u64>,
    masks: OnceLock<Masks>,
    margin: Margin,
    groups: OnceLock<Groups>,
}

/// The rows that miss a value, and then those of each class that has several. A cell of one row adds no entropy.
struct Groups {
    rows: Vec<u32>,
    sizes: Vec<u32>,
}

impl Labels {
    /// The most rows that a series may have.
    pub const MOST_ROWS: usize = u32::MAX as usize - 1;

    /// Each distinct value is a class.
    pub fn distinct(values: &[f64]) -> Self {
        let mut known = HashMap::default();
        Self::new(values, |value| {
            let next = known.len() as u32;
            // Adding zero makes -0 and 0 one value.
            *known.entry((value + 0.0).to_bits()).or_insert(next)
        })
    }

    pub fn binned(values: &[f64], bins: &Bins) -> Self {
        Self::new(values, |value| bins.class(value) as u32)
    }

    fn new(values: &[f64], mut class: impl FnMut(f64) -> u32) -> Self {
        let classes: Vec<u32> = values.iter().map(|&value| if value.is_nan() { 0 } else { class(value) + 1 }).collect();
        let mut counts = vec![0; classes.iter().max().map_or(1, |&last| last as usize + 1)];
        classes.iter().for_each(|&class| counts[class as usize] += 1);
        Self { classes, margin: Margin::of(&counts[1..]), counts, masks: OnceLock::new(), groups: OnceLock::new() }
    }

    fn masks(&self) -> &Masks {
        self.masks.get_or_init(|| {
            let words = self.classes.len().div_ceil(64).next_multiple_of(PADDED_WORDS);
            let mut masks: Masks = std::array::from_fn(|_| vec![0; words]);
            self.classes
                .iter()
                .enumerate()
                .for_each(|(row, &class)| masks[class as usize][row / 64] |= 1 << (row % 64));
            masks
        })
    }

    fn groups(&self) -> &Groups {
        self.groups.get_or_init(|| {
            let size = |(class, &count): (usize, &u64)| if class == 0 || count > 1 { count as u32 } else { 0 };
            let sizes: Vec<u32> = self.counts.iter().enumerate().map(size).collect();
            let mut next: Vec<u32> =
                sizes.iter().scan(0, |end, size| Some(std::mem::replace(end, *end + size))).collect();
            let mut rows = vec![0; sizes.iter().sum::<u32>() as usize];
            for (row, &class) in self.classes.iter().enumerate().filter(|(_, class)| sizes[**class as usize] > 0) {
                rows[next[class as usize] as usize] = row as u32;
                next[class as usize] += 1;
            }
            Groups { rows, sizes: sizes[1..].iter().copied().filter(|&size| size > 0).collect() }
        })
    }

    /// Over the rows that `other` has too.
    fn margin_beside(&self, other: &Labels) -> Margin {
        if other.counts[0] == 0 {
            return self.margin;
        }
        let (mut counts, missing) = (self.counts.clone(), &other.groups().rows[..other.counts[0] as usize]);
        missing.iter().for_each(|&row| counts[self.classes[row as usize] as usize] -= 1);
        Margin::of(&counts[1..])
    }

    /// Over the rows that both series have.
    pub fn dependence(&self, other: &Labels) -> Dependence {
        if self.counts.len().max(other.counts.len()) <= FEW_CLASSES {
            return Dependence::of_table(&joint_counts(self.masks(), other.masks()));
        }
        // Few rows, and else few large groups, are the cheaper to walk.
        let effort = |labels: &Labels| labels.groups().rows.len() + 4 * labels.groups().sizes.len();
        if effort(self) > effort(other) {
            return other.dependence(self);
        }
        let (Groups { rows, sizes }, small_counts) = (self.groups(), &SMALL_COUNTS[..]);
        let met: Vec<u32> = rows[self.counts[0] as usize..].iter().map(|&row| other.classes[row as usize]).collect();
        let (mut joint, mut cells, mut rest) = (vec![0_u32; other.counts.len()], 0.0, &met[..]);
        for &size in sizes {
            let met;
            (met, rest) = rest.split_at(size as usize);
            met.iter().for_each(|&class| joint[class as usize] += 1);
            joint[0] = 0;
            let take = |count: &mut u32| count_log_count(std::mem::take(count).into(), small_counts);
            cells += if joint.len() < met.len() {
                joint.iter_mut().map(take).sum::<f64>()
            } else {
                met.iter().map(|&class| take(&mut joint[class as usize])).sum()
            };
        }
        Dependence::from_margins(cells, self.margin_beside(other), other.margin_beside(self))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn few_classes_and_many_give_the_entropy_of_a_series_with_itself() {
        for classes in [16, 17, 40] {
            let labels = Labels::distinct(&(0..classes * 500).map(|row| f64::from(row % classes)).collect::<Vec<_>>());
            assert!((labels.dependence(&labels).nats - f64::from(classes).ln()).abs() < 1e-12, "{classes}");
        }
    }

    #[test]
    fn blanks_leave_the_margins_of_many_classes() {
        let series = |blank: u32| (0..41).map(move |row| if row == blank { f64::NAN } else { row.into() }).collect();
        let [a, b]: [Vec<f64>; 2] = [series(3), series(7)];
        assert!((Labels::distinct(&a).dependence(&Labels::distinct(&b)).nats - 39_f64.ln()).abs() < 1e-12);
    }

    #[test]
    fn labels_give_the_value_worked_by_hand_and_skip_rows_with_a_blank() {
        let a = Labels::distinct(&[0.0, -0.0, 1.0, 1.0, f64::NAN, 1.0]);
        let b = Labels::distinct(&[5.0, 5.0, 5.0, 7.0, 9.0, f64::NAN]);
        let expected = 0.5 * (4.0_f64 / 3.0).ln() + 0.25 * (2.0_f64 / 3.0).ln() + 0.25 * 2.0_f64.ln();
        for dependence in [a.dependence(&b), b.dependence(&a), Dependence::of_table(&[[2, 0], [1, 1]])] {
            assert!((dependence.nats - expected).abs() < 1e-12);
            assert_eq!((dependence.count, dependence.freedom), (4.0, 1.0));
        }
    }
}
