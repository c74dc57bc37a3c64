//! The half of predicting that remembers: from raw rows, in their order, to a model's inputs.

use std::sync::Arc;

use anyhow::{Result, ensure};
use sensift_runtime::ProgramState;
use serde::{Deserialize, Serialize};

use super::predictor::Predictor;
use super::rows::{Rows, Start, Stretch, retain};
use super::stages::{Gate, Stage};
use super::status::{Rest, Status};

/// How many rows a stage has had.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Age {
    of_segment: usize,
    of_unit: usize,
}

struct Unit {
    rests: Vec<Rest>,
    stages: Vec<(ProgramState, Age)>,
}

/// What is remembered of a unit, as plain data.
#[derive(Serialize, Deserialize)]
pub struct SavedUnit {
    rests: Vec<Rest>,
    stages: Vec<(Vec<Vec<u8>>, Age)>,
}

/// Rows that are ready for the model. They depend on no others any more.
#[derive(Default)]
pub struct Prepared {
    pub(super) statuses: Vec<Status>,
    /// The rows that get a prediction.
    pub(super) places: Vec<usize>,
    /// For each of the model's inputs, its value in each of those.
    pub(super) inputs: Vec<Vec<f64>>,
}

pub struct Features {
    predictor: Arc<Predictor>,
    units: Vec<Unit>,
}

impl Unit {
    fn new(predictor: &Predictor) -> Self {
        let stages = predictor.stages.iter().map(|stage| (stage.program.start(), Age::default())).collect();
        Self { rests: vec![Rest::default(); predictor.watches.len()], stages }
    }
}

impl Gate {
    /// The rows that pass, given the age of the segment at the start of each stretch.
    fn pass(&self, rows: Rows, ages: &[usize], prepared: &mut Prepared) -> Rows {
        let (mut passed, mut keep) = (Rows::default(), Vec::with_capacity(rows.len()));
        for (Stretch { rows: range, unit, start }, age) in rows.stretches.iter().zip(ages) {
            passed.extend(0, *unit, *start);
            for (row, age) in range.clone().zip(*age..) {
                let refusal = match self {
                    Gate::After(first) if age < *first => Some((Status::WarmingUp, Start::Continues)),
                    Gate::Complete(columns) if columns.iter().any(|&column| rows.columns[column][row].is_nan()) => {
                        Some((Status::MissingInput, Start::AfterGap))
                    }
                    _ => None,
                };
                keep.push(refusal.is_none());
                let (status, start) = refusal.unwrap_or((Status::Ok, Start::Continues));
                prepared.statuses[prepared.places[row]].raise(status);
                passed.extend(usize::from(refusal.is_none()), *unit, start);
            }
        }
        passed.columns = rows.columns;
        passed.columns.iter_mut().for_each(|column| retain(column, &keep));
        retain(&mut prepared.places, &keep);
        passed
    }
}

impl Features {
    pub fn new(predictor: Arc<Predictor>) -> Self {
        Self { predictor, units: Vec::new() }
    }

    fn judge_readings(&mut self, rows: &Rows) -> Vec<Status> {
        let is_blank = |row: usize| !rows.columns.is_empty() && rows.columns.iter().all(|column| column[row].is_nan());
        let mut statuses: Vec<Status> =
            (0..rows.len()).map(|row| if is_blank(row) { Status::MissingInput } else { Status::Ok }).collect();
        for Stretch { rows: range, unit, start } in &rows.stretches {
            while self.units.len() <= *unit {
                self.units.push(Unit::new(&self.predictor));
            }
            let rests = &mut self.units[*unit].rests;
            if *start != Start::Continues {
                rests.fill(Rest::default());
            }
            for ((watch, rest), column) in self.predictor.watches.iter().zip(rests).zip(&rows.columns) {
                watch.judge(rest, &column[range.clone()], &mut statuses[range.clone()]);
            }
        }
        statuses
    }

    fn compute(&mut self, place: usize, rows: Rows, prepared: &mut Prepared) -> Result<Rows> {
        let Stage { program, warm_up, gate } = &self.predictor.stages[place];
        let mut computed: Vec<Vec<f64>> = (0..program.steps()).map(|_| Vec::with_capacity(rows.len())).collect();
        let (mut inputs, mut ages) = (Vec::new(), Vec::new());
        for Stretch { rows: range, unit, start } in &rows.stretches {
            let (memory, age) = &mut self.units[*unit].stages[place];
            if *start != Start::Continues {
                memory.cross_gap(*start == Start::NewUnit);
                *age = Age { of_segment: 0, of_unit: if *start == Start::NewUnit { 0 } else { age.of_unit } };
            }
            ages.push(age.of_segment);
            let cold = warm_up.segment.saturating_sub(age.of_segment).max(warm_up.unit.saturating_sub(age.of_unit));
            range.clone().take(cold).for_each(|row| prepared.statuses[prepared.places[row]].raise(Status::WarmingUp));
            *age = Age { of_segment: age.of_segment + range.len(), of_unit: age.of_unit + range.len() };
            if !range.is_empty() {
                inputs.clear();
                inputs.extend(rows.columns.iter().map(|column| &column[range.clone()]));
                program.apply(memory, &inputs, range.len(), &mut computed)?;
            }
        }
        let slots: Vec<&Vec<f64>> = rows.columns.iter().chain(&computed).collect();
        let columns = program.outputs().iter().map(|&slot| slots[slot].clone()).collect();
        let rows = Rows { columns, stretches: rows.stretches };
        Ok(if matches!(gate, Gate::Open) { rows } else { gate.pass(rows, &ages, prepared) })
    }

    /// Takes the next rows, whose columns are [`Predictor::readings`].
    pub fn prepare(&mut self, mut rows: Rows) -> Result<Prepared> {
        let statuses = self.judge_readings(&rows);
        let mut prepared = Prepared { places: (0..statuses.len()).collect(), statuses, inputs: Vec::new() };
        for place in 0..self.predictor.stages.len() {
            rows = self.compute(place, rows, &mut prepared)?;
        }
        let (Prepared { mut statuses, mut places, .. }, Predictor { model, ranges, .. }) = (prepared, &*self.predictor);
        for (values, (least, most)) in rows.columns.split_off(model.inputs.len()).iter().zip(ranges) {
            let outside = values.iter().zip(&places).filter(|(value, _)| *value < least || *value > most);
            outside.for_each(|(_, &place)| statuses[place].raise(Status::OutsideRange));
        }
        // No model was trained on a row without the target's past.
        let mut keep: Vec<bool> = places.iter().map(|&place| statuses[place] != Status::MissingInput).collect();
        for (values, _) in rows.columns.iter().zip(&model.inputs).filter(|(_, input)| input.kind.is_of_target()) {
            for row in (0..values.len()).filter(|&row| values[row].is_nan()) {
                keep[row] = false;
                statuses[places[row]].raise(Status::WarmingUp);
            }
        }
        if keep.contains(&false) {
            rows.columns.iter_mut().for_each(|column| retain(column, &keep));
            retain(&mut places, &keep);
        }
        Ok(Prepared { statuses, places, inputs: rows.columns })
    }

    pub fn save(&self) -> Result<Vec<SavedUnit>> {
        let save = |Unit { rests, stages }: &Unit| {
            let stages = stages.iter().map(|(memory, age)| Ok((memory.memories()?, *age))).collect::<Result<_>>()?;
            Ok(SavedUnit { rests: rests.clone(), stages })
        };
        self.units.iter().map(save).collect()
    }

    pub fn restore(&mut self, saved: Vec<SavedUnit>) -> Result<()> {
        let restore = |SavedUnit { rests, stages }| {
            let mut unit = Unit::new(&self.predictor);
            ensure!((rests.len(), stages.len()) == (unit.rests.len(), unit.stages.len()), "it is of another model");
            for ((memory, age), (memories, its_age)) in unit.stages.iter_mut().zip(stages) {
                memory.restore(&memories)?;
                *age = its_age;
            }
            Ok(Unit { rests, ..unit })
        };
        self.units = saved.into_iter().map(restore).collect::<Result<_>>()?;
        Ok(())
    }
}
