//! Gives a stream's columns their roles, from its header and its first row.

use anyhow::{Result, anyhow, ensure};
use arrow::array::{ArrayRef, new_null_array};
use arrow::compute::concat;
use sensift_runtime::Mistakes;
use sensift_scan::{DateEvidence, DateOrder, Field, Kind, LineFormat, Request};
use sensift_schemas::predictions::{ROW, TIME, UNIT};
use sensift_schemas::{Column, Role};
use serde::Deserialize;
use serde_json::Value as Json;

use crate::columns::find_all;
use crate::gaps::Gap;
use crate::replay::{Keys, Source, lacking};
use crate::sources::read::clock::{self, Memory, TimeSource};

/// The columns that a listener reads.
#[derive(Clone, Default)]
pub struct Needs {
    /// Each with its classes, if it has any.
    pub named: Vec<(String, Vec<String>)>,
    /// Whether every other column of numbers follows those, in order of name.
    pub takes_sensors: bool,
}

/// What is known once the names are.
pub(super) struct Heading {
    pub format: LineFormat,
    unit: Option<String>,
    time: Vec<String>,
    /// Whether the time is left to the first row.
    seeks_time: bool,
}

pub(super) struct Clock {
    source: TimeSource,
    is_absolute: bool,
}

/// The columns to decode are the readings, then any unit, then any time and its clock column.
pub(super) struct Layout {
    pub wanted: Vec<(usize, Request, Field)>,
    /// Each with its classes.
    pub readings: Vec<(String, Vec<String>)>,
    pub has_unit: bool,
    pub clock: Option<Clock>,
    pub gap: Gap,
}

impl Clock {
    /// A row whose time is impossible gets none, and loses its line.
    pub fn finish(
        &self,
        read: &[ArrayRef],
        memory: &mut Memory,
        mut refuse: impl FnMut(usize, String),
    ) -> Result<ArrayRef> {
        let finish = |from: usize, count: usize, memory: &mut Memory| {
            let of_day = read.get(1).map(|clock| clock.slice(from, count));
            let mut tried = *memory;
            let times = self.source.finish(&read[0].slice(from, count), of_day.as_ref(), self.is_absolute, &mut tried);
            times.inspect(|_| *memory = tried)
        };
        finish(0, read[0].len(), memory).or_else(|_| {
            let one = |row| {
                finish(row, 1, memory).unwrap_or_else(|error| {
                    refuse(row, error.to_string());
                    new_null_array(&self.source.data_type(), 1)
                })
            };
            let times: Vec<ArrayRef> = (0..read[0].len()).map(one).collect();
            Ok(concat(&times.iter().map(AsRef::as_ref).collect::<Vec<_>>())?)
        })
    }
}

impl Needs {
    pub(super) fn names(&self) -> Vec<String> {
        self.named.iter().map(|(name, _)| name.clone()).collect()
    }
}

/// A clock, with the cells that it is made from.
type Timing = (Clock, Vec<Request>);

impl Heading {
    pub fn new(mut format: LineFormat, needs: &Needs, source: &Source, remarks: &mut Vec<String>) -> Result<Self> {
        let present: Vec<&str> = format.names().iter().map(String::as_str).collect();
        let Keys { unit, mut time, notes } = source.keys(&present);
        let seeks_time = needs.takes_sensors && time.is_empty();
        let unit = unit.filter(|unit| unit != "file" || present.contains(&"file"));
        time = if present.contains(&time.join(",").as_str()) && time.len() > 1 { vec![time.join(",")] } else { time };
        time.retain(|name| name != "none" || present.contains(&"none"));
        lacking(&unit.iter().chain(&time).cloned().collect::<Vec<_>>(), &present)?;
        match lacking(&needs.names(), &present) {
            Err(lack) if format.is_json() => {
                remarks.push(format!("So far {lack}. An absent key is a missing reading."))
            }
            outcome => outcome?,
        }
        remarks.extend(notes);
        format.expect_keys(&needs.names());
        Ok(Self { format, unit, time, seeks_time })
    }

    /// The names of the columns that tell rows apart, if those are known before the first row.
    pub fn keys(&self, layout: Option<&Layout>) -> Option<Vec<&'static str>> {
        let has_time = layout.map(|it| it.clock.is_some()).or((!self.seeks_time).then_some(!self.time.is_empty()))?;
        Some([ROW].into_iter().chain(self.unit.as_ref().map(|_| UNIT)).chain(has_time.then_some(TIME)).collect())
    }

    /// The time's requests, or why this row cannot show them.
    fn clock(&self, fields: &[Field], free: &[&Field], source: &Source) -> Result<Result<Option<Timing>, String>> {
        let named: Vec<&Field> =
            self.time.iter().filter_map(|name| fields.iter().find(|it| it.name == *name)).collect();
        if let Some(blank) = named.iter().find(|field| field.kind == Kind::Blank) {
            return Ok(Err(format!("the first row needs a time in `{}`", blank.name)));
        }
        let Some((field, of_day)) = clock::choose(&named, free).filter(|_| self.seeks_time || !named.is_empty()) else {
            return Ok(Ok(None));
        };
        let read = source.read(Json::Null)?;
        let time = match TimeSource::new(field, of_day, field.first_number, &read) {
            Ok(time) => time,
            Err(reason) => return Ok(Err(reason)),
        };
        let time_format = source.list("time_format").pop();
        let mut date_order = source.options.get("date_order").map(DateOrder::deserialize).transpose()?;
        if date_order.is_none() && time_format.is_none() {
            date_order = field.dates.order(&DateEvidence::default()).map_err(|date| {
                anyhow!("`{date}` does not show whether the day or the month comes first; set --date-order")
            })?;
        }
        let request = Request { is_key: true, date_order, time_format, ..Request::new(&field.name, time.kind) };
        let requests = [request].into_iter().chain(of_day.map(|it| Request::new(&it.name, Kind::Clock))).collect();
        Ok(Ok(Some((Clock { is_absolute: time.is_absolute(field, &read), source: time }, requests))))
    }

    /// The layout, or why a row with these `fields` cannot show it.
    pub fn settle(&self, fields: &[Field], needs: &Needs, source: &Source) -> Result<Result<Layout, String>> {
        let (names, mut mistakes) =
            (self.format.names().iter().map(String::as_str).collect::<Vec<_>>(), Mistakes::default());
        let mut listed = |option| {
            let patterns = if needs.takes_sensors { source.list(option) } else { Vec::new() };
            find_all(option, "column", &patterns, &names, &mut mistakes)
        };
        let (ignored, sensors) = ([listed("ignore"), listed("text")].concat(), listed("sensors"));
        mistakes.into_result()?;
        let taken: Vec<String> = needs.names().into_iter().chain(self.unit.clone()).chain(self.time.clone()).collect();
        let mut free: Vec<&Field> =
            fields.iter().filter(|it| !taken.contains(&it.name) && !ignored.contains(&it.name.as_str())).collect();
        let unlisted: Vec<&Field> = free.iter().copied().filter(|it| !sensors.contains(&it.name.as_str())).collect();
        let (clock, of_time) = match self.clock(fields, &unlisted, source)? {
            Ok(found) => found.map_or((None, Vec::new()), |(clock, requests)| (Some(clock), requests)),
            Err(reason) => return Ok(Err(reason)),
        };
        let mut readings = needs.named.clone();
        if needs.takes_sensors {
            let is_number = |field: &Field| matches!(field.kind, Kind::Blank | Kind::Boolean | Kind::Number);
            if let Some(target) = fields.iter().find(|field| needs.names().contains(&field.name) && !is_number(field)) {
                return Ok(Err(format!("`{}` does not hold a number", target.name)));
            }
            free.retain(|field| match &sensors[..] {
                [] => is_number(field) && !field.name.is_empty() && of_time.iter().all(|time| time.name != field.name),
                listed => listed.contains(&field.name.as_str()),
            });
            ensure!(!free.is_empty(), "the data has no sensor that can be used");
            free.sort_by_key(|field| &field.name);
            readings.extend(free.iter().map(|field| (field.name.clone(), Vec::new())));
        }
        let reading = |(name, classes): &(String, Vec<String>)| {
            Request::new(
                name,
                if classes.iter().any(|class| class.parse::<f64>().is_err()) { Kind::Text } else { Kind::Number },
            )
        };
        let unit = self.unit.iter().map(|name| Request { is_key: true, ..Request::new(name, Kind::Text) });
        let locate = |request: Request| {
            let mut places = (0..names.len()).filter(|&place| names[place] == request.name);
            let place = places.next().filter(|_| places.next().is_none());
            let place = place.ok_or_else(|| anyhow!("two columns are named `{}`", request.name))?;
            Ok((place, request, fields[place].clone()))
        };
        let wanted = readings.iter().map(reading).chain(unit).chain(of_time).map(locate).collect::<Result<_>>()?;
        let time = clock.as_ref().map(|it| Column::new(&it.source.name, it.source.data_type(), Role::Time));
        let gap = source.gap.resolve(time.as_ref())?;
        Ok(Ok(Layout { wanted, readings, has_unit: self.unit.is_some(), clock, gap }))
    }
}
