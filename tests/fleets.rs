//! Remaining life: labels, regimes, features, folds and NASA's files.

use crate::support::{Log, Noise, Workspace, repository, shared_data};

const THREE_UNITS: &str =
    "id,t,x,down\na,1,5,0\na,2,6,0\na,5,7,1\na,6,9,1\nb,1,5,0\nb,4,6,0\nb,5,4,0\nc,1,3,1\nc,2,3,1\n";

#[test]
fn a_unit_that_has_not_failed_is_labelled_only_where_it_outlasts_the_cap() {
    let workspace = Workspace::new();
    let table =
        workspace.write("log.csv", THREE_UNITS).through("unit: id, time: t", &[("rul", "cap: 3, failed: down")]);
    assert_eq!(table.text("rul"), ["3.0", "3.0", "0.0", "", "3.0", "", "", "1.0", "0.0"]);
    assert_eq!(table.text("rul_uncapped")[..5], ["4.0", "3.0", "0.0", "", ""]);
    let ranking = workspace.through("unit: id, time: t", &[("rul", "failed: down"), ("eventtracker", "")]);
    assert_eq!(ranking.text("sensor"), ["x"]);
}

#[test]
fn failures_can_come_from_a_table_and_timestamps_count_in_hours() {
    let workspace = Workspace::new();
    workspace
        .write("log.csv", "id,when,x\n7,2024-01-01 00:00:00,1\n7,2024-01-01 06:00:00,2\n8,2024-01-01 00:00:00,3\n");
    let yaml = "
nodes:
  log: { op: read, with: { path: log.csv, unit: id } }
  failures: { op: read, with: { path: failures.csv, unit: id } }
  life: { op: rul, from: { failures: failures, data: log } }
outputs: { life: life }";
    workspace.write("failures.csv", "id,when\n7,2024-01-02 00:00:00\n").run(yaml).succeeds();
    assert_eq!(workspace.table("life").text("rul"), ["24.0", "18.0", ""]);
    workspace
        .write("failures.csv", "id,when\n9,2024-01-02 00:00:00\n")
        .run(yaml)
        .fails(1, &["units that the data lacks: `9`"]);
}

#[test]
fn labels_cut_at_their_edges_and_refuse_lags() {
    let workspace =
        Workspace::with_log(&Log::default().with("t", (0..5).map(f64::from)).with("x", [3.0, 1.0, 4.0, 1.0, 5.0]));
    assert_eq!(
        workspace.through("", &[("rul", ""), ("label", "edges: [1, 2]")]).text("rul_class"),
        ["over 2", "over 2", "up to 2", "up to 1", "up to 1"]
    );
    let yaml = "nodes:\n  log: { op: read, with: { path: log.csv } }\n  life: { op: rul, from: log }\n  lagged: { op: lag, from: life, with: { columns: target } }";
    workspace.run(yaml).fails(2, &["give the answer away"]);
}

#[test]
fn windows_and_trends_match_figures_worked_by_hand() {
    let workspace =
        Workspace::with_log(&Log::default().with("id", [1.0, 1.0, 1.0, 2.0]).with("x", [3.0, 6.0, 1.5, 9.0]));
    let table = workspace.through(
        "unit: id, sensors: x",
        &[("rolling", "windows: 2, statistics: [mean, max]"), ("trend", "rates: 0.5, baseline: 2")],
    );
    assert_eq!(
        (table.numbers("x[mean 2]"), table.numbers("x[max 2]")),
        (vec![3.0, 4.5, 3.75, 9.0], vec![3.0, 6.0, 6.0, 9.0])
    );
    assert_eq!(
        (table.numbers("x[ema 0.5]"), table.numbers("x[ema 0.5 - first 2]")),
        (vec![3.0, 5.0, 3.0, 9.0], vec![0.0, 0.5, -1.5, 0.0])
    );
    assert_eq!(table.numbers("[age]"), [1.0, 2.0, 3.0, 1.0]);
}

/// Twenty units of 80 to 175 rows with their own countdown `left`. `worn` shows wear, under three loads.
fn fleet() -> Log {
    let (mut noise, lives) = (Noise(2), (0..20).map(|unit| 80 + unit * 35 % 100));
    let rows: Vec<[f64; 3]> = lives
        .enumerate()
        .flat_map(|(unit, life)| (1..=life).map(move |cycle| [unit as f64, cycle.into(), life.into()]))
        .collect();
    let load: Vec<f64> = rows.iter().map(|_| (3.0 * noise.uniform()).floor()).collect();
    let worn: Vec<f64> = rows
        .iter()
        .zip(&load)
        .map(|([_, cycle, life], load)| 100.0 * load + (0.05 * (cycle - life)).exp() + 0.01 * noise.normal())
        .collect();
    let keys = Log::default().with("unit", rows.iter().map(|row| row[0])).with("cycle", rows.iter().map(|row| row[1]));
    keys.with("load", load.iter().map(|load| load + 0.01 * noise.normal()))
        .with("worn", worn)
        .with("a", noise.series(rows.len(), 0.5))
        .with("b", noise.series(rows.len(), 0.5))
        .with("left", rows.iter().map(|[_, cycle, life]| life - cycle))
}

#[test]
fn select_on_a_countdown_holds_out_units_and_uses_no_past_label() {
    let workspace = Workspace::with_log(&fleet());
    let summary = workspace.sensift("select log.csv --target left --unit unit --regimes load --out out").succeeds();
    for words in ["Found 3 operating regimes", "counts down", "Held out whole units", "Keep 2 of 3 sensors: worn"] {
        assert!(summary.contains(words), "{summary}");
    }
    let (metrics, predictions) = (workspace.table("metrics"), workspace.table("predictions"));
    assert!(!metrics.text("model").contains(&"last_value".into()));
    assert!(
        (5.0..0.6 * metrics.test_score("mean", "none", "rmse"))
            .contains(&metrics.test_score("lightgbm", "sift", "rmse"))
    );
    let tested = predictions.only(&[("split", "test")]);
    assert!(
        predictions.only(&[("split", "train")]).text("unit").iter().all(|unit| !tested.text("unit").contains(unit))
    );
    workspace.sensift("select log.csv --target left --unit unit --target-lags 1").fails(1, &["give the answer away"]);
}

#[test]
fn folds_test_each_unit_once_or_run_forward_in_time() {
    let workspace = Workspace::with_log(&fleet());
    let test_rows =
        |with: String| workspace.through("unit: unit", &[("split", &with)]).only(&[("split", "test")]).numbers("row");
    let mut rows: Vec<f64> = (1..=3).flat_map(|fold| test_rows(format!("folds: 3, fold: {fold}"))).collect();
    rows.sort_by(f64::total_cmp);
    assert_eq!(rows, (0..fleet().rows()).map(|row| row as f64).collect::<Vec<_>>());
    let forward =
        Workspace::with_log(&Log::driven(12, 1)).through("", &[("split", "folds: 3, fold: 2, validation: 0")]);
    assert_eq!(forward.text("split"), [vec!["train"; 6], vec!["test"; 3]].concat());
}

#[test]
fn the_wear_estimate_beats_trees_on_trends_alone_on_a_simulated_fleet() {
    let shipped = std::fs::read_to_string(repository().join("pipelines/fleet-rul.yaml")).unwrap();
    let [with_wear, without] =
        [shipped.clone(), shipped.replace("trend, from: worn", "trend, from: varying")].map(|yaml| {
            let workspace = Workspace::new();
            workspace.run(&yaml).succeeds();
            workspace.table("metrics").test_score("lightgbm", "sift", "rmse")
        });
    assert!(with_wear < without, "{with_wear} {without}");
}

#[test]
fn nasas_layout_is_read_from_text_or_parquet_and_damage_is_named() {
    let workspace = Workspace::new();
    let engines = |keys: &[[f64; 2]]| {
        (0..26).fold(Log::default(), |log, at| {
            log.with(&format!("c{at}"), keys.iter().map(|key| key.get(at).copied().unwrap_or(at as f64)))
        })
    };
    let (train, test) = (engines(&[[1.0, 1.0], [1.0, 2.0], [2.0, 1.0]]), engines(&[[1.0, 1.0], [1.0, 2.0]]));
    for (name, log) in [("train", train), ("test", test), ("RUL", Log::default().with("rul", [40.0]))] {
        log.write(&workspace.path(&format!("tables/{name}_FD003.parquet")));
        workspace.write(
            &format!("text/{name}_FD003.txt"),
            log.csv().split_once('\n').unwrap().1.replace(',', " ").replace('\n', "  \r\n"),
        );
    }
    let read = |folder: &str| {
        workspace.run(&format!(
            "nodes: {{ all: {{ op: cmapss, with: {{ path: {folder}, set: FD003 }} }} }}\noutputs: {{ all: all }}"
        ))
    };
    let [text, tables] = ["text", "tables"].map(|folder| (read(folder).succeeds(), workspace.table("all")).1);
    assert_eq!(
        (text.numbers("rul"), text.numbers("s21")[0], text.text("split")[3].as_str()),
        (vec![1.0, 0.0, 0.0, 41.0, 40.0], 25.0, "test")
    );
    assert_eq!(text, tables);
    workspace.write("text/RUL_FD003.txt", "40\n41\n");
    read("text").fails(1, &["has 2 rows, but there are 1 test engines"]);
    read(".").fails(2, &["has no train_FD003.txt"]);
}

#[test]
#[ignore = "needs ../shared/data"]
fn the_cmapss_pipelines_score_the_last_row_of_each_test_engine() {
    let (workspace, data) = (Workspace::new(), format!("data={}", shared_data("cmapss")));
    let run = |pipeline: &str, set: &str| {
        workspace
            .call(&[
                "run",
                repository().join("pipelines").join(pipeline).to_str().unwrap(),
                "--set",
                &data,
                "--set",
                &format!("set={set}"),
                "--out",
                "out",
            ])
            .succeeds()
    };
    for set in ["FD001", "FD002"] {
        run("cmapss-rul.yaml", set);
        let truth: Vec<f64> = std::fs::read_to_string(shared_data(&format!("cmapss/RUL_{set}.txt")))
            .unwrap()
            .split_whitespace()
            .map(|life| life.parse().unwrap())
            .collect();
        let scored = workspace.table("predictions").only(&[("selector", "sift"), ("split", "test")]);
        assert_eq!(
            (scored.numbers("actual_uncapped"), workspace.table("selection").chosen().len()),
            (truth.clone(), 7)
        );
        assert_eq!(scored.numbers("actual"), truth.iter().map(|life| life.min(125.0)).collect::<Vec<_>>());
        // The prototype recipe scored 11.3 and 10.7.
        assert!(workspace.table("metrics").test_score("lightgbm", "sift", "rmse") < 11.3);
    }
    run("response-relation.yaml", "FD001");
    assert_eq!(workspace.table("metrics").only(&[("metric", "nasa_score")]).len(), 4 * 3 + 1);
    run("cmapss-classify.yaml", "FD001");
    for metrics in ["metrics", "multiclass_metrics"].map(|name| workspace.table(name)) {
        let accuracies =
            metrics.only(&[("metric", "accuracy")]).keep("model", |model| model != "majority").numbers("value");
        assert!(
            accuracies.len() == 5 * 3
                && accuracies.iter().all(|&accuracy| accuracy > metrics.test_score("majority", "none", "accuracy")),
            "{accuracies:?}"
        );
    }
}
