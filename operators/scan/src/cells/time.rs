//! Takes apart a date, a time of day or both, without yet deciding whether the day or the month comes first.

use chrono::NaiveDate;

use crate::DateOrder;

pub(crate) const SECOND: i64 = 1_000_000;
const DAY: i64 = 86_400 * SECOND;
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
/// Hours east of Greenwich. Abbreviations that name several zones, such as CST and IST, are left out.
const ZONES: [(&str, i64); 16] = [
    ("Z", 0),
    ("UTC", 0),
    ("GMT", 0),
    ("WET", 0),
    ("WEST", 1),
    ("CET", 1),
    ("CEST", 2),
    ("EET", 2),
    ("EEST", 3),
    ("JST", 9),
    ("EST", -5),
    ("EDT", -4),
    ("MST", -7),
    ("MDT", -6),
    ("PST", -8),
    ("PDT", -7),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Date {
    /// As they were written.
    pub parts: [u32; 3],
    /// If the spelling itself shows it.
    pub order: Option<DateOrder>,
    /// No country writes 01.31.2024.
    pub is_dotted: bool,
}

impl Date {
    /// Microseconds since 1970, if there is such a day.
    pub fn midnight(self, order: DateOrder) -> Option<i64> {
        let [first, second, third] = self.parts;
        let (year, month, day) = match self.order.unwrap_or(order) {
            DateOrder::Dmy => (third, second, first),
            DateOrder::Mdy => (third, first, second),
            DateOrder::Ymd => (first, second, third),
        };
        // The pivot of POSIX.
        let century = match year {
            0..69 => 2000,
            69..100 => 1900,
            _ => 0,
        };
        Some(i64::from(NaiveDate::from_ymd_opt((year + century) as i32, month, day)?.to_epoch_days()) * DAY)
    }
}

/// Times are in microseconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Stamp {
    pub date: Option<Date>,
    pub clock: Option<i64>,
    /// East of Greenwich.
    pub offset: Option<i64>,
}

#[derive(Clone, Copy)]
struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    fn run(&mut self, belongs: impl Fn(&u8) -> bool) -> &'a [u8] {
        let (run, rest) = self.0.split_at(self.0.iter().take_while(|byte| belongs(byte)).count());
        self.0 = rest;
        run
    }

    fn one_of(&mut self, marks: &[u8]) -> Option<u8> {
        let (&first, rest) = self.0.split_first().filter(|(first, _)| marks.iter().any(|mark| mark == *first))?;
        self.0 = rest;
        Some(first)
    }

    fn text(&mut self, text: &str) -> bool {
        let is_next = self.0.get(..text.len()).is_some_and(|next| next.eq_ignore_ascii_case(text.as_bytes()));
        self.0 = &self.0[if is_next { text.len() } else { 0 }..];
        is_next
    }

    fn spaces(&mut self) {
        while !self.0.is_empty() && (self.text(" ") || self.text("\u{a0}") || self.text("\u{202f}")) {}
    }

    /// A number, and how many digits it has.
    fn number(&mut self) -> Option<(u32, usize)> {
        let digits = self.run(u8::is_ascii_digit);
        (1..=8).contains(&digits.len()).then(|| (value(digits), digits.len()))
    }

    fn two_digits(&mut self) -> Option<u32> {
        self.number().filter(|(_, digits)| *digits == 2).map(|(number, _)| number)
    }

    /// Moves on only if `parse` succeeds.
    fn attempt<T>(&mut self, parse: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        parse(&mut ahead).inspect(|_| *self = ahead)
    }

    /// Which of `names`, from 1, comes next, in full or cut to three letters or more.
    fn name(&mut self, names: &[&str]) -> Option<u32> {
        self.attempt(|cursor| {
            let word = Some(cursor.run(u8::is_ascii_alphabetic)).filter(|word| word.len() >= 3)?;
            let begins =
                |name: &&str| name.as_bytes().get(..word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word));
            names.iter().position(begins).map(|position| position as u32 + 1)
        })
    }

    fn punctuation(&mut self) {
        self.run(|byte| b" ,.-/".contains(byte));
    }

    fn date_in_digits(&mut self) -> Option<Date> {
        let known = |parts| Date { parts, order: Some(DateOrder::Ymd), is_dotted: false };
        let (first, first_digits) = self.number()?;
        if first_digits == 8 {
            return matches!(self.0.first(), Some(b'T' | b'_' | b' '))
                .then(|| known([first / 10_000, first / 100 % 100, first % 100]));
        }
        let Some(mark) = self.one_of(b"-/.") else {
            let month = (self.text("年") || self.text("년 ")).then(|| self.number())??.0;
            let day = (self.text("月") || self.text("월 ")).then(|| self.number())??.0;
            return (first_digits == 4 && (self.text("日") || self.text("일"))).then(|| known([first, month, day]));
        };
        self.one_of(b" ");
        let (second, second_digits) = self.number()?;
        self.one_of(&[mark])?;
        self.one_of(b" ");
        let (third, third_digits) = self.number()?;
        let open = Date { parts: [first, second, third], order: None, is_dotted: mark == b'.' };
        match [first_digits, second_digits, third_digits] {
            [4, 1..=2, 1..=2] => Some(known(open.parts)),
            [1..=2, 1..=2, 4] | [2, 2, 2] => Some(open),
            // With points, that would be a version.
            [1..=2, 1..=2, 2] if mark != b'.' => Some(open),
            _ => None,
        }
    }

    fn date_with_month_name(&mut self) -> Option<Date> {
        self.name(&WEEKDAYS).inspect(|_| self.punctuation());
        let before = self.number();
        self.punctuation();
        let month = self.name(&MONTHS)?;
        self.punctuation();
        let first = before.or_else(|| self.number().inspect(|_| self.punctuation()))?;
        let parts = match (first, self.number()?) {
            ((year, 4), (day, 1..=2)) | ((day, 1..=2), (year, 2 | 4)) => [year, month, day],
            _ => return None,
        };
        Some(Date { parts, order: Some(DateOrder::Ymd), is_dotted: false })
    }

    fn fraction(&mut self) -> Option<i64> {
        self.attempt(|cursor| {
            cursor.one_of(b".,:")?;
            let digits = Some(cursor.run(u8::is_ascii_digit)).filter(|digits| !digits.is_empty())?;
            let kept = &digits[..digits.len().min(6)];
            Some(i64::from(value(kept)) * 10_i64.pow(6 - kept.len() as u32))
        })
    }

    /// With no date before it, a clock may count elapsed hours past 24.
    fn clock(&mut self, follows_date: bool) -> Option<i64> {
        let (first, digits) = self.number()?;
        let (mut hours, minutes, seconds) = if follows_date && digits == 6 {
            (first / 10_000, first / 100 % 100, first % 100)
        } else {
            let mark = self.one_of(if follows_date { b":.-" } else { b":." })?;
            let second = self.two_digits()?;
            match self.attempt(|cursor| cursor.one_of(&[mark]).and_then(|_| cursor.two_digits())) {
                Some(third) => (first, second, third),
                None if mark != b':' && !follows_date => return None,
                // Only seconds have a fraction.
                None if !follows_date && matches!(self.0.first(), Some(b'.' | b',')) => {
                    (first / 60, first % 60, second)
                }
                None => (first, second, 0),
            }
        };
        let fraction = self.fraction().unwrap_or(0);
        self.spaces();
        if let Some(half) = ["am", "pm", "a.m.", "p.m."].iter().position(|half| self.text(half)) {
            hours = (hours <= 12).then_some(hours % 12 + 12 * (half as u32 % 2))?;
        }
        (minutes < 60 && seconds <= 60 && (hours <= 24 || !follows_date))
            .then(|| ((i64::from(hours) * 60 + i64::from(minutes)) * 60 + i64::from(seconds)) * SECOND + fraction)
    }

    fn offset(&mut self) -> Option<i64> {
        let named = ZONES.iter().find(|(name, _)| self.text(name)).map(|(_, hours)| hours * 3600 * SECOND);
        let Some(sign) = self.one_of(b"+-") else { return named };
        let (hours, minutes) = match self.number()? {
            (both, 4) => (both / 100, both % 100),
            (hours, _) => (hours, if self.text(":") { self.two_digits()? } else { 0 }),
        };
        (hours <= 14 && minutes < 60)
            .then(|| i64::from(hours * 60 + minutes) * 60 * if sign == b'-' { -SECOND } else { SECOND })
    }
}

fn value(digits: &[u8]) -> u32 {
    digits.iter().fold(0, |value, digit| value * 10 + u32::from(digit - b'0'))
}

/// A time of day alone. `18.00.00` is one, though [`stamp`] would take it for a date.
pub(crate) fn clock(cell: &[u8]) -> Option<i64> {
    let mut cursor = Cursor(cell);
    cursor.clock(false).filter(|_| cursor.0.is_empty() && (cell.contains(&b':') || cell.get(2) == Some(&b'.')))
}

pub(crate) fn stamp(cell: &[u8]) -> Option<Stamp> {
    let mut cursor = Cursor(cell);
    let Some(date) = cursor.attempt(Cursor::date_in_digits).or_else(|| cursor.attempt(Cursor::date_with_month_name))
    else {
        return clock(cell).map(|clock| Stamp { date: None, clock: Some(clock), offset: None });
    };
    cursor.run(|byte| matches!(byte, b'T' | b't' | b' ' | b'_' | b',' | b'-' | b':' | b'.'));
    let mut stamp = Stamp { date: Some(date), clock: None, offset: None };
    if !cursor.0.is_empty() {
        stamp.clock = Some(cursor.clock(true)?);
        cursor.spaces();
    }
    if !cursor.0.is_empty() {
        stamp.offset = Some(cursor.offset()?);
    }
    cursor.0.is_empty().then_some(stamp)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_one_moment_gives_its_unix_time() {
        // date -u -d '2024-01-31 13:45:00' +%s
        let expected = 1_706_708_700 * SECOND;
        for cell in [
            "2024-01-31T13:45:00Z",
            "2024-01-31 13:45:00.000000000",
            "2024-01-31 15:15:00+01:30",
            "2024-01-31 08:45:00 -0500",
            "2024/1/31 14:45 CET",
            "31.01.2024 13.45.00",
            "31/01/24, 1:45:00 PM",
            "31-Jan-24 13:45",
            "Wed, 31 Jan 2024 13:45:00 GMT",
            "January 31, 2024 1:45 pm",
            "20240131T134500",
            "2024年1月31日 13:45",
        ] {
            let Stamp { date, clock, offset } = stamp(cell.as_bytes()).expect(cell);
            let midnight = date.unwrap().midnight(DateOrder::Dmy).unwrap();
            assert_eq!(midnight + clock.unwrap() - offset.unwrap_or(0), expected, "{cell}");
        }
    }

    #[test]
    fn versions_addresses_and_numbers_are_not_times() {
        for cell in ["1.2.10", "192.168.1.10", "10.10.10.10", "12.5", "20240131", "may", "2024-01-31 25:00", "1:2"] {
            assert_eq!(stamp(cell.as_bytes()), None, "{cell}");
        }
    }
}
