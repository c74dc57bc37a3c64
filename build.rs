//! Embeds every file of pipelines/ as a template for `sensift init`.

use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=pipelines");
    let mut templates = Vec::new();
    for entry in fs::read_dir("pipelines")? {
        let path = entry?.path();
        if let Some(name) = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".yaml")) {
            templates.push((name.to_owned(), fs::read_to_string(&path)?));
        }
    }
    templates.sort();
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("templates.rs"), format!("&{templates:?}"))?)
}
