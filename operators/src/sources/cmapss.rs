use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result, bail, ensure};
use arrow::array::{ArrayRef, AsArray, Int64Array};
use arrow::datatypes::Float64Type;
use schemars::JsonSchema;
use sensift_kernels::fleet::{Fleet, SETTINGS};
use sensift_runtime::{About, Batch, Context, Family, FilePath, Mistakes, Operator, Port, Run, Table, Value, numbers};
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

/// A file of `width` columns of numbers, in the pieces in which it was decoded.
fn read_numbers(path: &Path, width: usize, context: &Context) -> Result<Vec<Decoded>> {
    let layout = Overrides { separator: Some(b' '), header_line: Some(0), data_line: Some(1), ..Overrides::default() };
    let file = DataFile::open(path, &layout)?;
    let is_text = path.extension().is_some_and(|extension| extension == "txt");
    let found = file.fields.len();
    ensure!(found == width || (found > width && !is_text), "{} has {found} columns, not {width}", path.display());
    let fields: Vec<_> = file.fields[..width].iter().map(|field| Request::new(&field.name, Kind::Number)).collect();
    let chunks = file.scan(&fields, ChunkSize { bytes: 1 << 20, rows: 1 << 16 })?;
    let pieces = context.map(chunks, |chunk| file.decode(&chunk?, &fields))?;
    // A benchmark's file that is not whole would give scores that cannot be compared.
    if let Some(note) = pieces.iter().find_map(|piece| piece.note.as_ref()) {
        bail!("{} is not as NASA published it. {note}", path.display());
    }
    Ok(pieces)
}

fn whole_column(pieces: &[Decoded], position: usize) -> Vec<f64> {
    pieces.iter().flat_map(|piece| piece.columns[position].as_primitive::<Float64Type>().values()).copied().collect()
}

/// The engines of the files read so far.
#[derive(Default)]
struct Engines {
    batches: Vec<Batch>,
    rows: usize,
    /// The rows and split of each.
    lives: Vec<(usize, Split)>,
}

impl Engines {
    /// Adds the engines of a file, each with `life_left` after its last row, and counts them.
    fn add(&mut self, path: &Path, split: Split, life_left: impl Fn(usize) -> f64, context: &Context) -> Result<usize> {
        let (pieces, before) = (read_numbers(path, WIDTH, context)?, self.lives.len());
        let ([units, cycles], mut labels) = ([0, 1].map(|position| whole_column(&pieces, position)), Vec::new());
        ensure!(!units.is_empty(), "{} has no rows", path.display());
        for (engine, unit) in units.chunk_by(|a, b| a == b).enumerate() {
            let (cycles, number) = (&cycles[labels.len()..][..unit.len()], unit[0] as i64);
            let follows = units[..labels.len()].last().is_none_or(|&last| (last as i64) < number);
            let is_in_order = follows && cycles.is_sorted_by(|a, b| a < b);
            ensure!(
                is_in_order,
                "{}: engine {number} is out of order; rows must rise by unit and cycle",
                path.display()
            );
            let failure = cycles[cycles.len() - 1] + life_left(engine);
            labels.extend(cycles.iter().map(|cycle| failure - cycle));
            self.lives.push((unit.len(), split));
        }
        let units: ArrayRef = Arc::new(Int64Array::from_iter_values(units.iter().map(|&unit| unit as i64)));
        let (labels, mut start) = (numbers(labels), 0);
        for Decoded { mut columns, rows, .. } in pieces {
            columns[0] = units.slice(start, rows);
            columns.push(labels.slice(start, rows));
            self.batches.extend(Batch::cut(&columns, self.rows, context.batch_rows()));
            (start, self.rows) = (start + rows, self.rows + rows);
        }
        Ok(self.lives.len() - before)
    }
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

    fn read(&self, folder: &Path, context: &Context) -> Result<Table> {
        let ([train, test, rul], mut engines) = (self.files_in(folder)?, Engines::default());
        let lives = whole_column(&read_numbers(&rul, 1, context)?, 0);
        engines.add(&train, Split::Train, |_| 0.0, context)?;
        let tested =
            engines.add(&test, Split::Test, |engine| lives.get(engine).copied().unwrap_or(f64::NAN), context)?;
        ensure!(
            tested == lives.len(),
            "{} has {} rows, but there are {tested} test engines",
            rul.display(),
            lives.len()
        );
        Ok(Table::new(schema(), engines.batches).with_runs(&Run::of_units(engines.lives)))
    }

    fn simulate(&self, context: &Context) -> Table {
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
        fleet::table(schema(), &(0..2 * SIMULATED_ENGINES).map(engine).collect::<Vec<_>>(), context.batch_rows())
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
        let table =
            self.path.as_ref().map_or_else(|| Ok(self.simulate(context)), |folder| self.read(&folder.0, context))?;
        Ok(vec![table.into()])
    }
}
