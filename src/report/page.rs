//! Gathers a section's paragraphs, figures and tables, and keeps each figure as a file too.

use maud::{Markup, html};
use sensift_runtime::Document;

use super::chart::Drawing;
use super::sheet::Sheet;

const LONGEST_NAME: usize = 60;

#[derive(Default)]
pub struct Page {
    section: Vec<Markup>,
    pub figures: Vec<Document>,
}

/// XML allows no control characters, and those that turn the direction of text would garble what follows a name.
pub fn printable(markup: Markup) -> String {
    let is_unfit = |c: char| {
        (c.is_control() && !matches!(c, '\n' | '\t'))
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
    };
    markup.into_string().replace(is_unfit, "\u{fffd}")
}

/// A title as part of a file's name.
pub fn slug(title: &str) -> String {
    let words: Vec<&str> = title.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    words.join("-").to_lowercase().chars().take(LONGEST_NAME).collect()
}

/// A sentence in which names stand between backticks, as they do in the nodes' notes.
pub fn with_names(sentence: &str) -> Markup {
    html! { @for (place, piece) in sentence.split('`').enumerate() { @if place % 2 == 1 { code { (piece) } } @else { (piece) } } }
}

impl Page {
    pub fn add(&mut self, markup: Markup) {
        self.section.push(markup);
    }

    pub fn say(&mut self, paragraph: impl AsRef<str>) {
        self.add(html! { p { (paragraph.as_ref()) } });
    }

    pub fn figure(&mut self, title: &str, caption: &str, drawing: Drawing) {
        let (stem, svg) = (slug(title), drawing.svg(title));
        let numbered = (2..).map(|count| format!("figure-{stem}-{count}.svg"));
        let mut names = [format!("figure-{stem}.svg")].into_iter().chain(numbered);
        let name = names.find(|name| self.figures.iter().all(|figure| figure.name != *name)).unwrap_or_default();
        self.add(html! { figure { h3 { (title) } (svg) figcaption { (caption) " " span.file { (name) } } } });
        self.figures.push(Document { name, text: printable(svg) + "\n" });
    }

    /// A table with no rows is left out.
    pub fn table(&mut self, title: &str, caption: &str, sheet: Sheet) {
        if !sheet.is_empty() {
            self.add(html! { h3 { (title) } (sheet.markup(caption, &format!("{}.csv", slug(title)))) });
        }
    }

    /// What was added since the last call, if anything.
    pub fn take_section(&mut self) -> Option<Markup> {
        let parts = std::mem::take(&mut self.section);
        (!parts.is_empty()).then(|| html! { @for part in parts { (part) } })
    }
}
