//! `pivot`, `resample` and `align`.

use super::{frame, with_csv};
use crate::support::{Log, Outcome, Workspace};

const LONG: &str = "time,site,kind,value\n2,a,t,21\n1,a,t,20\n1,a,p,5\n1,b,t,30\n3,b,t,31\n";

fn step(workspace: &Workspace, op: &str, with: &str) -> Outcome {
    workspace.run(&format!(
        "nodes:\n  log: {{ op: read, with: {{ path: log.csv }} }}\n  it: {{ op: {op}, from: log, with: {{ {with} }} }}"
    ))
}

#[test]
fn pivot_makes_a_sensor_of_each_series() {
    let wide = frame(&[
        ("time", &["1.0", "2.0", "3.0"]),
        ("a_p", &["5.0", "", ""]),
        ("a_t", &["20.0", "21.0", ""]),
        ("b_t", &["30.0", "", "31.0"]),
    ]);
    assert_eq!(with_csv(LONG).through("", &[("pivot", "")]), wide);
    let by_site = frame(&[
        ("site", &["a", "a", "b", "b"]),
        ("time", &["1.0", "2.0", "1.0", "3.0"]),
        ("p", &["5.0", "", "", ""]),
        ("t", &["20.0", "21.0", "30.0", "31.0"]),
    ]);
    assert_eq!(with_csv(LONG).through("unit: site", &[("pivot", "names: kind")]), by_site);
}

#[test]
fn pivot_does_not_mix_readings_unasked() {
    step(&with_csv(LONG), "pivot", "names: kind").fails(1, &["`t` has different readings at 1", "duplicates"]);
    step(&with_csv(LONG), "pivot", "target: a_tt").fails(1, &["did you mean `a_t`"]);
    assert_eq!(
        with_csv(LONG).through("", &[("pivot", "names: kind, duplicates: mean")]).numbers("t"),
        [25.0, 21.0, 31.0]
    );
}

#[test]
fn pivot_gathers_a_time_from_every_unit_and_drops_readings_with_none() {
    let log = with_csv("time,site,kind,value\n2,a,t,1\n,a,t,99\n3,a,t,5\n1,b,t,7\n2,b,t,2\n2,c,t,9\n,c,t,99\n");
    let pivoted = |with: &str| log.through("time: time, unit: site", &[("pivot", with)]);
    let wide = frame(&[
        ("time", &["1.0", "2.0", "3.0"]),
        ("a", &["", "1.0", "5.0"]),
        ("b", &["7.0", "2.0", ""]),
        ("c", &["", "9.0", ""]),
    ]);
    assert_eq!(pivoted("names: site"), wide);
    for (duplicates, expected) in [("mean", [7.0, 4.0, 5.0]), ("last", [7.0, 9.0, 5.0])] {
        let table = log.through("time: time", &[("pivot", &format!("names: kind, duplicates: {duplicates}"))]);
        assert_eq!(table.numbers("t"), expected);
    }
}

#[test]
fn select_pivots_on_request() {
    let log = Log::driven(300, 1);
    let readings = log.0.iter().flat_map(|(name, values)| {
        values.iter().enumerate().map(move |(row, value)| format!("{row},{name},{value}\n"))
    });
    let workspace = with_csv(&("time,tag,value\n".to_owned() + &readings.collect::<String>()));
    workspace.sensift("rank log.csv --target value").fails(2, &["--pivot", "`tag`"]);
    workspace.sensift("rank log.csv --pivot tag --target y --out out").succeeds();
    assert_eq!(workspace.table("ranking").text("sensor")[..2], ["a", "b"]);
}

#[test]
fn resample_sums_up_the_step_that_ends_at_each_time() {
    let rows = [("00:01", "1"), ("00:02", "3"), ("00:03", "10"), ("00:04", ""), ("00:07", "7"), ("59:00", "4")];
    let text = "when,x\n".to_owned() + &rows.map(|(clock, x)| format!("2024-01-31 10:{clock},{x}\n")).concat();
    let table = with_csv(&text).through("", &[("resample", "every: 2s"), ("lag", "")]);
    let clocks: Vec<&str> = table.text("when").iter().map(|time| &time[14..]).collect();
    assert_eq!(clocks, ["00:02", "00:04", "00:06", "00:08", "59:00"]);
    assert_eq!(table.text("x"), ["2.0", "10.0", "", "7.0", "4.0"]);
    assert_eq!(table.text("x[t-1]"), ["", "2.0", "10.0", "", ""]);
    for (method, first) in [("min", 1.0), ("max", 10.0), ("sum", 21.0), ("median", 5.0), ("last", 7.0)] {
        assert_eq!(
            with_csv(&text).through("", &[("resample", &format!("every: 1min, method: {method}"))]).numbers("x"),
            [first, 4.0]
        );
    }
}

#[test]
fn resample_keeps_tenths_in_their_steps_and_refuses_an_enormous_grid() {
    let workspace = with_csv("t,x\n0.1,1\n0.2,2\n0.3,3\n0.4,4\n0.5,5\n0.6,6\n0.7,7\n0.8,8\n0.9,9\n1.0,10\n1.1,11\n");
    assert_eq!(workspace.through("", &[("resample", "every: 0.1")]), workspace.through("", &[]));
    step(&workspace, "resample", "every: 1e-12").fails(1, &["a grid of", "limit"]);
    step(&workspace, "resample", "every: 1s").fails(1, &["plain numbers"]);
}

fn align(fast: &str, slow: &str, read: &str, with: &str) -> (Outcome, Workspace) {
    let workspace = with_csv(fast);
    let outcome = workspace.write("slow.csv", slow).run(&format!(
        "nodes:\n  log: {{ op: read, with: {{ path: log.csv, {read} }} }}\n  slow: {{ op: read, with: {{ path: slow.csv, {read} }} }}\n  \
         it: {{ op: align, from: {{ other: slow, data: log }}, with: {{ {with} }} }}\noutputs: {{ it: it }}"
    ));
    (outcome, workspace)
}

#[test]
fn align_takes_the_latest_reading_and_never_a_later_or_stale_one() {
    let (outcome, workspace) =
        align("time,x\n1,0\n2,0\n3,0\n4,0\n5,0\n9,0\n", "time,x\n2,20\n3.5,\n4.1,41\n", "", "tolerance: 3");
    outcome.succeeds();
    assert_eq!(workspace.table("it").text("x_other"), ["", "20.0", "20.0", "20.0", "41.0", ""]);
}

#[test]
fn align_matches_units_by_name_and_refuses_unlike_clocks() {
    let (outcome, workspace) = align("id,time,x\na,5,0\nb,5,0\nc,5,0\n", "id,time,y\nc,1,3\nb,2,2\n", "unit: id", "");
    assert!(outcome.succeeds().contains("lacks 1 unit"));
    assert_eq!(workspace.table("it").text("y"), ["", "2.0", "3.0"]);
    align("time,x\n2024-01-31 10:00,1\n", "time,y\n2024-01-31 10:00Z,1\n", "", "").0.fails(1, &["no zone", "timezone"]);
}
