//! Whether the day, the month or the year comes first, as far as a column shows.

use super::time::Date;
use crate::DateOrder::{self, Dmy, Mdy, Ymd};

const ORDERS: [DateOrder; 3] = [Dmy, Mdy, Ymd];

#[derive(Clone, Debug, Default)]
pub struct DateEvidence {
    /// For each of `ORDERS`, how many dates speak against it.
    objections: [usize; 3],
    previous: Option<[u32; 3]>,
    /// A date that means different days in different orders.
    example: Option<String>,
}

impl DateEvidence {
    /// A name such as `Date (MM/DD/YYYY)` counts as evidence.
    pub(crate) fn from_name(name: &str) -> Self {
        let letters: String = name.to_lowercase().chars().filter(char::is_ascii_alphabetic).collect();
        let stated = ["ddmmyy", "mmddyy", "yymmdd"].map(|pattern| letters.contains(pattern));
        Self { objections: stated.map(|is_it| usize::from(!is_it && stated.contains(&true))), ..Self::default() }
    }

    pub(crate) fn add(&mut self, date: Date, cell: &[u8]) {
        if date.order.is_some() || self.previous == Some(date.parts) {
            return;
        }
        let [dmy, mdy, ymd] = ORDERS.map(|order| date.midnight(order));
        let mut against = [dmy.is_none(), mdy.is_none() || (date.is_dotted && dmy.is_some()), ymd.is_none()];
        // With a year of two digits, the part that moves while the others rest is not the year.
        if let Some(previous) = self.previous.replace(date.parts) {
            match [0, 1, 2].map(|part| previous[part] != date.parts[part]) {
                [false, false, true] if date.parts[..2] != [1, 1] && ymd.is_some() => against[..2].fill(true),
                [_, _, false] => against[2] = true,
                _ => {}
            }
        }
        self.objections.iter_mut().zip(against).for_each(|(count, is_against)| *count += usize::from(is_against));
        if self.example.is_none() && (dmy != mdy || ymd.is_some()) {
            self.example = Some(String::from_utf8_lossy(cell).into_owned());
        }
    }

    fn leaders(&self) -> Vec<DateOrder> {
        let fewest = self.objections.iter().min();
        ORDERS.into_iter().zip(&self.objections).filter(|(_, count)| Some(*count) == fewest).map(|it| it.0).collect()
    }

    /// Whether further rows could change the order.
    pub(crate) fn is_open(&self) -> bool {
        self.previous.is_some() && self.leaders().len() > 1
    }

    /// The evidence of an archive, for those of its files that are too short to have enough of their own.
    pub fn pooled<'a>(all: impl IntoIterator<Item = &'a Self>) -> Self {
        all.into_iter().fold(Self::default(), |pool, next| Self {
            objections: [0, 1, 2].map(|order| pool.objections[order] + next.objections[order]),
            ..pool
        })
    }

    /// The order, none if the dates need none, or else a date that could be read in two ways.
    pub fn order(&self, pool: &Self) -> Result<Option<DateOrder>, &str> {
        let mut leaders = self.leaders();
        let agreed: Vec<DateOrder> = pool.leaders().into_iter().filter(|order| leaders.contains(order)).collect();
        if !agreed.is_empty() {
            leaders = agreed;
        }
        match (&leaders[..], &self.example) {
            _ if self.previous.is_none() => Ok(None),
            ([_, _, ..], Some(example)) => Err(example),
            _ => Ok(leaders.first().copied()),
        }
    }
}
