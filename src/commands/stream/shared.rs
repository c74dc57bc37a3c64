//! Lets a timer and Ctrl-C save the session while the input is waited for.
//!
//! Rows are read, answered and written on one thread, since waking another would add to each row's delay. A state is
//! only ever taken between two calls, when all of its rows have been written.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Result;
use sensift_runtime::{Stop, Stopped};

use super::checkpoint::Checkpoint;
use super::session::Session;
use crate::terminal;

/// After Ctrl-C, how long a model's program has to answer the rows that it was given.
const GRACE: Duration = Duration::from_secs(1);

pub struct Shared {
    /// None once it has ended or failed.
    session: Mutex<Option<Session>>,
    /// Whoever waits for the session holds this, so that a busy stream cannot take it again first.
    turn: Mutex<()>,
    /// With the number of rows that it was last written at.
    checkpoint: Mutex<Option<(Checkpoint, u64)>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Shared {
    /// `stop` ends the model's program.
    pub fn start(session: Session, checkpoint: Option<Checkpoint>, every: Duration, stop: Stop) -> Result<Arc<Self>> {
        let (has_checkpoint, checkpoint) = (checkpoint.is_some(), checkpoint.map(|it| (it, session.feed.rows())));
        let shared =
            Arc::new(Self { session: Some(session).into(), turn: Mutex::default(), checkpoint: checkpoint.into() });
        let (timed, interrupted, was_interrupted) = (shared.clone(), shared.clone(), AtomicBool::new(false));
        if has_checkpoint {
            std::thread::spawn(move || timed.save_every(every));
        }
        ctrlc::set_handler(move || {
            // The first may have to wait for a reader that does not read.
            if was_interrupted.swap(true, Ordering::Relaxed) {
                std::process::exit(crate::INTERRUPTED.into());
            }
            let (shared, stop) = (interrupted.clone(), stop.clone());
            std::thread::spawn(move || {
                std::thread::sleep(GRACE);
                stop.request();
            });
            std::thread::spawn(move || {
                let closed = shared.close().inspect_err(terminal::complain);
                std::process::exit(if closed.is_ok() { crate::INTERRUPTED } else { crate::FAILED }.into())
            });
        })?;
        Ok(shared)
    }

    fn session(&self) -> MutexGuard<'_, Option<Session>> {
        let _turn = lock(&self.turn);
        lock(&self.session)
    }

    /// After a failure the state may be ahead of the output, so it is dropped.
    pub fn with(&self, work: impl FnOnce(&mut Session) -> Result<()>) -> Result<()> {
        let mut session = self.session();
        let outcome = work(session.as_mut().ok_or(Stopped)?);
        session.take_if(|_| outcome.is_err());
        outcome
    }

    fn save(&self, is_last: bool) -> Result<()> {
        let (mut checkpoint, mut session) = (lock(&self.checkpoint), self.session());
        let has_moved = |session: &&Session| checkpoint.as_ref().is_some_and(|(_, rows)| *rows != session.feed.rows());
        let state = session.as_ref().filter(has_moved).map(|session| (session.state(), session.feed.rows()));
        session.take_if(|_| is_last);
        drop(session);
        if let Some(((checkpoint, saved_rows), (state, rows))) = checkpoint.as_mut().zip(state) {
            checkpoint.write(&state?)?;
            *saved_rows = rows;
        }
        Ok(())
    }

    /// A full disk is no reason to stop predicting.
    fn save_every(&self, every: Duration) {
        let mut was_failing = false;
        loop {
            std::thread::sleep(every);
            let failure = self.save(false).err();
            failure.iter().filter(|_| !was_failing).for_each(|error| terminal::remark(&format!("{error:#}")));
            was_failing = failure.is_some();
        }
    }

    /// Saves for the last time. No row is taken after this.
    pub fn close(&self) -> Result<()> {
        self.save(true)
    }
}
