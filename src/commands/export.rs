//! `export`: a run's tables as CSV files.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, anyhow};
use arrow::array::RecordBatchReader;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use sensift_runtime::Settings;
use sensift_schemas::unknown;

use super::{WrongUsage, refuse_existing};
use crate::arguments::Export;
use crate::spreadsheet;

const BATCH_CELLS: usize = 1 << 16;

fn table_names(run: &Path) -> Result<Vec<String>> {
    let entries = fs::read_dir(run).with_context(|| format!("cannot open the run {}", run.display()))?;
    let name = |entry: fs::DirEntry| Some(entry.file_name().to_str()?.strip_suffix(".parquet")?.to_owned());
    let mut names: Vec<String> = entries.flatten().filter_map(name).collect();
    anyhow::ensure!(!names.is_empty(), "{} holds no tables; name a run folder", run.display());
    names.sort();
    Ok(names)
}

/// The file appears whole or not at all.
fn save(table: &Path, folder: &Path, path: &Path) -> Result<()> {
    let builder = ParquetRecordBatchReaderBuilder::try_new(File::open(table)?)?;
    let rows = BATCH_CELLS.div_ceil(builder.schema().fields().len().max(1));
    let batches = builder.with_batch_size(rows).build()?;
    fs::create_dir_all(folder)?;
    // Made as any other file is, since a temporary one would be readable by its owner alone.
    let mut file = tempfile::Builder::new().prefix(".sensift-").make_in(folder, |path| File::create_new(path))?;
    file.write_all(
        spreadsheet::header(batches.schema().fields().iter().map(|field| field.name().as_str())).as_bytes(),
    )?;
    // Spelling numbers is most of the work, so each batch gets a thread, with one for each core under way.
    std::thread::scope(|scope| {
        let (mut batches, mut under_way, cores) = (batches.fuse(), VecDeque::new(), Settings::default().threads);
        loop {
            let next = batches.by_ref().take(cores + 1 - under_way.len());
            under_way.extend(next.map(|batch| scope.spawn(|| spreadsheet::lines(batch?.columns()))));
            let Some(oldest) = under_way.pop_front() else { return anyhow::Ok(()) };
            file.write_all(oldest.join().map_err(|_| anyhow!("the table cannot be written as text"))??.as_bytes())?;
        }
    })?;
    Ok(file.persist_noclobber(path).map(drop)?)
}

pub fn export(Export { run, tables, out }: &Export) -> Result<String> {
    let known = table_names(run).map_err(WrongUsage::from)?;
    if let Some(name) = tables.iter().find(|name| !known.contains(name)) {
        return Err(WrongUsage::from(unknown("table", name, known.iter().map(String::as_str))));
    }
    let wanted = known.iter().filter(|name| tables.is_empty() || tables.contains(name));
    let jobs: Vec<_> =
        wanted.map(|name| (run.join(format!("{name}.parquet")), out.join(format!("{name}.csv")))).collect();
    jobs.iter().try_for_each(|(_, path)| refuse_existing(path))?;
    let done = |(table, path): &(PathBuf, PathBuf)| {
        save(table, out, path).with_context(|| format!("cannot save {} as {}", table.display(), path.display()))?;
        Ok(format!("Wrote {}\n", path.display()))
    };
    jobs.iter().map(done).collect()
}
