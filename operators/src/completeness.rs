//! The rows that lack none of some columns.

use std::ops::Range;

use anyhow::Result;
use sensift_runtime::{Block, Context, PassKind, Run, Summary, Table};
use sensift_schemas::Split;
use serde::{Deserialize, Serialize};

pub const COMPLETE: PassKind = PassKind::summary::<Complete>();

#[derive(Serialize, Deserialize)]
struct Complete;

impl Summary for Complete {
    const KIND: &'static str = "complete_rows";
    type State = Vec<Range<usize>>;

    fn update(&self, block: &Block) -> Self::State {
        let (mut complete, mut end) = (vec![true; block.len()], block.offset);
        block
            .columns
            .iter()
            .for_each(|values| complete.iter_mut().zip(values).for_each(|(is, value)| *is &= !value.is_nan()));
        let rows = |alike: &[bool]| {
            end += alike.len();
            alike[0].then(|| end - alike.len()..end)
        };
        complete.chunk_by(|a, b| a == b).filter_map(rows).collect()
    }

    fn merge(&self, state: &mut Self::State, next: Self::State) {
        state.extend(next);
    }
}

/// The rows of `data` that pass as its training rows, and no others, so that a summary reads just those.
pub fn only(data: &Table, passes: impl Fn(Split) -> bool) -> Table {
    let relabel = |run: Run| Run { split: if passes(run.split) { Split::Train } else { Split::Test }, ..run };
    data.with_runs(&data.runs().into_iter().map(relabel).collect::<Vec<_>>())
}

/// Of every split.
pub fn complete_runs(data: &Table, names: &[&str], context: &Context) -> Result<Vec<Run>> {
    let (rows, runs) = (context.summarise(&only(data, |_| true), names, Complete)?, data.runs());
    Ok(rows.into_iter().flat_map(|rows| Run::within(&runs, rows)).collect())
}
