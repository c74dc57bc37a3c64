//! From incidence tables to a ranking.

use statrs::distribution::{ContinuousCDF, Normal};

use super::counts::{SpanCounts, echo_lags};
use super::{Counts, GRADES, Table, Tracker};
use crate::information::{Dependence, correlation};

/// How often a sensor with no tie to the target may still get some strength.
const FALSE_ALARMS: f64 = 0.01;
/// The share of its unshared strength that a sensor keeps however well others explain it, so that it still ranks
/// above sensors with no strength at all.
const LEAST_KEPT: f64 = 0.01;

/// What the counts show about one sensor.
#[derive(Clone, Debug)]
pub struct Finding {
    /// Its position among the sensors.
    pub sensor: usize,
    /// Strength, less what the sensors before it account for.
    pub weight: f64,
    /// Mutual information with the target beyond chance, in nats, at the best delay and span.
    pub strength: f64,
    pub delay: usize,
    pub span: usize,
    /// Its largest squared correlation, implied by mutual information, with a sensor before it.
    pub redundancy: f64,
}

/// A sensor's tie to the target at one span, at its best delay.
#[derive(Clone, Copy, Debug)]
struct Tie {
    nats: f64,
    strength: f64,
    /// Standard deviations above the level at which strength begins.
    evidence: f64,
    delay: usize,
}

/// The trace of the grades' transition matrix, less 1: 0 if a grade says nothing of a later one, 4 if it fixes it.
fn persistence(table: &Table) -> f64 {
    let stays = |grade: usize| {
        let total: u64 = table[grade].iter().sum();
        (total > 0).then(|| table[grade][grade] as f64 / total as f64)
    };
    (0..GRADES).filter_map(stays).reduce(|a, b| a + b).map_or(0.0, |trace| trace - 1.0)
}

/// How much serial dependence adds to the mean G statistic of two unrelated series: twice the sum, over all lags, of
/// the product of their persistences (Bartlett's formula, summed over the table's components).
fn serial_excess(sensor: &[Table], target: &[Table], span: usize) -> f64 {
    let products: Vec<(f64, f64)> = echo_lags(span)
        .zip(sensor.iter().zip(target))
        .map(|(lag, (sensor, target))| (lag as f64, persistence(sensor) * persistence(target)))
        .collect();
    let trapezoids: f64 = products.windows(2).map(|pair| (pair[1].0 - pair[0].0) * (pair[0].1 + pair[1].1) / 2.0).sum();
    (products[0].1 + 2.0 * trapezoids).max(0.0)
}

impl Tracker {
    fn tie(&self, counts: &SpanCounts, span: usize, sensor: usize) -> Tie {
        let tables = &counts.with_target[sensor];
        let excess = serial_excess(&counts.with_itself[sensor + 1], &counts.with_itself[0], span);
        // Half of the allowed false alarms go to no delay, which is by far the commonest case.
        let bar = |tests: usize| -Normal::standard().inverse_cdf(FALSE_ALARMS / (2 * self.spans.len() * tests) as f64);
        let bars = [bar(1), bar(tables.len())];
        let at_delay = |(delay, table): (usize, &Table)| {
            let Dependence { nats, count, freedom } = Dependence::of_table(table);
            if freedom == 0.0 {
                return Tie { nats: 0.0, strength: 0.0, evidence: f64::NEG_INFINITY, delay };
            }
            // G is about a scaled chi-square. The excess falls on a few components, so it has fewer degrees of freedom
            // than the table, and its cube root is nearly normal (Wilson and Hilferty).
            let mean = freedom + excess;
            let variance = 2.0 * (freedom + 2.0 * excess + excess * excess / freedom.sqrt());
            let spread = (variance / (9.0 * mean * mean)).sqrt();
            let (centre, bar) = (1.0 - spread * spread, bars[usize::from(delay > 0)]);
            let chance = mean * (centre + bar * spread).powi(3) / (2.0 * count);
            let evidence = ((2.0 * count * nats / mean).cbrt() - centre) / spread - bar;
            Tie { nats, strength: (nats - chance).max(0.0), evidence, delay }
        };
        let ties = self.delays(span).zip(tables).map(at_delay);
        ties.reduce(|best, tie| if tie.evidence > best.evidence { tie } else { best })
            .unwrap_or(at_delay((0, &Table::default())))
    }

    /// Takes sensors strongest first, and discounts each by what it shares with those already taken.
    pub fn rank(&self, counts: &Counts) -> Vec<Finding> {
        let spans = || counts.0.iter().zip(&self.spans);
        let candidate =
            |sensor| Candidate::new(sensor, spans().map(|(counts, &span)| self.tie(counts, span, sensor)).collect());
        let mut waiting: Vec<Candidate> = (0..self.thresholds.len() - 1).map(candidate).collect();
        let mut findings = Vec::new();
        while let Some(best) = (0..waiting.len()).rev().max_by(|&a, &b| waiting[a].compare(&waiting[b])) {
            let taken = waiting.remove(best);
            for other in waiting.iter_mut().filter(|_| self.pairs && taken.weight() > 0.0) {
                let (later, earlier) = (other.sensor.max(taken.sensor), other.sensor.min(taken.sensor));
                let shared = counts.0.iter().map(|counts| Dependence::of_table(&counts.with_earlier[later][earlier]));
                other.discount(&taken, shared.map(|shared| correlation(shared.beyond_chance())));
            }
            findings.push(taken.finding(&self.spans));
        }
        findings
    }
}

/// A sensor that has yet to be taken. Each list has an entry for each span.
struct Candidate {
    sensor: usize,
    ties: Vec<Tie>,
    /// The part of its correlation with the target that the sensors taken do not account for.
    unexplained: Vec<f64>,
    redundancy: Vec<f64>,
}

impl Candidate {
    fn new(sensor: usize, ties: Vec<Tie>) -> Self {
        let unexplained = ties.iter().map(|tie| correlation(tie.nats)).collect();
        Self { sensor, unexplained, redundancy: vec![0.0; ties.len()], ties }
    }

    /// A sensor that is tied to the target only through `taken` has the product of the two correlations.
    fn discount(&mut self, taken: &Candidate, correlations: impl Iterator<Item = f64>) {
        for (span, shared) in correlations.enumerate() {
            self.unexplained[span] = (self.unexplained[span] - shared * taken.unexplained[span]).max(0.0);
            self.redundancy[span] = self.redundancy[span].max(shared * shared);
        }
    }

    fn weight(&self) -> f64 {
        let at_span = |(span, tie): (usize, &Tie)| {
            let kept = (self.unexplained[span] / correlation(tie.nats)).powi(2);
            tie.strength * kept.max(LEAST_KEPT * (1.0 - self.redundancy[span]))
        };
        self.ties.iter().enumerate().filter(|(_, tie)| tie.strength > 0.0).map(at_span).fold(0.0, f64::max)
    }

    fn best_span(&self, by: impl Fn(&Tie) -> f64) -> usize {
        (0..self.ties.len()).rev().max_by(|&a, &b| by(&self.ties[a]).total_cmp(&by(&self.ties[b]))).unwrap_or(0)
    }

    /// The tie that is least likely to be chance.
    fn clearest(&self) -> Tie {
        self.ties[self.best_span(|tie| tie.evidence)]
    }

    /// Long steps blur a delay, so the shortest that see the same one say it best.
    fn delay(&self, spans: &[usize]) -> usize {
        let clearest = self.best_span(|tie| tie.evidence);
        let agrees =
            |tie: &&Tie| tie.strength > 0.0 && tie.delay.abs_diff(self.ties[clearest].delay) <= spans[clearest] / 2;
        self.ties.iter().find(agrees).map_or(0, |tie| tie.delay)
    }

    fn compare(&self, other: &Candidate) -> std::cmp::Ordering {
        self.weight()
            .total_cmp(&other.weight())
            .then_with(|| self.clearest().evidence.total_cmp(&other.clearest().evidence))
    }

    fn finding(&self, spans: &[usize]) -> Finding {
        let strongest = self.best_span(|tie| tie.strength);
        let strength = self.ties[strongest].strength;
        Finding {
            sensor: self.sensor,
            weight: self.weight(),
            strength,
            delay: self.delay(spans),
            span: spans[strongest],
            redundancy: self.redundancy[strongest],
        }
    }
}
