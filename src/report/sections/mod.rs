//! One section a file. Each adds nothing if the run lacks its kinds of table.

mod answer;
mod causality;
mod classes;
mod data;
mod fit;
mod life;
mod models;
mod pipeline;
mod selectors;
mod sensors;
mod variants;

use anyhow::Result;

use super::page::Page;
use super::run::Run;

type Writer = fn(&Run, &mut Page) -> Result<()>;

/// Each with its anchor and its title.
pub const SECTIONS: [(&str, &str, Writer); 11] = [
    ("answer", "The answer", answer::write),
    ("sensors", "Why these sensors", sensors::write),
    ("life", "Remaining life", life::write),
    ("fit", "How the model errs", fit::write),
    ("classes", "Classes", classes::write),
    ("selectors", "Selectors side by side", selectors::write),
    ("models", "Models side by side", models::write),
    ("variants", "Under other conditions", variants::write),
    ("causality", "How sensors drive each other", causality::write),
    ("data", "The data", data::write),
    ("pipeline", "Repeating this run", pipeline::write),
];
