//! What the start of a text file shows: its separator, names and types.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use csv::{ByteRecord, Reader, ReaderBuilder};

use crate::cells::{Missing, guess_type};
use crate::file::Field;

const SNIFFED_BYTES: u64 = 1 << 18;
const SNIFFED_LINES: usize = 40;
const TYPED_ROWS: usize = 200;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Dialect {
    pub separator: u8,
}

impl Dialect {
    pub fn sniff(path: &Path) -> Result<Self> {
        let mut start = Vec::new();
        File::open(path)?.take(SNIFFED_BYTES).read_to_end(&mut start)?;
        ensure!(!start.trim_ascii().is_empty(), "the file is empty");
        let lines: usize = start.split_inclusive(|&byte| byte == b'\n').take(SNIFFED_LINES).map(<[u8]>::len).sum();
        Ok(Self { separator: csv_nose::Sniffer::new().sniff_bytes(&start[..lines])?.dialect.delimiter })
    }

    fn reader(self, path: &Path) -> Result<Reader<File>> {
        Ok(ReaderBuilder::new().delimiter(self.separator).flexible(true).from_path(path)?)
    }

    pub fn fields(self, path: &Path, missing: &Missing) -> Result<Vec<Field>> {
        let mut reader = self.reader(path)?;
        let Ok(header) = reader.headers().cloned() else { bail!("line 1 is not UTF-8 text") };
        let rows: Vec<ByteRecord> = reader.byte_records().take(TYPED_ROWS).collect::<Result<_, _>>()?;
        let field = |(position, name): (usize, &str)| {
            let cells = rows.iter().filter_map(|row| std::str::from_utf8(row.get(position)?).ok());
            let name = if name.trim().is_empty() { format!("column_{}", position + 1) } else { name.trim().to_owned() };
            Field { name, data_type: guess_type(cells, missing) }
        };
        Ok(header.iter().enumerate().map(field).collect())
    }

    /// The line on which `row` begins, counting rows from 0 after the header.
    pub fn line_of(self, path: &Path, row: usize) -> Option<u64> {
        let mut reader = self.reader(path).ok()?;
        let record = reader.byte_records().nth(row)?.ok()?;
        line(path, &record)
    }

    /// Says what is wrong with the first line that cannot be a row.
    pub fn find_damage(self, path: &Path) -> Option<String> {
        let mut reader = self.reader(path).ok()?;
        let width = reader.byte_headers().ok()?.len();
        reader.byte_records().map_while(Result::ok).find_map(|record| {
            let damage = match std::str::from_utf8(record.as_slice()) {
                Err(_) => "is not UTF-8 text".to_owned(),
                Ok(_) if record.len() != width => format!("has {} cells, but the header has {width}", record.len()),
                Ok(_) => return None,
            };
            Some(format!("line {} {damage}", line(path, &record)?))
        })
    }
}

/// The reader puts a record's position before any line ends and blank lines that precede it.
fn line(path: &Path, record: &ByteRecord) -> Option<u64> {
    use std::io::{BufReader, Seek, SeekFrom};
    let (position, mut file) = (record.position()?, File::open(path).ok()?);
    file.seek(SeekFrom::Start(position.byte())).ok()?;
    let ends = BufReader::new(file).bytes().map_while(Result::ok).take_while(|byte| matches!(byte, b'\r' | b'\n'));
    Some(position.line() + ends.filter(|&byte| byte == b'\n').count() as u64)
}
