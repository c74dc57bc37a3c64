//! Parses YAML into plain values, and remembers where each one stood.

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;

use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value as Json;
use serde_saphyr::{Location, Spanned};

use super::Problem;

/// The keys and list positions that lead to a value.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Place(pub Vec<String>);

impl Place {
    pub fn at(&self, key: impl ToString) -> Place {
        Place(self.0.iter().cloned().chain([key.to_string()]).collect())
    }
}

/// Byte ranges in the text: of a value if it is a scalar, and of its key.
#[derive(Debug, Default)]
pub(super) struct Spans {
    scalars: HashMap<Place, Range<usize>>,
    keys: HashMap<Place, Range<usize>>,
}

impl Spans {
    /// Where the value at `place` stands, or else the nearest thing around it.
    pub fn value(&self, place: &Place) -> Option<Range<usize>> {
        self.scalars.get(place).cloned().or_else(|| self.key(place))
    }

    pub fn key(&self, place: &Place) -> Option<Range<usize>> {
        self.keys.get(place).cloned().or_else(|| self.value(&Place(place.0.split_last()?.1.to_vec())))
    }
}

fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// Undoes what web pages, chats and editors do to a file, and keeps the numbers of its lines.
pub(super) fn tidied(text: &str) -> String {
    // A no-break space is layout only beside punctuation or another space. Within a name or a path it stays.
    let mut plain = String::with_capacity(text.len());
    let mut letters = text.trim_start_matches('\u{feff}').chars().peekable();
    while let Some(letter) = letters.next() {
        let is_layout = letter == '\u{a0}'
            && (plain.chars().next_back().is_none_or(|before| " \t\r\n:,-[{".contains(before))
                || letters.peek().is_none_or(|after| " \u{a0}\r\n#]}".contains(*after)));
        plain.push(if is_layout { ' ' } else { letter });
    }
    // Beside lines that spaces indent, a tab's width would be a guess.
    let has_spaces = plain.lines().any(|line| line.starts_with(' ') && !line.trim().is_empty());
    let tidy = |line: &str| match line.strip_prefix("```") {
        Some(_) => format!("# {line}"),
        None if has_spaces => line.to_owned(),
        None => line.replacen('\t', "  ", indentation(line).matches('\t').count()),
    };
    plain.split_inclusive('\n').map(tidy).collect()
}

pub(super) fn parse(text: &str) -> Result<(Json, Spans), Problem> {
    // Without strict booleans, a column named `y` or `no` would turn into one.
    let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
    let tree: Spanned<Tree> = serde_saphyr::from_str_with_options(text, options).map_err(|error| {
        let has_tabs = text.lines().any(|line| indentation(line).contains('\t'));
        let advice = if has_tabs { "; some lines start with a tab, so indent with spaces throughout" } else { "" };
        Problem {
            message: error.render_with_formatter(&serde_saphyr::UserMessageFormatter) + advice,
            span: error.location().map(|location| bytes(&location, text)),
        }
    })?;
    let mut spans = Spans::default();
    Ok((flatten(tree, Place::default(), text, &mut spans), spans))
}

/// The parser's own errors come with a position in characters only.
fn bytes(location: &Location, text: &str) -> Range<usize> {
    let span = location.span();
    let of_character =
        || text.char_indices().map(|(byte, _)| byte).take(span.offset() as usize + 1).last().unwrap_or(0);
    let start = span.byte_offset().map_or_else(of_character, |byte| byte as usize);
    start..start + span.byte_len().unwrap_or(0) as usize
}

fn flatten(tree: Spanned<Tree>, place: Place, text: &str, spans: &mut Spans) -> Json {
    match tree.value {
        Tree::Scalar(value) => {
            spans
                .scalars
                .extend(Some(bytes(&tree.referenced, text)).filter(|span| !span.is_empty()).map(|span| (place, span)));
            value
        }
        Tree::List(items) => {
            items.into_iter().enumerate().map(|(index, item)| flatten(item, place.at(index), text, spans)).collect()
        }
        Tree::Map(entries) => {
            let entry = |(key, value): (Spanned<String>, _)| {
                let place = place.at(&key.value);
                spans.keys.insert(place.clone(), bytes(&key.referenced, text));
                (key.value, flatten(value, place, text, spans))
            };
            Json::Object(entries.into_iter().map(entry).collect())
        }
    }
}

enum Tree {
    Scalar(Json),
    List(Vec<Spanned<Tree>>),
    Map(Vec<(Spanned<String>, Spanned<Tree>)>),
}

impl<'de> Deserialize<'de> for Tree {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TreeVisitor)
    }
}

struct TreeVisitor;

macro_rules! visit_scalars {
    ($($method:ident: $type:ty),+) => {
        $(fn $method<E>(self, value: $type) -> Result<Tree, E> {
            Ok(Tree::Scalar(value.into()))
        })+
    };
}

impl<'de> Visitor<'de> for TreeVisitor {
    type Value = Tree;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("text, a number, a list or a mapping")
    }

    visit_scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Tree, E> {
        Ok(Tree::Scalar(Json::Null))
    }

    fn visit_none<E>(self) -> Result<Tree, E> {
        Ok(Tree::Scalar(Json::Null))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Tree, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Tree::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Tree, A::Error> {
        std::iter::from_fn(|| entries.next_entry().transpose()).collect::<Result<_, _>>().map(Tree::Map)
    }
}
