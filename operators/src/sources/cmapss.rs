use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use arrow::array::AsArray;
use arrow::datatypes::Float64Type;
use schemars::JsonSchema;
use sensift_kernels::fleet::{Fleet, SETTINGS};
use sensift_runtime::{About, Context, Family, FilePath, Mistakes, Operator, Port, Value};
use sensift_scan::{ChunkSize, DataFile, Decoded, Kind, Overrides, Request};
use sensift_schemas::{Column, Role, Schema, Split};
use serde::{Deserialize, Serialize};

use super::fleet::{self, DRIVERS, Engine, SENSORS, sensor_position};
use crate::prepare::rul::RUL;

const WIDTH: usize = 2 + SETTINGS + SENSORS;
const SIMULATED_ENGINES: usize = 30;

/// Reads one of NASA's C-MAPSS sets of turbofan engines (Saxena and Goebel, 2008).
///
/// The columns are `unit`, `cycle`, `setting1` to `setting3`, `s1` to `s21`, and the label `rul`, with no cap. The test
/// engines follow the training engines, keep their own numbers, and are marked as test rows.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Cmapss {
    /// The folder with `train_FD001`, `test_FD001` and `RUL_FD001`, each as NASA's `.txt` or as `.parquet` with the same
    /// columns in the same order. With no folder, a fleet of that shape is simulated, and the summary says so.
    path: Option<FilePath>,
    /// Which set.
    set: Set,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
enum Set {
    /// One regime and one fault.
    #[default]
    Fd001,
    /// Six regimes and one fault.
    Fd002,
    /// One regime and two faults.
    Fd003,
    /// Six regimes and two faults.
    Fd004,
}

/// A table of `width` columns of numbers, by column.
fn read_numbers(path: &Path, width: usize, context: &Context) -> Result<Vec<Vec<f64>>> {
    let layout = Overrides { separator: Some(b' '), header_line: Some(0), data_line: Some(1), ..Overrides::default() };
    let file = DataFile::open(path, &layout)?;
    let is_text = path.extension().is_some_and(|extension| extension == "txt");
    let found = file.fields.len();
    ensure!(found == width || (found > width && !is_text), "{} has {found} columns, not {width}", path.display());
    let fields: Vec<_> = file.fields[..width].iter().map(|field| Request::new(&field.name, Kind::Number)).collect();
    let mut columns = vec![Vec::new(); width];
    let chunks = file.scan(&fields, ChunkSize { bytes: 1 << 20, rows: 1 << 16 })?;
    let append = |decoded: Decoded| {
        // A benchmark's file that is not whole would give scores that cannot be compared.
        if let Some(note) = decoded.note {
            bail!("{} is not as NASA published it. {note}", path.display());
        }
        for (column, array) in columns.iter_mut().zip(decoded.columns) {
            column.extend(array.as_primitive::<Float64Type>().values());
        }
        Ok(())
    };
    context.stream(chunks, |chunk| file.decode(&chunk?, &fields), append)?;
    Ok(columns)
}

/// The engines of one file, each with `life_left` after its last row.
fn engines(path: &Path, split: Split, life_left: impl Fn(usize) -> f64, context: &Context) -> Result<Vec<Engine>> {
    let (columns, mut start) = (read_numbers(path, WIDTH, context)?, 0);
    let mut engines: Vec<Engine> = Vec::new();
    for unit in columns[0].chunk_by(|a, b| a == b) {
        let (rows, number) = (start..start + unit.len(), unit[0] as i64);
        let cycles = columns[1][rows.clone()].to_vec();
        let is_in_order = cycles.is_sorted_by(|a, b| a < b) && engines.last().is_none_or(|last| last.number < number);
        ensure!(is_in_order, "{}: engine {number} is out of order; rows must rise by unit and cycle", path.display());
        let failure = cycles[cycles.len() - 1] + life_left(engines.len());
        let readings = columns[2..].iter().map(|column| column[rows.clone()].to_vec());
        engines.push(Engine {
            number,
            columns: readings.chain([cycles.iter().map(|cycle| failure - cycle).collect()]).collect(),
            cycles,
            split,
        });
        start = rows.end;
    }
    ensure!(!engines.is_empty(), "{} has no rows", path.display());
    Ok(engines)
}

impl Cmapss {
    /// The training, test and RUL files.
    fn files_in(&self, folder: &Path) -> Result<[PathBuf; 3]> {
        let [train, test, lives] = ["train", "test", "RUL"].map(|part| {
            let stem = format!("{part}_{}", format!("{:?}", self.set).to_uppercase());
            let found = ["txt", "parquet"]
                .iter()
                .map(|extension| folder.join(&stem).with_extension(extension))
                .find(|path| path.exists());
            found.with_context(|| format!("{} has no {stem}.txt or {stem}.parquet", folder.display()))
        });
        Ok([train?, test?, lives?])
    }

    fn read(&self, folder: &Path, context: &Context) -> Result<Vec<Engine>> {
        let files = self.files_in(folder)?;
        let lives = read_numbers(&files[2], 1, context)?.concat();
        let life_left = |split, engine: usize| {
            if split == Split::Test { lives.get(engine).copied().unwrap_or(f64::NAN) } else { 0.0 }
        };
        let parts = context.map(files.iter().zip([Split::Train, Split::Test]), |(path, split)| {
            engines(path, split, |engine| life_left(split, engine), context)
        })?;
        ensure!(
            parts[1].len() == lives.len(),
            "{} has {} rows, but there are {} test engines",
            files[2].display(),
            lives.len(),
            parts[1].len()
        );
        Ok(parts.into_iter().flatten().collect())
    }

    fn simulate(&self, context: &Context) -> Vec<Engine> {
        context.note("No folder was given, so the engines are simulated; they are not NASA's.");
        let regimes = if matches!(self.set, Set::Fd002 | Set::Fd004) { 6 } else { 1 };
        let fleet = Fleet {
            sensors: SENSORS,
            drivers: DRIVERS.into_iter().filter_map(sensor_position).collect(),
            regimes,
            seed: context.seed(),
        };
        let engine = |unit: usize| {
            let split = if unit < SIMULATED_ENGINES { Split::Train } else { Split::Test };
            Engine::simulated(unit % SIMULATED_ENGINES + 1, fleet.machine(unit, split == Split::Test), split, |left| {
                left as f64
            })
        };
        (0..2 * SIMULATED_ENGINES).map(engine).collect()
    }
}

fn schema() -> Schema {
    fleet::schema(SENSORS, Column::number(RUL, Role::Label))
}

impl Operator for Cmapss {
    const ABOUT: About =
        About { name: "cmapss", family: Family::Sources, example: "{ op: cmapss, with: { set: FD002 } }" };
    const INPUTS: &'static [Port] = &[];

    fn files(&self) -> Result<Vec<PathBuf>> {
        self.path.as_ref().map_or(Ok(Vec::new()), |folder| Ok(self.files_in(&folder.0)?.into()))
    }

    fn check(&self, _: Option<&Schema>, mistakes: &mut Mistakes) -> Option<Schema> {
        mistakes.take("path", self.path.as_ref().map(|folder| self.files_in(&folder.0)).transpose());
        Some(schema())
    }

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        let engines =
            self.path.as_ref().map_or_else(|| Ok(self.simulate(context)), |folder| self.read(&folder.0, context))?;
        Ok(vec![fleet::table(schema(), &engines, context.batch_rows()).into()])
    }
}
