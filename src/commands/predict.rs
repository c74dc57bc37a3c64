//! `predict`: a saved run's model on new files.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use arrow::array::ArrayRef;
use sensift_operators::replay::{Features, Predictor, Prepared, Tally};
use sensift_runtime::{Action, Batch, Context, ParquetFile, Plan, Registry, SavedRun, Table, nan_to_null};
use sensift_schemas::predictions::{ROW, TIME, UNIT};
use sensift_schemas::{Column, Role, Schema};

use super::run::{execute_job, job_settings};
use super::{WrongUsage, programs};
use crate::arguments::{Predict, WhichModel};
use crate::reading::Reading;
use crate::spreadsheet;

/// Enough to keep every thread busy, and few enough to hold.
const BATCHES_AT_ONCE: usize = 32;

/// The run, and its model.
pub fn open(
    run: &Path,
    which: &WhichModel,
    reading: &Reading,
    registry: &Registry,
) -> Result<(SavedRun, Arc<Predictor>)> {
    let open = || {
        let (run, options) = (SavedRun::open(run)?, reading.options());
        if let Some(flag) = ["sensors", "ignore", "text"].into_iter().find(|flag| options.get(flag).is_some()) {
            anyhow::bail!("the run decides which columns are read, so --{flag} has no use here");
        }
        let predictor = Predictor::open(&run, which.choice(), options, registry)?;
        Ok((run, Arc::new(predictor)))
    };
    open().map_err(WrongUsage::from)
}

fn is_parquet(out: &Path) -> Result<bool> {
    let extension = out.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_known = ["csv", "parquet", "pq"].contains(&extension.as_str());
    ensure!(is_known, "the name of the file to write must end in .csv or .parquet, and {} does not", out.display());
    Ok(extension != "csv")
}

fn ensure_harmless(out: &Path, run: &SavedRun, predictor: &Predictor) -> Result<()> {
    let Ok(existing) = out.canonicalize() else { return Ok(()) };
    let is_out = |path: PathBuf| path.canonicalize().is_ok_and(|path| path == existing);
    let shown = out.display();
    ensure!(!predictor.files()?.into_iter().any(is_out), "{shown} is among the files to read; write to another place");
    ensure!(!run.files().any(is_out), "{shown} is one of the run's own files; write to another place");
    let mut learned_from = run.inputs.iter().map(|input| PathBuf::from(&input.path));
    ensure!(!learned_from.any(is_out), "{shown} is what the run learned from; write to another place");
    Ok(())
}

/// Hands `sink` what `encode` makes of each batch's predictions, in order, and says how many had each status.
fn answer_all<T: Send>(
    predictor: &Arc<Predictor>,
    keys: &[(usize, Column)],
    context: &Context,
    encode: impl Fn(&[ArrayRef]) -> Result<T> + Sync,
    mut sink: impl FnMut(T) -> Result<()>,
) -> Result<String> {
    let data = context.data()?;
    let (mut rows_of, mut features) = (predictor.rows(data.schema())?, Features::new(predictor.clone()));
    let mut prepare = |batch: Batch| {
        let keys = keys.iter().map(|(position, _)| nan_to_null(&batch.columns[*position]));
        Ok(([batch.row_numbers()].into_iter().chain(keys).collect(), features.prepare(rows_of(&batch)?)?))
    };
    let answer = |batch: Result<(Vec<ArrayRef>, Prepared)>| {
        let (mut columns, prepared) = batch?;
        columns.extend(predictor.answer(&prepared)?);
        Ok((encode(&columns)?, prepared.tally()))
    };
    let mut totals = Prepared::default().tally();
    let mut answer_some = |batches: &mut Vec<Batch>| {
        context.stream(batches.drain(..).map(&mut prepare), answer, |(encoded, tally): (T, Tally)| {
            totals.iter_mut().zip(tally).for_each(|((_, total), (_, count))| *total += count);
            sink(encoded)
        })
    };
    let mut waiting = Vec::new();
    context.each_batch(data, |batch| {
        waiting.push(batch);
        if waiting.len() < BATCHES_AT_ONCE { Ok(()) } else { answer_some(&mut waiting) }
    })?;
    answer_some(&mut waiting)?;
    let counts = totals.iter().filter(|(_, count)| *count > 0).map(|(status, count)| format!("{count} {status}"));
    Ok(counts.collect::<Vec<_>>().join(", "))
}

fn write(predictor: &Arc<Predictor>, path: &Path, is_parquet: bool, context: &Context) -> Result<String> {
    let columns = &context.data()?.schema().columns;
    let key = |(role, name)| {
        let position = columns.iter().position(|column| column.role == role)?;
        Some((position, Column::new(name, columns[position].data_type.clone(), Role::Other)))
    };
    let keys: Vec<_> = [(Role::Unit, UNIT), (Role::Time, TIME)].into_iter().filter_map(key).collect();
    let row = Column::new(ROW, arrow::datatypes::DataType::Int64, Role::Other);
    let schema = Schema::new(
        [row].into_iter().chain(keys.iter().map(|key| key.1.clone())).chain(predictor.columns()?).collect(),
    );
    if is_parquet {
        let (mut file, encoder) = ParquetFile::create(path, &schema)?;
        let counts =
            answer_all(predictor, &keys, context, |batch| encoder.encode([batch]), |group| file.append(group))?;
        return file.close().map(|()| counts);
    }
    let mut file = File::create(path)?;
    file.write_all(spreadsheet::plain_header(schema.columns.iter().map(|column| column.name.as_str())).as_bytes())?;
    answer_all(predictor, &keys, context, spreadsheet::plain_lines, |lines| Ok(file.write_all(lines.as_bytes())?))
}

pub fn predict(Predict { run, out, threads, memory, which, reading }: &Predict, registry: &Registry) -> Result<String> {
    let is_parquet = is_parquet(out).map_err(WrongUsage::from)?;
    let (run, predictor) = open(run, which, reading, registry)?;
    predictor.files().and_then(|_| ensure_harmless(out, &run, &predictor)).map_err(WrongUsage::from)?;
    let (mut actions, own, out) = (predictor.actions(), predictor.clone(), out.clone());
    actions.push(Action::work(move |context| {
        let counts = sensift_operators::write_whole(&out, |path| write(&own, path, is_parquet, context))?;
        context.note(format!("Wrote {} rows to {}: {counts}.", context.data()?.len(), out.display()));
        Ok(Table::new(Schema::default(), Vec::new()))
    }));
    let (plan, mut settings) = (Plan::of_actions(actions, registry)?, job_settings(*threads));
    settings.memory = memory.map_or(settings.memory, |size| size.as_u64());
    let started = [programs::of_plan(&plan), Vec::from_iter(predictor.model().program())].concat();
    let _permit = programs::permit(&started, &which.external, &settings.stop)?;
    let notes = execute_job(&plan, &settings)?.nodes.into_iter().flat_map(|node| node.notes);
    Ok([predictor.describe()].into_iter().chain(notes).map(|note| note + "\n").collect())
}
