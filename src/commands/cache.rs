//! Where the cache is, and the command that shows or empties it.

use std::env::{home_dir, var, var_os};
use std::path::PathBuf;

use anyhow::{Context, Result};
use bytesize::ByteSize;
use sensift_runtime::Cache;

use super::WrongUsage;

const DEFAULT_SIZE: ByteSize = ByteSize::gb(2);

/// None if the user has no home to keep one in.
pub fn locate() -> Result<Option<Cache>> {
    let setting = |name: &str| var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let caches = || setting("XDG_CACHE_HOME").or(home_dir().map(|home| home.join(".cache")));
    let size = var("SENSIFT_CACHE_SIZE").map_or(Ok(DEFAULT_SIZE), |size| size.parse());
    let most_bytes = size.map_err(|error| WrongUsage::from(format!("SENSIFT_CACHE_SIZE: {error}")))?.as_u64();
    Ok(setting("SENSIFT_CACHE_DIR")
        .or(caches().map(|caches| caches.join("sensift")))
        .map(|folder| Cache { folder, most_bytes }))
}

pub fn describe(clear: bool) -> Result<String> {
    let cache = locate()?.context("there is no cache; set SENSIFT_CACHE_DIR to have one")?;
    if clear {
        cache.clear()?;
    }
    let [size, bound] = [cache.size()?, cache.most_bytes].map(|bytes| ByteSize(bytes).display().si());
    Ok(format!("{} holds {size} of at most {bound}.\n", cache.folder.display()))
}
