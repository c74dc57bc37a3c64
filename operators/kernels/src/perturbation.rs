//! The nonlinear term that `perturb` adds to a target.

use std::f64::consts::PI;

/// `sin(pi z)` to about 1e-15. Unlike the system's sine, it vectorises.
#[inline(always)]
fn sine_of_half_turns(z: f64) -> f64 {
    let within_turn = z - 2.0 * (z / 2.0).round_ties_even();
    let angle = PI * if within_turn.abs() > 0.5 { 1.0_f64.copysign(within_turn) - within_turn } else { within_turn };
    let mut series = 1.0;
    for step in (1..10).rev() {
        series = 1.0 - series * (angle * angle) * f64::from(2 * step * (2 * step + 1)).recip();
    }
    angle * series
}

vectorised! {
    /// Adds the share of one standardised sensor to `terms`, and the sensor to the sum of the `earlier` ones. `weights`
    /// are those of squares, products, sines and cubes.
    pub fn add_terms(terms: &mut [f64], earlier: &mut [f64], sensor: &[f64], weights: [f64; 4]) {
        let [squares, products, sines, cubes] = weights;
        for ((term, earlier), &z) in terms.iter_mut().zip(earlier).zip(sensor) {
            *term += squares * z * z + products * z * *earlier + sines * sine_of_half_turns(z) + cubes * 0.1 * z * z * z;
            *earlier += z;
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_sine_agrees_with_the_systems() {
        for z in (-900..900).map(|step| f64::from(step) / 100.0) {
            assert!((super::sine_of_half_turns(z) - (super::PI * z).sin()).abs() < 1e-14, "{z}");
        }
    }
}
