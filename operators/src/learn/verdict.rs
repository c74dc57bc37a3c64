use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::{Result, ensure};
use arrow::compute::concat;
use schemars::JsonSchema;
use sensift_kernels::comparison::{Interval, block_sums, holm, paired_p_value, resamples};
use sensift_kernels::moments::Moments;
use sensift_kernels::quantiles::median;
use sensift_runtime::{About, Axes, Context, Family, Intake, Operator, Port, SEED_AXIS, Table, Value};
use sensift_schemas::{Comparison, Ranking, Record, Role, SECONDS, Selection, Split, predictions};
use serde::Deserialize;

use super::groups::{Group, StretchSums, even_lengths};

const ENOUGH_UNITS: usize = 5;
const MOST_BLOCKS: usize = 30;
/// More units than this are resampled in groups.
const MOST_UNIT_BLOCKS: usize = 500;
const SIGNIFICANCE: f64 = 0.05;

/// Puts every model and selector in one table: its test error, how sure that is, and whether it is worse than the best.
///
/// It gathers all the copies that `for_each` made, and averages over the axis `seed`. Intervals come from resampling
/// whole units if five or more are tested, and otherwise up to 30 blocks of neighbouring rows. Models are compared with
/// the best of those that predict the same values, on the same resamples, with Holm's adjustment for their number.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Verdict {}

/// One model's test rows under one seed.
struct Repeat<'a> {
    group: &'a Group<'a>,
    /// Equal for models that predict the same values.
    contest: u64,
    error: Interval,
    resampled: Vec<f64>,
}

/// The sums of the losses by block, the blocks' sizes, and a hash of the actual values.
fn blocks(group: &Group, context: &Context) -> Result<([Vec<f64>; 2], u64)> {
    let (units, rows) = (group.unit_rows(), group.rows());
    let lengths = if units.len() < ENOUGH_UNITS { even_lengths(rows, rows.isqrt().min(MOST_BLOCKS)) } else { units };
    let (mut losses, mut contest) = (StretchSums::new(&lengths), DefaultHasher::new());
    group.each_block(&[], context, |block| {
        losses.add(&block.losses());
        block.actual.iter().for_each(|actual| actual.to_bits().hash(&mut contest));
    })?;
    let sizes = lengths.iter().map(|&rows| rows as f64).collect();
    Ok(([losses.sums, sizes].map(|values| block_sums(&values, MOST_UNIT_BLOCKS)), contest.finish()))
}

impl<'a> Repeat<'a> {
    fn of(group: &'a Group<'a>, context: &Context) -> Result<Self> {
        let (([sums, sizes], contest), seed) = (blocks(group, context)?, context.seed());
        let error = |blocks: Vec<usize>| {
            let [sum, size] = [&sums, &sizes].map(|values| blocks.iter().map(|&block| values[block]).sum::<f64>());
            if group.classes().is_some() { sum / size } else { (sum / size).sqrt() }
        };
        let (value, resampled) =
            (error((0..sums.len()).collect()), resamples(sums.len(), seed).map(error).collect::<Vec<_>>());
        ensure!(
            resampled.iter().all(|error| error.is_finite()),
            "the errors of `{}` are too large to square",
            group.model
        );
        Ok(Self { group, contest, error: Interval::of(value, resampled.clone()), resampled })
    }

    /// What stays the same over its repeats.
    fn entrant(&self) -> impl PartialEq {
        (
            &self.group.model,
            &self.group.selector,
            self.group.axes.iter().filter(|(axis, _)| *axis != SEED_AXIS).collect::<Vec<_>>(),
        )
    }
}

/// A table's records, each with the values of its axes, if the node has that input.
fn optional<'a, R: Record>(context: &'a Context) -> Result<Vec<(Axes<'a>, R)>> {
    context.table(R::KIND).map_or(Ok(Vec::new()), Table::labelled_records)
}

fn summarise(repeats: &[Repeat], context: &Context) -> Result<Comparison> {
    let Group { model, selector, axes, .. } = repeats[0].group;
    let over_repeats =
        |part: fn(&Interval) -> f64| Moments::of(&repeats.iter().map(|repeat| part(&repeat.error)).collect::<Vec<_>>());
    let agrees = |its: &[(&str, String)], except: &str| {
        its.iter().all(|(axis, value)| *axis == except || axes.iter().all(|own| own.0 != *axis || own.1 == *value))
    };
    let mut subsets = optional::<Selection>(context)?.into_iter();
    let subset = subsets
        .find(|(its, subset)| subset.chosen && subset.selector == *selector && agrees(its, ""))
        .unwrap_or_default()
        .1;
    let seconds = context.table(Ranking::KIND).map_or(Ok(Vec::new()), |rankings| rankings.values(SECONDS))?;
    let rankings = optional::<Ranking>(context)?.into_iter().zip(seconds);
    let own_rankings =
        rankings.filter(|((its, row), _)| row.rank == 1 && row.selector == *selector && agrees(its, SEED_AXIS));
    let ranking_seconds = Moments::of(&own_rankings.map(|(_, seconds)| seconds).collect::<Vec<_>>());
    let errors = over_repeats(|error| error.value);
    Ok(Comparison {
        model: model.to_string(),
        selector: selector.to_string(),
        tau: subset.tau,
        sensors: subset.sensors,
        metric: if repeats[0].group.classes().is_some() { "error_rate" } else { "rmse" }.into(),
        error: errors.mean,
        spread: (repeats.len() > 1).then(|| errors.sample_deviation()),
        low: over_repeats(|error| error.low).mean,
        high: over_repeats(|error| error.high).mean,
        p_value: None,
        worse_than_best: false,
        repeats: repeats.len(),
        ranking_seconds: (ranking_seconds.count > 0).then_some(ranking_seconds.mean),
        model_seconds: repeats.iter().map(|repeat| repeat.group.seconds()).sum::<Result<f64>>()? / repeats.len() as f64,
    })
}

/// Tests each entrant against the best of its contest. Repeats share their test rows or much of them, so the p-value is
/// their median, which does not shrink with their number.
fn judge(entrants: &[Vec<Repeat>], rows: &mut [Comparison]) {
    let mut waiting: Vec<usize> = (0..entrants.len()).collect();
    while let Some(contest) = waiting.first().map(|&first| entrants[first][0].contest) {
        let mut rivals: Vec<usize> = waiting.extract_if(.., |at| entrants[*at][0].contest == contest).collect();
        rivals.sort_by(|&a, &b| rows[a].error.total_cmp(&rows[b].error));
        let best = &entrants[rivals.remove(0)];
        let p_value = |&at: &usize| {
            median(
                entrants[at]
                    .iter()
                    .zip(best)
                    .map(|(own, best)| paired_p_value(&own.resampled, &best.resampled))
                    .collect(),
            )
            .unwrap_or(1.0)
        };
        for (&at, p_value) in rivals.iter().zip(holm(&rivals.iter().map(p_value).collect::<Vec<_>>())) {
            (rows[at].p_value, rows[at].worse_than_best) = (Some(p_value), p_value <= SIGNIFICANCE);
        }
    }
}

/// `rows` as a table, with the axes of each one's entrant but for the seed.
fn with_axes(rows: &[Comparison], entrants: &[Vec<Repeat>], source: &Table) -> Result<Table> {
    let mut table = Table::from_records(rows);
    let axes = source
        .schema()
        .columns
        .iter()
        .enumerate()
        .filter(|(_, column)| column.role == Role::Axis && column.name != SEED_AXIS && !rows.is_empty());
    for (position, column) in axes {
        let arrays: Vec<_> = entrants.iter().map(|repeats| repeats[0].group.first(position)).collect::<Result<_>>()?;
        let values = concat(&arrays.iter().map(AsRef::as_ref).collect::<Vec<_>>())?;
        table = table.with_column(
            sensift_schemas::Column { name: table.schema().free_name(&column.name), ..column.clone() },
            &values,
        );
    }
    Ok(table)
}

impl Operator for Verdict {
    const ABOUT: About = About {
        name: "verdict",
        family: Family::Learn,
        example: "{ op: verdict, from: { predictions: fitted, selection: subset, ranking: weights } }",
    };
    const INPUTS: &'static [Port] =
        &[Port::results(predictions::KIND), Port::of::<Selection>().optional(), Port::of::<Ranking>().optional()];
    const OUTPUTS: &'static [Port] = &[Port::of::<Comparison>()];
    const GATHERS: bool = true;
    const INTAKE: Intake = Intake::Stream;

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        let source = context.table(predictions::KIND)?;
        let groups = Group::all(source)?;
        let mut entrants: Vec<Vec<Repeat>> = Vec::new();
        for repeat in
            context.map(groups.iter().filter(|group| group.split == Split::Test), |group| Repeat::of(group, context))?
        {
            match entrants.iter_mut().find(|repeats| repeats[0].entrant() == repeat.entrant()) {
                Some(repeats) => repeats.push(repeat),
                None => entrants.push(vec![repeat]),
            }
        }
        let mut rows: Vec<Comparison> =
            entrants.iter().map(|repeats| summarise(repeats, context)).collect::<Result<_>>()?;
        judge(&entrants, &mut rows);
        Ok(vec![with_axes(&rows, &entrants, source)?.into()])
    }
}
