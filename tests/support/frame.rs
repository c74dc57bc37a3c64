//! A table as text, by column name, in which equal numbers are equal to the bit.

use std::collections::BTreeMap;
use std::path::Path;

use arrow::array::{Array, ArrayRef};
use arrow::util::display::{ArrayFormatter, FormatOptions};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use sensift_runtime::Table;
use sensift_schemas::Role;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Frame(pub BTreeMap<String, Vec<String>>);

impl Frame {
    fn extend(&mut self, name: &str, array: &ArrayRef) {
        let options = FormatOptions::default();
        let formatter = ArrayFormatter::try_new(array, &options).unwrap();
        self.0.entry(name.into()).or_default().extend((0..array.len()).map(|row| formatter.value(row).to_string()));
    }

    /// With `is_data`, each row's number and split become the columns `row` and `split`.
    pub fn of(table: &Table, is_data: bool) -> Self {
        let mut frame = Self::default();
        for batch in table.batches() {
            let saved =
                table.schema().columns.iter().zip(&batch.columns).filter(|(column, _)| column.role != Role::Internal);
            saved.for_each(|(column, array)| frame.extend(&column.name, array));
            if is_data {
                frame.extend("row", &batch.row_numbers());
                frame.extend("split", &batch.split_names());
            }
        }
        frame
    }

    pub fn read(path: &Path) -> Self {
        let mut frame = Self::default();
        for batch in
            ParquetRecordBatchReaderBuilder::try_new(std::fs::File::open(path).unwrap()).unwrap().build().unwrap()
        {
            let batch = batch.unwrap();
            batch
                .schema()
                .fields()
                .iter()
                .zip(batch.columns())
                .for_each(|(field, array)| frame.extend(field.name(), array));
        }
        frame
    }

    pub fn len(&self) -> usize {
        self.0.values().next().map_or(0, Vec::len)
    }

    pub fn has(&self, column: &str) -> bool {
        self.0.contains_key(column)
    }

    pub fn text(&self, column: &str) -> &[String] {
        self.0.get(column).unwrap_or_else(|| panic!("no column {column} among {:?}", self.0.keys()))
    }

    /// A blank is NaN.
    pub fn numbers(&self, column: &str) -> Vec<f64> {
        self.text(column).iter().map(|cell| if cell.is_empty() { f64::NAN } else { cell.parse().unwrap() }).collect()
    }

    /// The rows whose cell in `column` passes, or all if there is no such column.
    pub fn keep(&self, column: &str, passes: impl Fn(&str) -> bool) -> Self {
        let Some(cells) = self.0.get(column) else { return self.clone() };
        let kept = |values: &Vec<String>| {
            values.iter().zip(cells).filter(|(_, cell)| passes(cell)).map(|(value, _)| value.clone()).collect()
        };
        Self(self.0.iter().map(|(name, values)| (name.clone(), kept(values))).collect())
    }

    pub fn only(&self, conditions: &[(&str, &str)]) -> Self {
        conditions.iter().fold(self.clone(), |frame, (column, wanted)| {
            assert!(frame.has(column), "no column {column}");
            frame.keep(column, |cell| cell == *wanted)
        })
    }

    pub fn timeless(mut self) -> Self {
        self.0.retain(|column, _| !column.ends_with("seconds"));
        self.keep("metric", |metric| metric != "seconds")
    }

    /// From a metrics table.
    pub fn test_score(&self, model: &str, selector: &str, metric: &str) -> f64 {
        let values = self
            .only(&[("model", model), ("selector", selector), ("split", "test"), ("metric", metric)])
            .numbers("value");
        assert_eq!(values.len(), 1, "{model} {selector} {metric}");
        values[0]
    }

    /// From a selection table.
    pub fn chosen(&self) -> Vec<String> {
        let chosen = self.only(&[("chosen", "true")]);
        assert_eq!(chosen.len(), 1);
        chosen.text("sensors")[0].trim_matches(['[', ']']).split(", ").map(String::from).collect()
    }
}
