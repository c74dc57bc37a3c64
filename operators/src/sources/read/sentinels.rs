//! Spots numbers such as -200 or 9999 that a logger writes in place of a reading.
//!
//! It looks at all rows, test rows too, but can only stop a run or remark on it. It never changes a value.

use anyhow::{Result, bail};
use arrow::datatypes::DataType;
use sensift_kernels::extremes::{End, Extremes, MOST_DISTINCT};
use sensift_runtime::{Block, Context, Summary, Table};
use sensift_scan::DataFile;
use sensift_schemas::{Role, quoted_list};
use serde::{Deserialize, Serialize};

use super::options::{OnSentinel, Read};
use crate::excerpts::by_column;

const FEWEST_REPEATS: usize = 3;
/// How far outside the other values a sentinel lies, in their spreads.
const FAR: f64 = 3.0;
const FAR_FOR_A_CUSTOM: f64 = 0.5;
const FAR_FOR_ITS_SIGN: f64 = 0.1;

/// Nines, the ends of integer types, round negative numbers and the largest floats.
fn is_customary(value: f64) -> bool {
    let (size, digits) = (value.abs(), value.abs().to_string());
    let is_nines = size >= 99.0 && digits.bytes().all(|digit| matches!(digit, b'9' | b'.'));
    let is_end_of_type = [127.0, 255.0, 32_767.0, 65_535.0, 2_147_483_647.0, 4_294_967_295.0]
        .iter()
        .any(|end| [*end, end + 1.0].contains(&size));
    is_nines || is_end_of_type || (value < 0.0 && size % 100.0 == 0.0) || size >= 1e20
}

#[derive(Serialize, Deserialize)]
pub struct Search;

impl Summary for Search {
    const KIND: &'static str = "extremes";
    type State = Vec<Extremes>;

    fn update(&self, block: &Block) -> Vec<Extremes> {
        block.columns.iter().map(|values| Extremes::of(values)).collect()
    }

    fn merge(&self, state: &mut Vec<Extremes>, next: Vec<Extremes>) {
        state.iter_mut().zip(next).for_each(|(extremes, next)| extremes.merge(next));
    }
}

/// The likely sentinels, each with how often it stands.
pub fn find(Extremes { ends, distinct, .. }: &Extremes) -> Vec<(f64, usize)> {
    // A column with few values holds states or codes, which may lie anywhere.
    if distinct.len() < MOST_DISTINCT {
        return Vec::new();
    }
    // Both ends are set aside, since a column may have a sentinel at each.
    let (low, high) = (ends[0].next, -ends[1].next);
    let judge = |(end, sign): (&End, f64)| {
        let value = end.value * sign;
        let far = if value < 0.0 && low >= 0.0 && (value.fract() == 0.0 || is_customary(value)) {
            FAR_FOR_ITS_SIGN
        } else if is_customary(value) {
            FAR_FOR_A_CUSTOM
        } else {
            FAR
        };
        (value != 0.0 && end.next - end.value > far * (high - low)).then_some(())?;
        // Any other value that stands in one stretch is a stuck reading.
        (end.count >= FEWEST_REPEATS && (far < FAR || end.stretches > 1)).then_some((value, end.count))
    };
    ends.iter().zip([1.0, -1.0]).filter_map(judge).collect()
}

/// Whether the files' own statistics show that neither end of the column lies far from another value, which spares
/// a scan of it. The true neighbours of the ends can only be nearer.
fn is_cleared(files: &[DataFile], name: &str) -> bool {
    let extents: Option<Vec<_>> = files.iter().map(|file| file.extents(name)).collect();
    extents.map(|extents| Extremes::of(&extents.concat()).ends).is_some_and(|[low, high]| {
        let (spread, is_alone_below_zero) = (-high.next - low.next, low.value < 0.0 && low.next >= 0.0);
        let is_near = |end: End, far: f64| end.value == 0.0 || end.next - end.value <= far * spread;
        is_near(low, if is_alone_below_zero { FAR_FOR_ITS_SIGN } else { FAR_FOR_A_CUSTOM })
            && is_near(high, FAR_FOR_A_CUSTOM)
    })
}

/// A number as it can be typed, however large.
pub fn spell(value: f64) -> String {
    if value.abs() >= 1e16 { format!("{value:e}") } else { value.to_string() }
}

pub fn check(table: &Table, files: &[DataFile], read: &Read, context: &Context) -> Result<()> {
    let mut columns = table.schema().with_roles(&[Role::Sensor, Role::Target]);
    columns.retain(|column| {
        column.data_type == DataType::Float64 && (table.is_held() || !is_cleared(files, &column.name))
    });
    let names: Vec<&str> = columns.iter().map(|column| column.name.as_str()).collect();
    let found: Vec<_> = by_column(table, &names, context, || Search)?.iter().map(find).collect();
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
