//! `init`: a shipped pipeline, to start from.

use std::fs::File;
use std::io::Write;

use anyhow::{Context as _, Result};

use super::refuse_existing;
use crate::arguments::Init;
use crate::templates;

pub fn init(Init { template, out }: &Init) -> Result<String> {
    let text = templates::text(template).context("there is no such template")?;
    let path = out.clone().unwrap_or_else(|| format!("{template}.yaml").into());
    let shown = path.display();
    refuse_existing(&path)?;
    let written = File::create_new(&path).and_then(|mut file| file.write_all(text.as_bytes()));
    written.with_context(|| format!("cannot write {shown}"))?;
    Ok(format!("Wrote {shown}. Run it with: sensift run {shown}\n"))
}
