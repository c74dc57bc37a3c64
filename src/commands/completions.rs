//! `completions`: a script with which a shell completes commands, flags and templates.

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use crate::arguments::Arguments;

pub fn script(shell: Shell) -> Result<String> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "sensift", &mut script);
    Ok(String::from_utf8(script)?)
}
