//! Which sensors, and how well they do, in plain words. The terminal, the report and `--json` all say this.

use sensift_schemas::{ALL_SENSORS, BEATS_BASELINES, Comparison, Metric, NO_SENSORS, Ranking, Selection, Split};
use serde::Serialize;

use super::coverage::Coverage;
use super::{Results, figure};

/// A smaller share of the baseline's error is not worth a sensor, however sure it is.
const WORTHWHILE_GAIN: f64 = 0.01;
/// A further gain of this share is too large to dismiss, even if it is not significant.
const PROMISING_GAIN: f64 = 0.1;

/// One model on one selector's sensors.
#[derive(Clone, Serialize)]
pub struct Entrant {
    pub model: String,
    pub selector: String,
    /// What `error` is.
    pub measure: &'static str,
    pub error: f64,
    /// At 95%.
    pub interval: Option<(f64, f64)>,
    /// How many repeats `error` is the mean of.
    pub repeats: usize,
    /// Of its prediction intervals, in the first repeat.
    pub coverage: Option<Coverage>,
    #[serde(skip)]
    beats_baselines: bool,
}

impl Entrant {
    /// From the metrics of one model, selector and split.
    pub fn of(metrics: &[Metric]) -> Option<Self> {
        let value = |name: &str| metrics.iter().find(|row| row.metric == name).map(|row| row.value);
        let Metric { model, selector, .. } = metrics.first()?.clone();
        let (measure, error) = value("rmse")
            .map(|rmse| ("RMSE", rmse))
            .or(value("accuracy").map(|accuracy| ("error rate", 1.0 - accuracy)))?;
        let beats_baselines = value(BEATS_BASELINES) == Some(1.0);
        Some(Self {
            model,
            selector,
            measure,
            error,
            interval: None,
            repeats: 1,
            coverage: Coverage::of(metrics),
            beats_baselines,
        })
    }

    pub fn compared(row: &Comparison) -> Self {
        Self {
            model: row.model.clone(),
            selector: row.selector.clone(),
            measure: if row.metric == "rmse" { "RMSE" } else { "error rate" },
            error: row.error,
            interval: Some((row.low, row.high)),
            repeats: row.repeats,
            coverage: None,
            beats_baselines: false,
        }
    }

    fn is_of(&self, model: &str, selector: &str) -> bool {
        self.model == model && self.selector == selector
    }

    pub fn in_words(&self) -> &str {
        match (self.selector.as_str(), self.model.as_str()) {
            (ALL_SENSORS, _) => "all sensors",
            (_, "mean") => "always guessing the mean",
            (_, "majority") => "always guessing the commonest class",
            (_, "last_value") => "repeating the last value",
            (_, "lags_only") => "the target's own lags",
            (_, model) => model,
        }
    }

    fn against(&self, other: &Entrant) -> String {
        let ratio = self.error / other.error;
        let relation = match ratio {
            _ if self.error == other.error || (ratio - 1.0).abs() < 0.0005 => "level with".into(),
            _ if !ratio.is_finite() => "above".into(),
            ..1.0 => format!("{:.1}% below", 100.0 * (1.0 - ratio)),
            ..2.0 => format!("{:.1}% above", 100.0 * (ratio - 1.0)),
            _ => format!("{ratio:.1} times that of"),
        };
        format!("{relation} {} ({})", other.in_words(), figure(other.error))
    }
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    BeatsBaselines,
    OnlyAllSensorsHelp,
    /// The error is well below the baselines', but too few or too uneven rows were scored to rule out chance.
    Unproven,
    NothingHelps,
    /// No model on these sensors was scored against a baseline.
    Untested,
}

/// What a run found of one selector's subset.
#[derive(Serialize)]
pub struct Answer {
    pub selector: String,
    pub verdict: Verdict,
    /// Empty if no subset was chosen.
    pub sensors: Vec<String>,
    /// In rows, for each of `sensors`.
    pub delays: Vec<usize>,
    /// How many sensors they were chosen from, or 0 if that is not known.
    pub ranked: usize,
    pub split: Split,
    pub score: Option<Entrant>,
    /// The same model on all sensors, then the baselines.
    pub against: Vec<Entrant>,
}

impl Answer {
    fn of(subset: &Selection, entrants: &[Entrant], results: &Results) -> Self {
        // The first model listed speaks for the subset, since picking the best here would be choosing on test rows.
        let own = entrants.iter().find(|entrant| entrant.selector == subset.selector);
        let all = own
            .filter(|own| own.selector != ALL_SENSORS)
            .and_then(|own| entrants.iter().find(|entrant| entrant.is_of(&own.model, ALL_SENSORS)));
        let baselines = || entrants.iter().filter(|entrant| own.is_some() && entrant.selector == NO_SENSORS);
        let verdict = match baselines().map(|baseline| baseline.error * (1.0 - WORTHWHILE_GAIN)).reduce(f64::min) {
            None => Verdict::Untested,
            Some(to_beat) => {
                match [own, all].map(|one| one.is_some_and(|one| one.beats_baselines && one.error < to_beat)) {
                    [true, _] => Verdict::BeatsBaselines,
                    [_, true] => Verdict::OnlyAllSensorsHelp,
                    _ if own.is_some_and(|own| own.error < to_beat * (1.0 - PROMISING_GAIN)) => Verdict::Unproven,
                    _ => Verdict::NothingHelps,
                }
            }
        };
        let delay = |sensor: &String| {
            let mut delays = subset.delayed_sensors.iter().zip(&subset.delays);
            delays.find(|(delayed, _)| *delayed == sensor).map_or(0, |(_, delay)| *delay)
        };
        Self {
            selector: subset.selector.clone(),
            verdict,
            sensors: subset.sensors.clone(),
            delays: subset.sensors.iter().map(delay).collect(),
            ranked: results.rankings().find(|ranking| ranking[0].selector == subset.selector).map_or(0, <[_]>::len),
            split: results.split,
            score: own.cloned(),
            against: all.into_iter().chain(baselines()).cloned().collect(),
        }
    }

    /// Each with its delay.
    pub fn sensors_in_words(&self) -> Vec<String> {
        let with_delay = |(sensor, delay): (&String, &usize)| match delay {
            0 => sensor.clone(),
            1 => format!("{sensor} (1 row earlier)"),
            _ => format!("{sensor} ({delay} rows earlier)"),
        };
        self.sensors.iter().zip(&self.delays).map(with_delay).collect()
    }

    /// The list of sensors, if there is one, can follow it after a colon.
    pub fn headline(&self) -> String {
        const FAILURE: &str = "No sensor helps: the model is not clearly better than the naive baselines";
        const UNPROVEN: &str =
            "The model seems better than the naive baselines, but on these rows that could be chance";
        let kept = self.sensors.len();
        let count = if self.ranked > 0 { format!("{kept} of {}", self.ranked) } else { kept.to_string() };
        match (self.verdict, kept) {
            (Verdict::BeatsBaselines, 0) => "The model on all sensors beats the naive baselines".into(),
            (Verdict::Untested, 0) => "A model was fitted to all sensors".into(),
            (Verdict::Unproven, 0) => UNPROVEN.into(),
            (_, 0) => FAILURE.into(),
            // A study that leaves the baselines out gives no ground for advice.
            (Verdict::Untested, _) if self.score.is_some() => format!("{} chooses {count} sensors", self.selector),
            (Verdict::BeatsBaselines | Verdict::Untested, _) => format!("Keep {count} sensors"),
            (Verdict::OnlyAllSensorsHelp, _) => {
                format!("All sensors together beat the naive baselines, but the chosen {count} do not")
            }
            (Verdict::Unproven, _) => format!("{UNPROVEN}. The best {count} were"),
            (Verdict::NothingHelps, _) => format!("{FAILURE}. The best {count} were"),
        }
    }

    /// A sentence on the error with no full stop, and how that error stands to each of `against`.
    pub fn error_in_words(&self) -> Option<(String, Vec<String>)> {
        let own = self.score.as_ref()?;
        let rows = match self.split {
            Split::Train => "training rows, which flatter it,".into(),
            split => format!("{} rows", split.name()),
        };
        let interval = own.interval.map(|(low, high)| format!(" (95% interval {} to {})", figure(low), figure(high)));
        let Entrant { measure, model, error, repeats, .. } = own;
        let mean = if *repeats > 1 { format!(", as a mean of {repeats} repeats") } else { String::new() };
        let (error, interval) = (figure(*error), interval.unwrap_or_default());
        Some((
            format!("With them, the {measure} of {model} on the {rows} is {error}{interval}{mean}"),
            self.against.iter().map(|other| own.against(other)).collect(),
        ))
    }

    /// A sentence on the prediction intervals, and whether it is a warning.
    pub fn coverage_in_words(&self) -> Option<(String, bool)> {
        let own = self.score.as_ref()?;
        own.coverage.map(|coverage| (coverage.in_words(&own.model), coverage.is_poor))
    }

    fn paragraph(&self) -> String {
        let joint = match self.verdict {
            _ if self.sensors.is_empty() => "",
            Verdict::Unproven | Verdict::NothingHelps => " ",
            _ => ": ",
        };
        let headline = format!("{}{joint}{}.", self.headline(), self.sensors_in_words().join(", "));
        let text = match self.error_in_words() {
            None => headline,
            Some((error, others)) if others.is_empty() => format!("{headline}\n{error}."),
            Some((error, others)) => format!("{headline}\n{error}:\n  {}", others.join("\n  ")),
        };
        self.coverage_in_words().into_iter().fold(text, |text, (sentence, _)| format!("{text}\n{sentence}"))
    }
}

/// Of a model that a run scored more than once, the first time counts.
fn entrants(results: &Results) -> Vec<Entrant> {
    let mut entrants: Vec<Entrant> = Vec::new();
    for entrant in results.scores().filter_map(Entrant::of) {
        if entrants.iter().any(|earlier| earlier.is_of(&entrant.model, &entrant.selector)) {
            continue;
        }
        let rows = || results.comparisons.iter().filter(|row| entrant.is_of(&row.model, &row.selector));
        let subset = results.chosen.iter().find(|subset| subset.selector == entrant.selector);
        let of_subset = rows().find(|row| subset.is_some_and(|subset| row.tau == subset.tau));
        entrants.push(match of_subset.or(rows().next()).filter(|_| results.split == Split::Test) {
            Some(row) => Entrant {
                beats_baselines: entrant.beats_baselines,
                coverage: entrant.coverage,
                ..Entrant::compared(row)
            },
            None => entrant,
        });
    }
    entrants
}

/// One for each selector, or else one for the model on all sensors.
pub(super) fn answers(results: &Results) -> Vec<Answer> {
    let (entrants, mut answers) = (entrants(results), Vec::<Answer>::new());
    for subset in &results.chosen {
        if answers.iter().all(|earlier| earlier.selector != subset.selector) {
            answers.push(Answer::of(subset, &entrants, results));
        }
    }
    if answers.iter().all(|answer| answer.score.is_none()) {
        let all = Answer::of(&Selection { selector: ALL_SENSORS.into(), ..Selection::default() }, &entrants, results);
        answers.extend(all.score.is_some().then_some(all));
    }
    answers
}

/// The sentence for a ranking in which every weight is 0.
pub fn nothing_stands_out(ranking: &[Ranking]) -> Option<String> {
    let first = ranking.first().filter(|_| ranking.iter().all(|row| row.weight == 0.0))?;
    Some(format!("No sensor helps: {} finds none that stands out from chance.", first.selector))
}

/// Where a table stands for the paragraphs: a warning for the first model with poor intervals, and how many others have them.
pub(super) fn warnings(results: &Results) -> Vec<String> {
    let entrants = entrants(results);
    let mut poor = entrants.iter().filter_map(|entrant| Some((entrant, entrant.coverage.filter(|its| its.is_poor)?)));
    let first = poor.next().map(|(own, coverage)| coverage.in_words(&format!("{} ({})", own.model, own.selector)));
    let others = Some(poor.count()).filter(|&count| count > 0);
    first.into_iter().chain(others.map(|count| format!("So it is with {count} more; see `coverage` above."))).collect()
}

pub(super) fn paragraphs(results: &Results) -> Vec<String> {
    let answers = answers(results);
    let by = |answer: &Answer| if answers.len() > 1 { format!("By {}: ", answer.selector) } else { String::new() };
    let empty = results.rankings().filter(|_| results.metrics.is_empty()).filter_map(nothing_stands_out);
    empty.chain(answers.iter().map(|answer| by(answer) + &answer.paragraph())).collect()
}
