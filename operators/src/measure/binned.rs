//! Columns as quantile classes, for a quick look at what they share.

use anyhow::Result;
use sensift_kernels::information::Labels;
use sensift_kernels::quantiles::Bins;
use sensift_runtime::{Context, Table};

use crate::excerpts::{Thinned, with_thinned};

const BINS: usize = 16;

/// For each of `columns`, over an even sample of from one to two times `rows` of the training rows, or over all.
pub fn binned(data: &Table, columns: &[&str], rows: usize, context: &Context) -> Result<Vec<Labels>> {
    with_thinned(data, columns, rows, context, |Thinned { values, .. }| {
        Labels::binned(&values, &Bins::learn(values.clone(), BINS))
    })
}
