//! Operators that compute columns: learn a state for each, then rows in, rows out.

use anyhow::Result;
use sensift_schemas::{Column, Schema};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{About, Batch, Context, Mistakes, Operator, Options, Table, Value, numbers};

/// Computes one column from the present and past of others.
///
/// It never sees a later row, and starts each segment with a fresh memory, so it cannot read the future or another
/// unit. Its output must not depend on how the rows are cut into calls.
pub trait Filter: Serialize + DeserializeOwned + Send + Sync {
    /// What it keeps of a segment's earlier rows.
    type Memory: Default + Serialize + DeserializeOwned;

    /// Whether its memory lasts through the gaps within a unit, as a unit's age does.
    const SPANS_GAPS: bool = false;

    /// Appends a value to `output` for each row of `inputs`. A column with no inputs gets one of zeros, for its length.
    fn apply(&self, memory: &mut Self::Memory, inputs: &[&[f64]], output: &mut Vec<f64>);
}

/// A column to compute. It takes the place of any column of its name.
#[derive(Clone, Debug)]
pub struct Derived<F> {
    pub column: Column,
    pub inputs: Vec<String>,
    pub filter: F,
}

impl<F> Derived<F> {
    pub fn new(column: Column, input: &Column, filter: F) -> Self {
        Self { column, inputs: vec![input.name.clone()], filter }
    }
}

/// An operator that adds or rewrites columns and leaves the rows as they are.
pub trait Transform: Options {
    const ABOUT: About;
    type Filter: Filter;

    /// The columns to compute from `data`, with filters that have yet to learn.
    fn columns(&self, data: &Schema, mistakes: &mut Mistakes) -> Vec<Derived<Self::Filter>>;

    /// Fits the filters to the training rows.
    fn learn(&self, _columns: &mut [Derived<Self::Filter>], _data: &Table, _context: &Context) -> Result<()> {
        Ok(())
    }
}

impl<T: Transform> Operator for T {
    const ABOUT: About = <T as Transform>::ABOUT;

    fn check(&self, data: Option<&Schema>, mistakes: &mut Mistakes) -> Option<Schema> {
        let mut schema = data?.clone();
        for derived in self.columns(data?, mistakes) {
            let name = &derived.column.name;
            if !derived.inputs.contains(name) && schema.columns.iter().any(|column| column.name == *name) {
                mistakes.need::<()>(Err(format!("the data already has a column `{name}`")));
            }
            schema.put(derived.column);
        }
        Some(schema)
    }

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        let data = context.data()?;
        let mut columns = self.columns(data.schema(), &mut Mistakes::default());
        self.learn(&mut columns, data, context)?;
        context.save_filters(&columns)?;
        Ok(vec![context.derive(data, &columns)?.into()])
    }
}

impl Context<'_> {
    /// Computes `columns` side by side, each from the columns that `table` has now.
    pub fn derive<F: Filter>(&self, table: &Table, columns: &[Derived<F>]) -> Result<Table> {
        let compute = |derived: &Derived<F>| {
            let positions: Vec<usize> =
                derived.inputs.iter().map(|name| table.number_position(name)).collect::<Result<_>>()?;
            let (mut memory, mut segment) = (F::Memory::default(), None);
            let zeros = vec![0.0; table.batches().map(Batch::len).max().filter(|_| positions.is_empty()).unwrap_or(0)];
            let (mut arrays, mut inputs) = (Vec::new(), Vec::new());
            for batch in table.batches() {
                self.check_stop()?;
                let mut output = Vec::with_capacity(batch.len());
                for run in batch.runs.iter() {
                    let current = if F::SPANS_GAPS { run.unit } else { run.segment };
                    if segment.replace(current) != Some(current) {
                        memory = F::Memory::default();
                    }
                    inputs.clear();
                    inputs.extend(positions.iter().map(|&position| &batch.numbers(position)[run.rows.clone()]));
                    inputs.extend(zeros.get(run.rows.clone()));
                    derived.filter.apply(&mut memory, &inputs, &mut output);
                }
                anyhow::ensure!(output.len() == batch.len(), "`{}` did not get one value a row", derived.column.name);
                arrays.push(numbers(output));
            }
            Ok((derived.column.clone(), arrays))
        };
        Ok(table.with_columns(self.map(columns, compute)?))
    }

    /// Keeps `columns` as the node's learned state.
    pub fn save_filters<F: Filter>(&self, columns: &[Derived<F>]) -> Result<()> {
        #[derive(Serialize)]
        struct Saved<'a, F> {
            column: &'a str,
            inputs: &'a [String],
            filter: &'a F,
        }
        let mut saved: Vec<Saved<F>> = columns
            .iter()
            .map(|derived| Saved { column: &derived.column.name, inputs: &derived.inputs, filter: &derived.filter })
            .collect();
        saved.sort_by_key(|saved| saved.column);
        self.save(&saved)
    }
}
