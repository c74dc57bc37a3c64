//! What the trees start from.

use schemars::JsonSchema;
use sensift_kernels::least_squares::{Gram, Linear};
use serde::{Deserialize, Serialize};

use crate::models::inputs::{Input, InputKind};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Base {
    /// The target's latest reading.
    LastValue,
    /// A linear fit on the target's lags.
    Lags,
    /// A linear fit on all inputs.
    Linear,
    /// The mean.
    None,
}

impl Base {
    pub const ALL: [Base; 4] = [Base::LastValue, Base::Lags, Base::Linear, Base::None];

    /// The positions of the inputs that it reads.
    fn reads(self, inputs: &[Input]) -> Vec<usize> {
        let is_read = |&position: &usize| match self {
            Base::LastValue => inputs[position].kind == InputKind::LastValue,
            Base::Lags => inputs[position].kind != InputKind::Sensor,
            Base::Linear => true,
            Base::None => false,
        };
        (0..inputs.len()).filter(is_read).collect()
    }

    /// Those of `wanted` that these inputs allow, each once. There is always one.
    pub fn usable(wanted: &[Base], inputs: &[Input]) -> Vec<Base> {
        let mut bases: Vec<Base> = Base::ALL.into_iter().filter(|base| wanted.contains(base)).collect();
        bases.retain(|&base| base == Base::None || !base.reads(inputs).is_empty());
        bases.dedup_by(|later, earlier| *earlier == Base::Lags && later.reads(inputs) == earlier.reads(inputs));
        if bases.is_empty() { vec![Base::None] } else { bases }
    }

    pub fn fit(self, inputs: &[Input], gram: &Gram) -> Linear {
        match (self, &self.reads(inputs)[..]) {
            (Base::LastValue, &[last]) => Linear::copying(last),
            (_, read) => gram.fit(read, 0.0),
        }
    }

    pub fn in_words(self) -> &'static str {
        match self {
            Base::LastValue => "the last value",
            Base::Lags => "a linear fit on the target's lags",
            Base::Linear => "a linear fit",
            Base::None => "the mean",
        }
    }
}
