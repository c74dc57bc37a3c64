pub mod keep;
mod order;
pub mod pg_cis;
pub mod top_k;
