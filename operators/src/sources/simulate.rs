use anyhow::Result;
use schemars::JsonSchema;
use sensift_kernels::fleet::Fleet;
use sensift_kernels::microsensor::{Microsensor, Planting, ROWS_A_SECOND, TARGET};
use sensift_runtime::{About, Context, Family, Mistakes, Operator, Port, Table, Value, numbers};
use sensift_schemas::{Column, Role, Schema, Split, quoted_list, unknown};
use serde::{Deserialize, Serialize};

use super::fleet::{self, Engine};

const MOST_CELLS: usize = 1 << 29;
/// In rows, rounded up.
const TYPICAL_LIFE: usize = 256;

/// Simulates a composite microsensor or a fleet, in which the channels that matter are known.
///
/// In the microsensor, I0 to I2 are accelerations and I3 to I5 angular velocities, at 100 Hz; I6 is temperature at
/// 3.3 Hz and I7 pressure at 16.7 Hz. Each is a quantised, heavy-tailed AR(1) signal. The target, I4, carries over 0.6
/// of its last value and adds the drivers, weighing 1, 0.7 and 0.4, to noise of 0.7.
///
/// The fleet has the columns of `cmapss`, with `failed` in place of `rul`. Its machines last about 200 cycles, and the
/// drivers show their wear. The run's seed decides the rest.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Simulate {
    /// What to simulate.
    device: Device,
    /// How many channels. By default, 8 for the microsensor, its target included, and 21 for the fleet.
    channels: Option<usize>,
    /// The channels that matter, strongest first. By default I5, I3 and I0, or eight of the fleet's.
    drivers: Option<Vec<String>>,
    /// How many rows the microsensor logs.
    rows: usize,
    /// How the microsensor's drivers act, and what is there to mislead a selector.
    planted: Planted,
    /// How many machines the fleet has.
    units: usize,
    /// How many operating regimes the fleet has.
    regimes: usize,
    /// The share of the fleet that has not failed yet.
    running: f64,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Device {
    /// One long log with a target.
    Microsensor,
    /// Machines that wear until they fail.
    Fleet,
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
        let (device, planted) = (Device::Microsensor, Planted::Nonlinear);
        Self { device, channels: None, drivers: None, rows: 247_774, planted, units: 100, regimes: 1, running: 0.0 }
    }
}

impl Simulate {
    fn least_channels(&self) -> usize {
        if self.device == Device::Fleet { fleet::SENSORS } else { 8 }
    }

    fn channels(&self) -> usize {
        self.channels.unwrap_or(self.least_channels())
    }

    fn drivers(&self) -> Vec<&str> {
        match (&self.drivers, self.device) {
            (Some(names), _) => names.iter().map(String::as_str).collect(),
            (None, Device::Microsensor) => vec!["I5", "I3", "I0"],
            (None, Device::Fleet) => fleet::DRIVERS.into(),
        }
    }

    fn schema(&self) -> Schema {
        if self.device == Device::Fleet {
            return fleet::schema(self.channels(), Column::number("failed", Role::Other));
        }
        let channel = |channel| {
            Column::number(format!("I{channel}"), if channel == TARGET { Role::Target } else { Role::Sensor })
        };
        Schema::new([Column::number("time", Role::Time)].into_iter().chain((0..self.channels()).map(channel)).collect())
    }

    fn microsensor(&self, context: &Context) -> Result<Table> {
        let drivers = self.drivers().iter().map(|name| name[1..].parse()).collect::<Result<_, _>>()?;
        let device = Microsensor {
            rows: self.rows,
            channels: self.channels(),
            drivers,
            planting: self.planting(),
            seed: context.seed(),
        };
        let readings = device.readings(context.map(0..device.channels, |channel| Ok(device.signal(channel)))?);
        let time = (0..self.rows).map(|row| row as f64 / ROWS_A_SECOND).collect();
        let columns: Vec<_> = [time].into_iter().chain(readings).map(numbers).collect();
        Ok(Table::from_columns(self.schema(), &columns, context.batch_rows()))
    }

    fn fleet(&self, context: &Context) -> Result<Table> {
        let drivers = self.drivers().into_iter().filter_map(fleet::sensor_position).collect();
        let device = Fleet { sensors: self.channels(), drivers, regimes: self.regimes, seed: context.seed() };
        let engines = context.map(0..self.units, |unit| {
            let machine = device.machine(unit, (unit as f64) < self.running * self.units as f64);
            Ok(Engine::simulated(unit + 1, machine, Split::Train, |left| f64::from(left == 0)))
        })?;
        Ok(fleet::table(self.schema(), &engines, context.batch_rows()))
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
        let schema =
            mistakes.within("channels", self.channels(), self.least_channels()..=10_000).then(|| self.schema())?;
        match self.device {
            Device::Microsensor => mistakes.within("rows", self.rows, 1..=MOST_CELLS / self.channels()),
            Device::Fleet => mistakes.within("units", self.units, 1..=MOST_CELLS / self.channels() / TYPICAL_LIFE),
        };
        mistakes.within("regimes", self.regimes, 1..=12);
        mistakes.within("running", self.running, 0.0..=1.0);
        let mut sensors = schema.sensors();
        sensors.retain(|sensor| !sensor.starts_with("setting"));
        for driver in self.drivers().into_iter().filter(|driver| !sensors.contains(driver)) {
            mistakes.add("drivers", unknown("sensor", driver, sensors.iter().copied()));
        }
        Some(schema)
    }

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        let rows = if self.device == Device::Fleet { self.units * TYPICAL_LIFE } else { self.rows };
        context.ensure_memory((2 * rows * self.channels() * size_of::<f64>()) as u64, "simulating this much")?;
        let drivers = if self.drivers().is_empty() { "none".to_owned() } else { quoted_list(&self.drivers()) };
        context.note(format!("The data is simulated. Planted drivers: {drivers}."));
        Ok(vec![if self.device == Device::Fleet { self.fleet(context)? } else { self.microsensor(context)? }.into()])
    }
}
