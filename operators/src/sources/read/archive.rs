//! The files of a `read`, and the columns that they have between them.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use sensift_scan::{DataFile, Field, Kind, find_files, partitions_of};
use sensift_schemas::{quoted_list, unknown};

use super::options::Read;

pub struct Archive {
    pub files: Vec<DataFile>,
    /// Those of the first file, of the kind that all files together show, and then the Hive partitions.
    pub fields: Vec<Field>,
    /// How many of them are in the files.
    stored: usize,
    /// Columns that the first file lacks.
    pub late: BTreeSet<String>,
}

/// The files at the path that lie in the wanted partitions.
pub fn find_paths(read: &Read) -> Result<Vec<PathBuf>> {
    in_partitions(read, find_files(&read.path.0)?, |path| path)
}

pub fn in_partitions<T>(read: &Read, mut paths: Vec<T>, path_of: fn(&T) -> &Path) -> Result<Vec<T>> {
    for (key, wanted) in &read.partitions {
        let all: BTreeSet<(String, String)> = paths.iter().flat_map(|path| partitions_of(path_of(path))).collect();
        let values: Vec<&str> = all.iter().filter(|(other, _)| other == key).map(|(_, value)| value.as_str()).collect();
        if values.is_empty() {
            bail!(unknown("partition", key, all.iter().map(|(key, _)| key.as_str()).collect::<BTreeSet<_>>()));
        }
        let is_wanted = |(other, value): &(String, String)| other == key && wanted.iter().any(|it| it.matches(value));
        paths.retain(|path| partitions_of(path_of(path)).iter().any(is_wanted));
        ensure!(!paths.is_empty(), "no file has the wanted `{key}`; its values are {}", quoted_list(&values));
    }
    Ok(paths)
}

impl Archive {
    /// `files` is not empty.
    pub fn new(files: Vec<DataFile>) -> Self {
        let (mut fields, mut late) = (files[0].fields.clone(), BTreeSet::new());
        let positions: HashMap<String, usize> = fields.iter().map(|field| field.name.clone()).zip(0..).collect();
        for (file, field) in files.iter().flat_map(|file| file.fields.iter().map(move |field| (file, field))) {
            match positions.get(&field.name) {
                Some(&position) if field.kind > fields[position].kind => fields[position] = field.clone(),
                None if !file.is_filler(field) => drop(late.insert(field.name.clone())),
                _ => {}
            }
        }
        fields.retain(|field| !files[0].is_filler(field));
        let stored = fields.len();
        let partitions: Vec<(String, String)> = files.iter().flat_map(|file| partitions_of(&file.path)).collect();
        for (key, _) in &partitions {
            if fields.iter().all(|field| field.name != *key) {
                let mut values = partitions.iter().filter(|(other, value)| other == key && !value.is_empty());
                let is_whole = values.all(|(_, value)| value.parse::<i32>().is_ok());
                fields.push(Field::typed(key, if is_whole { Kind::Number } else { Kind::Text }));
            }
        }
        Self { files, fields, stored, late }
    }

    pub fn is_partition(&self, name: &str) -> bool {
        self.fields[self.stored..].iter().any(|field| field.name == name)
    }

    pub fn paths(&self) -> Vec<PathBuf> {
        self.files.iter().map(|file| file.path.clone()).collect()
    }

    /// Each file's path from the folder that they all share.
    pub fn short_names(&self) -> Vec<String> {
        let paths = self.paths();
        let shared = paths[0].ancestors().skip(1).find(|folder| paths.iter().all(|path| path.starts_with(folder)));
        let short =
            |path: &PathBuf| shared.and_then(|it| path.strip_prefix(it).ok()).unwrap_or(path).display().to_string();
        paths.iter().map(short).collect()
    }
}
