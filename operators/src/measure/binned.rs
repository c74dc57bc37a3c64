//! Columns as quantile classes, for a quick look at what they share.

use anyhow::Result;
use sensift_kernels::information::Labels;
use sensift_kernels::quantiles::Bins;
use sensift_kernels::sampling::thinned;
use sensift_runtime::{Context, Table};

const BINS: usize = 16;

/// For each of `columns`, over an even sample of from one to two times `rows` of the training rows, or over all.
pub fn binned(data: &Table, columns: &[&str], rows: usize, context: &Context) -> Result<Vec<Labels>> {
    context.map(columns, |name| {
        let values = data.training_values(name)?;
        let sample: Vec<f64> = thinned(0..values.len(), (values.len() / rows).max(1)).map(|row| values[row]).collect();
        Ok(Labels::binned(&sample, &Bins::learn(sample.clone(), BINS)))
    })
}
