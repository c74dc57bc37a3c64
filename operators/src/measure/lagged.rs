//! The two passes over the training rows that `granger` and `var` rest on.

use std::sync::Arc;

use anyhow::{Result, ensure};
use sensift_kernels::lagged::{Lagged, Outline, PaddedProducts};
use sensift_runtime::{Block, Context, PassKind, Summary, Table};
use serde::{Deserialize, Serialize};

use crate::columns::some_sensors;

pub const MOST_LAGS: usize = 200;
pub const PASSES: &[PassKind] = &[PassKind::summary::<Outlining>(), PassKind::summary::<Multiplying>()];

#[derive(Serialize, Deserialize)]
struct Outlining {
    lags: usize,
}

impl Summary for Outlining {
    const KIND: &'static str = "outlines";
    /// Each with its stretch's number.
    type State = Vec<(usize, Outline)>;

    fn update(&self, block: &Block) -> Self::State {
        block
            .stretches
            .iter()
            .map(|stretch| (stretch.number, Outline::of(&block.columns, stretch.rows.clone(), self.lags)))
            .collect()
    }

    fn merge(&self, state: &mut Self::State, next: Self::State) {
        for (number, outline) in next {
            match state.last_mut() {
                Some((last, so_far)) if *last == number => so_far.extend(outline, self.lags),
                _ => state.push((number, outline)),
            }
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Multiplying(Arc<Lagged>);

impl Summary for Multiplying {
    const KIND: &'static str = "lagged_products";
    type State = PaddedProducts;

    fn look_back(&self) -> usize {
        self.0.lags
    }

    fn update(&self, block: &Block) -> PaddedProducts {
        let stretches: Vec<_> = block.stretches.iter().map(|stretch| (stretch.number, stretch.rows.clone())).collect();
        self.0.multiply(&block.columns, &stretches, block.start)
    }

    fn merge(&self, state: &mut PaddedProducts, next: PaddedProducts) {
        state.merge(next);
    }
}

/// For regressions on `lags` lags of as many as `regressors` of the sensors at once.
pub fn lagged_products(
    data: &Table,
    lags: usize,
    regressors: usize,
    context: &Context,
) -> Result<(Arc<Lagged>, PaddedProducts)> {
    let sensors = some_sensors(data.schema()).map_err(anyhow::Error::msg)?;
    let size = (sensors.len() * (lags + 1)) as u64;
    context.ensure_memory(
        3 * size * size * size_of::<f64>() as u64,
        format_args!("{lags} lags of {} sensors", sensors.len()),
    )?;
    let outlines = context.summarise(data, &sensors, Outlining { lags })?;
    let lagged = Arc::new(Lagged::new(outlines.into_iter().map(|(_, outline)| outline).collect(), sensors.len(), lags));
    let (freedom, longest) = (
        lagged.stretch_rows().map(|rows| rows.saturating_sub(lags + 1)).sum::<usize>(),
        lagged.stretch_rows().max().unwrap_or(0),
    );
    let needed = (regressors + 1) * lags + 2;
    ensure!(
        freedom > regressors * lags,
        "{lags} lags need a series of at least {needed} training rows, and the longest has {longest}"
    );
    match lagged.stretch_rows().filter(|&rows| rows <= lags).count() {
        0 => {}
        short => {
            context.note(format!("Left out {short} series too short for {lags} lags, which need {} rows.", lags + 1))
        }
    }
    match lagged.missing_cells() {
        0 => {}
        blanks => context.note(format!("{blanks} blank cells count as their sensor's mean in their unit.")),
    }
    let products = context.summarise(data, &sensors, Multiplying(lagged.clone()))?;
    Ok((lagged, products))
}
