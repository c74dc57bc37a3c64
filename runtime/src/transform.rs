//! Operators that compute columns: learn a state for each, then rows in, rows out.

use anyhow::Result;
use sensift_schemas::{Column, Schema};
use serde::Serialize;

use crate::{About, Batch, Context, Filter, FilterKind, Mistakes, Operator, Options, Table, Value, numbers};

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
    const FILTERS: &'static [FilterKind] = &[FilterKind::of::<T::Filter>()];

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
            kind: &'static str,
            filter: &'a F,
        }
        let mut saved: Vec<Saved<F>> = columns
            .iter()
            .map(|derived| Saved {
                column: &derived.column.name,
                inputs: &derived.inputs,
                kind: F::KIND,
                filter: &derived.filter,
            })
            .collect();
        saved.sort_by_key(|saved| saved.column);
        self.save(&saved)
    }
}
