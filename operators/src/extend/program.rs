//! Starts other programs, and sees to it that none outlives its work or holds up the run.

use std::collections::VecDeque;
use std::io::{self, BufReader, Read};
use std::ops::RangeInclusive;
use std::process::{Child, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, anyhow, bail};
use sensift_runtime::{Stop, Stopped};

/// In seconds.
pub const DEFAULT_TIMEOUT: f64 = 600.0;
pub const TIMEOUTS: RangeInclusive<f64> = 0.001..=1e7;

const KEPT_STDERR_BYTES: usize = 4000;
const POLL: Duration = Duration::from_millis(10);
/// How long a program that has failed us gets to end by itself, and so to say why.
const GRACE: Duration = Duration::from_millis(500);

struct Permission {
    stop: Stop,
    /// Programs that wait for another request.
    idle: Vec<Program>,
}

static PERMISSION: Mutex<Option<Permission>> = Mutex::new(None);

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Ends the programs that still wait for work when it is dropped.
#[must_use]
pub struct Permit(());

/// Lets this process start programs while the permit lives. Any that is at work when `stop` is requested is killed.
pub fn allow_programs(stop: Stop) -> Permit {
    *lock(&PERMISSION) = Some(Permission { stop, idle: Vec::new() });
    Permit(())
}

impl Drop for Permit {
    fn drop(&mut self) {
        lock(&PERMISSION).take();
    }
}

/// A running program. Dropping it kills it, with whatever it started.
pub struct Program {
    /// What an earlier request left with it, and so need not be sent again.
    pub holds: Option<Arc<str>>,
    name: String,
    child: Child,
    stdin: Option<ChildStdin>,
    stdout: Option<BufReader<ChildStdout>>,
    /// The end of what it has written to stderr.
    stderr: Arc<Mutex<VecDeque<u8>>>,
    /// Disconnects when stderr has ended.
    stderr_end: Receiver<()>,
    stop: Stop,
}

fn keep_tail(mut stderr: impl Read, tail: &Mutex<VecDeque<u8>>) {
    let mut buffer = vec![0; 1 << 16];
    while let Ok(count @ 1..) = stderr.read(&mut buffer) {
        let mut tail = lock(tail);
        tail.extend(&buffer[count.saturating_sub(KEPT_STDERR_BYTES)..count]);
        let excess = tail.len().saturating_sub(KEPT_STDERR_BYTES);
        tail.drain(..excess);
    }
}

impl Program {
    pub fn start(mut command: Command) -> Result<Self> {
        let name = command.get_program().to_string_lossy().into_owned();
        let stop = lock(&PERMISSION).as_ref().map(|permission| permission.stop.clone());
        let stop = stop.with_context(|| format!("starting `{name}` needs --allow-external"))?;
        stop.check()?;
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let started = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = started.with_context(|| format!("cannot start `{name}`"))?;
        let (stderr, (is_open, stderr_end)) = (Arc::new(Mutex::default()), mpsc::channel());
        let (pipe, tail) = (child.stderr.take(), stderr.clone());
        thread::spawn(move || {
            pipe.into_iter().for_each(|pipe| keep_tail(pipe, &tail));
            drop(is_open);
        });
        let (stdin, stdout) = (child.stdin.take(), child.stdout.take().map(BufReader::new));
        Ok(Self { holds: None, name, child, stdin, stdout, stderr, stderr_end, stop })
    }

    /// A program of this name that [`Program::park`] has kept, the latest first.
    pub fn parked(name: &str) -> Option<Self> {
        let mut permission = lock(&PERMISSION);
        let idle = &mut permission.as_mut()?.idle;
        idle.iter().rposition(|program| program.name == name).map(|position| idle.remove(position))
    }

    /// Keeps it running for another request.
    pub fn park(self) {
        lock(&self.stderr).clear();
        if let Some(permission) = lock(&PERMISSION).as_mut() {
            permission.idle.push(self);
        }
    }

    /// Writes and reads side by side, so that neither pipe can fill up for good. `write` gives stdin back unless it means to
    /// close it, and then the program must also exit well. Any error has the end of the program's stderr.
    pub fn exchange<T: Send + 'static>(
        &mut self,
        timeout: f64,
        write: impl FnOnce(ChildStdin) -> Result<Option<ChildStdin>> + Send + 'static,
        read: impl FnOnce(&mut BufReader<ChildStdout>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (stdin, mut stdout) = self.stdin.take().zip(self.stdout.take()).context("the program has ended")?;
        let ((wrote, written), (answered, answer)) = (mpsc::channel(), mpsc::channel());
        // These threads are never joined: a process that left the program's group could hold a pipe open for ever.
        thread::spawn(move || wrote.send(write(stdin)).is_ok());
        thread::spawn(move || answered.send((read(&mut stdout), stdout)).is_ok());
        let began = Instant::now();
        let mut attempt = || {
            let (answer, stdout) = self.wait(began, timeout, |_| poll(&answer))?;
            self.stdout = Some(stdout);
            let answer = answer.map_err(|error| self.blame_exit(error))?;
            // A program may answer without reading everything.
            self.stdin = self.wait(began, timeout, |_| poll(&written))?.unwrap_or_default();
            if self.stdin.is_none() {
                let status = self.wait(began, timeout, Self::poll_exit)?;
                anyhow::ensure!(status.success(), "failed ({status})");
            }
            Ok(answer)
        };
        attempt().map_err(|error| self.explain(error))
    }

    fn wait<T>(&mut self, began: Instant, timeout: f64, poll: impl Fn(&mut Self) -> Result<Option<T>>) -> Result<T> {
        loop {
            self.stop.check()?;
            match poll(self)? {
                Some(outcome) => return Ok(outcome),
                None if began.elapsed().as_secs_f64() > timeout => {
                    bail!("did not finish within {timeout} s and was killed; if it is only slow, raise `timeout`")
                }
                None => {}
            }
        }
    }

    fn poll_exit(&mut self) -> Result<Option<ExitStatus>> {
        let status = self.child.try_wait()?;
        if status.is_none() {
            thread::sleep(POLL / 10);
        }
        Ok(status)
    }

    /// A crash explains a broken answer better than the answer does.
    fn blame_exit(&mut self, error: anyhow::Error) -> anyhow::Error {
        match self.wait(Instant::now(), GRACE.as_secs_f64(), Self::poll_exit) {
            Ok(status) if !status.success() => anyhow!("failed ({status})"),
            _ => error,
        }
    }

    fn explain(&mut self, error: anyhow::Error) -> anyhow::Error {
        self.kill();
        if error.is::<Stopped>() {
            return error;
        }
        let _ = self.stderr_end.recv_timeout(GRACE);
        let mut tail = lock(&self.stderr);
        let cut = if tail.len() == KEPT_STDERR_BYTES { "The end of its" } else { "Its" };
        // Control characters could rewrite the user's terminal.
        let text = String::from_utf8_lossy(tail.make_contiguous()).replace(|c: char| c.is_control() && c != '\n', " ");
        match text.trim().replace('\n', "\n  | ") {
            text if text.is_empty() => anyhow!("`{}` {error:#}. It wrote nothing to stderr.", self.name),
            text => anyhow!("`{}` {error:#}. {cut} stderr:\n  | {text}", self.name),
        }
    }

    fn kill(&mut self) {
        #[cfg(unix)]
        if let Ok(group) = self.child.id().try_into() {
            let _ = nix::sys::signal::killpg(nix::unistd::Pid::from_raw(group), nix::sys::signal::SIGKILL);
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn poll<T>(receiver: &Receiver<T>) -> Result<Option<T>> {
    match receiver.recv_timeout(POLL) {
        Err(RecvTimeoutError::Disconnected) => {
            Err(io::Error::from(io::ErrorKind::InvalidData)).context("answered badly")
        }
        outcome => Ok(outcome.ok()),
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        self.kill();
    }
}
