//! What an operator finds wrong with its node.

use std::fmt::Display;
use std::ops::RangeInclusive;

use anyhow::Result;

/// Gathers what is wrong with a node, each message with the option to point at.
#[derive(Debug, Default)]
pub struct Mistakes {
    pub(crate) found: Vec<(Option<&'static str>, String)>,
    programs: Vec<String>,
}

impl Mistakes {
    /// Declares that the node starts `program`. A run must then be allowed to, and caches nothing from the node on.
    pub fn starts(&mut self, program: impl Display) {
        self.programs.push(program.to_string());
    }

    pub fn programs(&self) -> &[String] {
        &self.programs
    }

    pub fn add(&mut self, option: &'static str, message: impl Display) {
        self.found.push((Some(option), message.to_string()));
    }

    /// The value, or else its error is a mistake in `option`.
    pub fn take<T>(&mut self, option: &'static str, result: Result<T, impl Display>) -> Option<T> {
        result.map_err(|error| self.add(option, format_args!("{error:#}"))).ok()
    }

    /// The value, or else its error is a mistake in what the node is fed.
    pub fn need<T>(&mut self, result: Result<T, impl Display>) -> Option<T> {
        result.map_err(|error| self.found.push((None, format!("{error:#}")))).ok()
    }

    /// Whether `value` is in `range`; if not, that is a mistake.
    pub fn within<T: PartialOrd + Display>(
        &mut self,
        option: &'static str,
        value: T,
        range: RangeInclusive<T>,
    ) -> bool {
        let is_within = range.contains(&value);
        if !is_within {
            self.add(option, format!("`{option}` must be from {} to {}, not {value}", range.start(), range.end()));
        }
        is_within
    }

    /// Whether there are `values`, and each is in `range`.
    pub fn all_within<T: PartialOrd + Display + Copy>(
        &mut self,
        option: &'static str,
        values: &[T],
        range: RangeInclusive<T>,
    ) -> bool {
        if values.is_empty() {
            self.add(option, format!("`{option}` needs at least one value"));
        }
        !values.is_empty() && values.iter().all(|&value| self.within(option, value, range.clone()))
    }

    /// Takes over the mistakes of `others`, and returns whether there were none.
    pub fn absorb(&mut self, others: Mistakes) -> bool {
        let was_clean = others.found.is_empty();
        self.found.extend(others.found);
        self.programs.extend(others.programs);
        was_clean
    }

    pub fn into_result(self) -> Result<()> {
        let messages: Vec<String> = self.found.into_iter().map(|(_, message)| message).collect();
        if messages.is_empty() { Ok(()) } else { Err(anyhow::Error::msg(messages.join("\n"))) }
    }
}
