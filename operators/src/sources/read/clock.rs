//! Finds the time among the columns, and turns what the files hold into it.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use arrow::array::timezone::Tz;
use arrow::array::{ArrayRef, AsArray, TimestampMicrosecondArray};
use arrow::datatypes::{DataType, Float64Type, TimeUnit, TimestampMicrosecondType};
use chrono::{DateTime, NaiveDate, TimeZone};
use sensift_runtime::numbers;
use sensift_scan::{Field, Kind};
use serde::{Deserialize, Serialize};

use super::options::{Epoch, Read};

const TIME_WORDS: &str = "time timestamp datetime date epoch unix unixtime elapsed uptime millis micros zeit zeitstempel \
    datum uhrzeit tiempo fecha hora temps heure время 时间 時間";
const QUALIFIERS: &str =
    "s sec secs seconds ms msec milliseconds us µs microseconds ns min minutes h hours utc local stamp in start";
const DAY_SECONDS: f64 = 86_400.0;
const HOUR: i64 = 3_600_000_000;
/// 1970 in a spreadsheet's days.
const UNIX_DAY: f64 = 25_569.0;
/// From 1982 to 2064.
const LIKELY_DAYS: Range<f64> = 30_000.0..60_000.0;

/// Whether the name says "time" and nothing else, as `Time (s)` does and `response_time` does not.
fn is_time_name(name: &str) -> bool {
    let name = name.to_lowercase();
    let words = || name.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    let is_in = |list: &str, word: &str| list.split(' ').any(|known| known == word);
    words().any(|word| is_in(TIME_WORDS, word))
        && words().all(|word| is_in(TIME_WORDS, word) || is_in(QUALIFIERS, word))
}

/// Where the time is in the files.
#[derive(Clone, Serialize, Deserialize)]
pub struct TimeSource {
    pub name: String,
    /// What to read it as.
    pub kind: Kind,
    /// The time of day, if it has a column of its own.
    pub clock: Option<String>,
    pub epoch: Option<Epoch>,
    /// Whether it stays numbers that could as well be a spreadsheet's days as the seconds of a day.
    #[serde(skip)]
    pub may_be_days: bool,
    /// The zone of the result.
    pub zone: Option<Arc<str>>,
    /// The zone of the times that state none.
    #[serde(skip)]
    local: Option<Tz>,
}

/// What the rows so far mean for the next.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Memory {
    latest: Option<i64>,
    step: i64,
    latest_of_day: f64,
    days: f64,
}

/// The microseconds of 20240131, 202401311345 or 20240131134500.
fn from_digits(number: f64) -> Option<i64> {
    let full = [1e6, 1e2, 1.0].map(|scale| number * scale).into_iter().find(|full| (1.97e13..2.1e13).contains(full))?;
    let pair = |place: u32| (full as u64 / 100_u64.pow(place) % 100) as u32;
    let day = NaiveDate::from_ymd_opt((full / 1e10) as i32, pair(4), pair(3)).filter(|_| number.fract() == 0.0)?;
    Some(day.and_hms_opt(pair(2), pair(1), pair(0))?.and_utc().timestamp_micros())
}

impl Epoch {
    /// Only from 2001 to 2033, so that an uptime seldom passes for a date.
    fn guess(name: &str, first: f64) -> Option<Self> {
        let is_serial = LIKELY_DAYS.contains(&first) && name.to_lowercase().contains("dat");
        let says_fraction = name
            .to_lowercase()
            .split(|it: char| !it.is_alphabetic())
            .any(|word| ["ms", "us", "µs", "ns", "millis", "micros"].contains(&word));
        [Epoch::S, Epoch::Ms, Epoch::Us, Epoch::Ns]
            .into_iter()
            .find(|epoch| (1e15..2e15).contains(&epoch.microseconds(first)) && !(says_fraction && *epoch == Epoch::S))
            .or(is_serial.then_some(Epoch::Excel))
            .or(from_digits(first).map(|_| Epoch::Digits))
    }

    fn microseconds(self, number: f64) -> f64 {
        match self {
            Epoch::S => number * 1e6,
            Epoch::Ms => number * 1e3,
            Epoch::Us | Epoch::Plain => number,
            Epoch::Ns => number / 1e3,
            Epoch::Digits => from_digits(number).map_or(f64::NAN, |time| time as f64),
            // A spreadsheet's days are no finer than milliseconds.
            Epoch::Excel => ((number - UNIX_DAY) * DAY_SECONDS * 1e3).round() * 1e3,
        }
    }

    pub fn describe(self) -> &'static str {
        match self {
            Epoch::S => "seconds since 1970",
            Epoch::Ms => "milliseconds since 1970",
            Epoch::Us => "microseconds since 1970",
            Epoch::Ns => "nanoseconds since 1970",
            Epoch::Excel => "a spreadsheet's days",
            Epoch::Digits => "digits from the year down",
            Epoch::Plain => "plain numbers",
        }
    }
}

/// Among the `free` fields, the time and its clock column. `named` are those that the user gave.
pub fn choose<'a>(named: &[&'a Field], free: &[&'a Field]) -> Option<(&'a Field, Option<&'a Field>)> {
    let best = |kind: Kind| {
        let of_kind = || free.iter().copied().filter(move |field| field.kind == kind);
        of_kind().find(|field| is_time_name(&field.name)).or_else(|| of_kind().next().filter(|_| kind != Kind::Number))
    };
    let (date, clock) = (best(Kind::Date), best(Kind::Clock));
    match *named {
        [first, second] if first.kind == Kind::Clock => Some((second, Some(first))),
        [first, second, ..] => Some((first, Some(second))),
        [only] if only.kind == Kind::Date => Some((only, clock)),
        [only] if only.kind == Kind::Clock && date.is_some() => date.map(|date| (date, Some(only))),
        [only] => Some((only, None)),
        [] => {
            let alone = |field| (field, None);
            let pair = date.filter(|_| clock.is_some()).map(|date| (date, clock));
            // Beside a date, a number named like a time may count within the day, so the date leads.
            best(Kind::Timestamp).map(alone).or(pair).or(clock.or(date).or(best(Kind::Number)).map(alone))
        }
    }
}

impl TimeSource {
    pub fn new(field: &Field, clock: Option<&Field>, first_number: Option<f64>, read: &Read) -> Result<Self, String> {
        let kind = match field.kind {
            _ if read.time_format.is_some() => Kind::Timestamp,
            Kind::Blank => Kind::Number,
            Kind::Text | Kind::Boolean => {
                return Err(format!(
                    "`{}` holds neither numbers nor times such as 2024-01-31 13:45:00; `time_format` (--time-format) can describe other spellings",
                    field.name
                ));
            }
            kind => kind,
        };
        let guessed = || first_number.and_then(|first| Epoch::guess(&field.name, first));
        let epoch = read.time_unit.or_else(guessed).filter(|epoch| kind == Kind::Number && *epoch != Epoch::Plain);
        if clock.is_some_and(|clock| clock.kind != Kind::Clock || (kind < Kind::Date && epoch.is_none())) {
            return Err("of two time columns, one must hold dates and the other times of day".into());
        }
        let mut source = Self {
            name: field.name.clone(),
            kind,
            clock: clock.map(|it| it.name.clone()),
            epoch,
            may_be_days: kind == Kind::Number
                && read.time_unit.or(epoch).is_none()
                && first_number.is_some_and(|first| LIKELY_DAYS.contains(&first)),
            zone: None,
            local: None,
        };
        source.local = read.timezone.as_ref().and_then(|zone| zone.parse().ok());
        let is_absolute = source.is_absolute(field, read);
        source.zone =
            read.timezone.as_deref().map(Arc::from).or(field.zone.clone()).or(is_absolute.then(|| "UTC".into()));
        Ok(source)
    }

    /// Whether a file whose time is `field` gives UTC, as against what a clock on the wall showed.
    pub fn is_absolute(&self, field: &Field, read: &Read) -> bool {
        match &read.time_format {
            Some(format) => ["%z", "%:z", "%#z", "%+", "%s"].iter().any(|code| format.contains(code)),
            None => {
                field.zone.is_some() || self.epoch.is_some_and(|epoch| !matches!(epoch, Epoch::Excel | Epoch::Digits))
            }
        }
    }

    /// Whether a row's time can depend on earlier rows, in a file for which [`TimeSource::is_absolute`] says so.
    pub fn needs_memory(&self, is_absolute: bool) -> bool {
        self.kind == Kind::Clock || (self.local.is_some() && !is_absolute)
    }

    pub fn data_type(&self) -> DataType {
        if self.kind >= Kind::Date || self.epoch.is_some() {
            DataType::Timestamp(TimeUnit::Microsecond, self.zone.clone())
        } else {
            DataType::Float64
        }
    }

    /// The time of some rows, from its one or two columns. It must be called on the rows in their order.
    pub fn finish(
        &self,
        read: &ArrayRef,
        clock: Option<&ArrayRef>,
        is_absolute: bool,
        memory: &mut Memory,
    ) -> Result<ArrayRef> {
        let mut times: TimestampMicrosecondArray = match (self.epoch, read.as_primitive_opt::<Float64Type>()) {
            (_, None) => read.as_primitive::<TimestampMicrosecondType>().clone(),
            (Some(epoch), Some(counts)) => {
                let microseconds = counts.values().iter().map(|&count| epoch.microseconds(count).round());
                microseconds.map(|time| (time.abs() < 2e17).then_some(time as i64)).collect()
            }
            (None, Some(seconds)) if self.kind == Kind::Clock => {
                return Ok(numbers(seconds.values().iter().map(|&seconds| memory.past_midnight(seconds)).collect()));
            }
            (None, Some(_)) => return Ok(read.clone()),
        };
        if let Some(clock) = clock {
            let pairs = times.iter().zip(clock.as_primitive::<Float64Type>().values());
            times = pairs
                .map(|(day, seconds)| day?.checked_add((!seconds.is_nan()).then(|| (seconds * 1e6).round() as i64)?))
                .collect();
        }
        if let Some(zone) = self.local.filter(|_| !is_absolute) {
            times = times
                .iter()
                .map(|time| time.map(|time| memory.in_utc(time, zone)).transpose())
                .collect::<Result<_>>()?;
        }
        Ok(Arc::new(times.with_timezone_opt(self.zone.clone())))
    }
}

impl Memory {
    /// A clock with no date that jumps by most of a day, from late to early or back, has passed midnight.
    fn past_midnight(&mut self, seconds: f64) -> f64 {
        if !seconds.is_nan() {
            let step = seconds - std::mem::replace(&mut self.latest_of_day, seconds);
            if self.latest.replace(0).is_some() && (DAY_SECONDS * 0.75..=DAY_SECONDS).contains(&step.abs()) {
                self.days -= step.signum();
            }
        }
        seconds + self.days * DAY_SECONDS
    }

    /// Of the two moments that a time means when the clocks go back, the one that keeps the logger's pace.
    fn in_utc(&mut self, local: i64, zone: Tz) -> Result<i64> {
        let shown = DateTime::from_timestamp_micros(local).context("a time is out of range")?.naive_utc();
        let moments = zone.from_local_datetime(&shown).map(|moment| moment.timestamp_micros());
        let expected = self.latest.map_or(0, |latest| latest + self.step.clamp(-HOUR, HOUR));
        let time =
            [moments.earliest(), moments.latest()].into_iter().flatten().min_by_key(|time| time.abs_diff(expected));
        let time = time.with_context(|| format!("the clocks of {zone} skipped {shown}; if the logger keeps one offset all year, give that as `timezone` (--timezone), such as +01:00"))?;
        self.step = self.latest.replace(time).map_or(0, |latest| time - latest);
        Ok(time)
    }
}
