//! The distinct names in a column, and where each stands.

use std::ops::Range;

use anyhow::Result;
use arrow::array::AsArray;
use arrow::compute::cast;
use arrow::datatypes::DataType;
use foldhash::HashMap;
use sensift_runtime::{Context, PART_ROWS, Pass, Table, parts};
use sensift_schemas::Stretches;
use serde::{Deserialize, Serialize};

/// Names that change more often than this, on average, are scattered.
const SHORTEST_STRETCHES: usize = 64;
/// So many stretches are always worth keeping.
const FEW_STRETCHES: usize = 1 << 16;

#[derive(Serialize, Deserialize)]
pub struct Tally {
    /// In the order in which they first stand, each with how often.
    pub names: Vec<(String, usize)>,
    /// Each as a position among the names and a length, unless the names are scattered.
    pub stretches: Option<Vec<(usize, usize)>>,
    pub has_blanks: bool,
    #[serde(skip)]
    places: HashMap<String, usize>,
    rows: usize,
}

impl Tally {
    fn new() -> Self {
        Self { names: Vec::new(), stretches: Some(Vec::new()), has_blanks: false, places: HashMap::default(), rows: 0 }
    }

    /// It gives up, and says none, once there are more than `most` names.
    pub fn of(table: &Table, position: usize, most: usize, context: &Context) -> Result<Option<Self>> {
        let mut total = Self::new();
        context.pass(table, &Tallying { position, most }, parts(0..table.len(), PART_ROWS).collect(), |part| {
            if total.names.len() <= most {
                total.merge(part);
            }
            Ok(())
        })?;
        Ok((total.names.len() <= most).then_some(total))
    }

    fn add(&mut self, name: &str, rows: usize) {
        let place = self.places.get(name).copied().unwrap_or_else(|| {
            self.places.insert(name.into(), self.names.len());
            self.names.push((name.into(), 0));
            self.names.len() - 1
        });
        (self.names[place].1, self.rows) = (self.names[place].1 + rows, self.rows + rows);
        match self.stretches.as_mut().map(|stretches| stretches.last_mut()) {
            Some(Some((last, length))) if *last == place => *length += rows,
            _ => self.stretches.iter_mut().for_each(|stretches| stretches.push((place, rows))),
        }
        // A fleet of short units has as many stretches as names.
        let most = FEW_STRETCHES.max(self.names.len()).max(self.rows / SHORTEST_STRETCHES);
        self.stretches.take_if(|stretches| stretches.len() > most);
    }

    fn merge(&mut self, next: Tally) {
        self.has_blanks |= next.has_blanks;
        match next.stretches {
            Some(stretches) => stretches.into_iter().for_each(|(place, rows)| self.add(&next.names[place].0, rows)),
            None => {
                self.stretches = None;
                next.names.iter().for_each(|(name, rows)| self.add(name, *rows));
            }
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Tallying {
    position: usize,
    most: usize,
}

impl Pass for Tallying {
    const KIND: &'static str = "tally";
    type Part = Range<usize>;
    type Output = Tally;

    fn width(&self, _: &Table) -> usize {
        1
    }

    fn run(&self, table: &Table, rows: Range<usize>) -> Result<Tally> {
        let mut tally = Tally::new();
        for chunk in table.read(vec![rows], &[self.position])? {
            let Stretches { values, lengths } = Stretches::of(&chunk?.columns[0])?;
            for (name, rows) in cast(&values, &DataType::Utf8)?.as_string::<i32>().iter().zip(lengths) {
                match name {
                    Some(name) => tally.add(name, rows),
                    None => tally.has_blanks = true,
                }
            }
            if tally.names.len() > self.most {
                break;
            }
        }
        Ok(tally)
    }
}
