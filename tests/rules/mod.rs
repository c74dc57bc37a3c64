//! The five rules that every operator keeps. An operator is held to them by being registered: its example is run
//! behind the nodes of [`bench`].

mod bench;

use bench::{Layout, Trial, UNIT_ROWS, standard_log, trials};
use sensift_runtime::Family;

use crate::support::{Frame, Log, Noise};

/// `log` with wild values in the rows that `is_scrambled` accepts.
fn scrambled(log: &Log, is_scrambled: impl Fn(usize) -> bool) -> Log {
    let (mut log, mut noise) = (log.clone(), Noise(99));
    for (_, values) in log.0.iter_mut().filter(|(name, _)| !["unit", "time"].contains(&name.as_str())) {
        values
            .iter_mut()
            .enumerate()
            .filter(|(row, _)| is_scrambled(*row))
            .for_each(|(_, value)| *value = 50.0 + 20.0 * noise.normal());
    }
    log
}

/// Whether `row` lies past `share` of its unit. Each unit trains to 72% and validates to 80%.
fn is_past(share: f64, row: usize) -> bool {
    row % UNIT_ROWS >= (share * UNIT_ROWS as f64) as usize
}

#[test]
fn rule_1_nothing_is_learned_from_test_rows() {
    // A verdict is nothing but test scores.
    for trial in trials().filter(|trial| trial.name != "verdict") {
        let log = standard_log();
        let [plain, changed] =
            [log.clone(), scrambled(&log, |row| is_past(0.8, row))].map(|log| trial.results(&log, Layout::default()));
        let is_before_test = |frame: &Frame| {
            frame.keep("split", |split| split != "test").keep("row", |row| !is_past(0.8, row.parse().unwrap()))
        };
        assert!(plain.map(is_before_test) == changed.map(is_before_test), "{}", trial.name);
    }
}

#[test]
fn rule_1_validation_rows_only_choose() {
    for trial in trials().filter(|trial| trial.family < Family::Choose) {
        let log = standard_log();
        let [plain, changed] =
            [log.clone(), scrambled(&log, |row| is_past(0.72, row))].map(|log| trial.results(&log, Layout::default()));
        let is_training = |frame: &Frame| frame.keep("row", |row| !is_past(0.72, row.parse().unwrap()));
        assert!(plain.map(is_training) == changed.map(is_training), "{}", trial.name);
    }
}

#[test]
fn rule_2_features_look_backward_inside_one_unit() {
    for trial in trials() {
        // The end of the first unit: a look ahead shows in the rows before it, and a look across in the next unit.
        let (log, is_changed) = (standard_log(), |row| row < UNIT_ROWS && is_past(0.9, row));
        let [plain, changed] =
            [log.clone(), scrambled(&log, is_changed)].map(|log| trial.results(&log, Layout::default()));
        let elsewhere = |frame: &Frame| {
            if frame.has("row") { frame.keep("row", |row| !is_changed(row.parse().unwrap())) } else { Frame::default() }
        };
        assert!(plain.map(elsewhere) == changed.map(elsewhere), "{}", trial.name);
    }
}

#[test]
fn rule_3_results_do_not_depend_on_threads_batches_files_or_column_order() {
    for trial in trials() {
        let (log, plain) = (standard_log(), Layout::default());
        let expected = trial.results(&log, plain);
        let reversed = Log(log.0.iter().rev().cloned().collect());
        for (log, layout) in [
            (&log, Layout { threads: 5, ..plain }),
            (&log, Layout { batch_rows: 37, threads: 2, ..plain }),
            (&log, Layout { files: 11, ..plain }),
            (&log, Layout { files: 2, extension: "csv", ..plain }),
            (&reversed, plain),
        ] {
            assert!(trial.results(log, layout) == expected, "{} with {layout:?}", trial.name);
        }
    }
}

#[test]
fn rule_3_results_do_not_depend_on_whether_tables_fit_in_memory() {
    for trial in trials() {
        let (log, scanned) = (standard_log(), Layout { is_scanned: true, ..Layout::default() });
        let expected = trial.results(&log, Layout::default());
        // Batches this short give each unit checkpoints, and text is spilled rather than scanned.
        for layout in [
            Layout { files: 11, threads: 3, batch_rows: 7, ..scanned },
            Layout { files: 2, extension: "csv", batch_rows: 300, ..scanned },
        ] {
            assert!(trial.results(&log, layout) == expected, "{} with {layout:?}", trial.name);
        }
    }
}

#[test]
fn rule_4_one_row_at_a_time_and_the_saved_pipeline_run_the_same_logic() {
    for trial in trials() {
        let expected = trial.results(&standard_log(), Layout::default());
        let replayed =
            trial.results(&standard_log(), Layout { batch_rows: 1, from_saved_yaml: true, ..Layout::default() });
        assert!(replayed == expected, "{}", trial.name);
    }
}

fn awkward_logs() -> Vec<(&'static str, Log)> {
    let log = standard_log().slice(0..2 * UNIT_ROWS);
    let (rows, each_column) = (log.rows(), |change: &dyn Fn(usize, f64) -> f64| {
        let changed = |changed: Log, (name, values): &(String, Vec<f64>)| {
            changed.with(name, values.iter().enumerate().map(|(row, &value)| change(row, value)))
        };
        log.0.iter().filter(|(name, _)| name.starts_with('I')).fold(log.clone(), changed)
    });
    let odd_names = ["", " a.b ", "温度 (°C)", "<script>", "=1+1", "row", "split", "I4[t-1]x", "${x}", "*", "\"q\", r"];
    vec![
        ("no rows", log.slice(0..0)),
        ("one row", log.slice(0..1)),
        ("three rows", log.slice(0..3)),
        ("twenty rows", log.slice(0..20)),
        ("a constant and an empty sensor", log.clone().with("I5", vec![3.0; rows]).with("I3", vec![f64::NAN; rows])),
        ("a constant target", log.clone().with("I4", vec![3.0; rows])),
        ("an empty target", log.clone().with("I4", vec![f64::NAN; rows])),
        ("all constant", each_column(&|_, _| 0.1)),
        ("exact copies", log.clone().with("I0", log.column("I5").to_vec()).with("I1", log.column("I4").to_vec())),
        ("infinities", each_column(&|row, value| if row % 9 == 0 { f64::INFINITY * value } else { value })),
        ("integers", each_column(&|_, value| value.round())),
        ("huge values", each_column(&|_, value| value * 1e200)),
        ("tiny values", each_column(&|_, value| value * 1e-200)),
        ("units of two rows", log.clone().with("unit", (0..rows).map(|row| (row / 2) as f64))),
        ("one short unit", log.clone().with("unit", (0..rows).map(|row| f64::from(row > 1)))),
        (
            "odd names",
            odd_names
                .iter()
                .zip(1..)
                .fold(log.clone(), |log, (name, seed)| log.with(name, Noise(seed).series(rows, 0.5))),
        ),
    ]
}

#[test]
fn rule_5_awkward_data_gets_an_answer_or_a_clear_error() {
    let (logs, mut answered) = (awkward_logs(), 0);
    let trials: Vec<Trial> = trials().collect();
    for (trial, (what, log)) in trials.iter().flat_map(|trial| logs.iter().map(move |log| (trial, log))) {
        match trial.attempt(log, Layout::default()) {
            Err(message) => assert!(
                !message.contains("fault in the program") && !message.contains("LightGBM failed"),
                "{} on {what}: {message}",
                trial.name
            ),
            Ok(results) => {
                let result_tables = results.tables.iter().filter(|(is_data, _)| !is_data);
                let mut cells = result_tables.flat_map(|(_, frame)| frame.0.values().flatten());
                assert!(cells.all(|cell| !["NaN", "inf", "-inf"].contains(&cell.as_str())), "{} on {what}", trial.name);
                answered += 1;
            }
        }
    }
    assert!(
        3 * answered > 2 * trials.len() * logs.len(),
        "only {answered} answers: errors must not be the easy way out"
    );
}
