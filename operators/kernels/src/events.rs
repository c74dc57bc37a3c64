//! EventTracker as Wang, Li, She and Ma (2025) published it.

use serde::{Deserialize, Serialize};

vectorised! {
    fn mark(steps: &[f64], threshold: f64, events: &mut [f64]) {
        let is_over = |step: f64| (step != 0.0) & (step.abs() >= threshold);
        for ((event, &before), &step) in events.iter_mut().zip(steps).zip(&steps[1..]) {
            *event = if step.is_nan() { step } else { f64::from(u8::from(is_over(before) & is_over(step))) };
        }
    }
}

/// Finds two steps in a row that are not zero and reach a threshold.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Detector {
    steps: crate::history::History,
    last_step: Option<f64>,
}

impl Detector {
    /// Appends 1 for an event, 0 for none, and NaN for a row with no step.
    pub fn detect(&mut self, values: &[f64], threshold: f64, events: &mut Vec<f64>) {
        let mut steps = Vec::with_capacity(values.len() + 1);
        steps.push(self.last_step.unwrap_or(0.0));
        self.steps.difference(values, 1, &mut steps);
        self.last_step = steps.last().copied().filter(|step| !step.is_nan());
        let start = events.len();
        events.resize(start + values.len(), 0.0);
        mark(&steps, threshold, &mut events[start..]);
    }
}

/// A series of +1 where trigger and event agree and -1 elsewhere. Events are rare, so it lists only the -1s.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Incidence {
    pub steps: usize,
    pub disagreements: Vec<usize>,
}

impl Incidence {
    /// Over the rows at which both series have a step.
    pub fn of(triggers: &[f64], events: &[f64]) -> Self {
        const CHUNK: usize = 32;
        let mut incidence = Self::default();
        for (triggers, events) in triggers.chunks(CHUNK).zip(events.chunks(CHUNK)) {
            if triggers.iter().zip(events).fold(true, |agree, (trigger, event)| agree & (trigger == event)) {
                incidence.steps += triggers.len();
                continue;
            }
            for (trigger, event) in triggers.iter().zip(events).filter(|(trigger, event)| !(*trigger + *event).is_nan())
            {
                incidence.disagreements.extend((trigger != event).then_some(incidence.steps));
                incidence.steps += 1;
            }
        }
        incidence
    }

    pub fn merge(&mut self, next: Incidence) {
        self.disagreements.extend(next.disagreements.iter().map(|step| self.steps + step));
        self.steps += next.steps;
    }

    /// The running sum as ramps that rise by 1 a step: each one's first value and length.
    fn ramps(&self) -> impl Iterator<Item = (f64, f64)> {
        let starts = [0].into_iter().chain(self.disagreements.iter().copied());
        let ends = self.disagreements.iter().copied().chain([self.steps]);
        starts
            .zip(ends)
            .enumerate()
            .map(|(falls, (start, end))| (start as f64 + 1.0 - 2.0 * falls as f64, (end - start) as f64))
    }

    /// The mean absolute z-score of the running sum (their equation 5).
    pub fn strength(&self) -> f64 {
        let middle = |first: f64, len: f64| first + (len - 1.0) / 2.0;
        let average = |sum_over_ramp: &dyn Fn(f64, f64) -> f64| {
            self.ramps().map(|(first, len)| sum_over_ramp(first, len)).sum::<f64>() / self.steps as f64
        };
        let mean = average(&|first, len| len * middle(first, len));
        let variance = average(&|first, len| len * ((middle(first, len) - mean).powi(2) + (len * len - 1.0) / 12.0));
        let distance = average(&|first, len| {
            let below = (mean - first).ceil().clamp(0.0, len);
            below * (mean - middle(first, below)) + (len - below) * (middle(first + below, len - below) - mean)
        });
        if variance > 0.0 { distance / variance.sqrt() } else { 0.0 }
    }
}

/// Scales to run from 0 to 1. With no range, every value is 1.
pub fn min_max(values: &[f64]) -> Vec<f64> {
    let crate::moments::Moments { min, max, .. } = crate::moments::Moments::of(values);
    values.iter().map(|value| if max > min { (value - min) / (max - min) } else { 1.0 }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_event_is_two_large_steps_in_a_row_even_across_pieces() {
        let (mut detector, mut events) = (Detector::default(), Vec::new());
        detector.detect(&[0.0, 0.0, 5.0], 3.0, &mut events);
        detector.detect(&[0.0, 1.0, 4.0, 7.0], 3.0, &mut events);
        assert!(events[0].is_nan());
        assert_eq!(events[1..], [0.0, 0.0, 1.0, 0.0, 0.0, 1.0]);
    }

    #[test]
    fn strength_equals_the_definition_worked_step_by_step() {
        let triggers: Vec<f64> = (0..200).map(|row| f64::from(row % 7 == 0 || (50..90).contains(&row))).collect();
        let mut incidence = Incidence::of(&triggers[..77], &[0.0; 77]);
        incidence.merge(Incidence::of(&triggers[77..], &[0.0; 123]));
        let sums: Vec<f64> = (1..=200).map(|end| triggers[..end].iter().map(|on| 1.0 - 2.0 * on).sum()).collect();
        let mean = sums.iter().sum::<f64>() / 200.0;
        let deviation = (sums.iter().map(|sum| (sum - mean).powi(2)).sum::<f64>() / 200.0).sqrt();
        let expected = sums.iter().map(|sum| ((sum - mean) / deviation).abs()).sum::<f64>() / 200.0;
        assert!((incidence.strength() - expected).abs() < 1e-12);
    }
}
