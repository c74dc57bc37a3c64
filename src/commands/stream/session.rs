//! Takes bytes in, and writes their results out before it returns.

use std::io::{ErrorKind, Write};

use anyhow::{Context as _, Result, ensure};
use arrow::array::ArrayRef;
use sensift_operators::Permit;
use sensift_operators::live::{Feed, Lines, Listener, Position};

use super::encoding::Encoder;
use crate::arguments::Format;
use crate::terminal;

#[derive(Debug, thiserror::Error)]
#[error("nothing reads the output any more")]
pub struct ReaderLeft;

pub struct Session {
    lines: Lines,
    pub feed: Feed,
    listener: Box<dyn Listener>,
    format: Option<Format>,
    /// Once the columns are known.
    encoder: Option<Encoder>,
    first_row: u64,
    /// The model's program ends with the session.
    _permit: Option<Permit>,
}

fn write(text: &str) -> Result<()> {
    let mut stdout = std::io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Err(ReaderLeft.into()),
        outcome => outcome.context("cannot write the output"),
    }
}

impl Session {
    pub fn new(feed: Feed, listener: Box<dyn Listener>, format: Option<Format>, permit: Option<Permit>) -> Self {
        Self { lines: Lines::default(), feed, listener, format, encoder: None, first_row: 0, _permit: permit }
    }

    fn write_results(&self, parts: Vec<Vec<ArrayRef>>) -> Result<()> {
        let Some(encoder) = &self.encoder else { return Ok(()) };
        parts.iter().try_for_each(|columns| write(&encoder.lines(columns)?))
    }

    pub fn take(&mut self, bytes: &[u8]) -> Result<()> {
        let (repeats, arrivals) = (self.feed.repeats, self.feed.take(self.lines.split(bytes)));
        if repeats == 0 && self.feed.repeats > 0 {
            terminal::remark("Passing over rows that have come before.");
        }
        self.feed.remarks.drain(..).for_each(|remark| terminal::remark(&remark));
        let arrivals = arrivals?;
        if self.encoder.is_none()
            && let Some((keys, is_json)) = self.feed.keys()
        {
            let format = self.format.unwrap_or(if is_json { Format::Jsonl } else { Format::Csv });
            write(&self.encoder.insert(Encoder::new(self.listener.header(&keys)?, format)).header())?;
        }
        let results = arrivals.map(|arrivals| self.listener.take(arrivals)).transpose()?;
        self.write_results(results.unwrap_or_default())?;
        self.feed.take_failure()
    }

    /// The input has ended, perhaps in the middle of a line.
    pub fn finish(&mut self) -> Result<()> {
        self.take(b"\n")?;
        self.feed.ensure_opened()?;
        let results = self.listener.finish()?;
        self.write_results(results)?;
        let has_read = self.feed.rows() > self.first_row || self.feed.repeats > 0;
        ensure!(has_read || self.feed.skipped == 0, "no line could be read");
        Ok(())
    }

    pub fn state(&self) -> Result<Vec<u8>> {
        let mut state = rmp_serde::to_vec(&self.feed.position)?;
        state.extend(self.listener.save()?);
        Ok(state)
    }

    pub fn restore(&mut self, mut state: &[u8]) -> Result<()> {
        self.feed.position = rmp_serde::from_read::<_, Position>(&mut state)?;
        self.first_row = self.feed.rows();
        self.listener.restore(state)
    }
}
