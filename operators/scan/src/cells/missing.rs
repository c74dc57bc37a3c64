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

/// How Excel saves a formula that has no result: in English, then where German, French or Spanish differ.
const SPREADSHEET_ERRORS: &str = "#N/A #NA #DIV/0! #VALUE! #REF! #NUM! #NAME? #NULL! #SPILL! #CALC! \
    #NV #WERT! #BEZUG! #ZAHL! #VALEUR! #NOMBRE! #NOM? #N/D #¡DIV/0! #¡VALOR! #¡REF! #¡NUM!";

/// What follows a spreadsheet's error at the start of `text`, if one stands there.
pub(crate) fn after_spreadsheet_error(text: &[u8]) -> Option<&[u8]> {
    text.starts_with(b"#").then_some(())?;
    let mut rests = SPREADSHEET_ERRORS.split(' ').filter_map(|error| text.strip_prefix(error.as_bytes()));
    rests.find(|rest| !rest.first().is_some_and(u8::is_ascii_alphanumeric))
}

fn is_spreadsheet_error(cell: &[u8]) -> bool {
    after_spreadsheet_error(cell).is_some_and(<[u8]>::is_empty)
}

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

    /// Whether someone meant the cell as missing.
    fn is_meant(&self, cell: &[u8]) -> bool {
        USUAL_WORDS.iter().any(|word| word.as_bytes().eq_ignore_ascii_case(cell)) || self.is_listed(cell)
    }

    pub(crate) fn is_word(&self, cell: &[u8]) -> bool {
        self.is_meant(cell) || is_spreadsheet_error(cell)
    }

    /// Whether the cell is missing only because a formula failed.
    pub(crate) fn is_failed_formula(&self, cell: &[u8]) -> bool {
        is_spreadsheet_error(cell) && !self.is_meant(cell)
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
