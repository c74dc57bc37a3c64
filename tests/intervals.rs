//! Prediction intervals, the training window and the refit.

use serde_json::Value as Json;

use crate::support::{Frame, Log, Noise, Workspace};

fn select(log: &Log, flags: &str) -> (Workspace, String) {
    let workspace = Workspace::with_log(log);
    let summary = workspace.sensift(&format!("select log.csv --target y --out out {flags}")).succeeds();
    (workspace, summary)
}

fn test_rows(workspace: &Workspace) -> Frame {
    workspace.table("predictions").only(&[("selector", "sift"), ("split", "test")])
}

fn coverage(rows: &Frame) -> f64 {
    let [lower, actual, upper] = ["lower", "actual", "upper"].map(|column| rows.numbers(column));
    (0..rows.len()).filter(|&row| (lower[row]..=upper[row]).contains(&actual[row])).count() as f64 / rows.len() as f64
}

/// The first model that the node `model` saved.
fn saved(workspace: &Workspace) -> Json {
    serde_json::from_str::<Json>(&workspace.read("out/model.learned.json")).unwrap()["models"][0].take()
}

/// `log` with `change` made to the target.
fn with_target(log: &Log, mut change: impl FnMut(usize, f64) -> f64) -> Log {
    log.clone().with("y", log.column("y").iter().enumerate().map(|(row, &y)| change(row, y)))
}

#[test]
fn intervals_have_the_width_and_coverage_that_normal_noise_implies() {
    // The noise has a deviation of 0.5, and the normal quantiles are from tables.
    for (rows, flags, level, quantile) in [(20_000, "", 0.9, 1.645), (60_000, "--interval 0.8", 0.8, 1.282)] {
        let (workspace, summary) = select(&Log::driven(rows, 1), flags);
        let metric = |name| workspace.table("metrics").test_score("lightgbm", "sift", name);
        assert_eq!((metric("coverage"), metric("interval_level")), (coverage(&test_rows(&workspace)), level));
        assert!((metric("coverage") - level).abs() < 0.025 && (metric("interval_width") / quantile - 1.0).abs() < 0.07);
        let sentence =
            format!("{}% prediction intervals of lightgbm cover {:.1}%", 100.0 * level, 100.0 * metric("coverage"));
        assert!(summary.contains(&sentence) && !summary.contains("Warning"), "{summary}");
        assert!(workspace.read("out/report.html").contains(&sentence));
        assert!(workspace.table("predictions").only(&[("model", "mean")]).text("lower").iter().all(String::is_empty));
    }
}

#[test]
fn intervals_are_narrow_where_the_noise_is_small() {
    let (log, mut noise) = (Log::driven(20_000, 2), Noise(3));
    let log = with_target(&log, |row, _| {
        log.column("a")[row] + noise.normal() * if log.column("a")[row] > 0.0 { 0.5 } else { 0.05 }
    });
    let rows = test_rows(&select(&log, "").0);
    let side = |sign: f64| rows.keep("predicted", |cell| sign * cell.parse::<f64>().unwrap() > 0.7);
    let width = |rows: &Frame| rows.numbers("upper")[0] - rows.numbers("lower")[0];
    assert!(width(&side(1.0)) > 3.0 * width(&side(-1.0)) && (coverage(&rows) - 0.9).abs() < 0.025);
}

#[test]
fn the_rows_that_calibrate_change_the_intervals_and_nothing_else() {
    // Of 60,000 rows, 43,200 to 48,000 validate, and every other block of 240 calibrates. Of 3,000, all 240 do.
    type Calibrates = fn(usize) -> bool;
    let cases: [(usize, Calibrates); 2] = [
        (60_000, |row| (43_200..48_000).contains(&row) && (row - 43_200) / 240 % 2 == 1),
        (3000, |row| (2160..2400).contains(&row)),
    ];
    for (rows, calibrates) in cases {
        let (log, mut noise) = (Log::driven(rows, 4), Noise(5));
        let log = with_target(&log, |row, y| y + log.column("c")[row].abs());
        let noisy = with_target(&log, |row, y| if calibrates(row) { y + 9.0 * noise.normal() } else { y });
        let [plain, changed] = [log, noisy].map(|log| select(&log, "").0);
        assert!(
            plain.table("selection") == changed.table("selection") && saved(&plain)["fit"] == saved(&changed)["fit"]
        );
        let width = |run: &Workspace| run.table("metrics").test_score("lightgbm", "sift", "interval_width");
        assert!(width(&changed) > 10.0 * width(&plain));
    }
}

#[test]
fn poor_coverage_is_warned_of_wherever_the_answer_is_given() {
    let log = with_target(&Log::driven(3000, 6), |row, y| if row >= 2400 { y + 1.0 } else { y });
    let (workspace, summary) = select(&log, "");
    const WARNING: &str = "Warning: the 90% prediction intervals of lightgbm";
    assert!(summary.contains(WARNING) && workspace.read("out/report.html").contains(WARNING), "{summary}");
    assert!(select(&log, "--method sift,mrmr --resamples 0").1.contains(WARNING));
    let json: Json = serde_json::from_str(&select(&log, "--json").1).unwrap();
    assert_eq!(json["answers"][0]["score"]["coverage"]["is_poor"], true);
}

#[test]
fn too_few_rows_and_classes_get_no_intervals() {
    let (workspace, summary) = select(&Log::driven(80, 7), "");
    assert!(
        summary.contains("no prediction intervals") && test_rows(&workspace).text("upper").iter().all(String::is_empty)
    );
    let (workspace, summary) = select(&with_target(&Log::driven(500, 7), |_, y| f64::from(y > 0.0)), "");
    assert!(!summary.contains("prediction intervals") && !test_rows(&workspace).has("lower"));
    workspace
        .sensift("select log.csv --target y --interval 90 --window 3")
        .fails(2, &["`interval` must be", "`window` must be"]);
}

#[test]
fn a_window_forgets_a_relation_that_has_changed() {
    let log = Log::driven(4000, 8);
    let log = with_target(&log, |row, y| if row < 1800 { y + 3.0 * log.column("a")[row] } else { y });
    let error = |flags| select(&log, flags).0.table("metrics").test_score("linear", "sift", "rmse");
    // A line through all 2,880 training rows has a slope 1.9 too steep, on a sensor that deviates by 1.4.
    let errors = ["--model linear --window 1000", "--model linear"].map(error);
    assert!(errors[0] < 0.55 && errors[1] > 2.0, "{errors:?}");
}

#[test]
fn a_refit_saves_a_model_of_all_rows_and_changes_no_figure() {
    let log = with_target(&Log::driven(1000, 9), |row, y| y + row as f64 / 100.0);
    for (flags, first_row) in [("", 0), ("--window 300", 700)] {
        let [(plain, _), (refitted, summary)] =
            ["", "--refit"].map(|refit| select(&log, &format!("--model linear {flags} {refit}")));
        assert!(
            ["predictions", "metrics"]
                .iter()
                .all(|name| plain.table(name).timeless() == refitted.table(name).timeless())
        );
        assert!(summary.contains(&format!("fitted again to {} rows", 1000 - first_row)), "{summary}");
        // Least squares on centred inputs has the mean of its rows as its intercept.
        let mean = log.column("y")[first_row..].iter().sum::<f64>() / (1000 - first_row) as f64;
        assert!((saved(&refitted)["fit"]["linear"]["intercept"].as_f64().unwrap() - mean).abs() < 1e-9);
    }
}

#[test]
fn a_refit_boosts_as_many_rounds_on_all_rows() {
    let log = Log::driven(2000, 10);
    let log = with_target(&log, |row, _| log.column("a")[row].abs());
    let [before, after] = ["", "--refit"].map(|flags| {
        let trees = saved(&select(&log, flags).0)["fit"]["boosted"]["trees"].as_str().unwrap().to_owned();
        let root_rows = trees.split("internal_count=").nth(1).unwrap().split_whitespace().next().unwrap().to_owned();
        (trees.matches("\nTree=").count(), root_rows)
    });
    assert_eq!((before.0, &before.1[..], &after.1[..]), (after.0, "1440", "2000"));
}
