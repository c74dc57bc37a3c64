//! Actual against predicted, the residuals, and the error by period.

use std::ops::Range;

use anyhow::Result;
use sensift_kernels::moments::Moments;
use sensift_schemas::predictions::{ACTUAL, KIND, LOWER, PREDICTED, UPPER};

use crate::report::chart::{Axis, BLUE, Drawing, INK, Mark, ORANGE, Plot, RED, Series, Spacing};
use crate::report::page::Page;
use crate::report::run::Run;
use crate::report::scored::{Scored, parts};
use crate::report::sheet::thousands;
use crate::summary::figure;

/// About two pixels each.
const BUCKETS: usize = 400;
const CLOSE_UP_ROWS: usize = 200;
const PERIODS: usize = 20;
const LEAST_PERIOD_ROWS: usize = 5;
const MOST_BINS: usize = 41;

struct Fit<'a> {
    run: &'a Run<'a>,
    scored: &'a Scored<'a>,
    actual: Vec<f64>,
    predicted: Vec<f64>,
    residuals: Vec<f64>,
    /// The lower and upper ends of the prediction intervals.
    bounds: Option<[Vec<f64>; 2]>,
}

/// The two lines of every chart of a target and its prediction.
pub fn actual_and_predicted(actual: Vec<(f64, f64)>, predicted: Vec<(f64, f64)>) -> Vec<Series> {
    vec![Series::new("actual", Mark::Line, INK, actual), Series::new("predicted", Mark::Line, ORANGE, predicted)]
}

/// The middle of each bin, and how many values it has.
fn histogram(values: &[f64], Moments { min, max, .. }: Moments) -> Vec<(f64, f64)> {
    let bins = values.len().isqrt().clamp(2, MOST_BINS);
    let (min, max) = if max > min { (min, max) } else { (min - 1.0, max + 1.0) };
    let (width, mut counts) = ((max - min) / bins as f64, vec![0.0; bins]);
    for value in values.iter().filter(|value| !value.is_nan()) {
        counts[(((value - min) / width) as usize).min(bins - 1)] += 1.0;
    }
    // An empty bin at each end makes room for the outer columns.
    let padded = [0.0].into_iter().chain(counts).chain([0.0]).enumerate();
    padded.map(|(bin, count)| (min + (bin as f64 - 0.5) * width, count)).collect()
}

impl Fit<'_> {
    fn figure(&self, title: &str, caption: &str, drawing: Drawing, page: &mut Page) {
        page.figure(&self.run.title(title, KIND, self.scored.output), caption, drawing);
    }

    fn target(&self) -> &str {
        self.run.target_of(self.scored.output)
    }

    fn is_one_log(&self) -> bool {
        self.scored.units.len() == 1
    }

    /// One row of each unit makes no course over time.
    fn has_course(&self) -> bool {
        self.actual.len() > self.scored.units.len()
    }

    /// Units have clocks of their own, so several are laid end to end.
    fn axis(&self) -> Axis {
        if self.is_one_log() { self.scored.time_axis() } else { Spacing::Whole.axis("scored row, unit after unit") }
    }

    fn trace(&self, values: &[f64], rows: Range<usize>) -> Vec<(f64, f64)> {
        self.scored.trace(
            values,
            rows,
            BUCKETS,
            |row| if self.is_one_log() { self.scored.time(row) } else { row as f64 },
        )
    }

    /// The prediction intervals of `rows`, with an outline for each stretch between gaps.
    fn band(&self, rows: Range<usize>) -> Option<Series> {
        let [lower, upper] = self.bounds.as_ref()?.each_ref().map(|ends| self.trace(ends, rows.clone()));
        let is_break = |point: &(f64, f64)| point.0.is_nan();
        let outline = |(lower, upper): (&[_], &[_])| {
            lower.iter().chain(upper.iter().rev()).copied().chain([(f64::NAN, f64::NAN)]).collect::<Vec<_>>()
        };
        let outlines = lower.split(is_break).zip(upper.split(is_break)).flat_map(outline);
        Some(Series::new("prediction interval", Mark::Band, ORANGE, outlines))
    }

    fn over_time(&self, page: &mut Page) {
        let rows = self.actual.len();
        let plot = |rows: Range<usize>| {
            // Over many rows, the lines would hide the band.
            let band = (rows.len() <= 2 * BUCKETS).then(|| self.band(rows.clone())).flatten();
            let lines = actual_and_predicted(self.trace(&self.actual, rows.clone()), self.trace(&self.predicted, rows));
            let series = band.into_iter().chain(lines).collect();
            Plot::new(self.axis(), Spacing::Linear.axis(self.target()), series)
        };
        let mut panels = vec![plot(0..rows).draw(1, 220.0)];
        let mut caption = format!("The {} {} rows.", thousands(rows), self.scored.split.name());
        if rows > 2 * BUCKETS {
            let worst =
                (0..rows).max_by(|&a, &b| self.residuals[a].abs().total_cmp(&self.residuals[b].abs())).unwrap_or(0);
            let start = worst.saturating_sub(CLOSE_UP_ROWS / 2).min(rows - CLOSE_UP_ROWS);
            let title = format!("The {CLOSE_UP_ROWS} rows around the largest miss");
            panels.push(plot(start..start + CLOSE_UP_ROWS).titled(title).draw(1, 160.0));
            caption +=
                " The upper chart keeps the lowest and highest value of each short stretch, so every spike shows.";
        }
        self.figure("Actual against predicted", &caption, Drawing::panels(panels), page);
    }

    fn residuals(&self, page: &mut Page) {
        let (moments, label) = (Moments::of(&self.residuals), "predicted − actual");
        let trace = Series::new(
            "",
            if self.has_course() { Mark::Line } else { Mark::Dots },
            BLUE,
            self.trace(&self.residuals, 0..self.residuals.len()),
        );
        let counts = Series::new("", Mark::Columns, BLUE, histogram(&self.residuals, moments));
        let panels = vec![
            Plot::new(self.axis(), Spacing::FromZero.axis(label), vec![trace]).draw(2, 180.0),
            Plot::new(Spacing::Linear.axis(label), Spacing::FromZero.axis("rows"), vec![counts]).draw(2, 180.0),
        ];
        let [mean, min, max] = [moments.mean, moments.min, moments.max].map(figure);
        let caption = format!("In units of {}. They average {mean}, and run from {min} to {max}.", self.target());
        self.figure("Residuals", &caption, Drawing::panels(panels), page);
    }

    fn by_period(&self, page: &mut Page) {
        let (rows, units) = (self.residuals.len(), &self.scored.units);
        let count = PERIODS.min(rows / LEAST_PERIOD_ROWS).min(rows / units.len());
        if count < 2 {
            return;
        }
        let mut periods = vec![Moments::default(); count];
        for unit in units {
            for part in parts(unit.clone(), count) {
                let middle = (part.start + part.end) as f64 / 2.0 - unit.start as f64;
                periods[(middle / unit.len() as f64 * count as f64) as usize].merge(Moments::of(&self.residuals[part]));
            }
        }
        let x = |period: usize| match (period as f64 + 0.5) / count as f64 {
            share if self.is_one_log() => self.scored.time((share * rows as f64) as usize),
            share => 100.0 * share,
        };
        let line = |name, colour, value: fn(&Moments) -> f64| {
            let filled = periods.iter().enumerate().filter(|(_, moments)| moments.count > 0);
            Series::new(name, Mark::DottedLine, colour, filled.map(|(period, moments)| (x(period), value(moments))))
        };
        let series = vec![
            line("RMSE", BLUE, |moments| moments.mean.hypot(moments.population_deviation())),
            line("bias (mean of predicted − actual)", RED, |moments| moments.mean),
        ];
        let axis =
            if self.is_one_log() { self.axis() } else { Spacing::Linear.axis("how far through each unit's rows (%)") };
        let plot = Plot::new(axis, Spacing::FromZero.axis(format!("in units of {}", self.target())), series);
        let caption =
            format!("{count} periods of equally many rows. A rising error, or a bias that leaves 0, is drift.");
        self.figure("Error and bias by period", &caption, plot.draw(1, 190.0), page);
    }
}

pub fn write(run: &Run, page: &mut Page) -> Result<()> {
    for scored in Scored::all(run).iter().filter(|scored| scored.classes().is_empty()) {
        let (actual, predicted) = (scored.values(ACTUAL)?, scored.values(PREDICTED)?);
        let residuals = predicted.iter().zip(&actual).map(|(predicted, actual)| predicted - actual).collect();
        let bounds = Some([scored.values(LOWER)?, scored.values(UPPER)?]).filter(|[lower, _]| !lower[0].is_nan());
        let fit = Fit { run, scored, actual, predicted, residuals, bounds };
        if fit.has_course() {
            fit.over_time(page);
        }
        fit.residuals(page);
        fit.by_period(page);
    }
    Ok(())
}
