//! Spots numbers such as -200 or 9999 that a logger writes in place of a reading.
//!
//! It looks at all rows, test rows too, but can only stop a run or remark on it. It never changes a value.

use anyhow::{Result, bail};
use arrow::datatypes::DataType;
use sensift_runtime::{Context, Table};
use sensift_schemas::{Role, quoted_list};

use super::options::{OnSentinel, Read};

const FEWEST_REPEATS: usize = 3;
/// A column with fewer other values holds states or codes, which may lie anywhere.
const FEWEST_OTHER_VALUES: usize = 8;

/// Nines, the ends of integer types, round negative numbers and the largest floats.
fn is_customary(value: f64) -> bool {
    let (size, digits) = (value.abs(), value.abs().to_string());
    let is_nines = size >= 99.0 && digits.bytes().all(|digit| matches!(digit, b'9' | b'.'));
    let is_end_of_type = [127.0, 255.0, 32_767.0, 65_535.0, 2_147_483_647.0, 4_294_967_295.0]
        .iter()
        .any(|end| [*end, end + 1.0].contains(&size));
    is_nines || is_end_of_type || (value < 0.0 && size % 100.0 == 0.0) || size >= 1e20
}

/// The lowest and highest of the values that pass.
pub fn range(values: &[f64], passes: impl Fn(f64) -> bool) -> (f64, f64) {
    let widen = |(low, high): (f64, f64), &value: &f64| {
        (
            if value < low && passes(value) { value } else { low },
            if value > high && passes(value) { value } else { high },
        )
    };
    values.iter().fold((f64::INFINITY, f64::NEG_INFINITY), widen)
}

/// The likely sentinels, each with how often it stands.
pub fn find(values: &[f64]) -> Vec<(f64, usize)> {
    let (lowest, highest) = range(values, |_| true);
    let mut others = Vec::new();
    for &value in values.iter().filter(|&&value| value > lowest && value < highest) {
        if others.len() == FEWEST_OTHER_VALUES {
            break;
        }
        others.extend((!others.contains(&value)).then_some(value));
    }
    if others.len() < FEWEST_OTHER_VALUES {
        return Vec::new();
    }
    // Both ends are set aside, since a column may have a sentinel at each.
    let (low, high) = range(values, |value| value > lowest && value < highest);
    let judge = |(value, distance): (f64, f64)| {
        let is_impossible_sign = value < 0.0 && low >= 0.0 && (value.fract() == 0.0 || is_customary(value));
        // In spreads of the other values.
        let far = if is_impossible_sign {
            0.1
        } else if is_customary(value) {
            0.5
        } else {
            3.0
        };
        (value != 0.0 && distance > far * (high - low)).then_some(())?;
        let count = values.iter().filter(|&&other| other == value).count();
        // Any other value that stands in one stretch is a stuck reading.
        let stretches = || values.chunk_by(|a, b| a == b).filter(|stretch| stretch[0] == value).count();
        (count >= FEWEST_REPEATS && (far < 1.0 || stretches() > 1)).then_some((value, count))
    };
    [(lowest, low - lowest), (highest, highest - high)].into_iter().filter_map(judge).collect()
}

/// A number as it can be typed, however large.
pub fn spell(value: f64) -> String {
    if value.abs() >= 1e16 { format!("{value:e}") } else { value.to_string() }
}

pub fn check(table: &Table, read: &Read, context: &Context) -> Result<()> {
    let mut columns = table.schema().with_roles(&[Role::Sensor, Role::Target]);
    columns.retain(|column| column.data_type == DataType::Float64);
    let found = context.map(&columns, |column| Ok(find(&table.values(&column.name)?)))?;
    let mut values: Vec<f64> =
        found.iter().flatten().map(|(value, _)| *value).filter(|it| !read.not_missing.contains(it)).collect();
    values.sort_by(f64::total_cmp);
    values.dedup();
    let describe = |&value: &f64| {
        let count = |found: &[(f64, usize)]| found.iter().find(|(other, _)| *other == value).map(|(_, count)| *count);
        let (names, counts): (Vec<&String>, Vec<usize>) =
            columns.iter().zip(&found).filter_map(|(column, found)| Some((&column.name, count(found)?))).unzip();
        format!(
            "{} stands {} times in {}, far outside the other values.",
            spell(value),
            counts.iter().sum::<usize>(),
            quoted_list(&names)
        )
    };
    let findings = values.iter().map(describe).collect::<Vec<_>>().join("\n");
    let list = values.iter().copied().map(spell).collect::<Vec<_>>().join(",");
    match read.sentinels {
        _ if values.is_empty() => {}
        OnSentinel::Note => {
            context.note(format!("{findings} It was read as a number; list it under `missing` or `not_missing`."))
        }
        OnSentinel::Stop => bail!(
            "{findings}\nIf that marks a missing reading, add: --missing {list}\nIf it is a real reading, add: --not-missing {list}"
        ),
    }
    Ok(())
}
