//! From the formulas of some columns to the steps that compute just those.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::filter::{Active, AnyFilter};
use crate::Registry;

/// How a column comes from those that were read. Columns share the formulas of their inputs.
#[derive(Debug)]
pub enum Formula {
    Read(String),
    Filtered { column: String, filter: AnyFilter, inputs: Vec<Arc<Formula>> },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Step<F> {
    column: String,
    /// Slots, all before its own.
    inputs: Vec<usize>,
    #[serde(flatten)]
    filter: F,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct SavedFilter {
    kind: String,
    filter: Json,
}

/// Each value has a slot: first the inputs, and then the result of each step.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Steps<F> {
    inputs: Vec<String>,
    steps: Vec<Step<F>>,
    outputs: Vec<usize>,
}

impl<F> Steps<F> {
    fn convert<G>(&self, convert: impl Fn(&F) -> Result<G>) -> Result<Steps<G>> {
        let step = |Step { column, inputs, filter }: &Step<F>| {
            let filter = convert(filter).with_context(|| format!("the filter of `{column}`"))?;
            Ok(Step { column: column.clone(), inputs: inputs.clone(), filter })
        };
        let steps = self.steps.iter().map(step).collect::<Result<_>>()?;
        Ok(Steps { inputs: self.inputs.clone(), steps, outputs: self.outputs.clone() })
    }
}

#[derive(Clone, Debug)]
pub struct Program(Steps<AnyFilter>);

/// A [`Program`] as plain data.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SavedProgram(Steps<SavedFilter>);

/// What a program's filters remember of one unit.
pub struct ProgramState(Vec<Box<dyn Active>>);

/// How many first rows of a segment, and of a unit, have outputs that lack some of their past.
#[derive(Clone, Copy, Debug, Default)]
pub struct WarmUp {
    pub segment: usize,
    pub unit: usize,
}

/// Each formula once, after its inputs.
fn visit<'a>(formula: &'a Formula, seen: &mut HashMap<*const Formula, usize>, order: &mut Vec<&'a Formula>) {
    if seen.insert(formula, 0).is_none() {
        if let Formula::Filtered { inputs, .. } = formula {
            inputs.iter().for_each(|input| visit(input, seen, order));
        }
        order.push(formula);
    }
}

impl Program {
    /// It reads and computes only what `outputs` need.
    pub fn new(outputs: &[Arc<Formula>]) -> Self {
        let (mut slots, mut order) = (HashMap::new(), Vec::new());
        outputs.iter().for_each(|output| visit(output, &mut slots, &mut order));
        let (mut inputs, mut named, mut steps) = (Vec::new(), HashMap::new(), Vec::new());
        for &formula in &order {
            if let Formula::Read(name) = formula {
                let slot = *named.entry(name).or_insert(inputs.len());
                inputs.extend((slot == inputs.len()).then(|| name.clone()));
                slots.insert(formula, slot);
            }
        }
        for formula in order {
            if let Formula::Filtered { column, filter, inputs: its } = formula {
                let its = its.iter().map(|input| slots[&Arc::as_ptr(input)]).collect();
                slots.insert(formula, inputs.len() + steps.len());
                steps.push(Step { column: column.clone(), inputs: its, filter: filter.clone() });
            }
        }
        Self(Steps { inputs, steps, outputs: outputs.iter().map(|output| slots[&Arc::as_ptr(output)]).collect() })
    }

    /// The columns that it reads.
    pub fn inputs(&self) -> &[String] {
        &self.0.inputs
    }

    /// The slot of each output. A slot below the number of inputs is that input, and the others count the steps.
    pub fn outputs(&self) -> &[usize] {
        &self.0.outputs
    }

    pub fn steps(&self) -> usize {
        self.0.steps.len()
    }

    pub fn warm_up(&self) -> WarmUp {
        let (mut whole, mut reaches) = (WarmUp::default(), vec![0; self.0.inputs.len()]);
        for Step { inputs, filter, .. } in &self.0.steps {
            let inherited = inputs.iter().map(|&slot| reaches[slot]).max().unwrap_or(0);
            let (of_segment, of_unit) = if filter.spans_gaps() { (0, filter.warm_up()) } else { (filter.warm_up(), 0) };
            reaches.push(inherited + of_segment);
            whole = WarmUp { segment: whole.segment.max(inherited + of_segment), unit: whole.unit.max(of_unit) };
        }
        whole
    }

    pub fn start(&self) -> ProgramState {
        ProgramState(self.0.steps.iter().map(|step| step.filter.start()).collect())
    }

    /// Takes the next `rows` of one segment, and appends each step's values to its list in `computed`.
    pub fn apply(
        &self,
        state: &mut ProgramState,
        inputs: &[&[f64]],
        rows: usize,
        computed: &mut [Vec<f64>],
    ) -> Result<()> {
        for (at, (step, filter)) in self.0.steps.iter().zip(&mut state.0).enumerate() {
            let (earlier, own) = computed.split_at_mut(at);
            let slot = |&slot: &usize| match slot.checked_sub(inputs.len()) {
                Some(step) => &earlier[step][earlier[step].len() - rows..],
                None => inputs[slot],
            };
            let before = own[0].len();
            match &step.inputs[..] {
                [] => filter.apply(&[&vec![0.0; rows]], &mut own[0]),
                [only] => filter.apply(&[slot(only)], &mut own[0]),
                several => filter.apply(&several.iter().map(slot).collect::<Vec<_>>(), &mut own[0]),
            }
            ensure!(own[0].len() == before + rows, "`{}` did not get one value a row", step.column);
        }
        Ok(())
    }

    pub fn save(&self) -> Result<SavedProgram> {
        self.0
            .convert(|filter| Ok(SavedFilter { kind: filter.kind().into(), filter: filter.to_json()? }))
            .map(SavedProgram)
    }
}

impl SavedProgram {
    pub fn load(&self, registry: &Registry) -> Result<Program> {
        let Steps { inputs, steps, outputs } = &self.0;
        let reads_earlier =
            steps.iter().zip(inputs.len()..).all(|(step, own)| step.inputs.iter().all(|&slot| slot < own));
        let has_outputs = outputs.iter().all(|&slot| slot < inputs.len() + steps.len());
        ensure!(reads_earlier && has_outputs, "a step refers to a column that does not exist");
        self.0.convert(|saved| (registry.filter(&saved.kind)?.load)(saved.filter.clone())).map(Program)
    }
}

impl ProgramState {
    /// The next row starts a segment.
    pub fn cross_gap(&mut self, is_new_unit: bool) {
        self.0.iter_mut().for_each(|filter| filter.cross_gap(is_new_unit));
    }

    /// Each step's memory, as bytes.
    pub fn memories(&self) -> Result<Vec<Vec<u8>>> {
        self.0.iter().map(|filter| filter.memory()).collect()
    }

    pub fn restore(&mut self, memories: &[Vec<u8>]) -> Result<()> {
        ensure!(memories.len() == self.0.len(), "the memories are of another program");
        self.0.iter_mut().zip(memories).try_for_each(|(filter, memory)| filter.restore(memory))
    }
}
