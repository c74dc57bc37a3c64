//! The main job on public logs.

use crate::support::{Workspace, shared_data};

#[test]
#[ignore = "needs ../shared/data"]
fn select_works_on_each_log_alone_with_lags_and_with_a_horizon() {
    for (file, target, time) in [
        ("imu-static.csv", "gy", Some("time_s")),
        ("imu-moving.csv", "Gyroscope Y (deg/s)", Some("Time (s)")),
        ("pump.csv", "Temperature", Some("datetime")),
        ("transformer.csv", "OT", Some("date")),
        ("gas-turbine.csv", "Carbon monoxide", None),
    ] {
        for flags in [&[][..], &["--target-lags", "3"], &["--horizon", "10"]] {
            let (workspace, data) = (Workspace::new(), shared_data(&format!("logs/{file}")));
            let summary =
                workspace.call(&[&["select", &data, "--target", target, "--out", "out"], flags].concat()).succeeds();
            assert_eq!(
                summary.lines().find(|line| line.starts_with("Took")).map(String::from),
                time.map(|time| format!("Took `{time}` as the time."))
            );
            for (table, columns) in [
                ("ranking", "selector sensor rank weight"),
                ("selection", "selector tau sensors validation_error chosen"),
                ("predictions", "model selector row split actual predicted"),
                ("metrics", "model selector split metric value"),
            ] {
                let table = workspace.table(table);
                assert!(
                    columns.split(' ').all(|column| table.text(column).iter().all(|cell| !cell.is_empty())),
                    "{file} {flags:?}"
                );
            }
            assert_eq!(workspace.table("metrics").text("model").contains(&"last_value".into()), !flags.is_empty());
        }
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn the_published_weights_are_the_known_answer() {
    let (workspace, data) = (Workspace::new(), shared_data("logs/imu-moving.csv"));
    workspace
        .call(&["rank", &data, "--target", "Gyroscope Y (deg/s)", "--method", "eventtracker_published", "--out", "out"])
        .succeeds();
    let header = std::fs::read_to_string(&data).unwrap().lines().next().unwrap().to_owned();
    let sensors = header.split(',').skip(1).filter(|name| !name.starts_with("Gyroscope Y"));
    for (sensor, expected) in sensors.zip([0.124071, 0.172921, 1.0, 0.989066, 0.920061, 0.000253, 0.000253, 0.0]) {
        assert!(
            (workspace.table("ranking").only(&[("sensor", sensor)]).numbers("weight")[0] - expected).abs() < 1e-6,
            "{sensor}"
        );
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn with_lags_the_default_model_beats_the_last_value_across_24_channels() {
    let (workspace, mut ratios) = (Workspace::new(), Vec::new());
    for file in ["imu-moving.csv", "pump.csv", "transformer.csv"] {
        let data = shared_data(&format!("logs/{file}"));
        for target in std::fs::read_to_string(&data).unwrap().lines().next().unwrap().split([',', ';']).skip(1) {
            workspace.call(&["select", &data, "--target", target, "--target-lags", "3", "--out", "out"]).succeeds();
            let (metrics, selector) =
                (workspace.table("metrics"), workspace.table("ranking").text("selector")[0].clone());
            ratios.push(
                metrics.test_score("lightgbm", &selector, "rmse") / metrics.test_score("last_value", "none", "rmse"),
            );
        }
    }
    let geometric_mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / 24.0).exp();
    assert!(
        ratios.len() == 24 && geometric_mean <= 0.75 && ratios.iter().all(|&ratio| ratio <= 1.5),
        "{geometric_mean} {ratios:.2?}"
    );
}
