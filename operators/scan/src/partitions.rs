//! Hive partitions: folders named like `site=north`.

use std::path::Path;

const HIVE_NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// The key and value of each such folder on the way to `file`. A missing value is empty.
pub fn partitions_of(file: &Path) -> Vec<(String, String)> {
    let decoded = |text: &str| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned();
    let mut found: Vec<(String, String)> = Vec::new();
    for folder in file.parent().into_iter().flatten().filter_map(|folder| folder.to_str()) {
        if let Some((key, value)) = folder.split_once('=').filter(|(key, _)| !key.is_empty()) {
            found.retain(|(other, _)| *other != decoded(key));
            found.push((decoded(key), if value == HIVE_NULL { String::new() } else { decoded(value) }));
        }
    }
    found
}
