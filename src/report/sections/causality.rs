//! Stationarity, Granger's tests and impulse responses.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use arrow::array::{ArrayRef, Int64Array};
use arrow::datatypes::DataType;
use sensift_kernels::quantiles::median;
use sensift_schemas::{Column, Granger, ImpulseResponse, Record, Role, Stationarity};

use crate::report::chart::{BLUE, Drawing, Heatmap, Mark, Plot, Series, Spacing, Tile};
use crate::report::page::Page;
use crate::report::run::{Run, first_records, grouped};
use crate::report::sheet::{Sheet, cells};

const MOST_SENSORS: usize = 30;
const MOST_RESPONSES: usize = 9;
/// The darkest tile has a p-value of ten to minus this.
const DARKEST_DECADES: f64 = 10.0;

fn stationarity(run: &Run, page: &mut Page) -> Result<()> {
    let Some((_, table)) = run.tables(Stationarity::KIND).next() else { return Ok(()) };
    // Units stand there under their names, which the record cannot hold and this table does not need.
    let nameless: ArrayRef = Arc::new(Int64Array::from_value(0, table.len()));
    let tests: Vec<Stationarity> =
        first_records([&table.with_column(Column::new("unit", DataType::Int64, Role::Other), &nameless)])?;
    let row = |(sensor, tests): (&String, Vec<&Stationarity>)| {
        let order = tests.iter().find(|test| test.chosen).map(|test| test.order);
        let tests = &tests;
        let at = |order: Option<usize>| tests.iter().filter(move |test| Some(test.order) == order);
        let p_value = |order| median(at(order).filter_map(|test| test.p_value).collect());
        let statistic = median(at(order).filter_map(|test| test.statistic).collect());
        let tested = at(Some(0)).filter(|test| test.p_value.is_some()).count();
        let skipped = tests.iter().find_map(|test| test.skipped.as_ref()).filter(|_| tested == 0);
        cells![sensor, order, tested, p_value(Some(0)), statistic, p_value(order), skipped]
    };
    page.table(
        "Stationarity",
        "The augmented Dickey-Fuller test, as medians over the units. A small p-value says that the series is stationary.",
        Sheet::new(
            &["sensor", "differences taken", "units tested", "p before", "statistic after", "p after", "why not tested"],
            grouped(&tests, |test| &test.sensor).into_iter().map(row),
        ),
    );
    Ok(())
}

fn granger(run: &Run, page: &mut Page) -> Result<()> {
    let tests: Vec<Granger> = run.records()?;
    // A pair's lags stand together, which saves most look-ups among the millions of tests that many sensors have.
    let by_pair = || tests.chunk_by(|a, b| a.effect == b.effect && a.cause == b.cause);
    let kept = |lags: &[Granger]| lags.iter().filter(|test| test.kept).count();
    if tests.iter().all(|test| test.p_value.is_none()) {
        return Ok(());
    }
    let ends = by_pair().flat_map(|lags| [(&lags[0].cause, kept(lags)), (&lags[0].effect, kept(lags))]);
    let mut linked = grouped(ends, |(sensor, _)| *sensor);
    linked.sort_by_cached_key(|(_, ends)| std::cmp::Reverse(ends.iter().map(|(_, kept)| kept).sum::<usize>()));
    let sensors: Vec<String> = linked.iter().take(MOST_SENSORS).map(|(sensor, _)| (*sensor).clone()).collect();
    // Of each pair that is shown, the least p-value and whether any lag was kept.
    let mut pairs: HashMap<(&str, &str), (f64, bool)> = HashMap::new();
    let shown = by_pair().filter(|lags| sensors.contains(&lags[0].cause) && sensors.contains(&lags[0].effect));
    for (test, p_value) in shown.flatten().filter_map(|test| Some((test, test.p_value?))) {
        let pair = pairs.entry((&test.cause, &test.effect)).or_insert((1.0, false));
        *pair = (pair.0.min(p_value), pair.1 || test.kept);
    }
    let tile = |cause: usize, effect: usize| {
        let (p_value, kept) = pairs.get(&(&sensors[cause], &sensors[effect]))?;
        Some(Tile { depth: (-p_value.log10() / DARKEST_DECADES).min(1.0), text: if *kept { "•" } else { "" }.into() })
    };
    let caption = format!(
        "Whether a cause's past helps to predict an effect, at the lag with the least p-value. A dot marks a link that was \
         kept. {} of {} sensors, with the most linked first.",
        sensors.len(),
        linked.len()
    );
    let darkest = format!("p ≤ 1e-{DARKEST_DECADES}");
    let map = Heatmap { title: "", rows: ("cause", &sensors), columns: ("effect", &sensors), key: ("p = 1", &darkest) };
    page.figure("Granger causality", &caption, map.draw(1, tile));
    Ok(())
}

fn impulse_responses(run: &Run, page: &mut Page) -> Result<()> {
    let rows: Vec<ImpulseResponse> = run.records()?;
    let pairs = grouped(rows.iter().filter(|row| row.cause != row.effect), |row| (&row.cause, &row.effect));
    let peak = |rows: &[&ImpulseResponse]| rows.iter().map(|row| row.response.abs()).fold(0.0, f64::max);
    let mut pairs: Vec<_> = pairs.into_iter().map(|(pair, rows)| (peak(&rows), pair, rows)).collect();
    pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
    let panels: Vec<Drawing> = (pairs.iter().take(MOST_RESPONSES))
        .map(|(_, (cause, effect), rows)| {
            let series =
                vec![Series::new("", Mark::Line, BLUE, rows.iter().map(|row| (row.step as f64, row.response)))];
            let plot = Plot::new(Spacing::Whole.axis("rows later"), Spacing::FromZero.axis(*effect), series);
            plot.titled(format!("{cause} → {effect}")).draw(3, 110.0)
        })
        .collect();
    if !panels.is_empty() {
        let caption = format!(
            "How far an effect moves, in its own units, after its cause is raised by 1. The {} largest of {} pairs; their \
             size depends on the sensors' units.",
            panels.len(),
            pairs.len()
        );
        page.figure("Impulse responses", &caption, Drawing::panels(panels));
    }
    Ok(())
}

pub fn write(run: &Run, page: &mut Page) -> Result<()> {
    stationarity(run, page)?;
    granger(run, page)?;
    impulse_responses(run, page)
}
