//! ADF, Granger and Response Relation. `scripts/bench agreement` compares them with statsmodels on generated series.

use crate::support::{Frame, Log, Noise, Workspace, shared_data};

const RANK: &str = "rank log.csv --unit unit --time cycle --method response_relation --out out";

/// Four units of 150 rows, in which `lead` moves `follow`, a random walk, one row later.
fn fleet() -> Log {
    let (mut noise, mut level) = (Noise(1), 0.0);
    let lead = noise.series(600, 0.3);
    let follow: Vec<f64> = (0..600_usize)
        .map(|row| {
            level += lead[row.saturating_sub(1)] + 0.5 * noise.normal();
            level
        })
        .collect();
    let keys = Log::default()
        .with("unit", (0..600).map(|row| f64::from(row / 150)))
        .with("cycle", (0..600).map(|row| f64::from(row % 150)));
    keys.with("lead", lead).with("follow", follow).with("other", noise.series(600, 0.5))
}

#[test]
fn the_leader_ranks_first_and_only_the_walk_is_differenced() {
    let workspace = Workspace::with_log(&fleet());
    workspace.sensift(RANK).succeeds();
    assert_eq!(workspace.table("ranking").text("sensor")[0], "lead");
    let chosen = workspace.table("stationarity").only(&[("chosen", "true"), ("unit", "2")]);
    assert_eq!(
        (chosen.text("sensor").join(" "), chosen.numbers("order")),
        ("follow lead other".into(), vec![1.0, 0.0, 0.0])
    );
    // Each unit loses a row to the difference, one to the lag and one to its intercept.
    assert_eq!(
        workspace.table("granger").only(&[("cause", "lead"), ("effect", "follow"), ("lag", "1")]).numbers("df"),
        [4.0 * 147.0 - 2.0]
    );
}

#[test]
fn degenerate_sensors_are_named_and_leave_the_other_tests_as_they_were() {
    let (log, lead) = (fleet(), fleet().column("lead").to_vec());
    let awkward = (log.clone().with("stuck", [4.2; 600]).with("ramp", (0..600).map(|row| 0.1 * f64::from(row))))
        .with("triple", lead.iter().map(|value| 3.0 * value))
        .with("late", (0..600_usize).map(|row| lead[row.saturating_sub(2)]))
        .with("fitful", (0..600).map(|row| if row < 300 { 7.0 } else { lead[599 - row] }))
        .with("blank", (0..600).map(|row| if row == 77 { f64::NAN } else { lead[(row * 7) % 600] }));
    let [plain, full] = [log, awkward].map(|log| {
        let workspace = Workspace::with_log(&log);
        let yaml = "
nodes:
  log: { op: read, with: { path: log.csv, unit: unit, time: cycle } }
  weights: { op: response_relation, from: log }
outputs: { stationarity: weights.stationarity, granger: weights.granger }";
        workspace.run(yaml).succeeds();
        (workspace.table("stationarity"), workspace.table("granger"))
    });
    let pair = |tests: &Frame, cause, effect| tests.only(&[("cause", cause), ("effect", effect)]);
    let [before, after] = [&plain.1, &full.1].map(|tests| pair(tests, "lead", "follow").numbers("f"));
    assert!(before.len() == 5 && before.iter().zip(after).all(|(before, after)| (before / after - 1.0).abs() < 1e-9));
    let skips = |sensor| full.0.only(&[("sensor", sensor), ("order", "0")]).text("skipped").join(",");
    assert_eq!(
        [skips("stuck"), skips("fitful"), skips("blank")],
        ["constant,constant,constant,constant", "constant,constant,,", ",,,"]
    );
    assert!(skips("ramp").starts_with("a perfect ramp"));
    assert!(pair(&full.1, "triple", "lead").text("skipped")[0].contains("copy or multiple"));
    assert!(pair(&full.1, "lead", "late").text("skipped")[1].contains("predicted exactly"));
    assert!(
        ["fitful", "blank"].iter().all(|cause| pair(&full.1, cause, "lead").numbers("f").iter().all(|f| f.is_finite()))
    );
}

#[test]
fn a_series_too_short_says_how_many_rows_it_needs() {
    Workspace::with_log(&fleet().slice(0..15))
        .sensift(RANK)
        .fails(1, &["5 lags need a series of at least 17 training rows"]);
    Workspace::with_log(&fleet().slice(0..3)).sensift(RANK).fails(1, &["needs 4 training rows"]);
}

#[test]
#[ignore = "needs ../shared/data"]
fn fd001_gives_the_known_answers() {
    let text = std::fs::read_to_string(shared_data("cmapss/train_FD001.txt")).unwrap();
    let names = ["unit", "cycle", "setting1", "setting2", "setting3"]
        .map(String::from)
        .into_iter()
        .chain((1..=21).map(|sensor| format!("s{sensor}")));
    let column =
        |position: usize| text.lines().map(|line| line.split(' ').nth(position).unwrap().parse().unwrap()).collect();
    let log = Log(names.enumerate().map(|(position, name)| (name, column(position))).collect());
    let is_close = |found: f64, expected: f64, within: f64| {
        assert!((found - expected).abs() < within, "{found} is not {expected}")
    };

    let workspace = Workspace::with_log(&log);
    workspace.sensift(RANK).succeeds();
    let s4 = workspace.table("stationarity").only(&[("sensor", "s4"), ("unit", "1")]);
    assert_eq!((s4.numbers("lags"), s4.numbers("rows")[0]), (vec![6.0, 5.0], 185.0));
    is_close(s4.numbers("statistic")[0], 0.7260468148, 1e-6);
    is_close(s4.numbers("p_value")[0], 0.9903435985, 1e-6);
    is_close(s4.numbers("statistic")[1], -9.4803563778, 1e-6);
    let ranking = workspace.table("ranking");
    assert_eq!((ranking.text("sensor")[..8].join(" "), ranking.len()), ("s14 s9 s6 s4 s8 s13 s11 setting2".into(), 17));
    ranking
        .numbers("weight")
        .into_iter()
        .zip([174.66, 144.34, 114.61, 83.90, 61.46, 61.42, 52.96, 35.83])
        .for_each(|(found, expected)| is_close(found, expected, 0.005));

    let tests = Workspace::with_log(&log.slice(0..192))
        .through("time: cycle, sensors: [s4, s11]", &[("granger", "")])
        .only(&[("cause", "s11")]);
    assert_eq!((tests.numbers("df")[0], tests.numbers("df")[2]), (188.0, 182.0));
    is_close(tests.numbers("f")[0], 70.6728724964, 1e-6);
    is_close(tests.numbers("f")[2], 10.7746663344, 1e-6);
}
