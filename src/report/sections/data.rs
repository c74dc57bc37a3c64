//! What was done to the data, and the tables that came of it.

use anyhow::Result;
use arrow::array::{Array, AsArray};
use arrow::datatypes::Float64Type;
use maud::html;
use sensift_runtime::{Kind, Table};
use sensift_schemas::{Coefficient, Incidence, MutualInformation, Record, Role};

use crate::report::page::{Page, with_names};
use crate::report::run::{Run, text_at};
use crate::report::sheet::{Cell, Sheet, cells, thousands};
use crate::summary::notes;

const MOST_NOTES: usize = 200;
const PREVIEW_ROWS: usize = 10;
const PREVIEW_COLUMNS: usize = 8;
/// The result tables that no section draws.
const PREVIEWED: [&str; 3] = [Incidence::KIND, MutualInformation::KIND, Coefficient::KIND];

fn preview(name: &str, table: &Table, page: &mut Page) {
    // A class is held as its code, which would mislead.
    let table = table.retain_columns(|column| column.role != Role::Internal && column.classes.is_empty());
    let header: Vec<&String> = table.schema().columns.iter().take(PREVIEW_COLUMNS).map(|column| &column.name).collect();
    let cell = |array: &dyn Array, row: usize| match (array.as_primitive_opt::<Float64Type>(), text_at(array, row)) {
        (Some(numbers), _) if numbers.is_valid(row) => Cell::from(numbers.value(row)),
        (_, text) => {
            text.parse().ok().filter(|_| array.data_type().is_integer()).map_or(Cell::from(&text), Cell::Count)
        }
    };
    let rows = table.batches().flat_map(|batch| {
        (0..batch.len())
            .map(move |row| batch.columns.iter().take(PREVIEW_COLUMNS).map(|array| cell(array, row)).collect())
    });
    let caption = format!("{} of its {} rows.", table.len().min(PREVIEW_ROWS), thousands(table.len()));
    page.table(&format!("The start of {name}"), &caption, Sheet::new(&header, rows.take(PREVIEW_ROWS)));
}

pub fn write(run: &Run, page: &mut Page) -> Result<()> {
    let notes = notes(run.finished);
    page.add(html! {
        h3 { "What was done to it" }
        @if notes.is_empty() { p { "No step had anything to note." } }
        ul {
            @for note in notes.iter().take(MOST_NOTES) { li { (with_names(note)) } }
            @if notes.len() > MOST_NOTES { li { (notes.len() - MOST_NOTES) " more notes are in run.json." } }
        }
    });
    let outputs = || run.finished.outputs.iter().filter(|(.., table)| !table.is_empty());
    let rows = outputs().map(|(name, kind, table)| cells![&format!("{name}.parquet"), &kind.to_string(), table.len()]);
    page.table(
        "Saved tables",
        "“sensift export” saves any of them whole as CSV.",
        Sheet::new(&["file", "holds", "rows"], rows),
    );
    for (name, kind, table) in outputs() {
        if *kind == Kind::Data || PREVIEWED.map(Kind::Results).contains(kind) {
            preview(name, table, page);
        }
    }
    Ok(())
}
