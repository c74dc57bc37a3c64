//! One budget of threads for nodes, batches and model fits alike.
//!
//! A thread computes only while it holds a permit, and gives it up whenever it waits for other threads. Parallel work
//! can therefore nest to any depth without exceeding the budget or deadlocking.

use std::cell::Cell;
use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use crossbeam_channel::{Receiver, Sender, bounded};

/// How many results each worker may have waiting for their turn.
const RESULTS_AHEAD: usize = 4;
/// Short items are done one after another for this long, since passing a permit on costs more than many of them do.
const TURN: Duration = Duration::from_millis(5);

type Task<'a> = Box<dyn FnOnce() + 'a>;

/// A panic elsewhere ends the run anyway, so what it left half done is never used.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

thread_local! {
    /// For how long this thread, and the workers that it has waited for, have held permits.
    static BUSY_SECONDS: Cell<f64> = const { Cell::new(0.0) };
    static HOLDING_SINCE: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// A clock of the calling thread's work, which waiting for other nodes does not advance.
pub(crate) fn busy_seconds() -> f64 {
    BUSY_SECONDS.get() + HOLDING_SINCE.get().map_or(0.0, |since| since.elapsed().as_secs_f64())
}

/// Counts work that another thread did for this one.
pub(crate) fn charge(seconds: f64) {
    BUSY_SECONDS.set(BUSY_SECONDS.get() + seconds);
}

/// Asks a run to end. Clones share the request.
#[derive(Clone, Debug, Default)]
pub struct Stop(Arc<AtomicBool>);

impl Stop {
    pub fn request(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn check(&self) -> Result<(), Stopped> {
        if self.0.load(Ordering::Relaxed) { Err(Stopped) } else { Ok(()) }
    }
}

/// The error of work that ended because it was asked to.
#[derive(Debug, thiserror::Error)]
#[error("the run was stopped")]
pub struct Stopped;

pub(crate) struct Threads {
    count: usize,
    returned: Sender<()>,
    free: Receiver<()>,
    pub stop: Stop,
}

/// Runs its action when dropped, so that a panic cannot lose a permit.
struct Finally<F: Fn()>(F);

impl<F: Fn()> Drop for Finally<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}

impl Threads {
    pub fn new(count: usize, stop: Stop) -> Self {
        let count = count.max(1);
        let (returned, free) = bounded(count);
        let threads = Self { count, returned, free, stop };
        (0..count).for_each(|_| threads.release());
        threads
    }

    pub fn count(&self) -> usize {
        self.count
    }

    // Both ends of the channel live in `self`, so neither call can find it closed.
    fn acquire(&self) {
        let _ = self.free.recv();
        HOLDING_SINCE.set(Some(Instant::now()));
    }

    fn release(&self) {
        BUSY_SECONDS.set(busy_seconds());
        HOLDING_SINCE.set(None);
        let _ = self.returned.send(());
    }

    /// Waits for a permit, and holds it during `work`.
    pub fn working<T>(&self, work: impl FnOnce() -> T) -> T {
        self.acquire();
        let _permit = Finally(|| self.release());
        work()
    }

    /// Lends the caller's permit to others during `wait`.
    pub fn waiting<T>(&self, wait: impl FnOnce() -> T) -> T {
        self.release();
        let _permit = Finally(|| self.acquire());
        wait()
    }

    /// Does `work` on the items side by side, and hands the results to `sink` in the items' order. The caller holds a
    /// permit, and so does `sink`.
    pub fn stream<T, U: Send>(
        &self,
        mut items: impl Iterator<Item = T> + Send,
        work: impl Fn(T) -> Result<U> + Sync,
        mut sink: impl FnMut(U) -> Result<()>,
    ) -> Result<()> {
        let work = |item| self.stop.check().map_err(Into::into).and_then(|()| work(item));
        let workers = self.count.min(items.size_hint().1.unwrap_or(usize::MAX));
        if workers <= 1 {
            return items.try_for_each(|item| sink(work(item)?));
        }
        let (items, results) = (Mutex::new(items.fuse()), Mutex::new(HashMap::new()));
        let (work, results) = (&work, &results);
        let take = |number: usize| {
            let item = lock(&items).next()?;
            let task = move || {
                let result = work(item);
                lock(results).insert(number, result);
            };
            Some(Box::new(task) as Task)
        };
        self.in_order(workers, &take, &mut |number| {
            let result = lock(results).remove(&number);
            sink(result.ok_or_else(|| anyhow!("a worker died"))??)
        })
    }

    /// Runs the tasks that `take` gives for rising numbers, and calls `deliver` with each number in turn once its task
    /// has ended. It is not generic, since a copy of its channels for each caller would double the time of a build.
    fn in_order<'a>(
        &self,
        workers: usize,
        take: &(dyn Fn(usize) -> Option<Task<'a>> + Sync),
        deliver: &mut dyn FnMut(usize) -> Result<()>,
    ) -> Result<()> {
        // Each task books its place in this queue before it starts, which keeps order and bounds memory.
        let ((queue, places), taken) = (bounded::<Receiver<f64>>(workers * RESULTS_AHEAD), Mutex::new(0..));
        let next = &|queue: &Sender<_>| {
            let mut taken = lock(&taken);
            let task = self.working(|| take(taken.next()?))?;
            let (ended, place) = bounded(1);
            queue.send(place).ok()?;
            Some((task, ended))
        };
        self.waiting(|| {
            std::thread::scope(|scope| {
                for queue in std::iter::repeat_n(queue, workers) {
                    scope.spawn(move || {
                        while let Some((task, ended)) = next(&queue) {
                            self.working(task);
                            let _ = ended.send(BUSY_SECONDS.take());
                        }
                    });
                }
                places.into_iter().enumerate().try_for_each(|(number, place)| {
                    charge(place.recv().map_err(|_| anyhow!("a worker died"))?);
                    self.working(|| deliver(number))
                })
            })
        })
    }

    /// The results of `work` in the items' order, or the error of the first item that fails.
    pub fn map<T, U: Send>(
        &self,
        items: impl IntoIterator<Item = T, IntoIter: Send>,
        work: impl Fn(T) -> Result<U> + Sync,
    ) -> Result<Vec<U>> {
        let items = items.into_iter();
        let workers = self.count.min(items.size_hint().1.unwrap_or(usize::MAX));
        let (items, results) = (Mutex::new(Some(items.fuse().enumerate())), Mutex::new(Vec::new()));
        self.until_done(workers, &|| {
            let (number, item) = lock(&items).as_mut()?.next()?;
            let result = self.stop.check().map_err(Into::into).and_then(|()| work(item));
            lock(&items).take_if(|_| result.is_err());
            let mut results = lock(&results);
            if results.len() <= number {
                results.resize_with(number + 1, || None);
            }
            results[number] = Some(result);
            Some(())
        })?;
        lock(&results).drain(..).flatten().collect()
    }

    /// Repeats `step` side by side until it gives none.
    fn until_done(&self, workers: usize, step: &(dyn Fn() -> Option<()> + Sync)) -> Result<()> {
        if workers <= 1 {
            while step().is_some() {}
            return Ok(());
        }
        let is_done = AtomicBool::new(false);
        let turn = || {
            let began = Instant::now();
            while !is_done.fetch_or(step().is_none(), Ordering::Relaxed) && began.elapsed() < TURN {}
        };
        self.in_order(workers, &|_| (!is_done.load(Ordering::Relaxed)).then(|| Box::new(turn) as Task), &mut |_| Ok(()))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicUsize;

    use super::*;

    #[test]
    fn nested_work_keeps_order_and_stays_within_the_budget() {
        let threads = Threads::new(3, Stop::default());
        let (busy, most_busy) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let leaf = |value: u64| {
            most_busy.fetch_max(busy.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
            std::thread::sleep(Duration::from_micros(value * 37 % 300));
            busy.fetch_sub(1, Ordering::SeqCst);
            Ok(value)
        };
        let rows = threads.working(|| threads.map(0..20, |row| threads.map(row * 20..row * 20 + 20, leaf))).unwrap();
        assert_eq!(rows.concat(), (0..400).collect::<Vec<_>>());
        assert!((2..=3).contains(&most_busy.into_inner()));
    }

    #[test]
    fn the_first_item_to_fail_gives_the_error_even_if_it_is_the_slowest() {
        let threads = Threads::new(4, Stop::default());
        let work = |item: u64| -> Result<()> {
            std::thread::sleep(Duration::from_millis(if item == 0 { 20 } else { 0 }));
            Err(anyhow!("item {item}"))
        };
        assert_eq!(threads.working(|| threads.map(0..4, work)).unwrap_err().to_string(), "item 0");
    }

    #[test]
    fn an_error_ends_an_endless_stream() {
        let threads = Threads::new(4, Stop::default());
        let work = |item: u64| if item == 50 { Err(anyhow!("item 50")) } else { Ok(item) };
        assert_eq!(threads.working(|| threads.map(0.., work)).unwrap_err().to_string(), "item 50");
    }
}
