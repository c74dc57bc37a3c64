mod copies;
pub mod eventtracker;
pub mod eventtracker_published;
pub mod fixed;
mod model_based;
pub mod mrmr;
pub mod permutation;
pub mod response_relation;
pub mod sift;
pub mod sobol;
pub mod tree_shap;

use anyhow::Result;
use sensift_runtime::{Context, Mistakes, Port, Table, Value, numbers};
use sensift_schemas::{ALL_SENSORS, Column, NO_SENSORS, Ranking, Role, SECONDS};

const OUTPUTS: &[Port] = &[Port::of::<Ranking>()];

/// Makes a ranking of `rows`, heaviest first. Equal weights keep their order.
fn ranking(selector: &str, mut rows: Vec<Ranking>, context: &Context) -> Result<Value> {
    rows.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    let seconds = numbers(vec![context.busy_seconds(); rows.len()]);
    if let Ok(data) = context.data() {
        copies::mark(&mut rows, data, context)?;
    }
    let rows: Vec<Ranking> =
        rows.into_iter().zip(1..).map(|(row, rank)| Ranking { selector: selector.to_owned(), rank, ..row }).collect();
    Ok(Table::from_records(&rows).with_column(Column::number(SECONDS, Role::Internal), &seconds).into())
}

fn check_name(name: &str, mistakes: &mut Mistakes) {
    if [ALL_SENSORS, NO_SENSORS, ""].contains(&name) {
        mistakes.add("name", format!("a selector cannot be named `{name}`, which the result tables use"));
    }
}
