use anyhow::Result;
use schemars::JsonSchema;
use sensift_kernels::events::Detector;
use sensift_runtime::{About, Context, Derived, Family, Filter, Mistakes, Table, Transform};
use sensift_schemas::{Column, Role, Schema};
use serde::{Deserialize, Serialize};

use super::moments::training_step_moments;

/// Marks the triggers of each sensor and the events of the target, in columns named like `I4[event]`.
///
/// A step is over when it is not zero and reaches a number of sample deviations of the training steps. Two steps over
/// in a row are marked 1. This is the first step of `eventtracker_published`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct DetectEvents {
    /// How many deviations a step must reach.
    pub deviations: f64,
}

impl Default for DetectEvents {
    fn default() -> Self {
        Self { deviations: 3.0 }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Threshold(f64);

impl Filter for Threshold {
    const KIND: &'static str = "threshold";
    type Memory = Detector;

    fn apply(&self, detector: &mut Detector, inputs: &[&[f64]], output: &mut Vec<f64>) {
        detector.detect(inputs[0], self.0, output);
    }
}

pub fn event_name(column: &str) -> String {
    format!("{column}[event]")
}

impl Transform for DetectEvents {
    const ABOUT: About = About {
        name: "detect_events",
        family: Family::Measure,
        example: "{ op: detect_events, from: parts, with: { deviations: 3 } }",
    };
    type Filter = Threshold;

    fn columns(&self, data: &Schema, mistakes: &mut Mistakes) -> Vec<Derived<Threshold>> {
        mistakes.within("deviations", self.deviations, 0.0..=100.0);
        let events = |source: &Column| {
            Derived::new(source.derive(event_name(&source.name), Role::Event), source, Threshold(0.0))
        };
        data.with_roles(&[Role::Sensor, Role::Target, Role::Label]).into_iter().map(events).collect()
    }

    fn learn(&self, columns: &mut [Derived<Threshold>], data: &Table, context: &Context) -> Result<()> {
        let sources: Vec<&str> = columns.iter().map(|derived| derived.inputs[0].as_str()).collect();
        let moments = training_step_moments(data, &sources, context)?;
        for (derived, steps) in columns.iter_mut().zip(moments) {
            derived.filter = Threshold((self.deviations * steps.sample_deviation()).min(f64::MAX));
        }
        Ok(())
    }
}
