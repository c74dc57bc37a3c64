//! The moments of columns over the training rows.

use anyhow::Result;
use sensift_kernels::moments::Moments;
use sensift_runtime::{Block, Context, PassKind, Summary, Table};
use serde::{Deserialize, Serialize};

use crate::excerpts::by_column;

pub const MOMENTS: PassKind = PassKind::summary::<ColumnMoments>();

/// Of the values themselves, or of their steps from one row to the next.
#[derive(Serialize, Deserialize)]
struct ColumnMoments {
    of_steps: bool,
}

impl Summary for ColumnMoments {
    const KIND: &'static str = "moments";
    type State = Vec<Moments>;

    fn look_back(&self) -> usize {
        self.of_steps.into()
    }

    fn update(&self, block: &Block) -> Vec<Moments> {
        let mut steps = Vec::new();
        let of_column = |values: &Vec<f64>| {
            if !self.of_steps {
                return Moments::of(values);
            }
            steps.clear();
            for values in block.stretches.iter().map(|stretch| &values[stretch.rows.clone()]) {
                steps.extend(values[1..].iter().zip(values).map(|(now, before)| now - before));
            }
            Moments::of(&steps)
        };
        block.columns.iter().map(of_column).collect()
    }

    fn merge(&self, state: &mut Vec<Moments>, next: Vec<Moments>) {
        state.iter_mut().zip(next).for_each(|(moments, next)| moments.merge(next));
    }
}

pub fn training_moments(data: &Table, columns: &[&str], context: &Context) -> Result<Vec<Moments>> {
    by_column(data, columns, context, || ColumnMoments { of_steps: false })
}

pub fn training_step_moments(data: &Table, columns: &[&str], context: &Context) -> Result<Vec<Moments>> {
    by_column(data, columns, context, || ColumnMoments { of_steps: true })
}
