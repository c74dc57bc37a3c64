//! `read` and the operators that reshape rows: files, roles, order and errors.

mod archives;
mod commands;
mod damage;
mod files;
mod messy;
mod reshaping;
mod sql;
mod text;
mod times;

use crate::support::{Frame, Log, Workspace};

/// Converts `contents`, saved as `file`, and returns the table and what was printed.
#[track_caller]
fn convert(file: &str, contents: impl AsRef<[u8]>, flags: &str) -> (Frame, String) {
    let workspace = Workspace::new();
    let printed =
        workspace.write(file, contents).sensift(&format!("convert {file} out/log.parquet {flags}")).succeeds();
    (workspace.table("log"), printed)
}

#[track_caller]
fn refuses(contents: impl AsRef<[u8]>, flags: &str, status: i32, mentions: &[&str]) {
    Workspace::new()
        .write("log.csv", contents)
        .sensift(&format!("convert log.csv log.parquet {flags}"))
        .fails(status, mentions);
}

fn frame(columns: &[(&str, &[&str])]) -> Frame {
    Frame(
        columns
            .iter()
            .map(|(name, cells)| (name.to_string(), cells.iter().map(ToString::to_string).collect()))
            .collect(),
    )
}

fn lines(rows: std::ops::Range<usize>, line: impl Fn(usize) -> String) -> String {
    rows.map(|row| line(row) + "\n").collect()
}

fn with_csv(text: &str) -> Workspace {
    let workspace = Workspace::new();
    workspace.write("log.csv", text);
    workspace
}

const READ: &str = "nodes: { log: { op: read, with: { path: log.csv } } }";

#[test]
fn separators_line_ends_marks_and_missing_words_change_nothing() {
    let expected = with_csv("a,b\n3,\n1,2.5\n2,\n").through("", &[]);
    assert_eq!(expected.text("b"), ["", "2.5", ""]);
    for text in [
        "a;b\r\n3;NA\r\n1;2.5\r\n2;inf\r\n",
        "\u{feff}a\tb\n3\tnull\n1\t2.5\n2\tNaN",
        "\"a\", b\n3, -200\n\"1\", 2.5\n\n2, ERR\n",
    ] {
        assert_eq!(with_csv(text).through("missing: [-200, ERR]", &[]), expected, "{text}");
    }
}

#[test]
fn a_bad_cell_or_line_is_named() {
    with_csv("a,b\r\n1,2\r\n\r\n3,oops\r\n5,6\r\n")
        .run(READ)
        .fails(1, &["log.csv, line 4, column `b`", "`oops` is not a number"]);
    with_csv(&(Log::driven(99, 1).csv() + "1,2\n1,2,3,4,5,6\n"))
        .run(READ)
        .fails(1, &["log.csv", "line 101 has 2 cells, but the header has 6"]);
    with_csv("a,a\n1,2\n").run(READ).fails(2, &["two columns are named `a`"]);
    with_csv("").run(READ).fails(2, &["log.csv", "empty"]);
    with_csv("a,b\n").run(READ).fails(1, &["has no rows"]);
    Workspace::new()
        .write("log.parquet", "PAR1 cut short")
        .sensift("rank log.parquet --target y")
        .fails(2, &["log.parquet"]);
}

#[test]
fn the_time_is_a_timestamp_or_an_increasing_first_column_and_the_summary_says_so() {
    let log = Log::driven(200, 1);
    let sensors = |csv: String, note: Option<&str>| {
        let workspace = with_csv(&csv);
        let summary = workspace.sensift("rank log.csv --target y --out out").succeeds();
        assert_eq!(summary.lines().find(|line| line.starts_with("Took")), note);
        workspace.table("ranking").len()
    };
    let behind = |first: Vec<f64>| Log([vec![("t".into(), first)], log.0.clone()].concat()).csv();
    assert_eq!(sensors(log.csv(), None), 5);
    assert_eq!(sensors(behind((0..200).map(|row| f64::from(row / 3)).collect()), Some("Took `t` as the time.")), 5);
    assert_eq!(sensors(behind((0..200).map(|row| f64::from(row % 20)).collect()), None), 6);
    let stamp = |(row, line): (usize, &str)| {
        if row == 0 {
            format!("{line},when\n")
        } else {
            format!("{line},2024-01-31 {:02}:{:02}:00\n", row / 60, row % 60)
        }
    };
    assert_eq!(sensors(log.csv().lines().enumerate().map(stamp).collect(), Some("Took `when` as the time.")), 5);
}

#[test]
fn interleaved_units_are_sorted_and_no_lag_crosses_them() {
    let workspace = with_csv("id,t,x\nb,2,20\na,1,1\nb,1,10\na,2,2\na,3,3\n");
    let table = workspace.through("unit: id, time: t", &[("lag", ""), ("split", "test: 0.5")]);
    assert_eq!(table.text("x[t-1]"), ["", "1.0", "2.0", "", "10.0"]);
    assert_eq!(table.text("row"), ["1", "3", "4", "2", "0"]);
}

#[test]
fn folders_and_globs_are_read_in_natural_order() {
    let workspace = Workspace::new();
    for (file, value) in [("part-10.parquet", 1.0), ("part-2.parquet", 7.0), ("part-1.csv", 4.0), ("_meta.csv", 9.0)] {
        Log::default().with("x", [value]).with("z", [0.5]).write(&workspace.path(&format!("logs [old]/{file}")));
    }
    for (path, expected) in [("logs [old]", &[4.0, 7.0, 1.0][..]), ("logs [old]/*.parquet", &[7.0, 1.0])] {
        workspace
            .run(&format!(
                "nodes: {{ log: {{ op: read, with: {{ path: '{path}', sensors: [x] }} }} }}\noutputs: {{ log: log }}"
            ))
            .succeeds();
        assert_eq!(workspace.table("log").numbers("x"), expected);
    }
    Log::default().with("z", [0.5]).with("w", [1.0]).write(&workspace.path("logs [old]/part-3.csv"));
    workspace
        .run("nodes: { log: { op: read, with: { path: 'logs [old]' } } }")
        .fails(1, &["part-3.csv", "no column `x`"]);
}

#[test]
fn recordings_whose_clocks_overlap_are_not_shuffled_together() {
    let workspace = Workspace::new();
    for seed in [1, 2] {
        let log = Log([vec![("t".into(), (0..100).map(f64::from).collect())], Log::driven(100, seed).0].concat());
        log.write(&workspace.path(&format!("logs/{seed}.csv")));
    }
    workspace.sensift("rank logs --target y").fails(1, &["1.csv and", "2.csv cover the same times", "`file`"]);
    workspace.sensift("rank logs --target y --unit file").succeeds();
}
