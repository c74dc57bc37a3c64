//! From a file, a folder or a glob to a list of files.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

const EXTENSIONS: [&str; 4] = ["parquet", "pq", "csv", "tsv"];

/// In the order that a person would put them, with `part-2` before `part-10`.
pub fn find_files(path: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    if path.exists() {
        collect(path, &mut files)?;
        ensure!(!files.is_empty(), "{} holds no CSV or Parquet file", path.display());
    } else {
        // The part that exists is no pattern, whatever brackets its names have.
        let folder = path.ancestors().find(|folder| folder.exists()).unwrap_or(Path::new(""));
        let pattern = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(path.strip_prefix(folder)?);
        let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
        for found in glob::glob_with(&pattern.to_string_lossy(), options).into_iter().flatten() {
            collect(&found?, &mut files)?;
        }
        ensure!(!files.is_empty(), "there is no file at {}", path.display());
    }
    files.sort_by_cached_key(|file| (natural_key(&file.to_string_lossy()), file.clone()));
    files.dedup();
    Ok(files)
}

fn collect(path: &Path, files: &mut Vec<PathBuf>) -> Result<()> {
    if !path.is_dir() {
        files.push(path.to_owned());
        return Ok(());
    }
    for entry in path.read_dir().with_context(|| format!("cannot open {}", path.display()))? {
        let path = entry?.path();
        // Archives keep their bookkeeping under such names, and a run's tables are results rather than readings.
        let is_hidden = path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(['.', '_']));
        let is_run = path.join("run.json").exists() && path.join("pipeline.yaml").exists();
        let is_data =
            path.extension().is_some_and(|found| EXTENSIONS.iter().any(|known| found.eq_ignore_ascii_case(known)));
        if !is_hidden && !is_run && (is_data || path.is_dir()) {
            collect(&path, files)?;
        }
    }
    Ok(())
}

/// Pads every run of digits to one width, so that text order is number order.
fn natural_key(name: &str) -> Vec<u8> {
    let mut key = Vec::new();
    for run in name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
        if run[0].is_ascii_digit() {
            key.extend(std::iter::repeat_n(b'0', 24_usize.saturating_sub(run.len())));
        }
        key.extend(run);
    }
    key
}
