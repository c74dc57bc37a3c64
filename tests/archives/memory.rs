//! Each archive here is several times what its `--memory` lets stay in memory.

use super::{Background, archive, fleet, node, results, wait_until};
use crate::support::{Frame, Log, Noise, Workspace};

const RANK: &str = "rank logs --target y --unit unit --method sift,eventtracker,response_relation,mrmr";
const SELECT: &str = "select logs --target y --unit unit";

#[test]
fn rankings_are_the_same_whether_the_archive_is_held_scanned_or_spilled() {
    let (log, tables) = (fleet(6, 10_000), ["ranking", "stationarity", "granger"]);
    let held = results(&archive(&log, 1, "parquet"), RANK, &tables);
    assert_eq!(held[0].only(&[("selector", "sift")]).text("sensor")[..2], ["a", "b"]);
    for extension in ["parquet", "csv"] {
        assert!(results(&archive(&log, 7, extension), &format!("{RANK} --memory 6MB"), &tables) == held, "{extension}");
    }
}

/// The rows of `log` at `rows`, read with little memory and saved.
fn arranged(log: &Log, rows: &[usize]) -> (Frame, String) {
    let moved = Log(log.0.iter().map(|(name, its)| (name.clone(), rows.iter().map(|&at| its[at]).collect())).collect());
    let workspace = archive(&moved, 8, "parquet");
    workspace.write("p.yaml", "nodes: { log: { op: read, with: { path: logs, unit: unit } } }\noutputs: { log: log }");
    let summary = workspace.sensift("run p.yaml --memory 4MB --out out").succeeds();
    (workspace.table("log"), summary)
}

#[test]
fn files_and_rows_out_of_order_are_sorted_without_being_held() {
    let log = fleet(4, 20_000);
    let (rows, mut noise) = (log.rows(), Noise(3));
    let files_reversed: Vec<usize> = (0..rows).map(|row| (7 - row / 10_000) * 10_000 + row % 10_000).collect();
    let units_interleaved: Vec<usize> = (0..rows).map(|row| row % 4 * 20_000 + row / 4).collect();
    let mut jittered = units_interleaved.clone();
    for row in (0..rows - 4).step_by(200).filter(|_| noise.uniform() < 0.5) {
        jittered.swap(row, row + 4);
    }
    for (order, is_sorted) in [(files_reversed, true), (units_interleaved, false), (jittered, true)] {
        let (table, summary) = arranged(&log, &order);
        ["unit", "time", "y"].iter().for_each(|name| assert!(table.numbers(name) == log.column(name), "{name}"));
        assert_eq!(summary.contains("were sorted by `time`"), is_sorted, "{summary}");
    }
}

#[test]
fn a_learner_gets_a_sample_that_can_be_drawn_again_and_every_test_row_is_scored() {
    let (workspace, tables) = (archive(&fleet(10, 12_000), 12, "parquet"), ["selection", "metrics", "predictions"]);
    let summary = workspace.sensift(&format!("{SELECT} --memory 12MB --out out")).succeeds();
    let limit = node(&workspace, "model")["sample_rows"].as_u64().unwrap();
    assert!(limit < 30_000 && summary.contains(&format!("of the 120000 rows; --sample-rows {limit} ")), "{summary}");
    let small = tables.map(|name| workspace.table(name).timeless());
    assert_eq!(small[0].chosen(), ["a", "b"]);

    // Two units of the ten test.
    let tested = small[2].only(&[("model", "lightgbm"), ("selector", "sift"), ("split", "test")]);
    let errors = tested.numbers("actual").into_iter().zip(tested.numbers("predicted")).map(|(a, b)| (a - b).powi(2));
    let (rmse, reported) = ((errors.sum::<f64>() / 24_000.0).sqrt(), small[1].test_score("lightgbm", "sift", "rmse"));
    assert!(tested.len() == 24_000 && (reported - rmse).abs() < 1e-9 && rmse < 0.65, "{reported} {rmse}");
    assert!(results(&workspace, &format!("{SELECT} --sample-rows {limit} --threads 1"), &tables) == small);
}

#[test]
fn an_operator_that_needs_every_row_at_once_says_so() {
    let workspace = archive(&fleet(2, 30_000), 3, "parquet");
    let read = "log: { op: read, with: { path: logs, unit: unit } }";
    workspace.write(
        "p.yaml",
        format!(
            "nodes:\n  {read}\n  slow: {{ op: resample, from: log, with: {{ every: 4 }} }}\noutputs: {{ slow: slow }}"
        ),
    );
    workspace.sensift("run p.yaml --memory 2MB").fails(1, &["node `slow`", "all 60000 rows", "--memory"]);
}

#[test]
fn a_killed_run_resumes_from_its_cache() {
    let (workspace, line) = (archive(&fleet(10, 12_000), 12, "parquet"), format!("{SELECT} --memory 12MB"));
    let killed = Background::start(&mut workspace.command(&line.split(' ').collect::<Vec<_>>()));
    // Each of the first nodes stores an entry and a scan.
    wait_until("some nodes are cached", || workspace.cache_files().len() >= 6);
    drop(killed);
    let resumed = results(&workspace, &line, &["metrics"]);
    assert_eq!(
        [node(&workspace, "log")["cached"] == true, node(&workspace, "scores")["cached"] == true],
        [true, false]
    );
    assert!(results(&workspace, &format!("{line} --no-cache"), &["metrics"]) == resumed);
}

#[test]
fn a_sentinel_in_one_file_of_many_is_found() {
    let log = fleet(6, 10_000);
    let marked =
        log.column("c").iter().enumerate().map(|(row, &it)| if (41_000..41_003).contains(&row) { -200.0 } else { it });
    let workspace = archive(&log.clone().with("c", marked), 20, "parquet");
    workspace.sensift(&format!("{RANK} --memory 6MB")).fails(1, &["-200 stands 3 times in `c`"]);
}

#[test]
fn a_damaged_file_is_named() {
    let workspace = archive(&fleet(6, 10_000), 7, "parquet");
    let mut bytes = std::fs::read(workspace.path("logs/part-4.parquet")).unwrap();
    bytes[4..20_000].fill(0xff);
    workspace
        .write("logs/part-4.parquet", bytes)
        .sensift(&format!("{RANK} --memory 6MB"))
        .fails(1, &["part-4.parquet"]);
}

fn run_on_a_full_disk(workspace: &Workspace) -> String {
    let script = format!("trap '' XFSZ; ulimit -f 500; exec \"$0\" {RANK} --memory 6MB --no-cache");
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", &script, env!("CARGO_BIN_EXE_sensift")]).current_dir(workspace.path(""));
    let output = shell.env("TMPDIR", workspace.path("spills")).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn a_full_disk_is_named_and_keeps_no_spill_files() {
    let log = fleet(4, 20_000);
    let interleaved = |values: &[f64]| (0..values.len()).map(|row| values[row % 4 * 20_000 + row / 4]).collect();
    let unsorted = Log(log.0.iter().map(|(name, values)| (name.clone(), interleaved(values))).collect());
    for workspace in [archive(&log, 2, "csv"), archive(&unsorted, 2, "parquet")] {
        std::fs::create_dir(workspace.path("spills")).unwrap();
        let message = run_on_a_full_disk(&workspace);
        assert!(message.contains("spills") && message.contains("too large"), "{message}");
        assert_eq!(workspace.path("spills").read_dir().unwrap().count(), 0);
    }
}
