//! Which sensors, and how well they do, in plain words.

use sensift_schemas::{ALL_SENSORS, BEATS_BASELINES, Metric, NO_SENSORS, Ranking, Selection, Split};

use super::{Results, figure};

/// A smaller share of the baseline's error is not worth a sensor, however sure it is.
const WORTHWHILE_GAIN: f64 = 0.01;

/// One model on one selector's sensors.
struct Entrant<'a> {
    model: &'a str,
    selector: &'a str,
    error: f64,
    /// What `error` is.
    measure: &'static str,
    beats_baselines: bool,
}

impl<'a> Entrant<'a> {
    fn of(metrics: &'a [Metric]) -> Option<Self> {
        let value = |name: &str| metrics.iter().find(|row| row.metric == name).map(|row| row.value);
        let Metric { model, selector, .. } = &metrics[0];
        let (measure, error) = value("rmse")
            .map(|rmse| ("RMSE", rmse))
            .or(value("accuracy").map(|accuracy| ("error rate", 1.0 - accuracy)))?;
        Some(Self { model, selector, error, measure, beats_baselines: value(BEATS_BASELINES) == Some(1.0) })
    }

    fn in_words(&self) -> &str {
        match (self.selector, self.model) {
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
        format!("  {relation} {} ({})", other.in_words(), figure(other.error))
    }
}

fn sensor_list(subset: &Selection) -> String {
    let with_delay = |sensor: &String| match subset
        .delayed_sensors
        .iter()
        .position(|delayed| delayed == sensor)
        .map(|at| subset.delays[at])
    {
        Some(1) => format!("{sensor} (1 row earlier)"),
        Some(delay) => format!("{sensor} ({delay} rows earlier)"),
        None => sensor.clone(),
    };
    subset.sensors.iter().map(with_delay).collect::<Vec<_>>().join(", ")
}

fn paragraph(subset: &Selection, results: &Results) -> String {
    let entrants: Vec<Entrant> = results.scores().filter_map(Entrant::of).collect();
    let ranked = results.rankings.iter().filter(|row| row.selector == subset.selector).count();
    let count =
        if ranked > 0 { format!("{} of {ranked}", subset.sensors.len()) } else { subset.sensors.len().to_string() };
    let (by, sensors) = (
        if results.chosen.len() > 1 { format!("By {}: ", subset.selector) } else { String::new() },
        sensor_list(subset),
    );
    let keep = format!("Keep {count} sensors: {sensors}.");
    // The first model listed speaks for the subset, since picking the best here would be choosing on test rows.
    let Some(own) = entrants.iter().find(|entrant| entrant.selector == subset.selector) else { return by + &keep };
    let all = entrants.iter().find(|entrant| entrant.selector == ALL_SENSORS && entrant.model == own.model);
    let baselines = || entrants.iter().filter(|entrant| entrant.selector == NO_SENSORS);
    let to_beat = baselines().map(|baseline| baseline.error * (1.0 - WORTHWHILE_GAIN)).reduce(f64::min);
    let helps = |entrant: &Entrant| to_beat.is_none_or(|to_beat| entrant.beats_baselines && entrant.error < to_beat);
    let headline = if helps(own) {
        keep
    } else if all.is_some_and(helps) {
        format!("All sensors together beat the naive baselines, but the chosen {count} do not: {sensors}.")
    } else {
        format!(
            "No sensor helps: the model is not clearly better than the naive baselines. The best {count} were {sensors}."
        )
    };
    let rows = if results.split == Split::Train {
        "training rows, which flatter it,".into()
    } else {
        format!("{} rows", results.split.name())
    };
    let comparisons: String =
        all.into_iter().chain(baselines()).map(|other| format!("\n{}", own.against(other))).collect();
    format!(
        "{by}{headline}\nWith them, the {} of {} on the {rows} is {}{}{comparisons}",
        own.measure,
        own.model,
        figure(own.error),
        if comparisons.is_empty() { "." } else { ":" }
    )
}

pub fn paragraphs(results: &Results) -> Vec<String> {
    let is_empty = |ranking: &&[Ranking]| results.metrics.is_empty() && ranking.iter().all(|row| row.weight == 0.0);
    let empty = results
        .rankings()
        .filter(is_empty)
        .map(|ranking| format!("No sensor helps: {} finds none that stands out from chance.", ranking[0].selector));
    empty.chain(results.chosen.iter().map(|subset| paragraph(subset, results))).collect()
}
