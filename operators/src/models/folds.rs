//! Which rows fit a candidate, and which judge it.

use anyhow::{Result, ensure};
use sensift_kernels::sampling::thinned;
use sensift_runtime::Table;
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
    /// The last trains on every training row and validates on the validation rows, if there are any. Those before it
    /// lie within the training rows, so validation rows are never fitted.
    pub folds: Vec<Fold>,
}

fn unit_count(rows: &[Row]) -> usize {
    rows.chunk_by(|a, b| a.unit == b.unit).count()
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
    validation: Vec<Row>,
    holds_out_units: bool,
    has_inner_folds: bool,
}

impl Pool {
    pub fn of(data: &Table) -> Result<Self> {
        let (usable, runs) = (scored_rows(data)?, data.runs());
        let rows_of = |split: Split| -> Vec<Row> {
            let rows = runs
                .iter()
                .filter(|run| run.split == split)
                .flat_map(|run| run.rows.clone().map(|position| Row { position, unit: run.unit }));
            rows.filter(|row| usable[row.position]).collect()
        };
        let (training, validation) = (rows_of(Split::Train), rows_of(Split::Validation));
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
        Ok(Self { training, validation, holds_out_units, has_inner_folds: is_small || lacks_a_class })
    }

    fn fold(&self, training: &[Row], validation: &[Row]) -> Result<Folds> {
        let mut folds = match (self.has_inner_folds, self.holds_out_units) {
            (false, _) => Vec::new(),
            (true, true) => grouped_folds(training),
            (true, false) => forward_folds(training),
        };
        folds.retain(|fold| !fold.train.is_empty() && !fold.validation.is_empty());
        ensure!(folds.len() + validation.len() > 0, "the units are too short to hold out rows for choosing a model");
        folds.push(Fold {
            train: (0..training.len()).collect(),
            validation: (training.len()..training.len() + validation.len()).collect(),
        });
        Ok(Folds {
            rows: training.iter().chain(validation).map(|row| row.position).collect(),
            training_rows: training.len(),
            folds,
        })
    }

    pub fn whole(&self) -> Result<Folds> {
        self.fold(&self.training, &self.validation)
    }

    /// From one to two times `rows` of the training rows and of the validation rows, if that is fewer than all.
    pub fn sample(&self, rows: usize) -> Result<Option<Folds>> {
        let sample =
            |all: &[Row]| thinned(0..all.len(), (all.len() / rows).max(1)).map(|row| all[row]).collect::<Vec<_>>();
        (self.training.len() >= 2 * rows)
            .then(|| self.fold(&sample(&self.training), &sample(&self.validation)))
            .transpose()
    }
}

impl Folds {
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
