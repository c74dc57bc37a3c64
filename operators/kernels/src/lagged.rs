//! The Gram matrix of many series and their lags, with an intercept for each stretch, in O(rows x lags) a pair.
//!
//! Were each stretch padded with zeros, the product of two lagged series would depend only on the difference of their
//! lags. So one pass takes those few products, and the rows that the padding added are subtracted afterwards.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par};
use serde::{Deserialize, Serialize};

use crate::moments::Moments;
use crate::vectors::add_gram;

/// For how many stretches the corrections are multiplied at a time.
const CHUNK_STRETCHES: usize = 32;
const MIRRORED_ROWS: usize = 16;

/// What the first pass keeps of one series in one stretch.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Ends {
    /// One of its values. The moments are of the values less this, so that a large offset cannot round their mean.
    origin: f64,
    moments: Moments,
    head: Vec<f64>,
    tail: Vec<f64>,
}

/// What the first pass keeps of one stretch.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outline {
    pub rows: usize,
    series: Vec<Ends>,
}

impl Outline {
    pub fn of(series: &[Vec<f64>], rows: Range<usize>, lags: usize) -> Self {
        let kept = lags.min(rows.len());
        let mut shifted = Vec::with_capacity(rows.len());
        let mut ends = |values: &[f64]| {
            let origin = values.iter().copied().find(|value| !value.is_nan()).unwrap_or(0.0);
            shifted.clear();
            shifted.extend(values.iter().map(|value| value - origin));
            let moments = Moments::of(&shifted);
            Ends { origin, moments, head: values[..kept].to_vec(), tail: values[values.len() - kept..].to_vec() }
        };
        Self { rows: rows.len(), series: series.iter().map(|values| ends(&values[rows.clone()])).collect() }
    }

    /// Joins on the next rows of the same stretch.
    pub fn extend(&mut self, next: Outline, lags: usize) {
        self.rows += next.rows;
        for (ends, next) in self.series.iter_mut().zip(next.series) {
            if ends.moments.count == 0 {
                ends.origin = next.origin;
            }
            let (shift, Moments { mean, min, max, .. }) = (next.origin - ends.origin, next.moments);
            ends.moments.merge(Moments { mean: mean + shift, min: min + shift, max: max + shift, ..next.moments });
            ends.head.extend(next.head.into_iter().take(lags - ends.head.len()));
            ends.tail.extend(next.tail);
            ends.tail.drain(..ends.tail.len().saturating_sub(lags));
        }
    }
}

/// For each difference of lags `k`, the sums of `x[i][t] x[j][t - k]`, at `(k * series + j) * series + i`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PaddedProducts(Vec<f64>);

impl PaddedProducts {
    pub fn merge(&mut self, next: PaddedProducts) {
        crate::vectors::add_scaled(&mut self.0, 1.0, &next.0);
    }
}

/// The outcome of the first pass. Series are centred within each stretch, and a missing value counts as that mean.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lagged {
    pub lags: usize,
    outlines: Vec<Outline>,
    /// For each series, and in it for each stretch that is long enough: its centred head and tail.
    ends: Vec<Vec<f64>>,
    /// For each series, 1 over its widest range in a stretch, or 0 if it is constant in all.
    pub scales: Vec<f64>,
}

/// Centred products of every series at every lag from 0 to `lags`, over the rows that have them all.
pub struct LaggedGram {
    pub series: usize,
    pub lags: usize,
    /// Rows, less one for each stretch's intercept.
    pub freedom: usize,
    products: Mat<f64>,
    /// For each pair of lags, each series' product with itself.
    own: Vec<Vec<f64>>,
}

impl LaggedGram {
    /// The position of a series at a lag.
    pub fn column(&self, series: usize, lag: usize) -> usize {
        lag * self.series + series
    }

    pub fn get(&self, a: usize, b: usize) -> f64 {
        self.products[(b, a)]
    }

    /// The products of `column` with every series at `lag`.
    pub(crate) fn with_all(&self, column: usize, lag: usize) -> &[f64] {
        &self.products.col_as_slice(column)[lag * self.series..][..self.series]
    }

    /// The product of every series at one lag with itself at another.
    pub(crate) fn with_own(&self, lag: usize, other: usize) -> &[f64] {
        &self.own[lag * (self.lags + 1) + other]
    }
}

impl Lagged {
    /// Stretches with no more rows than `lags` are left out.
    pub fn new(outlines: Vec<Outline>, series: usize, lags: usize) -> Self {
        let scale = |series: usize| {
            let long =
                outlines.iter().filter(|outline| outline.rows > lags).map(|outline| outline.series[series].moments);
            Some(long.map(|moments| moments.max - moments.min).fold(0.0, f64::max).recip())
                .filter(|scale| scale.is_finite())
                .unwrap_or(0.0)
        };
        let mut lagged = Self { lags, scales: (0..series).map(scale).collect(), outlines, ends: Vec::new() };
        let mut ends = vec![Vec::with_capacity(2 * lags * lagged.outlines.len()); series];
        for outline in lagged.outlines.iter().filter(|outline| outline.rows > lags) {
            for (series, (ends, Ends { head, tail, .. })) in ends.iter_mut().zip(&outline.series).enumerate() {
                ends.extend(head.iter().chain(tail).copied().map(lagged.centre(outline, series)));
            }
        }
        lagged.ends = ends;
        lagged
    }

    pub fn stretch_rows(&self) -> impl Iterator<Item = usize> {
        self.outlines.iter().map(|outline| outline.rows)
    }

    pub fn missing_cells(&self) -> usize {
        self.outlines
            .iter()
            .flat_map(|outline| outline.series.iter().map(|ends| outline.rows - ends.moments.count as usize))
            .sum()
    }

    fn centre(&self, outline: &Outline, series: usize) -> impl Fn(f64) -> f64 + use<> {
        let (Ends { origin, moments, .. }, scale) = (&outline.series[series], self.scales[series]);
        let (origin, mean) = (*origin, moments.mean);
        move |value| if value.is_nan() { 0.0 } else { (value - origin - mean) * scale }
    }

    /// The second pass, over the rows from `start` on. Each of `stretches` has the position of its outline.
    pub fn multiply(&self, series: &[Vec<f64>], stretches: &[(usize, Range<usize>)], start: usize) -> PaddedProducts {
        let is_used =
            |(outline, rows): &&(usize, Range<usize>)| self.outlines[*outline].rows > self.lags && rows.end > start;
        let stretches: Vec<_> = stretches.iter().filter(is_used).collect();
        let (width, height): (usize, usize) =
            (series.len(), stretches.iter().map(|(_, rows)| rows.len() + self.lags).sum());
        let mut padded = Mat::zeros(height, width);
        for (index, values) in series.iter().enumerate() {
            let mut cells = padded.col_as_slice_mut(index);
            for (outline, rows) in &stretches {
                let (centre, filled) = (self.centre(&self.outlines[*outline], index), rows.len() + self.lags);
                cells[self.lags..filled]
                    .iter_mut()
                    .zip(&values[rows.clone()])
                    .for_each(|(cell, &value)| *cell = centre(value));
                cells = &mut cells[filled..];
            }
        }
        let mut products = vec![0.0; (self.lags + 1) * width * width];
        if let Some(first) = stretches.first().map(|(_, rows)| self.lags + start.saturating_sub(rows.start)) {
            for (lag, products) in products.chunks_mut(width * width).enumerate() {
                let (now, before) =
                    (padded.subrows(first, height - first), padded.subrows(first - lag, height - first));
                matmul(
                    faer::MatMut::from_column_major_slice_mut(products, width, width),
                    Accum::Replace,
                    now.transpose(),
                    before,
                    1.0,
                    Par::Seq,
                );
            }
        }
        PaddedProducts(products)
    }

    /// For any `lags` up to those of the passes.
    pub fn gram(&self, padded: &PaddedProducts, lags: usize) -> LaggedGram {
        let series = self.scales.len();
        let size = series * (lags + 1);
        let mut products = Mat::zeros(size, size);
        for (column, (lag, own)) in (0..=lags).flat_map(|lag| (0..series).map(move |own| (lag, own))).enumerate() {
            let cells = &mut products.col_as_slice_mut(column)[lag * series..];
            cells.iter_mut().zip(padded.0[own..].iter().step_by(series)).for_each(|(cell, product)| *cell = *product);
        }
        // Each stretch has rows that hang over its start, rows that hang over its end, and the mean of the rest.
        let rows: Vec<usize> = self.stretch_rows().filter(|&rows| rows > self.lags).collect();
        let (height, width) = (2 * lags + 1, 2 * self.lags);
        for (chunk, rows) in rows.chunks(CHUNK_STRETCHES).enumerate() {
            let shares: Vec<f64> = rows.iter().map(|rows| ((rows - lags) as f64).sqrt().recip()).collect();
            let mut corrections = Mat::zeros(rows.len() * height, size);
            for column in 0..size {
                let (lag, ends) =
                    (column / series, self.ends[column % series].chunks_exact(width).skip(chunk * CHUNK_STRETCHES));
                let (early, late) = (0..lags - lag, width - lag..width);
                for ((cells, ends), share) in
                    corrections.col_as_slice_mut(column).chunks_exact_mut(height).zip(ends).zip(&shares)
                {
                    let mut sum = 0.0;
                    for (cell, end) in cells[lag..lags].iter_mut().zip(&ends[early.clone()]) {
                        (*cell, sum) = (*end, sum + end);
                    }
                    for (cell, end) in cells[lags..].iter_mut().zip(&ends[late.clone()]) {
                        (*cell, sum) = (*end, sum + end);
                    }
                    // A centred series sums to nothing, so the rest sums to minus what hangs over.
                    cells[height - 1] = -sum * share;
                }
            }
            add_gram(&mut products, corrections.as_ref(), -1.0);
        }
        // In strips, so that the rows being read stay in the cache.
        for strip in (0..size).step_by(MIRRORED_ROWS) {
            for column in strip..size {
                (strip..column.min(strip + MIRRORED_ROWS))
                    .for_each(|row| products[(row, column)] = products[(column, row)]);
            }
        }
        let own = |pair: usize| {
            (0..series).map(|at| products[(pair / (lags + 1) * series + at, pair % (lags + 1) * series + at)]).collect()
        };
        let own = (0..(lags + 1).pow(2)).map(own).collect();
        LaggedGram { series, lags, freedom: rows.iter().map(|rows| rows - lags - 1).sum(), products, own }
    }
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;

    #[test]
    fn two_passes_in_blocks_give_the_products_of_the_plain_lagged_matrix() {
        let mut random = crate::sampling::generator(2, 0);
        let series: Vec<Vec<f64>> = (0..2).map(|_| (0..50).map(|_| random.random()).collect()).collect();
        let mut cut = Outline::of(&series, 22..24, 3);
        cut.extend(Outline::of(&series, 24..50, 3), 3);
        let lagged = Lagged::new(vec![Outline::of(&series, 0..20, 3), Outline::of(&series, 20..22, 3), cut], 2, 3);
        let mut padded = lagged.multiply(&series, &[(0, 0..20), (1, 20..22), (2, 22..30)], 0);
        padded.merge(lagged.multiply(&series, &[(2, 27..50)], 30));
        for lags in 1..=3 {
            let gram = lagged.gram(&padded, lags);
            let column = |at: usize| -> Vec<f64> {
                let centred = |values: &[f64]| {
                    values
                        .iter()
                        .map(|value| (value - Moments::of(values).mean) * lagged.scales[at % 2])
                        .collect::<Vec<_>>()
                };
                [0..20, 22..50]
                    .into_iter()
                    .flat_map(|rows| centred(&series[at % 2][rows.start + lags - at / 2..rows.end - at / 2]))
                    .collect()
            };
            assert_eq!(gram.freedom, 46 - 2 * lags);
            for (a, b) in (0..2 * lags + 2).flat_map(|a| (0..=a).map(move |b| (a, b))) {
                assert!((gram.get(a, b) - crate::vectors::dot(&column(a), &column(b))).abs() < 1e-12, "{lags} {a} {b}");
            }
        }
    }
}
