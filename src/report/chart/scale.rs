//! From values to pixels, with round ticks.

use chrono::DateTime;

use super::text;

const DAY: f64 = 86_400.0;
/// Round steps of a clock, in seconds.
const CLOCK_STEPS: [f64; 15] =
    [1.0, 2.0, 5.0, 15.0, 30.0, 60.0, 120.0, 300.0, 900.0, 1800.0, 3600.0, 7200.0, 10_800.0, 21_600.0, 43_200.0];

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Spacing {
    #[default]
    Linear,
    FromZero,
    /// Ticks only at whole numbers.
    Whole,
    Logarithmic,
    /// Seconds since 1970.
    Clock,
}

#[derive(Clone, Default)]
pub struct Axis {
    pub label: String,
    pub spacing: Spacing,
}

impl Spacing {
    pub fn axis(self, label: impl Into<String>) -> Axis {
        Axis { label: label.into(), spacing: self }
    }
}

/// Whether a value has a place on an axis. Differences of larger ones could overflow.
pub fn is_drawable(value: f64) -> bool {
    value.abs() < 1e300
}

/// The least of 1, 2 or 5 times a power of ten that is not below `least`.
fn round_step(least: f64) -> f64 {
    let power = 10f64.powf(least.log10().floor());
    [1.0, 2.0, 5.0].into_iter().map(|factor| factor * power).find(|step| *step >= least).unwrap_or(10.0 * power)
}

pub struct Scale {
    spacing: Spacing,
    low: f64,
    high: f64,
    /// The pixels of `low` and `high`.
    pub ends: (f64, f64),
}

impl Scale {
    pub fn covering(values: impl Iterator<Item = f64>, spacing: Spacing, ends: (f64, f64)) -> Self {
        let values = values.map(|value| if spacing == Spacing::Logarithmic { value.log10() } else { value });
        let values = values.chain((spacing == Spacing::FromZero).then_some(0.0)).filter(|value| is_drawable(*value));
        let range = values.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let (low, high) = range.unwrap_or((0.0, 1.0));
        let is_flat = high - low <= (1e-13 * high.abs()).max(1e-290);
        let margin = match spacing {
            Spacing::Clock | Spacing::Whole if is_flat => 1.0,
            _ if is_flat => (0.1 * high.abs()).max(1.0),
            _ => 0.04 * (high - low),
        };
        let (low, high) = match spacing {
            Spacing::FromZero if low == 0.0 => (0.0, high + margin),
            Spacing::Logarithmic => ((low - margin).floor(), (high + margin).ceil()),
            _ => (low - margin, high + margin),
        };
        Self { spacing, low, high, ends }
    }

    pub fn at(&self, value: f64) -> f64 {
        let value = if self.spacing == Spacing::Logarithmic { value.log10() } else { value };
        let share = ((value - self.low) / (self.high - self.low)).clamp(0.0, 1.0);
        self.ends.0 + share * (self.ends.1 - self.ends.0)
    }

    fn spell(&self, value: f64, step: f64) -> String {
        let decimals = |step: f64| (-step.log10() - 1e-9).ceil().max(0.0) as usize;
        let size = self.low.abs().max(self.high.abs());
        match self.spacing {
            Spacing::Clock => {
                let format = match step {
                    DAY.. => "%Y-%m-%d",
                    60.0.. => "%Y-%m-%d %H:%M",
                    1.0.. => "%H:%M:%S",
                    _ => "%H:%M:%S%.f",
                };
                let time = DateTime::from_timestamp_micros((value * 1e6).round() as i64).unwrap_or_default();
                time.naive_utc().format(format).to_string()
            }
            Spacing::Logarithmic if value.abs() > 5.0 => format!("1e{value}"),
            Spacing::Logarithmic => format!("{:.*}", decimals(10f64.powf(value)), 10f64.powf(value)),
            _ if value == 0.0 => "0".into(),
            _ if !(1e-4..1e9).contains(&size) => {
                format!("{value:.*e}", decimals(step / 10f64.powf(size.log10().floor())))
            }
            _ => format!("{value:.*}", decimals(step)),
        }
    }

    /// Pixels and labels, at least `gap` pixels apart.
    pub fn ticks(&self, gap: f64) -> Vec<(f64, String)> {
        let least = (self.high - self.low) * gap / (self.ends.1 - self.ends.0).abs().max(gap);
        let step = match self.spacing {
            Spacing::Clock if least > 1.0 => {
                CLOCK_STEPS.into_iter().find(|step| *step >= least).unwrap_or(DAY * round_step(least / DAY).max(1.0))
            }
            Spacing::Whole | Spacing::Logarithmic => round_step(least).max(1.0),
            _ => round_step(least),
        };
        let values = (0..100).map(|count| ((self.low / step).ceil() + f64::from(count)) * step);
        let tick = |value: f64| {
            let pixel = self.at(if self.spacing == Spacing::Logarithmic { 10f64.powf(value) } else { value });
            (pixel, self.spell(value, step))
        };
        values.take_while(|value| *value <= self.high).map(tick).collect()
    }

    /// Ticks whose labels fit side by side, left of the pixel `edge`.
    pub fn level_ticks(&self, edge: f64) -> Vec<(f64, String)> {
        let fits = |ticks: &Vec<(f64, String)>| {
            ticks.windows(2).all(|pair| pair[1].0 - pair[0].0 >= text::widest([&pair[0].1, &pair[1].1]) + 6.0)
        };
        let mut ticks =
            [44.0, 80.0, 150.0, 300.0].into_iter().map(|gap| self.ticks(gap)).find(fits).unwrap_or_default();
        ticks.retain(|(x, label)| text::width(label) / 2.0 <= x.min(edge - x));
        ticks
    }
}
