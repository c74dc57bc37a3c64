//! The closing summary, built from whichever kinds of result table a run has.

mod answer;
mod comparison;
mod coverage;
mod json;
mod tables;

use anyhow::Result;
use sensift_runtime::Finished;
use sensift_schemas::{Comparison, Metric, Ranking, Record, Selection, Split};

pub use answer::{Answer, Entrant, Verdict, nothing_stands_out};
pub use json::as_json;
pub use tables::render;

/// The results that the summary speaks of.
struct Results {
    rankings: Vec<Ranking>,
    chosen: Vec<Selection>,
    comparisons: Vec<Comparison>,
    /// Of `split` alone.
    metrics: Vec<Metric>,
    /// The most independent split that was scored.
    split: Split,
}

/// Those of the first copy, where `for_each` made several. The comparison table speaks for all.
fn records<R: Record>(finished: &Finished) -> Result<Vec<R>> {
    let mut records = Vec::new();
    for table in finished.tables(R::KIND) {
        let labelled = table.labelled_records()?;
        let first = labelled.first().map(|(axes, _)| axes.clone());
        records.extend(labelled.into_iter().filter(|(axes, _)| Some(axes) == first.as_ref()).map(|(_, record)| record));
    }
    Ok(records)
}

impl Results {
    fn of(finished: &Finished) -> Result<Self> {
        let (mut chosen, mut metrics): (Vec<Selection>, Vec<Metric>) = (records(finished)?, records(finished)?);
        chosen.retain(|subset| subset.chosen);
        let split = most_independent(metrics.iter().map(|metric| &metric.split));
        metrics.retain(|metric| metric.split == split.name());
        Ok(Self { rankings: records(finished)?, chosen, comparisons: records(finished)?, metrics, split })
    }

    /// Each selector's ranking.
    fn rankings(&self) -> impl Iterator<Item = &[Ranking]> {
        self.rankings.chunk_by(|_, next| next.rank > 1)
    }

    /// The metrics of each pair of model and selector.
    fn scores(&self) -> impl Iterator<Item = &[Metric]> {
        self.metrics.chunk_by(|a, b| (&a.model, &a.selector) == (&b.model, &b.selector))
    }
}

/// Of the splits that are named, the one furthest from training.
pub fn most_independent<'a>(names: impl Iterator<Item = &'a String>) -> Split {
    names.filter_map(|name| Split::ALL.into_iter().find(|split| split.name() == name)).max().unwrap_or(Split::Test)
}

/// Four significant digits.
pub fn figure(value: f64) -> String {
    match value.abs() {
        0.0 => "0".into(),
        size if !(1e-4..1e7).contains(&size) => format!("{value:.3e}"),
        size => format!("{value:.*}", (3 - size.log10().floor() as i32).max(0) as usize),
    }
}

pub fn answers(finished: &Finished) -> Result<Vec<Answer>> {
    Ok(answer::answers(&Results::of(finished)?))
}

/// What the nodes decided or did to the data, each sentence once.
pub fn notes(finished: &Finished) -> Vec<&str> {
    let mut notes: Vec<&str> = Vec::new();
    for note in finished.nodes.iter().filter(|node| !node.is_later_copy).flat_map(|node| &node.notes) {
        if !notes.contains(&note.as_str()) {
            notes.push(note);
        }
    }
    notes
}

/// Paragraphs, each followed by a blank line. The answer comes last, where the eye rests in a terminal.
pub fn summarise(finished: &Finished) -> Result<String> {
    let results = Results::of(finished)?;
    let mut paragraphs = tables::rankings(&results);
    paragraphs.extend(tables::scores(&results));
    paragraphs.push(notes(finished).join("\n"));
    match comparison::of_several(finished)? {
        Some(table) => paragraphs.extend([table, answer::warnings(&results).join("\n")]),
        None => paragraphs.extend(answer::paragraphs(&results)),
    }
    paragraphs.extend(comparison::remarks(finished)?);
    Ok(paragraphs
        .iter()
        .filter(|paragraph| !paragraph.is_empty())
        .map(|paragraph| format!("{paragraph}\n\n"))
        .collect())
}

#[cfg(test)]
mod tests {
    #[test]
    fn figures_keep_four_digits_at_any_size() {
        assert_eq!(
            [0.012345, -1.0, 12345.6, 0.0, 2.5e-9].map(super::figure),
            ["0.01235", "-1.000", "12346", "0", "2.500e-9"]
        );
    }
}
