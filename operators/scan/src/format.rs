//! Tells a file's format from its first bytes, and opens it.

use std::io::Read;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use sensift_schemas::quoted_list;

use crate::Overrides;
use crate::cells::Profile;
use crate::damage::contained;
use crate::json::{Objects, is_json};
use crate::stored::{Container, StoredTable};
use crate::text::{Ending, Source, TextTable};
use crate::workbook;

pub(crate) enum Contents {
    Text(TextTable),
    Stored(StoredTable),
}

pub(crate) struct Opened {
    pub contents: Contents,
    /// What the first rows show of each column that is held as text.
    pub profiles: Vec<(String, Profile)>,
    /// How the file is read, as a phrase.
    pub description: String,
    /// What messages call a line of it.
    pub line: &'static str,
    pub notes: Vec<String>,
}

fn text(source: Source, overrides: &Overrides, line: &'static str) -> Result<Opened> {
    let (table, profiles) = TextTable::open(source, overrides)?;
    let description = format!("{}, with {}", table.describe_dialect(), table.describe_header(line));
    let notes = table.notes.iter().map(|note| note.replace(" line", &format!(" {line}"))).collect();
    Ok(Opened { contents: Contents::Text(table), profiles, description, line, notes })
}

fn sheet(path: &Path, overrides: &Overrides) -> Result<Opened> {
    let (grid, name, others) = contained(|| workbook::read(path, overrides.sheet.as_deref()))?;
    let (source, overrides) = grid.finish(overrides);
    let mut opened = text(source, &overrides, "row")?;
    if let Contents::Text(table) = &opened.contents {
        opened.description = format!("sheet `{name}` of a workbook, with {}", table.describe_header("row"));
    }
    if !others.is_empty() {
        opened.notes.push(format!("Read sheet `{name}`, and not {}; `sheet` (--sheet) chooses.", quoted_list(&others)));
    }
    Ok(opened)
}

fn json(source: &Source, overrides: &Overrides) -> Result<Opened> {
    let Objects { grid, names, cut_line, is_list, .. } = Objects::read(source)?;
    let (source, overrides) = grid.finish(overrides);
    let overrides = Overrides { header_line: Some(0), data_line: Some(1), names, ..overrides };
    let (line, description) = if is_list { ("record", "a JSON list") } else { ("line", "JSON Lines") };
    let notes = cut_line.map(|line| Ending::Scrap.note(&format!("line {line}"))).into_iter().collect();
    Ok(Opened { description: description.into(), notes, ..text(source, &overrides, line)? })
}

pub(crate) fn stored(path: &Path, container: Container) -> Result<Opened> {
    Ok(Opened {
        contents: Contents::Stored(contained(|| StoredTable::open(path, container))?),
        profiles: Vec::new(),
        description: if container == Container::Parquet { "Parquet" } else { "Arrow IPC" }.into(),
        line: "row",
        notes: Vec::new(),
    })
}

pub(crate) fn open(path: &Path, overrides: &Overrides) -> Result<Opened> {
    if crate::is_remote(path) {
        return stored(path, Container::Parquet);
    }
    ensure!(path.is_file(), "it is not a regular file, and it has to be read more than once; save it first");
    let mut magic = Vec::new();
    std::fs::File::open(path)?.take(8).read_to_end(&mut magic)?;
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    match (&magic[..], extension.as_str()) {
        ([], _) => bail!("the file is empty"),
        ([b'P', b'A', b'R', b'1', 0..b' ', ..], _) | (_, "parquet") => stored(path, Container::Parquet),
        (b"ARROW1\0\0", _) => stored(path, Container::ArrowFile),
        ([0xff, 0xff, 0xff, 0xff, ..], _) => stored(path, Container::ArrowStream),
        ([b'P', b'K', 3, 4, ..], "zip") => bail!("it is a zip archive; unpack it first"),
        ([b'P', b'K', 3, 4, ..], _) => sheet(path, overrides),
        ([0xd0, 0xcf, 0x11, 0xe0, ..], _) => bail!("it is an old or encrypted workbook; save it as a plain .xlsx"),
        _ => {
            let source = Source::of_file(path, overrides.encoding.as_deref())?;
            if is_json(&source.start(256)?) || matches!(extension.as_str(), "jsonl" | "ndjson" | "json") {
                json(&source, overrides)
            } else {
                text(source, overrides, "line")
            }
        }
    }
}
