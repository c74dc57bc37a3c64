//! How a column moves from each row to the next of its unit.

use anyhow::Result;
use arrow::datatypes::DataType;
use sensift_runtime::{Block, Context, Summary, Table};
use sensift_schemas::{Column, Role, counted};
use serde::{Deserialize, Serialize};

use super::Origins;

/// A clock may now and then be set back, or a file be out of place.
const MOST_BACKWARD_SHARE: f64 = 0.01;
const MOST_PIECES: usize = 1 << 20;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Steps {
    pub rises: usize,
    repeats: usize,
    falls: usize,
    falls_between_files: usize,
    pub timeless: usize,
}

impl Steps {
    /// `latest` is the time and file of the unit's last row that had a time.
    pub fn add(&mut self, latest: &mut Option<(f64, usize)>, time: f64, file: usize) {
        if time.is_nan() {
            self.timeless += 1;
        } else if let Some((before, its_file)) = latest.replace((time, file)) {
            self.rises += usize::from(time > before);
            self.repeats += usize::from(time == before);
            self.falls += usize::from(time < before && its_file == file);
            self.falls_between_files += usize::from(time < before && its_file != file);
        }
    }

    fn merge(&mut self, next: Steps) {
        self.rises += next.rises;
        self.repeats += next.repeats;
        self.falls += next.falls;
        self.falls_between_files += next.falls_between_files;
        self.timeless += next.timeless;
    }

    pub fn all_falls(&self) -> usize {
        self.falls + self.falls_between_files
    }

    pub fn is_in_order(&self) -> bool {
        self.all_falls() == 0
    }

    /// Whether the column mostly rises, and hardly ever falls within a file.
    pub fn looks_like_time(&self) -> bool {
        // A logger that stamps a burst of rows alike repeats its times, but a sensor that only rises is rare.
        self.rises > 0
            && 19 * self.rises >= self.repeats + self.timeless
            && self.falls as f64 <= MOST_BACKWARD_SHARE * self.rises as f64
    }

    /// For rows in their final order.
    pub fn report(&self, time: &str, context: &Context) {
        if self.repeats > 0 {
            let advice = if 2 * self.repeats > self.rises {
                "; if they are of several devices, name the `unit` (--unit), or `pivot` them"
            } else {
                ""
            };
            context.note(format!("Kept {} with a duplicate time in `{time}`{advice}.", counted(self.repeats, "row")));
        }
        if self.timeless > 0 {
            context.note(format!(
                "Kept {} with no time in `{time}`, each behind the row before it.",
                counted(self.timeless, "row")
            ));
        }
    }
}

/// A row that has a time.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Mark {
    pub position: usize,
    pub unit: usize,
    pub time: f64,
    pub file: usize,
}

/// A walk along a table whose segments are its units.
#[derive(Default, Serialize, Deserialize)]
pub struct Walk {
    pub steps: Steps,
    /// How often a unit goes on in another file.
    pub switches: usize,
    /// The files of the first such switch.
    pub first_switch: Option<[usize; 2]>,
    /// Where a unit or a file begins, up to [`MOST_PIECES`] of them.
    pieces: Vec<Mark>,
    last: Option<Mark>,
}

impl Walk {
    pub fn of(table: &Table, column: &str, origins: &Origins, context: &Context) -> Result<Self> {
        let (walking, numbers) = (Walking { starts: origins.starts.clone() }, table.schema().free_name("row"));
        let table = table.retain_columns(|it| it.name == column);
        let table = table.with_numbers_as(Column::new(&numbers, DataType::UInt64, Role::Internal))?;
        context.summarise(&table, &[column, &numbers], walking)
    }

    /// Where each unit's rows from one file begin, if those rows are in order and the files are not too many.
    pub fn ordered_pieces(&self) -> Option<&[Mark]> {
        (self.steps.falls + self.steps.timeless == 0 && self.pieces.len() < MOST_PIECES).then_some(&self.pieces)
    }

    #[inline]
    fn step_to(&mut self, mark: Mark) {
        let before = self.last.replace(mark).filter(|last| last.unit == mark.unit);
        self.steps.add(&mut before.map(|before| (before.time, before.file)), mark.time, mark.file);
        if before.is_none_or(|before| before.file != mark.file) {
            self.switches += usize::from(before.is_some());
            self.first_switch = self.first_switch.or(before.map(|before| [before.file, mark.file]));
            self.pieces.extend((self.pieces.len() < MOST_PIECES).then_some(mark));
        }
    }
}

/// Its columns are the one to walk along, and the rows' numbers.
#[derive(Serialize, Deserialize)]
pub struct Walking {
    /// The number of each file's first row.
    starts: Vec<usize>,
}

impl Summary for Walking {
    const KIND: &'static str = "walk";
    type State = Walk;

    fn update(&self, block: &Block) -> Walk {
        let (mut walk, mut file, mut its_rows) = (Walk::default(), 0, 0.0..0.0);
        for stretch in &block.stretches {
            for row in stretch.rows.clone() {
                let (time, number) = (block.columns[0][row], block.columns[1][row]);
                if !its_rows.contains(&number) {
                    file = self.starts.partition_point(|&start| start as f64 <= number).saturating_sub(1);
                    let start = |file: usize| self.starts.get(file).map(|&start| start as f64);
                    its_rows = start(file).unwrap_or(0.0)..start(file + 1).unwrap_or(f64::INFINITY);
                }
                if time.is_nan() {
                    walk.steps.timeless += 1;
                } else {
                    walk.step_to(Mark { position: block.offset + row, unit: stretch.number, time, file });
                }
            }
        }
        walk
    }

    fn merge(&self, walk: &mut Walk, next: Walk) {
        next.pieces.first().into_iter().for_each(|&first| walk.step_to(first));
        walk.steps.merge(next.steps);
        walk.pieces.extend(next.pieces.into_iter().skip(1).take(MOST_PIECES - walk.pieces.len()));
        walk.switches += next.switches;
        (walk.first_switch, walk.last) = (walk.first_switch.or(next.first_switch), next.last.or(walk.last));
    }
}
