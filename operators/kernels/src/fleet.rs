//! A simulated fleet of machines that wear until they fail, in the shape of NASA's C-MAPSS tables.

use rand::Rng;
use rand_distr::StandardNormal;

use crate::sampling::generator;

pub const SETTINGS: usize = 3;
/// The sensors that are constant within a regime, unless they are to show wear.
const CONSTANT: [usize; 2] = [0, 4];

#[derive(Clone, Debug)]
pub struct Fleet {
    pub sensors: usize,
    /// The sensors that show wear, clearest first.
    pub drivers: Vec<usize>,
    pub regimes: usize,
    pub seed: u64,
}

pub struct Machine {
    /// The settings and then the sensors, with a row for each cycle that was logged.
    pub columns: Vec<Vec<f64>>,
    /// Cycles from the last row to failure.
    pub life_left: usize,
}

impl Fleet {
    /// Damage grows as a power of age, from some initial wear to 1 at failure. With `is_running`, the log ends early.
    pub fn machine(&self, unit: usize, is_running: bool) -> Machine {
        let mut random = generator(self.seed, unit as u64);
        let life = (200.0 * (0.2 * random.sample::<f64, _>(StandardNormal)).exp()) as usize;
        let (initial, power, seen) =
            (random.random_range(0.0..0.15), random.random_range(2.5..4.0), random.random_range(0.25..0.97));
        let rows = if is_running { (seen * life as f64) as usize } else { life };
        let mut columns = vec![Vec::with_capacity(rows); SETTINGS + self.sensors];
        for cycle in 1..=rows {
            let damage = initial + (1.0 - initial) * (cycle as f64 / life as f64).powf(power);
            let regime = random.random_range(0..self.regimes);
            for (position, column) in columns.iter_mut().enumerate() {
                let (level, noise) =
                    ((regime * (position + 1) % (self.regimes + 1)) as f64, random.sample::<f64, _>(StandardNormal));
                let value = match position
                    .checked_sub(SETTINGS)
                    .map(|sensor| (sensor, self.drivers.iter().position(|&driver| driver == sensor)))
                {
                    None => 10.0 * level + 0.02 * noise,
                    Some((sensor, None)) if CONSTANT.contains(&sensor) => 100.0 + 40.0 * level,
                    Some((_, None)) => 100.0 + 40.0 * level + noise,
                    Some((_, Some(place))) => {
                        100.0 + 40.0 * level + noise + 8.0 * (-0.85_f64).powi(place as i32) * damage
                    }
                };
                column.push((value * 1e4).round() / 1e4);
            }
        }
        Machine { columns, life_left: life - rows }
    }
}
