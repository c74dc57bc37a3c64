//! What a column holds, judged from its cells.

use std::collections::HashSet;
use std::sync::Arc;

use super::number::{Marks, boolean, with_decimal};
use super::time::{clock, stamp};
use super::{DateEvidence, Missing};
use crate::Decimal;

/// How many distinct numbers or words are told apart.
const MOST_DISTINCT: usize = 16;
const DAY: i64 = 86_400 * super::time::SECOND;

/// Where the files of an archive disagree, the latest of these wins, and a cell that does not fit it is reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub enum Kind {
    /// No cell has a value.
    Blank,
    Text,
    Boolean,
    Number,
    /// A time of day or an elapsed time, read as seconds.
    Clock,
    Date,
    Timestamp,
}

/// A column of a file.
#[derive(Clone, Debug)]
pub struct Field {
    pub name: String,
    pub kind: Kind,
    /// Whether the file states the kind, as against its text being judged.
    pub is_typed: bool,
    /// The zone of its times, if they have one.
    pub zone: Option<Arc<str>>,
    pub dates: DateEvidence,
    /// Its first number, which shows the unit of an epoch.
    pub first_number: Option<f64>,
    pub(crate) marks: Marks,
}

impl Field {
    pub fn typed(name: &str, kind: Kind) -> Self {
        let (dates, marks) = (DateEvidence::default(), Marks::DecimalPoint);
        Self { name: name.into(), kind, is_typed: true, zone: None, dates, first_number: None, marks }
    }

    pub fn has_decimal_commas(&self) -> bool {
        self.kind == Kind::Number && self.marks == Marks::DecimalComma
    }
}

/// What one cell looks like, before anything is known of its column.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Content {
    Missing,
    Value,
    Word,
}

pub fn is_number(cell: &[u8]) -> bool {
    // Every cell of a text column is asked, and most are names such as `pump3`.
    !cell.first().is_some_and(u8::is_ascii_alphabetic)
        && cell.iter().any(u8::is_ascii_digit)
        && Marks::Either { trusts_comma: true }.parse(cell).is_some()
}

impl Content {
    pub fn of(cell: &[u8], missing: &Missing) -> Self {
        if is_number(cell) || stamp(cell).is_some() || boolean(cell).is_some() {
            Content::Value
        } else if missing.is_word(cell) || Marks::DecimalPoint.parse(cell).is_some() {
            Content::Missing
        } else {
            Content::Word
        }
    }
}

/// Counts of a column's cells.
#[derive(Clone, Default)]
pub(crate) struct Profile {
    present: usize,
    numbers: usize,
    /// Numbers that need a decimal point, and those that need a decimal comma.
    points: usize,
    commas: usize,
    booleans: usize,
    dates: usize,
    timestamps: usize,
    clocks: usize,
    /// Cells such as 10.03.04, which are both.
    dates_or_clocks: usize,
    has_offset: bool,
    distinct_numbers: HashSet<u64>,
    distinct_words: HashSet<Vec<u8>>,
    first_number: Option<f64>,
    order: DateEvidence,
}

impl Profile {
    pub fn new(name: &str) -> Self {
        Self { order: DateEvidence::from_name(name), ..Self::default() }
    }

    pub fn add(&mut self, cell: &[u8], missing: &Missing) {
        if missing.is_word(cell) {
            return;
        }
        self.present += 1;
        let [point, comma] = [b'.', b','].map(|decimal| with_decimal(cell, decimal));
        if let Some(number) = point.or(comma) {
            self.numbers += 1;
            self.points += usize::from(comma.is_none());
            self.commas += usize::from(point.is_none());
            self.first_number.get_or_insert(number);
            if self.distinct_numbers.len() < MOST_DISTINCT {
                self.distinct_numbers.insert(number.to_bits());
            }
        } else if let Some(stamp) = stamp(cell) {
            let is_time_of_day = clock(cell).is_some_and(|clock| clock <= DAY);
            *match (stamp.date, stamp.clock) {
                (None, _) => &mut self.clocks,
                (_, None) if is_time_of_day => &mut self.dates_or_clocks,
                (_, None) => &mut self.dates,
                _ => &mut self.timestamps,
            } += 1;
            self.has_offset |= stamp.offset.is_some();
            stamp.date.into_iter().for_each(|date| self.order.add(date, cell));
        } else if boolean(cell).is_some() {
            self.booleans += 1;
        } else if self.distinct_words.len() < MOST_DISTINCT {
            self.distinct_words.insert(cell.to_vec());
        }
    }

    /// The kind of most of the cells, so that a stray word is reported rather than turning a sensor into text.
    fn kind(&self, follows_date: bool) -> Kind {
        let mostly = |count: usize| 2 * count >= self.present;
        // A sensor that says "Offline" most of the time still has far more numbers than it has words.
        let has_readings = self.distinct_numbers.len() > 4 * self.distinct_words.len().max(1);
        let days = self.dates + self.timestamps;
        match () {
            _ if self.present == 0 => Kind::Blank,
            _ if mostly(self.numbers) => Kind::Number,
            _ if mostly(self.clocks + self.dates_or_clocks) && days == 0 && (follows_date || self.clocks > 0) => {
                Kind::Clock
            }
            _ if mostly(days + self.dates_or_clocks) && self.timestamps > 0 => Kind::Timestamp,
            _ if mostly(days + self.dates_or_clocks) => Kind::Date,
            _ if mostly(self.booleans) => Kind::Boolean,
            _ if has_readings => Kind::Number,
            _ => Kind::Text,
        }
    }

    /// Whether the rows so far leave it open how to read the column.
    pub fn is_open(&self) -> bool {
        self.present == 0 || (2 * (self.dates + self.timestamps) >= self.present && self.order.is_open())
    }

    pub fn has_only_whole_numbers(&self) -> bool {
        self.numbers == self.present && self.distinct_numbers.iter().all(|&bits| f64::from_bits(bits).fract() == 0.0)
    }
}

/// The columns of one file. One that does not show its decimal mark takes that of the others.
pub(crate) fn describe(columns: &[(String, Profile)], decimal: Option<Decimal>, trusts_comma: bool) -> Vec<Field> {
    let shown = |points: usize, commas: usize| match (points, commas) {
        (0, 0) => None,
        (_, 0) => Some(Marks::DecimalPoint),
        (0, _) => Some(Marks::DecimalComma),
        _ => Some(Marks::Either { trusts_comma: false }),
    };
    let numeric = || columns.iter().map(|(_, profile)| profile).filter(|profile| profile.kind(false) == Kind::Number);
    let of_file = shown(numeric().map(|it| it.points).sum(), numeric().map(|it| it.commas).sum());
    let stated = decimal.map(|it| if it == Decimal::Point { Marks::DecimalPoint } else { Marks::DecimalComma });
    let mut follows_date = false;
    let field = |(name, profile): &(String, Profile)| {
        let kind = profile.kind(follows_date);
        follows_date = kind == Kind::Date;
        let marks = stated.or(shown(profile.points, profile.commas)).or(of_file);
        Field {
            is_typed: false,
            zone: profile.has_offset.then(|| "UTC".into()),
            dates: profile.order.clone(),
            first_number: profile.first_number,
            marks: marks.unwrap_or(Marks::Either { trusts_comma }),
            ..Field::typed(name, kind)
        }
    };
    columns.iter().map(field).collect()
}
