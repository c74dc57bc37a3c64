//! What `tree_shap`, `permutation` and `sobol` share.

use anyhow::{Result, ensure};
use sensift_runtime::{Context, Mistakes, Value};
use sensift_schemas::{Ranking, Schema};

use crate::columns::check_target_and_sensors;
use crate::models::{Explained, ModelSpec};

pub fn check(name: &str, model: &ModelSpec, data: Option<&Schema>, mistakes: &mut Mistakes) -> Option<Schema> {
    super::check_name(name, mistakes);
    model.check(data, mistakes);
    check_target_and_sensors(data, mistakes)
}

/// Fits or shares the model, and ranks by the rows that `explain` gives, one for each sensor in order.
pub fn rank(
    name: &str,
    model: &ModelSpec,
    context: &Context,
    explain: impl FnOnce(&Explained) -> Result<Vec<Ranking>>,
) -> Result<Vec<Value>> {
    let explained = Explained::of(model, context)?;
    let began = std::time::Instant::now();
    let rows = explain(&explained)?;
    ensure!(rows.iter().all(|row| row.weight.is_finite()), "the data has values too large to model");
    context.note(format!(
        "`{name}` took {:.4} s to explain its model, {}.",
        began.elapsed().as_secs_f64(),
        explained.model.description
    ));
    context.save(&explained.model.timeless())?;
    let named = rows.into_iter().zip(&explained.sensors).map(|(row, sensor)| Ranking { sensor: sensor.clone(), ..row });
    Ok(vec![super::ranking(name, named.collect(), context)?])
}
