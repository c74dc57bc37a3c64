pub mod keep;
mod order;
pub mod pg_cis;
pub mod stability;
pub mod stand_ins;
pub mod top_k;
