use anyhow::{Result, ensure};
use schemars::JsonSchema;
use sensift_kernels::sift::{Finding, LEAST_ROWS, Layout, Sample, sift};
use sensift_runtime::{About, Context, Family, Intake, Mistakes, Operator, Port, Table, Value};
use sensift_schemas::{Column, Ranking, Role, Schema};
use serde::Deserialize;

use crate::columns::check_target_and_sensors;
use crate::excerpts::excerpt;
use crate::models::scored_rows;
use crate::workers::Lent;

/// A longer table is sampled down to this many rows, or to half as many if that would be over `MOST_CELLS`.
const MOST_ROWS: usize = 1 << 16;
const MOST_CELLS: usize = 1 << 23;
/// Of a table with over a million training rows, that sample is taken from so many, in stretches of this length.
const EXCERPT_ROWS: usize = 1 << 18;
const STRETCH_ROWS: usize = 1 << 10;

/// Ranks sensors by what each adds to those already taken, without training a model.
///
/// It takes the sensor that best explains what is still unexplained, as a line, a curve, at a delay or crossed with
/// another, and repeats while the gain holds on held-out blocks of the training rows. The rest weigh 0. A weight is the
/// share of the target's variance that the sensor adds, beyond the target's lags if the data has any.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Sift {
    /// The longest delay, in rows, at which a sensor may act.
    max_delay: usize,
    /// What the result tables call this selector.
    name: String,
}

impl Default for Sift {
    fn default() -> Self {
        Self { max_delay: 32, name: Self::ABOUT.name.into() }
    }
}

/// The quantities that stand for `column`: itself or, of more than two classes, whether each is the one.
fn quantities(column: &Column, data: &Table, layout: &Layout) -> Result<Vec<Vec<f64>>> {
    let values = data.values(&column.name)?;
    let is_class = |class: usize| {
        layout.counted_values(&values.iter().map(|&code| f64::from(code == class as f64)).collect::<Vec<_>>())
    };
    Ok(if column.classes.len() > 2 {
        (0..column.classes.len()).map(is_class).collect()
    } else {
        vec![layout.counted_values(&values)]
    })
}

/// The mean over a target's classes, with the delay of the class that the sensor matters most to.
fn averaged(findings: Vec<Finding>) -> Finding {
    let mean = |part: fn(&Finding) -> f64| findings.iter().map(part).sum::<f64>() / findings.len() as f64;
    let heaviest = findings.iter().max_by(|a, b| a.weight.total_cmp(&b.weight)).copied().unwrap_or_default();
    Finding {
        weight: mean(|one| one.weight),
        strength: mean(|one| one.strength),
        promise: mean(|one| one.promise),
        ..heaviest
    }
}

impl Operator for Sift {
    const ABOUT: About =
        About { name: "sift", family: Family::Rank, example: "{ op: sift, from: lagged, with: { max_delay: 32 } }" };
    const OUTPUTS: &'static [Port] = super::OUTPUTS;
    const INTAKE: Intake = Intake::Stream;

    fn check(&self, data: Option<&Schema>, mistakes: &mut Mistakes) -> Option<Schema> {
        super::check_name(&self.name, mistakes);
        mistakes.within("max_delay", self.max_delay, 0..=4096);
        check_target_and_sensors(data, mistakes)
    }

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        let (data, look_back) = (context.data()?, self.max_delay + 1);
        let length = (8 * look_back).max(STRETCH_ROWS);
        let rows = &excerpt(data, EXCERPT_ROWS / length, length)?;
        let is_excerpt = rows.len() < data.len();
        let data = &context
            .hold(&rows.retain_columns(|it| matches!(it.role, Role::Target | Role::Label | Role::TargetLag)))?;
        let (names, target) = (rows.schema().sensors(), data.schema().target().map_err(anyhow::Error::msg)?);
        let stretches: Vec<_> = data.training_runs().into_iter().map(|run| run.rows).collect();
        let longest = stretches.iter().map(ExactSizeIterator::len).max().unwrap_or(0);
        let most_rows = if names.len() * MOST_ROWS > MOST_CELLS { MOST_ROWS / 2 } else { MOST_ROWS };
        let mut usable = scored_rows(data)?;
        // An excerpt's stretches begin without their past.
        for stretch in stretches.iter().filter(|stretch| is_excerpt && 2 * stretch.len() >= length) {
            usable[stretch.start..stretch.start + look_back].fill(false);
        }
        let layout = Layout::new(&stretches, &usable, self.max_delay.min(longest / 2), most_rows);
        ensure!(
            layout.counted >= LEAST_ROWS,
            "it needs at least {LEAST_ROWS} training rows that have the target and its lags, and there are {}",
            layout.counted
        );
        let sensors = context.each_column(rows, &names, |values| Ok(layout.sensor(&values)))?;
        let lags =
            context.map(data.schema().with_roles(&[Role::TargetLag]), |lag| quantities(lag, data, &layout))?.concat();
        let targets = quantities(target, data, &layout)?;
        let sample = Sample { layout, sensors, lags };
        let by_class = context.map(&targets, |target| sift(&sample, target, &Lent(context)))?;

        let of_sensor = |(sensor, name)| (name, averaged(by_class.iter().map(|findings| findings[sensor]).collect()));
        let mut findings: Vec<(&str, Finding)> = names.into_iter().enumerate().map(of_sensor).collect();
        findings.sort_by(|a, b| b.1.promise.total_cmp(&a.1.promise));
        let row = |(sensor, Finding { weight, delay, strength, redundancy, .. }): (&str, Finding)| Ranking {
            sensor: sensor.into(),
            weight,
            delay,
            strength: Some(strength),
            redundancy: Some(redundancy),
            ..Ranking::default()
        };
        Ok(vec![super::ranking(&self.name, findings.into_iter().map(row).collect(), context)?])
    }
}
