//! Operators that compute columns: learn a state for each, then rows in, rows out.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use arrow::datatypes::DataType;
use sensift_schemas::{Column, Schema};
use serde::Serialize;

use crate::scan::{Added, Filtered, FilteredColumn};
use crate::{
    About, AnyFilter, Context, Filter, FilterKind, Formula, Intake, Mistakes, Operator, Options, PassKind, Program,
    Replay, Table, Value,
};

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
    /// As for an [`Operator`].
    const PASSES: &'static [PassKind] = &[];
    type Filter: Filter;

    /// The columns to compute from `data`, with filters that have yet to learn.
    fn columns(&self, data: &Schema, mistakes: &mut Mistakes) -> Vec<Derived<Self::Filter>>;

    /// Fits the filters to the training rows. `data` may be scanned, so read it through summaries or a sample.
    fn learn(&self, _columns: &mut [Derived<Self::Filter>], _data: &Table, _context: &Context) -> Result<()> {
        Ok(())
    }
}

impl<T: Transform> Operator for T {
    const ABOUT: About = <T as Transform>::ABOUT;
    const FILTERS: &'static [FilterKind] = &[FilterKind::of::<T::Filter>()];
    const PASSES: &'static [PassKind] = <T as Transform>::PASSES;
    const INTAKE: Intake = Intake::Stream;

    fn check(&self, data: Option<&Schema>, mistakes: &mut Mistakes) -> Option<Schema> {
        let (mut schema, columns) = (data?.clone(), self.columns(data?, mistakes));
        let mut names: HashSet<&String> = data?.columns.iter().map(|column| &column.name).collect();
        for Derived { column: Column { name, .. }, inputs, .. } in &columns {
            if !names.insert(name) && !inputs.contains(name) {
                mistakes.need::<()>(Err(format!("the data already has a column `{name}`")));
            }
        }
        schema.put_all(columns.into_iter().map(|derived| derived.column));
        Some(schema)
    }

    fn replay(&self) -> Replay {
        Replay::Filters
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
    /// Computes `columns` side by side, each from the columns that `table` has now. Where the operator streams and
    /// they do not fit in memory, they are computed whenever they are read.
    pub fn derive<F: Filter>(&self, table: &Table, columns: &[Derived<F>]) -> Result<Table> {
        let (mut scanned, positions) = (table.scanned(), table.schema().positions());
        // The slow look-up only words the error.
        let position = |name: &str| match positions.get(name) {
            Some(&position) if table.schema().columns[position].data_type == DataType::Float64 => Ok(position),
            _ => table.number_position(name),
        };
        let filtered = |Derived { column, inputs, filter }: &Derived<F>| {
            let inputs = inputs.iter().map(|name| Arc::new(Formula::Read(name.clone()))).collect();
            let formula =
                Formula::Filtered { column: column.name.clone(), filter: AnyFilter::new(filter.clone()), inputs };
            let program = Program::new(&[formula.into()]);
            let inputs = program.inputs().iter().map(|name| Ok(scanned.columns[position(name)?]));
            let inputs = inputs.collect::<Result<_>>()?;
            Ok(FilteredColumn { program, inputs, remembers: filter.remembers(), memories: Arc::default() })
        };
        let own = columns.iter().map(filtered).collect::<Result<_>>()?;
        let mut filtered = Filtered { columns: own, runs: table.pieces(), checkpoints: Arc::default() };
        let bytes = (table.len() * columns.len() * size_of::<f64>()) as u64;
        let stays_held = table.is_held() && (self.intake != Intake::Stream || self.may_hold(bytes));
        if !stays_held {
            self.keep_checkpoints(table, &mut filtered)?;
        }
        let (places, columns) =
            (scanned.scan.add(Added::Filtered(filtered)), columns.iter().map(|it| it.column.clone()));
        if !stays_held {
            return Ok(table.with_scanned(scanned, columns, places));
        }
        let arrays = self.map(places, |place| table.by_batch(&scanned, place, &self.resources.threads.stop))?;
        Ok(table.with_columns(columns.zip(arrays).collect()))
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
