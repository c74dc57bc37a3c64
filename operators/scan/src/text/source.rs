//! The bytes of a text file as UTF-8, whatever its compression and encoding.

use std::fs::File;
use std::io::{BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];
/// How far to look for letters beyond ASCII, and how many bytes of their lines the detector gets.
const SEARCHED_BYTES: u64 = 1 << 20;
const DETECTED_BYTES: usize = 1 << 14;

pub(crate) type Reader = Box<dyn Read + Send>;

#[derive(Clone)]
pub(crate) enum Source {
    File {
        path: PathBuf,
        encoding: &'static Encoding,
    },
    /// A sheet or JSON, written out as lines of cells.
    Memory(Arc<[u8]>),
}

fn unpacked(path: &Path) -> Result<Reader> {
    let mut file = BufReader::new(File::open(path)?);
    let is_packed = file.fill_buf()?.starts_with(GZIP_MAGIC);
    Ok(if is_packed { Box::new(flate2::bufread::MultiGzDecoder::new(file)) } else { Box::new(file) })
}

fn detected(path: &Path) -> Result<&'static str> {
    let mut start = Vec::with_capacity(SEARCHED_BYTES as usize);
    unpacked(path)?.take(SEARCHED_BYTES).read_to_end(&mut start)?;
    // Only lines beyond ASCII tell encodings apart, and the last may end in the middle of a letter.
    let whole_lines = &start[..memchr::memrchr2(b'\n', b'\r', &start).unwrap_or(start.len())];
    let mut telling = Vec::new();
    if !whole_lines.is_ascii() {
        let mut lines = whole_lines.split_inclusive(|byte| matches!(byte, b'\n' | b'\r')).filter(|it| !it.is_ascii());
        while let Some(line) = lines.next().filter(|_| telling.len() < DETECTED_BYTES) {
            telling.extend(line);
        }
    }
    Ok(csv_nose::detect_encoding(&telling).name)
}

impl Source {
    pub fn of_file(path: &Path, encoding: Option<&str>) -> Result<Self> {
        let label = encoding.map_or_else(|| detected(path), Ok)?;
        let encoding = Encoding::for_label_no_replacement(label.as_bytes())
            .with_context(|| format!("there is no encoding `{label}`; try utf-8, utf-16le or windows-1252"))?;
        let source = Source::File { path: path.into(), encoding };
        let start = source.start(256)?;
        let controls = start.iter().filter(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace()).count();
        ensure!(
            10 * controls <= start.len(),
            "it is not text, Parquet, Arrow or a workbook; if it is UTF-16, set `encoding` (--encoding) to utf-16le"
        );
        Ok(source)
    }

    pub fn reader(&self) -> Result<Reader> {
        Ok(match self {
            Source::File { path, encoding } => Box::new(
                DecodeReaderBytesBuilder::new()
                    .encoding(Some(*encoding).filter(|encoding| *encoding != UTF_8))
                    .utf8_passthru(true)
                    .strip_bom(true)
                    .build(unpacked(path)?),
            ),
            Source::Memory(text) => Box::new(Cursor::new(text.clone())),
        })
    }

    /// Up to `bytes` of the text.
    pub fn start(&self, bytes: usize) -> Result<Vec<u8>> {
        let mut start = Vec::new();
        self.reader()?.take(bytes as u64).read_to_end(&mut start)?;
        Ok(start)
    }

    pub fn encoding(&self) -> &'static str {
        match self {
            Source::File { encoding, .. } => encoding.name(),
            Source::Memory(_) => UTF_8.name(),
        }
    }
}
