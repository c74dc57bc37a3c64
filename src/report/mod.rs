//! `report.html` and its figures, built from whichever kinds of result table a run has.

mod chart;
mod page;
mod run;
mod scored;
mod sections;
mod sheet;

use anyhow::Result;
use maud::{DOCTYPE, PreEscaped, html};
use sensift_runtime::{Document, Finished, Plan, REPORT};

use page::{Page, printable};
use run::Run;
use sections::SECTIONS;

/// Even if some text escaped its quoting, the browser would run nothing and fetch nothing.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";

pub fn documents(plan: &Plan, finished: &Finished) -> Result<Vec<Document>> {
    let (run, mut page) = (Run::of(plan, finished)?, Page::default());
    let mut parts = Vec::new();
    for (anchor, title, write) in SECTIONS {
        // A table that cannot be drawn must not cost the user the run.
        if let Err(error) = write(&run, &mut page) {
            page.say(format!("The rest of this section could not be made: {error:#}."));
        }
        parts.extend(page.take_section().map(|body| (anchor, title, body)));
    }
    let report = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                // Or the browser asks for an icon.
                link rel="icon" href="data:,";
                title { (plan.name) " - sensift" }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                header {
                    p.name { "sensift report: " b { (plan.name) } }
                    nav { @for (anchor, title, _) in parts.iter().skip(1) { a href={ "#" (anchor) } { (title) } " " } }
                }
                @for (place, (anchor, title, body)) in parts.iter().enumerate() {
                    section id=(anchor) { @if place > 0 { h2 { (title) } } (body) }
                }
            }
        }
    };
    Ok([Document { name: REPORT.into(), text: printable(report) }].into_iter().chain(page.figures).collect())
}
