//! Targets that are classes. `scripts/bench agreement` compares the classifiers with scikit-learn.

use crate::support::{Log, Noise, Workspace};

/// Sensors `a` to `e`, and a `state` that `name` makes of `2a - b` plus noise.
fn workspace(name: impl Fn(f64) -> &'static str) -> Workspace {
    let (mut log, workspace) = (Log::driven(1500, 1), Workspace::new());
    let states = ["state"].into_iter().chain(log.0.pop().unwrap().1.into_iter().map(name));
    workspace.write(
        "log.csv",
        log.csv().lines().zip(states).map(|(line, state)| format!("{line},{state}\n")).collect::<String>(),
    );
    workspace
}

#[test]
fn text_boolean_and_two_valued_targets_are_classified_against_the_majority() {
    for (low, high, shown) in [("idle", "busy", "busy"), ("false", "true", "true"), ("3", "7", "7.0")] {
        let workspace = workspace(|y| if y > 1.0 { high } else { low });
        let summary = workspace.sensift("select log.csv --target state --out out").succeeds();
        assert!(
            summary.contains("Keep 2 of 5 sensors: a, b")
                && summary.contains("below always guessing the commonest class"),
            "{summary}"
        );
        let (metrics, tested) = (
            workspace.table("metrics"),
            workspace.table("predictions").only(&[("model", "majority"), ("split", "test")]),
        );
        let share_high = tested.only(&[("actual", shown)]).len() as f64 / 300.0;
        assert!(
            (metrics.test_score("majority", "none", "accuracy") - (1.0 - share_high)).abs() < 1e-12 && share_high > 0.2
        );
        assert!(
            metrics.test_score("lightgbm", "sift", "accuracy") > 0.9
                && metrics.test_score("lightgbm", "sift", "roc_auc") > 0.97
        );
        assert_eq!(
            workspace
                .table("confusion")
                .only(&[("selector", "sift"), ("split", "test")])
                .numbers("count")
                .iter()
                .sum::<f64>(),
            300.0
        );
    }
}

#[test]
fn a_rare_class_that_no_sensor_predicts_is_not_passed_off_as_accuracy() {
    let mut noise = Noise(5);
    let log = Log::driven(2000, 2).with("y", (0..2000).map(|_| f64::from(noise.uniform() < 0.05)));
    let workspace = Workspace::with_log(&log);
    assert!(workspace.sensift("select log.csv --target y --out out").succeeds().contains("No sensor helps"));
    workspace.sensift("select log.csv --target y --task regress --out out").succeeds();
    assert!(
        workspace.table("metrics").text("model").contains(&"mean".into())
            && !workspace.path("out/confusion.parquet").exists()
    );
}

const EVERY_CLASSIFIER: &str = "
nodes:
  log: { op: read, with: { path: log.csv, target: state } }
  parts: { op: split, from: log }
  model: { op: train, from: parts, with: { model: [logistic, knn, decision_tree, svc, lightgbm] } }
  fitted: { op: predict, from: { data: parts, model: model } }
  scores: { op: evaluate, from: fitted }
outputs: { metrics: scores, predictions: fitted }";

#[test]
fn every_classifier_learns_three_classes_the_same_on_any_threads() {
    let workspace = workspace(|y| ["low", "middle", "high"][usize::from(y > -1.5) + usize::from(y > 1.5)]);
    workspace.run(EVERY_CLASSIFIER).succeeds();
    for model in ["logistic", "knn", "decision_tree", "svc", "lightgbm"] {
        assert!(workspace.table("metrics").test_score(model, "all", "f1") > 0.75, "{model}");
    }
    let predictions = workspace.table("predictions");
    workspace.sensift("run pipeline.yaml --out out --threads 1 --no-cache").succeeds();
    assert!(workspace.table("predictions") == predictions);
}

#[test]
fn a_model_that_cannot_do_the_job_says_so_before_it_starts() {
    let workspace = workspace(|y| if y > 0.0 { "on" } else { "off" });
    workspace
        .write("p.yaml", EVERY_CLASSIFIER)
        .sensift("run p.yaml --memory 2MB")
        .fails(1, &["`svc` on 1080 rows needs about 5 MB"]);
    workspace.run(&EVERY_CLASSIFIER.replace("logistic,", "ridge,")).fails(1, &["`ridge`", "`state` has classes"]);
    workspace.run(&EVERY_CLASSIFIER.replace("target: state", "target: a")).fails(1, &["the target is a quantity"]);
}
