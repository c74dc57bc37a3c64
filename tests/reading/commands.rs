//! `inspect`, `convert`, and the stop at a likely sentinel.

use super::{convert, lines};
use crate::support::{Log, Workspace};

/// With `value` in sensor `a` wherever `is_marked`.
fn marked(value: f64, is_marked: impl Fn(usize) -> bool) -> Workspace {
    let log = Log::driven(400, 1);
    let values =
        log.column("a").iter().enumerate().map(|(row, reading)| if is_marked(row) { value } else { 50.0 + reading });
    Workspace::with_log(&log.clone().with("a", values))
}

#[test]
fn a_likely_sentinel_stops_a_ranking_until_either_flag_settles_it() {
    for (value, workspace) in
        [("-200", marked(-200.0, |row| row % 40 == 0)), ("9999", marked(9999.0, |row| (50..60).contains(&row)))]
    {
        let (missing, real) = (format!("--missing {value}"), format!("--not-missing {value}"));
        for command in ["rank", "select"] {
            workspace.sensift(&format!("{command} log.csv --target y")).fails(1, &["10 times in `a`", &missing, &real]);
        }
        workspace.sensift(&format!("rank log.csv --target y {real}")).succeeds();
        workspace.sensift(&format!("rank log.csv --target y {missing} --out out")).succeeds();
        assert_eq!(workspace.table("ranking").text("sensor")[0], "a");
    }
}

#[test]
fn zeros_stuck_readings_and_single_spikes_are_not_sentinels() {
    for workspace in [marked(0.0, |row| row % 9 == 0), marked(712.25, |row| row < 60), marked(-200.0, |row| row == 7)] {
        workspace.sensift("rank log.csv --target y").succeeds();
    }
}

#[test]
fn inspect_tells_the_layout_the_rate_the_gaps_and_each_column() {
    let line = |row: usize| {
        let level = if (100..130).contains(&row) {
            7
        } else if row % 50 == 49 {
            -999
        } else {
            10 + row as i32 % 20
        };
        let flow = if row.is_multiple_of(4) { String::new() } else { format!("{},5", row % 3) };
        format!("2024-01-31 {:02}:{:02};{level};{flow};ok", row / 60 + 5 * usize::from(row >= 180), row % 60)
    };
    let text = "Tank 3\nwhen;level;flow;state\n".to_owned() + &lines(0..200, line);
    let report = Workspace::new().write("log.csv", text).sensift("inspect log.csv --target flow").succeeds();
    let report = report.split_whitespace().collect::<Vec<_>>().join(" ");
    for expected in [
        "separated by `;`, with the header on line 2 and decimal commas",
        "1 gap longer than 10.5min",
        "200 rows, in 1 unit and 2 segments",
        "a row every 1min",
        "when time timestamp 2024-01-31T00:00:00 to 2024-01-31T08:19:00 0%",
        "level sensor number -999.0 to 29.00 0% 30 rows -999",
        "flow target number 0.5000 to 2.500 25.0%",
        "state other text 1 value",
    ] {
        assert!(report.contains(expected), "`{expected}` is not in: {report}");
    }
}

#[test]
fn convert_gives_what_read_gives_on_any_number_of_threads() {
    let log = Log([vec![("t".into(), (0..50_000).map(f64::from).collect())], Log::driven(50_000, 2).0].concat());
    let expected = Workspace::with_log(&log).through("", &[]);
    assert_eq!(expected.numbers("y"), log.column("y"));
    for threads in [1, 5] {
        assert!(convert("log.csv", log.csv(), &format!("--threads {threads}")).0 == expected);
    }
}

#[test]
fn convert_harms_neither_its_input_nor_an_earlier_result() {
    let workspace = Workspace::new();
    workspace.write("good.csv", "a,b\n1,2\n").write("bad.csv", "a,b\n1,2\n3,x\n4,5\n");
    workspace.sensift("convert good.csv out/log.parquet").succeeds();
    workspace.sensift("convert bad.csv out/log.parquet").fails(1, &["line 3"]);
    workspace.sensift("convert out out/log.parquet").fails(2, &["among the files to read"]);
    workspace.sensift("convert out/log.parquet good.csv").fails(2, &["must end in .parquet"]);
    assert_eq!(
        (workspace.table("log").numbers("b"), workspace.path("out").read_dir().unwrap().count()),
        (vec![2.0], 1)
    );
}
