//! From a file, a folder or a glob to a list of files.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::bucket::{Listed, is_remote, list};

const EXTENSIONS: [&str; 11] =
    ["parquet", "pq", "csv", "tsv", "xlsx", "xlsm", "jsonl", "ndjson", "arrow", "feather", "ipc"];
/// These are as often notes beside the data, so they count only in a folder that has nothing else.
const DOUBTFUL_EXTENSIONS: [&str; 4] = ["txt", "dat", "lvm", "log"];
/// Also the end of a loop of links.
const MOST_FOLDER_DEPTH: usize = 32;
/// Archives keep their bookkeeping under such names.
const HIDDEN: [char; 3] = ['.', '_', '~'];

/// The Parquet files in a bucket, in the order of [`find_files`].
pub fn find_remote(path: &Path) -> Result<Vec<Listed>> {
    let is_parquet = |name: &str| EXTENSIONS[..2].contains(&name.to_lowercase().rsplit('.').next().unwrap_or_default());
    let mut files = list(path, |name| is_parquet(name) && name.split('/').all(|part| !part.starts_with(HIDDEN)))?;
    ensure!(!files.is_empty(), "there is no Parquet file at {}", path.display());
    files.sort_by_cached_key(|file| (natural_key(&file.path.to_string_lossy()), file.path.clone()));
    Ok(files)
}

/// In the order that a person would put them, with `part-2` before `part-10`.
pub fn find_files(path: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    if is_remote(path) {
        return Ok(find_remote(path)?.into_iter().map(|file| file.path).collect());
    } else if path.exists() {
        collect(path, &EXTENSIONS, 0, &mut files)?;
        if files.is_empty() {
            collect(path, &DOUBTFUL_EXTENSIONS, 0, &mut files)?;
        }
        ensure!(!files.is_empty(), "{} holds no data file; a glob can name files of any extension", path.display());
    } else {
        // The part that exists is no pattern, whatever brackets its names have.
        let folder = path.ancestors().find(|folder| folder.exists()).unwrap_or(Path::new(""));
        let pattern = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(path.strip_prefix(folder)?);
        let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
        for found in glob::glob_with(&pattern.to_string_lossy(), options).into_iter().flatten() {
            collect(&found?, &EXTENSIONS, 0, &mut files)?;
        }
        ensure!(!files.is_empty(), "there is no file at {}", path.display());
    }
    files.sort_by_cached_key(|file| (natural_key(&file.to_string_lossy()), file.clone()));
    files.dedup();
    Ok(files)
}

fn collect(path: &Path, extensions: &[&str], depth: usize, files: &mut Vec<PathBuf>) -> Result<()> {
    if !path.is_dir() {
        files.push(path.to_owned());
        return Ok(());
    }
    ensure!(depth <= MOST_FOLDER_DEPTH, "{} lies deeper than the limit of {MOST_FOLDER_DEPTH} folders", path.display());
    for entry in path.read_dir().with_context(|| format!("cannot open {}", path.display()))? {
        let path = entry?.path();
        let is_hidden = path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(HIDDEN));
        // A run's tables are results rather than readings.
        let is_run = path.join("run.json").exists() && path.join("pipeline.yaml").exists();
        let name = path.to_string_lossy().to_lowercase();
        let is_data =
            name.trim_end_matches(".gz").rsplit_once('.').is_some_and(|(_, found)| extensions.contains(&found));
        if !is_hidden && !is_run && (is_data || path.is_dir()) {
            collect(&path, extensions, depth + 1, files)?;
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
