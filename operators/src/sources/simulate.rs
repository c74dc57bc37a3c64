use anyhow::Result;
use schemars::JsonSchema;
use sensift_kernels::microsensor::{Microsensor, Planting, ROWS_A_SECOND, TARGET};
use sensift_runtime::{About, Context, Family, Mistakes, Operator, Port, Table, Value, numbers};
use sensift_schemas::{Column, Role, Schema, quoted_list, unknown};
use serde::{Deserialize, Serialize};

const MOST_CELLS: usize = 1 << 29;

/// Simulates a composite microsensor in which the channels that drive the target are known.
///
/// I0 to I2 are accelerations and I3 to I5 angular velocities, at 100 Hz; I6 is temperature at 3.3 Hz and I7 pressure
/// at 16.7 Hz. Each is a quantised, heavy-tailed AR(1) signal. The target, I4, carries over 0.6 of its last value and
/// adds the drivers, weighing 1, 0.7 and 0.4, to noise of 0.7. The run's seed decides the rest.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Simulate {
    /// How many rows.
    rows: usize,
    /// How many channels, the target included. Those past I7 are plain 100 Hz signals.
    channels: usize,
    /// The channels that drive the target, strongest first. With none, the target is unrelated to every sensor.
    drivers: Vec<String>,
    /// How the drivers act, and what is there to mislead a selector.
    planted: Planted,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Planted {
    /// In proportion, and at once.
    Linear,
    /// 14, 3 and 7 rows late.
    Delayed,
    /// Through a saturation, an absolute value and a sine.
    Nonlinear,
    /// The first two only through their product.
    Interacting,
    /// Weighing 0.2, 0.12 and 0.08.
    Weak,
    /// Three other channels nearly copy the first driver.
    NearCopies,
    /// Three other channels each mix two drivers.
    Mixtures,
    /// Three other channels are random walks.
    RandomWalks,
    /// The drivers hold each reading for 6, 30 and 3 rows.
    Held,
}

impl Default for Simulate {
    fn default() -> Self {
        Self {
            rows: 247_774,
            channels: 8,
            drivers: ["I5", "I3", "I0"].map(String::from).into(),
            planted: Planted::Nonlinear,
        }
    }
}

impl Simulate {
    fn schema(&self) -> Schema {
        let channel = |channel| {
            Column::number(format!("I{channel}"), if channel == TARGET { Role::Target } else { Role::Sensor })
        };
        Schema::new([Column::number("time", Role::Time)].into_iter().chain((0..self.channels).map(channel)).collect())
    }

    fn planting(&self) -> Planting {
        match self.planted {
            Planted::Linear => Planting::Linear,
            Planted::Delayed => Planting::Delayed,
            Planted::Nonlinear => Planting::Nonlinear,
            Planted::Interacting => Planting::Interacting,
            Planted::Weak => Planting::Weak,
            Planted::NearCopies => Planting::NearCopies,
            Planted::Mixtures => Planting::Mixtures,
            Planted::RandomWalks => Planting::RandomWalks,
            Planted::Held => Planting::Held,
        }
    }
}

impl Operator for Simulate {
    const ABOUT: About = About {
        name: "simulate",
        family: Family::Sources,
        example: "{ op: simulate, with: { rows: 2000, drivers: [I5, I3], planted: delayed } }",
    };
    const INPUTS: &'static [Port] = &[];

    fn check(&self, _: Option<&Schema>, mistakes: &mut Mistakes) -> Option<Schema> {
        let schema = mistakes.within("channels", self.channels, 8..=10_000).then(|| self.schema())?;
        mistakes.within("rows", self.rows, 1..=MOST_CELLS / self.channels);
        let sensors = schema.sensors();
        for driver in self.drivers.iter().filter(|driver| !sensors.contains(&driver.as_str())) {
            mistakes.add("drivers", unknown("sensor", driver, sensors.iter().copied()));
        }
        Some(schema)
    }

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        let drivers = self.drivers.iter().map(|name| name[1..].parse()).collect::<Result<_, _>>()?;
        let device = Microsensor {
            rows: self.rows,
            channels: self.channels,
            drivers,
            planting: self.planting(),
            seed: context.seed(),
        };
        let readings = device.readings(context.map(0..self.channels, |channel| Ok(device.signal(channel)))?);
        let time = (0..self.rows).map(|row| row as f64 / ROWS_A_SECOND).collect();
        let columns: Vec<_> = [time].into_iter().chain(readings).map(numbers).collect();
        let drivers = if self.drivers.is_empty() { "none".to_owned() } else { quoted_list(&self.drivers) };
        context.note(format!("The data is simulated. Planted drivers: {drivers}."));
        Ok(vec![Table::from_columns(self.schema(), &columns, context.batch_rows()).into()])
    }
}
