//! Which rows fit a candidate, which judge it, and which calibrate its intervals.

use anyhow::{Result, ensure};
use sensift_kernels::sampling::thinned;
use sensift_runtime::{Mistakes, Run, Table};
use sensift_schemas::Split;

use super::inputs::scored_rows;

const LEAST_TRAINING_ROWS: usize = 10;
/// Validation rows judge alone only if there are this many, and, where whole units are held out, this many units.
const ENOUGH_ROWS: usize = 4000;
const ENOUGH_UNITS: usize = 20;
/// Where in each unit's training rows the forward folds validate: from each share to the next.
const FORWARD_SHARES: [f64; 4] = [0.55, 0.7, 0.85, 1.0];
const GROUPED_FOLDS: usize = 3;
/// The losses of all folds are summed into about this many blocks, which tests of significance compare.
const BLOCKS: usize = 20;
/// About how many training rows show how a model's errors vary with its predictions.
const SHAPE_ROWS: usize = 4000;

/// What a node asks of the rows.
#[derive(Clone, Copy, Debug)]
pub struct Usage {
    /// Only this many of each unit's latest rows are fitted.
    pub window: Option<usize>,
    /// Whether validation rows are kept from every choice, to calibrate intervals.
    pub calibrates: bool,
}

pub fn check_window(window: Option<usize>, mistakes: &mut Mistakes) {
    if window.is_some_and(|rows| rows < LEAST_TRAINING_ROWS) {
        mistakes.add("window", format!("`window` must be at least {LEAST_TRAINING_ROWS} rows"));
    }
}

/// A row that has a target.
#[derive(Clone, Copy)]
struct Row {
    position: usize,
    unit: u32,
}

/// Positions among the rows of [`Folds`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fold {
    pub train: Vec<usize>,
    pub validation: Vec<usize>,
}

#[derive(Debug)]
pub struct Folds {
    /// Positions in the table: the training rows, then the validation rows. Test rows are not here.
    pub rows: Vec<usize>,
    pub training_rows: usize,
    /// If any validation rows choose, the last trains on every training row and validates on them. The others lie within
    /// the training rows, so validation rows are never fitted.
    pub folds: Vec<Fold>,
}

fn unit_count(rows: &[Row]) -> usize {
    rows.chunk_by(|a, b| a.unit == b.unit).count()
}

/// The `usable` rows of the runs that pass, and of those the latest `window` of each unit.
fn rows_of(runs: &[Run], usable: &[bool], window: Option<usize>, passes: impl Fn(&Run) -> bool) -> Vec<Row> {
    let rows_in = |run: &Run| run.rows.clone().zip(std::iter::repeat(run.unit));
    let rows = runs.iter().filter(|run| passes(run)).flat_map(rows_in).map(|(position, unit)| Row { position, unit });
    let rows: Vec<Row> = rows.filter(|row| usable[row.position]).collect();
    let Some(window) = window else { return rows };
    rows.chunk_by(|a, b| a.unit == b.unit)
        .flat_map(|unit| &unit[unit.len().saturating_sub(window)..])
        .copied()
        .collect()
}

/// Every other unit, or every other block of neighbouring rows, and the rest. Both halves then span all conditions.
fn halves(rows: &[Row], by_unit: bool) -> (Vec<Row>, Vec<Row>) {
    let pieces: Vec<&[Row]> = if by_unit {
        rows.chunk_by(|a, b| a.unit == b.unit).collect()
    } else {
        rows.chunks(rows.len().div_ceil(BLOCKS).max(1)).collect()
    };
    let half = |first| pieces.iter().skip(first).step_by(2).flat_map(|piece| piece.iter().copied()).collect();
    (half(0), half(1))
}

/// From one to two times `count` of `rows`, or all if they are fewer.
fn sampled(rows: &[Row], count: usize) -> Vec<Row> {
    thinned(0..rows.len(), (rows.len() / count).max(1)).map(|row| rows[row]).collect()
}

fn forward_folds(training: &[Row]) -> Vec<Fold> {
    let fold = |shares: &[f64]| {
        let (mut fold, mut first) = (Fold::default(), 0);
        for unit in training.chunk_by(|a, b| a.unit == b.unit) {
            let [start, end] = [shares[0], shares[1]].map(|share| first + (share * unit.len() as f64).ceil() as usize);
            fold.train.extend(first..start);
            fold.validation.extend(start..end);
            first += unit.len();
        }
        fold
    };
    FORWARD_SHARES.windows(2).map(fold).collect()
}

fn grouped_folds(training: &[Row]) -> Vec<Fold> {
    let units = training.chunk_by(|a, b| a.unit == b.unit).enumerate();
    let groups: Vec<usize> =
        units.flat_map(|(place, unit)| std::iter::repeat_n(place % GROUPED_FOLDS, unit.len())).collect();
    let fold = |group: usize| {
        let (validation, train) = (0..training.len()).partition(|&row| groups[row] == group);
        Fold { train, validation }
    };
    (0..GROUPED_FOLDS).map(fold).collect()
}

/// The rows that a model may be fitted to or judged on, and how they are to be folded.
pub struct Pool {
    training: Vec<Row>,
    /// The validation rows that choose.
    validation: Vec<Row>,
    /// Those that do not.
    calibration: Vec<Row>,
    holds_out_units: bool,
    has_inner_folds: bool,
}

impl Pool {
    pub fn of(data: &Table, usage: Usage) -> Result<Self> {
        let (usable, runs) = (scored_rows(data)?, data.runs());
        let training = rows_of(&runs, &usable, usage.window, |run| run.split == Split::Train);
        let validation = rows_of(&runs, &usable, None, |run| run.split == Split::Validation);
        ensure!(
            training.len() >= LEAST_TRAINING_ROWS,
            "a model needs at least {LEAST_TRAINING_ROWS} training rows that have the target and its lags, and there are {}",
            training.len()
        );
        let target = data.schema().target().map_err(anyhow::Error::msg)?;
        let codes = if target.classes.is_empty() { Vec::new() } else { data.values(&target.name)? };
        let has = |rows: &[Row], class: usize| rows.iter().any(|row| codes[row.position] == class as f64);
        let lacks_a_class = (0..target.classes.len()).any(|class| has(&training, class) && !has(&validation, class));
        let holds_out_units = unit_count(&training) >= GROUPED_FOLDS
            && runs.windows(2).all(|pair| pair[0].unit != pair[1].unit || pair[0].split == pair[1].split);
        let is_small = validation.len() < ENOUGH_ROWS || (holds_out_units && unit_count(&validation) < ENOUGH_UNITS);
        let has_inner_folds = is_small || lacks_a_class;
        let mut pool = Self { training, validation, calibration: Vec::new(), holds_out_units, has_inner_folds };
        if usage.calibrates && target.classes.is_empty() {
            // Few validation rows cannot do both jobs, and the folds within the training rows can choose without them.
            (pool.validation, pool.calibration) = if pool.inner_folds(&pool.training).is_empty() {
                halves(&pool.validation, holds_out_units)
            } else {
                (Vec::new(), std::mem::take(&mut pool.validation))
            };
        }
        Ok(pool)
    }

    fn inner_folds(&self, training: &[Row]) -> Vec<Fold> {
        let mut folds = match (self.has_inner_folds, self.holds_out_units) {
            (false, _) => Vec::new(),
            (true, true) => grouped_folds(training),
            (true, false) => forward_folds(training),
        };
        folds.retain(|fold| !fold.train.is_empty() && !fold.validation.is_empty());
        folds
    }

    fn fold(&self, training: &[Row], validation: &[Row]) -> Result<Folds> {
        let (inner, mut folds) = (self.inner_folds(training), Folds::single(training, validation));
        ensure!(inner.len() + validation.len() > 0, "the units are too short to hold out rows for choosing a model");
        folds.folds.retain(|fold| !fold.validation.is_empty());
        folds.folds.splice(..0, inner);
        Ok(folds)
    }

    pub fn whole(&self) -> Result<Folds> {
        self.fold(&self.training, &self.validation)
    }

    /// From one to two times `rows` of the training rows and of the validation rows, if that is fewer than all.
    pub fn sample(&self, rows: usize) -> Result<Option<Folds>> {
        (self.training.len() >= 2 * rows)
            .then(|| self.fold(&sampled(&self.training, rows), &sampled(&self.validation, rows)))
            .transpose()
    }

    pub fn calibration_rows(&self) -> usize {
        self.calibration.len()
    }

    /// Some training rows, then the rows that calibrate.
    pub fn for_calibration(&self) -> Folds {
        Folds::single(&sampled(&self.training, SHAPE_ROWS), &self.calibration)
    }
}

impl Folds {
    fn single(training: &[Row], validation: &[Row]) -> Self {
        let (edge, end) = (training.len(), training.len() + validation.len());
        Self {
            rows: training.iter().chain(validation).map(|row| row.position).collect(),
            training_rows: edge,
            folds: vec![Fold { train: (0..edge).collect(), validation: (edge..end).collect() }],
        }
    }

    /// For a refit, in which validation and test rows train too.
    pub fn of_every_split(data: &Table, window: Option<usize>) -> Result<Self> {
        Ok(Self::single(&rows_of(&data.runs(), &scored_rows(data)?, window, |_| true), &[]))
    }

    pub fn last_trains_on_all(&self) -> bool {
        self.folds.last().is_some_and(|fold| fold.train.len() == self.training_rows)
    }

    pub fn blocks_a_fold(&self) -> usize {
        BLOCKS.div_ceil(self.folds.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(units: &[u32]) -> Vec<Row> {
        units.iter().enumerate().map(|(position, &unit)| Row { position, unit }).collect()
    }

    #[test]
    fn forward_folds_validate_after_they_train_in_every_unit() {
        let folds = forward_folds(&rows(&[[0; 10], [1; 10]].concat()));
        assert_eq!(folds[1], Fold { train: (0..7).chain(10..17).collect(), validation: vec![7, 8, 17, 18] });
    }

    #[test]
    fn grouped_folds_keep_units_whole() {
        let folds = grouped_folds(&rows(&[4, 4, 7, 8, 8, 9]));
        assert_eq!(folds[0], Fold { train: vec![2, 3, 4], validation: vec![0, 1, 5] });
    }
}
