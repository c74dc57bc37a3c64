//! Made-up logs. They share no code with the `simulate` operator.

use std::path::Path;
use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, RecordBatch};

/// Seeded random numbers (SplitMix64).
pub struct Noise(pub u64);

impl Noise {
    pub fn uniform(&mut self) -> f64 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        ((mixed ^ (mixed >> 31)) >> 11) as f64 / (1_u64 << 53) as f64
    }

    pub fn normal(&mut self) -> f64 {
        (-2.0 * (1.0 - self.uniform()).ln()).sqrt() * (std::f64::consts::TAU * self.uniform()).cos()
    }

    /// AR(1) with unit shocks. A `memory` of 0 gives white noise, and 1 a random walk.
    pub fn series(&mut self, rows: usize, memory: f64) -> Vec<f64> {
        let mut value = 0.0;
        let next = |_| {
            value = memory * value + self.normal();
            value
        };
        (0..rows).map(next).collect()
    }
}

/// Columns of numbers, with NaN for a blank.
#[derive(Clone, Debug, Default)]
pub struct Log(pub Vec<(String, Vec<f64>)>);

impl Log {
    /// Adds a column, or replaces it.
    pub fn with(mut self, name: &str, values: impl IntoIterator<Item = f64>) -> Self {
        let values = values.into_iter().collect();
        match self.0.iter_mut().find(|(other, _)| other == name) {
            Some((_, column)) => *column = values,
            None => self.0.push((name.into(), values)),
        }
        self
    }

    /// Sensors `a` to `e`, and a target `y` that is `2a - b` plus noise of 0.5.
    pub fn driven(rows: usize, seed: u64) -> Self {
        let mut noise = Noise(seed);
        let log =
            ["a", "b", "c", "d", "e"].iter().fold(Log::default(), |log, name| log.with(name, noise.series(rows, 0.7)));
        let y: Vec<f64> =
            (0..rows).map(|row| 2.0 * log.column("a")[row] - log.column("b")[row] + 0.5 * noise.normal()).collect();
        log.with("y", y)
    }

    pub fn column(&self, name: &str) -> &[f64] {
        &self.0.iter().find(|(other, _)| other == name).unwrap().1
    }

    pub fn rows(&self) -> usize {
        self.0[0].1.len()
    }

    pub fn slice(&self, rows: std::ops::Range<usize>) -> Self {
        Self(self.0.iter().map(|(name, values)| (name.clone(), values[rows.clone()].to_vec())).collect())
    }

    pub fn csv(&self) -> String {
        let header: Vec<String> = self.0.iter().map(|(name, _)| format!("\"{}\"", name.replace('"', "\"\""))).collect();
        let line = |row: usize| {
            self.0.iter().map(|(_, values)| values[row].to_string().replace("NaN", "")).collect::<Vec<_>>().join(",")
                + "\n"
        };
        header.join(",") + "\n" + &(0..self.rows()).map(line).collect::<String>()
    }

    /// As Parquet or CSV, by the extension.
    pub fn write(&self, path: &Path) {
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        if path.extension().unwrap() != "parquet" {
            return std::fs::write(path, self.csv()).unwrap();
        }
        let array = |values: &[f64]| {
            Arc::new(values.iter().map(|&value| (!value.is_nan()).then_some(value)).collect::<Float64Array>())
                as ArrayRef
        };
        let batch = RecordBatch::try_from_iter(self.0.iter().map(|(name, values)| (name, array(values)))).unwrap();
        let mut writer =
            parquet::arrow::ArrowWriter::try_new(std::fs::File::create(path).unwrap(), batch.schema(), None).unwrap();
        writer.write(&batch).unwrap();
        writer.close().unwrap();
    }
}
