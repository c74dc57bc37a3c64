//! How a long kernel borrows its caller's threads.

/// Does work side by side and keeps its order. It fails only when the caller wants the kernel to stop.
pub trait Workers: Sync {
    type Error;

    fn map<T: Send, U: Send>(&self, items: Vec<T>, work: impl Fn(T) -> U + Sync) -> Result<Vec<U>, Self::Error>;
}
