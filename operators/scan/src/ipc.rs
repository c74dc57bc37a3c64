//! Checks the lengths in an Arrow IPC file, since its reader allocates whatever they say.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use arrow::ipc::{root_as_footer, root_as_message};

const DAMAGED: &str = "the file is damaged or cut short";
const CONTINUATION: i32 = -1;
const MOST_UNPACKED_BYTES: i64 = 4 << 30;
/// The footer's length, and `ARROW1`.
const TRAILER_BYTES: i64 = 10;

struct Frames {
    file: File,
    size: i64,
}

impl Frames {
    fn end_of(&self, start: i64, length: i64) -> Result<i64> {
        start.checked_add(length).filter(|end| start >= 0 && length >= 0 && *end <= self.size).context(DAMAGED)
    }

    fn bytes(&mut self, start: i64, length: i64) -> Result<Vec<u8>> {
        self.end_of(start, length)?;
        let mut bytes = vec![0; length as usize];
        self.file.seek(SeekFrom::Start(start as u64))?;
        self.file.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    fn word<const N: usize>(&mut self, start: i64) -> Result<[u8; N]> {
        self.bytes(start, N as i64)?.try_into().ok().context(DAMAGED)
    }

    /// Where the message at `start` has its body and where it ends, or none at the end of a stream.
    fn message(&mut self, start: i64) -> Result<Option<(i64, i64)>> {
        let start = start + if i32::from_le_bytes(self.word(start)?) == CONTINUATION { 8 } else { 4 };
        let length = i64::from(i32::from_le_bytes(self.word(start - 4)?));
        if length == 0 {
            return Ok(None);
        }
        let (metadata, body) = (self.bytes(start, length)?, start + length);
        let message = root_as_message(&metadata).ok().context(DAMAGED)?;
        let batch = message.header_as_record_batch().or_else(|| message.header_as_dictionary_batch()?.data());
        let packed = batch.filter(|batch| batch.compression().is_some()).and_then(|batch| batch.buffers());
        for buffer in packed.into_iter().flatten().filter(|buffer| buffer.length() > 0) {
            let unpacked = i64::from_le_bytes(self.word(self.end_of(body, buffer.offset())?)?);
            ensure!(unpacked <= MOST_UNPACKED_BYTES, DAMAGED);
        }
        Ok(Some((body, self.end_of(body, message.bodyLength())?)))
    }
}

pub(crate) fn check_lengths(path: &Path, has_footer: bool) -> Result<()> {
    let file = File::open(path)?;
    let mut frames = Frames { size: file.metadata()?.len() as i64, file };
    if !has_footer {
        let mut start = 0;
        while start < frames.size {
            start = frames.message(start)?.map_or(frames.size, |(_, end)| end);
        }
        return Ok(());
    }
    let length = i64::from(i32::from_le_bytes(frames.word(frames.size - TRAILER_BYTES)?));
    let footer = frames.bytes(frames.size - TRAILER_BYTES - length, length)?;
    let footer = root_as_footer(&footer).ok().context(DAMAGED)?;
    for block in footer.dictionaries().into_iter().chain(footer.recordBatches()).flatten() {
        let body = frames.end_of(block.offset(), block.metaDataLength().into())?;
        ensure!(frames.message(block.offset())? == Some((body, frames.end_of(body, block.bodyLength())?)), DAMAGED);
    }
    Ok(())
}
