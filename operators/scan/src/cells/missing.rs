//! The spellings of a missing value.

const USUAL_WORDS: [&str; 30] = [
    "",
    "na",
    "n/a",
    "n.a.",
    "#n/a",
    "#na",
    "<na>",
    "nan",
    "-nan",
    "+nan",
    "nat",
    "null",
    "(null)",
    "none",
    "nil",
    "missing",
    "-",
    "--",
    "---",
    "–",
    "—",
    "?",
    ".",
    "\\n",
    "nan(ind)",
    "-nan(ind)",
    "1.#qnan",
    "-1.#qnan",
    "1.#ind",
    "-1.#ind",
];

/// What stands for a missing value, besides the usual words.
#[derive(Clone, Debug, Default)]
pub struct Missing {
    words: Vec<String>,
    numbers: Vec<f64>,
}

impl Missing {
    pub fn new(spellings: Vec<String>) -> Self {
        let numbers = spellings.iter().filter_map(|spelling| spelling.parse::<f64>().ok());
        // A file that stores single precision holds -999.9 as a slightly different number.
        Self { numbers: numbers.flat_map(|number| [number, f64::from(number as f32)]).collect(), words: spellings }
    }

    pub(crate) fn is_listed(&self, cell: &[u8]) -> bool {
        self.words.iter().any(|word| word.as_bytes() == cell)
    }

    pub(crate) fn is_word(&self, cell: &[u8]) -> bool {
        USUAL_WORDS.iter().any(|word| word.as_bytes().eq_ignore_ascii_case(cell)) || self.is_listed(cell)
    }

    /// No model can use an infinity, so it is missing too.
    pub(crate) fn number(&self, value: f64) -> f64 {
        if value.is_finite() && !self.numbers.contains(&value) { value } else { f64::NAN }
    }

    /// Whether [`Missing::number`] would change any of `values`.
    pub(crate) fn changes_any(&self, values: &[f64]) -> bool {
        // Without an early exit, the loops vectorise.
        let any = |is: f64| values.iter().fold(false, |found, &value| found | (value == is));
        values.iter().fold(false, |found, value| found | value.is_infinite()) || self.numbers.iter().any(|&it| any(it))
    }

    /// For units and times, where 0 or -1 is no sentinel, whatever it means for a sensor.
    pub(crate) fn without_numbers(&self) -> Self {
        Self::new(self.words.iter().filter(|word| word.parse::<f64>().is_err()).cloned().collect())
    }
}
