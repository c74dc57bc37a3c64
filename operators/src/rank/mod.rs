pub mod eventtracker;
pub mod eventtracker_published;
pub mod fixed;
pub mod response_relation;
pub mod sift;

use sensift_runtime::{Mistakes, Port, Value};
use sensift_schemas::{ALL_SENSORS, NO_SENSORS, Ranking};

const OUTPUTS: &[Port] = &[Port::of::<Ranking>()];

/// Makes a ranking of `rows`, heaviest first. Equal weights keep their order.
fn ranking(selector: &str, mut rows: Vec<Ranking>) -> Value {
    rows.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    rows.into_iter()
        .zip(1..)
        .map(|(row, rank)| Ranking { selector: selector.to_owned(), rank, ..row })
        .collect::<Vec<_>>()
        .into()
}

fn check_name(name: &str, mistakes: &mut Mistakes) {
    if [ALL_SENSORS, NO_SENSORS, ""].contains(&name) {
        mistakes.add("name", format!("a selector cannot be named `{name}`, which the result tables use"));
    }
}
