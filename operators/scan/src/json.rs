//! JSON Lines, or one JSON list of objects.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read};

use anyhow::{Result, anyhow, bail};
use serde_json::Value as Json;

use crate::grid::Grid;
use crate::limits::{MOST_LINE_BYTES, check_columns, check_line};
use crate::text::Source;

#[derive(Default)]
pub(crate) struct Objects {
    pub grid: Grid,
    /// Every key, in the order met. Those of nested objects and lists are joined by points.
    pub names: Vec<String>,
    positions: HashMap<String, usize>,
    /// A last line that was cut short.
    pub cut_line: Option<usize>,
    pub is_list: bool,
}

pub(crate) fn is_json(start: &[u8]) -> bool {
    let mut marks = start.iter().filter(|byte| !byte.is_ascii_whitespace());
    matches!((marks.next(), marks.next()), (Some(b'{'), Some(b'"')) | (Some(b'['), Some(b'{')))
}

impl Objects {
    fn flatten<'a>(&mut self, name: &str, value: &'a Json, cells: &mut Vec<(usize, &'a Json)>) -> Result<()> {
        match value {
            Json::Object(entries) => {
                entries.iter().try_for_each(|(key, it)| self.flatten(&format!("{name}.{key}"), it, cells))
            }
            Json::Array(items) => {
                items.iter().enumerate().try_for_each(|(index, it)| self.flatten(&format!("{name}.{index}"), it, cells))
            }
            _ => {
                if !self.positions.contains_key(name) {
                    self.positions.insert(name.into(), self.names.len());
                    self.names.push(name.into());
                }
                cells.push((self.positions[name], value));
                check_columns(self.names.len())
            }
        }
    }

    fn add(&mut self, row: usize, object: &Json) -> Result<()> {
        let Json::Object(entries) = object else { bail!("record {} is not an object", row + 1) };
        let mut cells = Vec::new();
        entries.iter().try_for_each(|(key, value)| self.flatten(key, value, &mut cells))?;
        cells.sort_by_key(|(column, _)| *column);
        cells.into_iter().try_for_each(|(column, value)| match value {
            Json::Number(number) => self.grid.number(row, column, number),
            Json::String(text) => self.grid.text(row, column, text),
            Json::Bool(truth) => self.grid.text(row, column, &truth.to_string()),
            _ => self.grid.text(row, column, ""),
        })
    }

    pub fn read(source: &Source) -> Result<Self> {
        let (mut objects, mut reader, mut line) = (Self::default(), BufReader::new(source.reader()?), Vec::new());
        if source.start(256)?.trim_ascii_start().starts_with(b"[") {
            let list: Vec<Json> = serde_json::from_reader(reader)?;
            list.iter().enumerate().try_for_each(|(row, object)| objects.add(row, object))?;
            return Ok(Self { is_list: true, ..objects });
        }
        for row in 0.. {
            line.clear();
            if (&mut reader).take(MOST_LINE_BYTES as u64 + 1).read_until(b'\n', &mut line)? == 0 {
                break;
            }
            check_line(line.len(), row + 1)?;
            if line.trim_ascii().is_empty() {
                continue;
            }
            match serde_json::from_slice(&line)
                .or_else(|error| serde_json::from_slice(&with_nulls(&line)).or(Err(error)))
            {
                Ok(object) => objects.add(row, &object)?,
                Err(error) if error.is_eof() && row > 0 && reader.fill_buf()?.is_empty() => {
                    objects.cut_line = Some(row + 1)
                }
                Err(error) => {
                    let reason = error.to_string();
                    let reason = reason.split(" at line ").next().unwrap_or_default();
                    return Err(anyhow!("line {} is not one JSON object: {reason}", row + 1));
                }
            }
        }
        Ok(objects)
    }
}

/// Python writes `NaN` and `Infinity`, which JSON lacks.
pub(crate) fn with_nulls(line: &[u8]) -> Vec<u8> {
    let (mut mended, mut rest, mut is_in_text) = (Vec::new(), line, false);
    while let Some(&byte) = rest.first() {
        let word = ["NaN", "Infinity", "-Infinity"].into_iter().find(|word| rest.starts_with(word.as_bytes()));
        let taken = if byte == b'\\' { rest.len().min(2) } else { 1 };
        let (written, taken) =
            word.filter(|_| !is_in_text).map_or((&rest[..taken], taken), |word| (b"null", word.len()));
        mended.extend(written);
        is_in_text ^= byte == b'"';
        rest = &rest[taken..];
    }
    mended
}
