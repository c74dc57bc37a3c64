//! `stream`: rows from stdin or a broker, and for each a line on stdout as soon as it has come.

mod checkpoint;
mod encoding;
mod mqtt;
mod session;
mod shared;

use std::io::{ErrorKind, Read};
use std::time::Duration;

use anyhow::{Context as _, Result};
use sensift_operators::live::{Feed, Listener, OnlineRanking, Predictions};
use sensift_operators::replay::Source;
use sensift_runtime::{Registry, Stop};

use super::{WrongUsage, predict, programs};
use crate::arguments::{FILE_FLAGS, RankOnline, Stream};
use crate::terminal;
use checkpoint::Checkpoint;
use mqtt::Subscription;
use session::{ReaderLeft, Session};
use shared::Shared;

/// All that is waiting is taken at once, up to this much.
const CHUNK_BYTES: usize = 1 << 20;

/// What the rows are for, how they are read, and the programs that it starts.
fn listener(stream: &Stream, registry: &Registry) -> Result<(Box<dyn Listener>, Source, Vec<String>)> {
    let options = stream.reading.options();
    if let Some(flag) = FILE_FLAGS.into_iter().find(|flag| options.get(flag).is_some()) {
        anyhow::bail!("--{} is for files, and has no use in a stream", flag.replace('_', "-"));
    }
    let RankOnline { target, window, warm_up, max_delay, .. } = &stream.ranking;
    let Some(run) = &stream.run else {
        let [window, warm_up, max_delay] = [*window, warm_up.unwrap_or(*window), *max_delay].map(|rows| rows as usize);
        let ranking = OnlineRanking::new(target.as_deref().unwrap_or_default(), window, warm_up, max_delay);
        return Ok((Box::new(ranking), Source::new(options)?, Vec::new()));
    };
    let (_, predictor) = predict::open(run, &stream.which, &stream.reading, registry)?;
    let predictions = Predictions::new(predictor.clone())?;
    if predictor.has_rivals {
        terminal::remark(&predictor.describe());
    }
    Ok((Box::new(predictions), predictor.source.clone(), Vec::from_iter(predictor.model().program())))
}

fn read_stdin(shared: &Shared) -> Result<()> {
    let (mut stdin, mut chunk) = (std::io::stdin().lock(), vec![0; CHUNK_BYTES]);
    loop {
        match stdin.read(&mut chunk) {
            Ok(0) => return shared.with(Session::finish),
            Ok(length) => shared.with(|session| session.take(&chunk[..length]))?,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error).context("cannot read the input"),
        }
    }
}

pub fn stream(stream: &Stream, registry: &Registry) -> Result<String> {
    let (listener, source, started) = listener(stream, registry).map_err(WrongUsage::from)?;
    let subscription = Subscription::new(&stream.broker).map_err(WrongUsage::from)?;
    let stop = Stop::default();
    let permit = programs::permit(&started, &stream.which.external, &stop)?;
    let feed = Feed::new(listener.needs(), source, stream.max_units.get()).map_err(WrongUsage::from)?;
    let checkpoint = stream.checkpoint.clone().map(|path| Checkpoint::new(path, &listener.identity()));
    let mut session = Session::new(feed, listener, stream.format, permit);
    if let Some(checkpoint) = &checkpoint {
        // Writing at once shows a place that cannot be written before any row depends on it.
        let resume = |session: &mut Session| {
            checkpoint.read()?.map_or(Ok(()), |state| session.restore(&state))?;
            checkpoint.write(&session.state()?)
        };
        resume(&mut session).map_err(WrongUsage::from)?;
    }
    if subscription.is_none() {
        // The input is given again, from its start or from any row before the checkpoint.
        session.feed.expect_repeats();
    }
    let shared = Shared::start(session, checkpoint, Duration::from_millis(stream.checkpoint_every), stop)?;
    let outcome = subscription.map_or_else(|| read_stdin(&shared), |subscription| subscription.follow(&shared));
    let closed = shared.close();
    match outcome {
        // A reader such as `head` has seen all that it wants.
        Err(error) if error.is::<ReaderLeft>() => Ok(String::new()),
        outcome => outcome.and(closed).map(|()| String::new()),
    }
}
