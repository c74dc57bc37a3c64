//! EventTracker over the latest rows of a stream, told whenever its order changes.

use std::sync::Arc;

use anyhow::{Result, ensure};
use arrow::array::{ArrayRef, Int64Array, StringArray, UInt32Array};
use arrow::compute::take;
use sensift_kernels::tracker::{Finding, Sliding};
use sensift_runtime::numbers;
use sensift_schemas::predictions::UNIT;
use serde::{Deserialize, Serialize};

use super::{Arrivals, Listener, Needs};
use crate::replay::Start;

#[derive(Serialize, Deserialize)]
struct State {
    /// The target's, and then the sensors'.
    names: Vec<String>,
    sliding: Sliding,
    /// The sensors that had some weight, in their order, when the ranking was last told.
    told: Option<Vec<usize>>,
}

pub struct OnlineRanking {
    target: String,
    /// The rows of the window and of the warm-up, and the longest delay.
    settings: [usize; 3],
    state: Option<State>,
    /// The latest row's number, and its time if it has one.
    latest: Vec<ArrayRef>,
}

impl State {
    /// `keys` are those of one row.
    fn tell(&mut self, findings: &[Finding], keys: &[ArrayRef]) -> Result<Option<Vec<ArrayRef>>> {
        let order = Some(findings.iter().filter(|it| it.weight > 0.0).map(|it| it.sensor).collect());
        if std::mem::replace(&mut self.told, order) == self.told {
            return Ok(None);
        }
        let repeated = keys.iter().map(|key| take(key, &UInt32Array::from(vec![0; findings.len()]), None));
        let mut columns = repeated.collect::<Result<Vec<_>, _>>()?;
        columns.extend([
            Arc::new(Int64Array::from_iter_values(1..findings.len() as i64 + 1)) as ArrayRef,
            Arc::new(StringArray::from_iter_values(findings.iter().map(|it| &self.names[it.sensor + 1]))),
            numbers(findings.iter().map(|it| it.weight).collect()),
            Arc::new(Int64Array::from_iter_values(findings.iter().map(|it| it.delay as i64))),
        ]);
        Ok(Some(columns))
    }
}

impl OnlineRanking {
    pub fn new(target: &str, window: usize, warm_up: usize, max_delay: usize) -> Self {
        Self { target: target.into(), settings: [window, warm_up, max_delay], state: None, latest: Vec::new() }
    }
}

impl Listener for OnlineRanking {
    fn needs(&self) -> Needs {
        Needs { named: vec![(self.target.clone(), Vec::new())], takes_sensors: true }
    }

    fn header(&self, keys: &[&str]) -> Result<Vec<String>> {
        let keys = keys.iter().filter(|key| **key != UNIT);
        Ok(keys.chain(&["rank", "sensor", "weight", "delay"]).map(|name| name.to_string()).collect())
    }

    fn take(&mut self, Arrivals { mut keys, rows, names }: Arrivals) -> Result<Vec<Vec<ArrayRef>>> {
        let [window, warm_up, max_delay] = self.settings;
        let sliding = || Sliding::new(names.len(), max_delay, window, warm_up);
        let state = self.state.get_or_insert_with(|| State { names: names.clone(), sliding: sliding(), told: None });
        ensure!(state.names == names, "the checkpoint is of other sensors");
        // The ranking is of all units together.
        keys.retain(|key| !key.data_type().is_string());
        let (keys_of, mut changes) = (|row| keys.iter().map(|key| key.slice(row, 1)).collect::<Vec<_>>(), Vec::new());
        for stretch in &rows.stretches {
            if stretch.start != Start::Continues {
                state.sliding.cut(stretch.unit);
            }
            let mut left = stretch.rows.clone();
            while !left.is_empty() {
                let series: Vec<&[f64]> = rows.columns.iter().map(|column| &column[left.clone()]).collect();
                let (taken, findings) = state.sliding.push(stretch.unit, &series);
                left.start += taken;
                if let Some(findings) = findings {
                    changes.extend(state.tell(&findings, &keys_of(left.start - 1))?);
                }
            }
        }
        self.latest = keys_of(rows.len() - 1);
        Ok(changes)
    }

    /// A stream that ends within its warm-up is still ranked once.
    fn finish(&mut self) -> Result<Vec<Vec<ArrayRef>>> {
        let Some(State { names, sliding, told: None }) = self.state.as_ref().filter(|_| !self.latest.is_empty()) else {
            return Ok(Vec::new());
        };
        // On a copy, so that a stream that resumes still has its whole warm-up.
        let mut copy = State { names: names.clone(), sliding: sliding.clone(), told: None };
        let findings = copy.sliding.rank_now();
        Ok(copy.tell(&findings, &self.latest)?.into_iter().collect())
    }

    fn identity(&self) -> String {
        format!("ranking {:?} {}", self.settings, self.target)
    }

    fn save(&self) -> Result<Vec<u8>> {
        Ok(rmp_serde::to_vec(&self.state)?)
    }

    fn restore(&mut self, saved: &[u8]) -> Result<()> {
        self.state = rmp_serde::from_slice(saved)?;
        Ok(())
    }
}
