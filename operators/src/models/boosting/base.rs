//! What the trees start from.

use schemars::JsonSchema;
use sensift_kernels::least_squares::{Gram, Linear, Term};
use serde::{Deserialize, Serialize};

use crate::models::inputs::{Input, InputKind};
use crate::models::problem::Problem;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Base {
    /// An estimate of the target that the data has, such as that of `wear`.
    Estimate,
    /// The target's latest reading.
    LastValue,
    /// The last value, plus a linear fit on how the inputs have just changed. No shift of level can mislead it.
    Changes,
    /// A linear fit on the target's lags.
    Lags,
    /// A linear fit on all inputs.
    Linear,
    /// The mean.
    None,
}

pub fn last_value(inputs: &[Input]) -> Option<usize> {
    inputs.iter().position(|input| input.kind == InputKind::LastValue)
}

/// The inputs to take differences of: each sensor's less its previous one, and each of the target's lags less the last.
fn pairs(inputs: &[Input]) -> Vec<(usize, usize)> {
    let of_kind = |kind: InputKind| (0..inputs.len()).filter(move |&position| inputs[position].kind == kind);
    let lags = of_kind(InputKind::TargetLag).filter_map(|lag| Some((lag, last_value(inputs)?)));
    of_kind(InputKind::Sensor).zip(of_kind(InputKind::Previous)).chain(lags).collect()
}

fn fit_changes(Problem { inputs, x, y, .. }: &Problem, rows: &[usize], last: usize) -> Linear {
    let less = |values: &[f64], others: &[f64]| {
        values.iter().zip(others).map(|(value, other)| value - other).collect::<Vec<f64>>()
    };
    let pairs = pairs(inputs);
    let changes: Vec<Vec<f64>> = pairs.iter().map(|&(now, before)| less(&x[now], &x[before])).collect();
    let fit = Gram::of(&changes, &less(y, &x[last]), rows).fit(&(0..pairs.len()).collect::<Vec<_>>(), 0.0);
    let of_pair = |term: Term| Term { input: pairs[term.input].0, less: Some(pairs[term.input].1), ..term };
    Linear {
        intercept: fit.intercept,
        terms: Linear::copying(last).terms.into_iter().chain(fit.terms.into_iter().map(of_pair)).collect(),
    }
}

impl Base {
    /// Those that a change in the process can mislead least come first.
    pub const ALL: [Base; 6] = [Base::Estimate, Base::LastValue, Base::Lags, Base::Changes, Base::Linear, Base::None];

    /// The positions of the inputs that it reads.
    fn reads(self, inputs: &[Input]) -> Vec<usize> {
        let is_read = |&position: &usize| match self {
            Base::Estimate => inputs[position].kind == InputKind::Estimate,
            Base::LastValue => inputs[position].kind == InputKind::LastValue,
            Base::Lags => inputs[position].kind.is_of_target(),
            Base::Changes => pairs(inputs).iter().any(|pair| pair.0 == position),
            Base::Linear => true,
            Base::None => false,
        };
        (0..inputs.len()).filter(is_read).collect()
    }

    /// Those of `wanted` that these inputs allow, each once. There is always one.
    pub fn usable(wanted: &[Base], inputs: &[Input]) -> Vec<Base> {
        let mut bases: Vec<Base> = Base::ALL.into_iter().filter(|base| wanted.contains(base)).collect();
        bases.retain(|&base| base == Base::None || !base.reads(inputs).is_empty());
        if bases.contains(&Base::Lags) && Base::Lags.reads(inputs).len() == inputs.len() {
            bases.retain(|&base| base != Base::Linear);
        }
        if bases.is_empty() { vec![Base::None] } else { bases }
    }

    pub fn fit(self, problem: &Problem, rows: &[usize]) -> Linear {
        match (self, last_value(problem.inputs)) {
            (Base::Estimate, _) => Linear::copying(self.reads(problem.inputs)[0]),
            (Base::LastValue, Some(last)) => Linear::copying(last),
            (Base::Changes, Some(last)) => fit_changes(problem, rows, last),
            _ => {
                let read = self.reads(problem.inputs);
                let columns: Vec<&Vec<f64>> = read.iter().map(|&input| &problem.x[input]).collect();
                let mut fit = Gram::of(&columns, &problem.y, rows).fit(&(0..read.len()).collect::<Vec<_>>(), 0.0);
                fit.terms.iter_mut().for_each(|term| term.input = read[term.input]);
                fit
            }
        }
    }

    pub fn in_words(self) -> &'static str {
        match self {
            Base::Estimate => "the estimate",
            Base::LastValue => "the last value",
            Base::Changes => "a linear fit on changes",
            Base::Lags => "a linear fit on the target's lags",
            Base::Linear => "a linear fit",
            Base::None => "the mean",
        }
    }
}
