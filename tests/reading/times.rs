//! Spellings of time, order, and gaps.

use super::{convert, lines, refuses, with_csv};
use crate::support::{Noise, Workspace};

#[track_caller]
fn times(header: &str, cells: &[&str], flags: &str) -> Vec<String> {
    let text = format!("{header};x\n{}", lines(0..cells.len(), |row| format!("{};{row}", cells[row])));
    convert("log.csv", text, flags).0.text(header.split(';').next().unwrap()).to_vec()
}

#[test]
fn local_spellings_two_columns_and_epochs_give_the_same_moments() {
    let expected = ["2024-01-12T23:30:00", "2024-01-13T00:30:00"];
    for (header, cells, flags) in [
        ("when", ["12/01/2024 23:30", "13/01/2024 00:30"], ""),
        ("when", ["1/12/2024 11:30 PM", "1/13/2024 12:30 AM"], ""),
        ("when", ["12.01.24 23:30", "13.01.24 00:30"], ""),
        ("when", ["24-01-12 23:30", "24-01-13 00:30"], ""),
        ("day;clock", ["12-Jan-2024;23.30.00", "13-Jan-2024;00.30.00"], ""),
        ("day;clock", ["2024-01-12;23:30", "2024-01-13;00:30"], "--time clock"),
        ("Date", ["45303,979166667", "45304,020833333"], ""),
        ("timestamp", ["202401122330", "202401130030"], ""),
        ("when", ["012/2024 23h30", "013/2024 00h30"], "--time-format %j/%Y%t%Hh%M"),
    ] {
        assert_eq!(times(header, &cells, flags), expected, "{cells:?}");
    }
    // date -u -d '2024-01-12 23:30' +%s
    for (header, cells, flags) in [
        ("time", ["1705102200", "1705105800"], ""),
        ("epoch_ms", ["1705102200000", "1705105800000"], ""),
        ("k", ["1705102200000000000", "1705105800000000000"], "--time-unit ns"),
        ("when", ["2024-01-13T01:30:00+02:00", "2024-01-13T00:30:00Z"], ""),
    ] {
        assert_eq!(times(header, &cells, flags), expected.map(|time| format!("{time}Z")), "{cells:?}");
    }
    assert_eq!(times("clock", &["23:59:59", "00:00:01"], ""), ["86399.0", "86401.0"]);
}

#[test]
fn day_or_month_is_settled_by_the_whole_column_or_else_asked_for() {
    let early = "when,x\n".to_owned()
        + &lines(0..20_000, |row| format!("01/02/2024 {:02}:{:02}:{:02},1", row / 3600, row / 60 % 60, row % 60));
    for (last, first) in [("13/02/2024", "2024-02-01T00:00:00"), ("01/13/2024", "2024-01-02T00:00:00")] {
        assert_eq!(convert("log.csv", format!("{early}{last} 00:00:00,1\n"), "").0.text("when")[0], first);
    }
    refuses(&early, "", 1, &["`when`", "01/02/2024", "--date-order"]);
    assert_eq!(convert("log.csv", &early, "--date-order mdy").0.text("when")[0], "2024-01-02T00:00:00");
    refuses("when,x\n13/01/2024,1\n14/01/2024,2\n01/15/2024,3\n", "", 1, &["line 4, column `when`"]);

    let workspace = Workspace::new();
    workspace.write("logs/1.csv", "when,x\n12/01/2024,1\n").write("logs/2.csv", "when,x\n13/01/2024,2\n");
    workspace.sensift("convert logs out/log.parquet").succeeds();
    assert_eq!(workspace.table("log").text("when"), ["2024-01-12T00:00:00", "2024-01-13T00:00:00"]);
}

#[test]
fn the_hour_that_comes_twice_keeps_its_order_in_a_named_zone() {
    let cells = ["01:30", "02:00", "02:30", "02:00", "02:30", "03:00"].map(|clock| format!("2023-10-29 {clock}"));
    let found = times("when", &cells.each_ref().map(String::as_str), "--timezone Europe/Berlin");
    let ends: Vec<&str> = found.iter().map(|time| &time[11..]).collect();
    assert_eq!(
        ends,
        ["01:30:00+02:00", "02:00:00+02:00", "02:30:00+02:00", "02:00:00+01:00", "02:30:00+01:00", "03:00:00+01:00"]
    );
    refuses("when,x\n2024-03-31 02:30,1\n", "--timezone Europe/Berlin", 1, &["skipped 2024-03-31 02:30"]);
    refuses("when,x\n2024-03-31 02:30Z,1\n2024-03-31 02:31,2\n", "", 1, &["line 3", "some have a zone"]);
}

#[test]
fn rows_are_sorted_and_duplicate_times_reported() {
    let (table, printed) = convert("log.csv", "x,time\n30,3\n10,1\n20,2\n21,2\n", "");
    assert_eq!(table.numbers("x"), [10.0, 20.0, 21.0, 30.0]);
    assert!(printed.contains("sorted by `time`") && printed.contains("1 row with a duplicate time"), "{printed}");
}

/// The rows at which a lag has nothing to reach.
fn segment_starts(times: &[f64], options: &str) -> (Vec<usize>, Workspace) {
    let workspace = with_csv(&("time,x\n".to_owned() + &lines(0..times.len(), |row| format!("{},{row}", times[row]))));
    let lags = workspace.through(options, &[("lag", "")]).numbers("x[t-1]");
    ((0..lags.len()).filter(|&row| lags[row].is_nan()).collect(), workspace)
}

fn clock(rows: usize, mut step: impl FnMut(usize) -> f64) -> Vec<f64> {
    (0..rows).scan(0.0, |time, row| Some(*time + step(row)).inspect(|next| *time = *next)).collect()
}

#[test]
fn a_long_gap_or_a_restart_starts_a_segment_and_jitter_does_not() {
    let with_gap = clock(400, |row| if row == 300 { 50.0 } else { 1.0 });
    assert_eq!(segment_starts(&with_gap, "").0, [0, 300]);
    assert_eq!(segment_starts(&with_gap, "gap: 60").0, [0]);
    assert_eq!(segment_starts(&with_gap, "gap: never").0, [0]);
    let mut noise = Noise(5);
    assert_eq!(segment_starts(&clock(2000, |row| noise.uniform() * if row % 6 == 0 { 80.0 } else { 1.0 }), "").0, [0]);
    assert_eq!(segment_starts(&clock(400, |row| if row < 300 { 1.0 } else { 100.0 }), "").0, [0, 300]);
    assert_eq!(segment_starts(&[clock(200, |_| 1.0), clock(100, |_| 1.0)].concat(), "").0, [0, 200]);
}

#[test]
fn the_gap_is_saved_and_the_times_of_test_rows_do_not_move_it() {
    let saved = |late_step: f64| {
        let (_, workspace) = segment_starts(&clock(400, |row| if row < 280 { 2.0 } else { late_step }), "");
        workspace.read("out/n0.learned.json")
    };
    assert_eq!([saved(2.0), saved(9.0)], [r#"{"gap":21.0}"#; 2]);
}

#[test]
fn numbers_that_may_be_days_or_seconds_stay_numbers_and_the_choice_is_named() {
    let log = "timestamp,x\n45362.25,1\n45362.5,2\n";
    let (table, printed) = convert("log.csv", log, "");
    assert!(table.numbers("timestamp") == [45362.25, 45362.5] && printed.contains("--time-unit"), "{printed}");
    let (table, printed) = convert("log.csv", log, "--time-unit excel");
    assert_eq!(table.text("timestamp"), ["2024-03-11T06:00:00", "2024-03-11T12:00:00"]);
    assert!(![printed, convert("log.csv", log, "--time-unit plain").1].concat().contains("--time-unit"));
}
