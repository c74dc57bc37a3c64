//! The verdict, and the error against all sensors and the baselines.

use anyhow::Result;
use maud::{Markup, html};
use sensift_runtime::SEED_AXIS;
use sensift_schemas::{ALL_SENSORS, Comparison, Metric, NO_SENSORS};

use crate::report::chart::{BLUE, Bar, GREY, SKY, bars};
use crate::report::page::{Page, with_names};
use crate::report::run::{Run, entrant_name, variant_in_words};
use crate::summary::{Answer, Entrant, Verdict, figure, notes, nothing_stands_out};

const MOST_NAMED: usize = 24;
const LEADERS: usize = 5;
/// A note with one of these words changes what the answer means, so it stands beside it.
const CAVEATS: [&str; 3] = ["simulated", "needs the live target", "fitted again"];

pub fn error_bar(entrant: &Entrant) -> Bar {
    let interval = entrant.interval.map(|(low, high)| format!(" ({} to {})", figure(low), figure(high)));
    Bar {
        name: entrant_name(entrant),
        value: entrant.error,
        interval: entrant.interval,
        colour: match entrant.selector.as_str() {
            NO_SENSORS => GREY,
            ALL_SENSORS => SKY,
            _ => BLUE,
        },
        note: figure(entrant.error) + &interval.unwrap_or_default(),
    }
}

fn sensor_list(names: &[String]) -> Markup {
    html! { @if !names.is_empty() { p {
        @for name in names.iter().take(MOST_NAMED) { span.sensor { (name) } " " }
        @if names.len() > MOST_NAMED { "and " (names.len() - MOST_NAMED) " more" }
    } } }
}

fn verdict(answer: &Answer, run: &Run) -> Markup {
    let (headline, has_failed) =
        (answer.headline(), matches!(answer.verdict, Verdict::NothingHelps | Verdict::Unproven));
    let (headline, introduction) = headline.split_once(". ").filter(|_| has_failed).unwrap_or((&headline, ""));
    html! {
        h1 { (headline) @if answer.verdict == Verdict::BeatsBaselines && !answer.sensors.is_empty() { " to predict " (run.target()) } }
        @if !introduction.is_empty() { p { (introduction) ":" } }
        (sensor_list(&answer.sensors_in_words()))
        @if let Some((error, others)) = answer.error_in_words() {
            p { (error) @if !others.is_empty() { ": " (others.join("; ")) } "." }
        }
        @if let Some((sentence, is_warning)) = answer.coverage_in_words() { p.caveat[is_warning] { (sentence) } }
        @if answer.verdict == Verdict::Untested { p.caveat { "No baseline was scored, so this run does not show that they beat a naive guess." } }
        @if run.answers.len() > 1 && answer.selector != ALL_SENSORS {
            p.aside { "That is the choice of " (answer.selector) ", the first of " (run.answers.len()) " selectors in the pipeline." }
        }
    }
}

/// The opening, and whether it is bad news.
fn opening(run: &Run) -> (Markup, bool) {
    let scored = run.answers.iter().find(|answer| answer.score.is_some());
    if let Some(answer) = scored.or(run.answers.first()) {
        return (verdict(answer, run), !matches!(answer.verdict, Verdict::BeatsBaselines | Verdict::Untested));
    }
    let Some(ranking) = run.rankings.first() else {
        let markup = html! { h1 { "The pipeline ran" } p { "Its outputs hold no ranking and no scores. What it made is below." } };
        return (markup, false);
    };
    if let Some(sentence) = nothing_stands_out(ranking) {
        return (html! { h1 { (sentence.trim_end_matches('.')) } }, true);
    }
    let leaders: Vec<String> =
        ranking.iter().take(LEADERS).filter(|row| row.weight > 0.0).map(|row| row.sensor.clone()).collect();
    let markup = html! {
        h1 { "The first " (leaders.len()) " of " (ranking.len()) " sensors, as " (ranking[0].selector) " ranks them" }
        (sensor_list(&leaders))
        p { "No model was scored, so this says nothing yet on how well they predict." }
    };
    (markup, false)
}

/// How the headline's model stands to the best, if several were compared.
fn standing(run: &Run) -> Result<Option<String>> {
    let rows: Vec<Comparison> = run.records()?;
    let contenders = rows.iter().filter(|row| ![ALL_SENSORS, NO_SENSORS].contains(&row.selector.as_str())).count();
    let is_lead =
        |row: &&Comparison| run.lead().is_some_and(|lead| (&lead.model, &lead.selector) == (&row.model, &row.selector));
    let Some(own) = rows.iter().find(is_lead).filter(|_| contenders > 1) else { return Ok(None) };
    Ok(Some(match (own.p_value, own.worse_than_best) {
        (None, _) => "No other model that was compared has a lower test error.".into(),
        (_, false) => "It is not clearly worse than the best model that was compared.".into(),
        (_, true) => "Another model that was compared is clearly better; see “Models side by side”.".into(),
    }))
}

pub fn write(run: &Run, page: &mut Page) -> Result<()> {
    let (opening, is_doubtful) = opening(run);
    let caveats = notes(run.finished).into_iter().filter(|note| CAVEATS.iter().any(|word| note.contains(word)));
    let variant = run.varied::<Metric>()?.into_iter().next().map(|(variant, _)| variant).unwrap_or_default();
    let standing = standing(run)?;
    page.add(html! { div.answer.doubtful[is_doubtful] {
        @if variant.iter().any(|(axis, _)| axis != SEED_AXIS) { p { b { "With " (variant_in_words(&variant)) ":" } } }
        (opening)
        @if let Some(standing) = standing { p.aside { (standing) } }
        @if !variant.is_empty() { p.aside { "The pipeline repeats its work. The sensors named here, and figures of a single model, are those of " (variant_in_words(&variant)) "." } }
        @for caveat in caveats { p.caveat { (with_names(caveat)) } }
    } });
    let Some((answer, own)) = run.answers.iter().find_map(|answer| Some((answer, answer.score.as_ref()?))) else {
        return Ok(());
    };
    if answer.against.is_empty() {
        return Ok(());
    }
    let mut rows: Vec<Bar> = [own].into_iter().chain(&answer.against).map(error_bar).collect();
    if !answer.sensors.is_empty() {
        rows[0].name = format!("{} on the {} chosen", own.model, answer.sensors.len());
    }
    let whiskers = if own.interval.is_some() { " Whiskers are 95% intervals." } else { "" };
    let caption = format!("On the {} rows; shorter is better. Grey bars use no sensor.{whiskers}", answer.split.name());
    page.figure("Error against the baselines", &caption, bars(&rows, &run.error_label(own.measure)));
    Ok(())
}
