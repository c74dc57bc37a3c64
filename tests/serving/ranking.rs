//! `stream --rank`, on simulated streams.

use super::frame;
use crate::support::{Log, Noise, Workspace};

const ROWS: usize = 8000;
const RANK: &str = "stream --rank --target y --window 1000";

/// `a` drives `y` in the first half, and `d`, three rows late, in the second.
fn changing_log(seed: u64) -> Log {
    let (log, mut noise) = (super::timed_log(ROWS, seed), Noise(seed + 100));
    let driver = |row: usize| if row < ROWS / 2 { log.column("a")[row] } else { log.column("d")[row - 3] };
    let y: Vec<f64> = (0..ROWS).map(|row| driver(row) + 0.7 * noise.normal()).collect();
    log.with("y", y)
}

#[test]
fn the_ranking_follows_a_new_driver_within_one_window() {
    for seed in 0..10 {
        let told = frame(&Workspace::new().stream(RANK, changing_log(seed).csv()).succeeds());
        let leaders = told.only(&[("rank", "1")]);
        let rows = leaders.numbers("row");
        let switch = leaders.text("sensor").iter().position(|sensor| sensor != "a").unwrap();
        println!("seed {seed}: {} rows after the change", rows[switch] + 1.0 - 4000.0);
        assert!(rows[0] == 999.0 && (4000.0..5000.0).contains(&rows[switch]), "{rows:?}");
        assert!(leaders.text("sensor")[switch..].iter().all(|sensor| sensor == "d"));
        assert_eq!((&*leaders.text("delay")[switch], told.len()), ("3", 5 * leaders.len()));
    }
}

#[test]
fn it_does_not_depend_on_chunks_or_on_a_restart() {
    let (workspace, input) = (Workspace::new(), changing_log(1).csv());
    let whole = workspace.stream(RANK, &input).succeeds();
    assert_eq!(workspace.stream_in_pieces(RANK, &input, &[7, 3000, 150]).succeeds(), whole);
    let resumable = format!("{RANK} --checkpoint state");
    let start = workspace.stream(&resumable, input.split_inclusive('\n').take(4321).collect::<String>()).succeeds();
    assert_eq!(start + workspace.stream(&resumable, &input).stdout.split_once('\n').unwrap().1, whole);
}

#[test]
fn units_may_take_turns_and_a_short_stream_is_ranked_at_its_end() {
    // Steps from one unit to the next would show only `c`, which tells the units apart as the target's level does.
    let (units, level) = ([Log::driven(400, 1), Log::driven(400, 2)], |row: usize| (row % 2 * 1000) as f64);
    let merged = |name| (0..800).map(|row| units[row % 2].column(name)[row / 2]).collect::<Vec<_>>();
    let raised = |name| merged(name).into_iter().enumerate().map(|(row, value)| value + level(row));
    let log = Log::default().with("pump", (0..800).map(level)).with("a", merged("a")).with("b", merged("b"));
    let input = log.with("c", raised("c")).with("y", raised("y")).csv();
    let told = frame(&Workspace::new().stream(&format!("{RANK} --unit pump --ignore b"), &input).succeeds());
    assert_eq!((told.text("sensor"), told.numbers("row")), (&["a", "c"].map(String::from)[..], vec![799.0; 2]));
    Workspace::new().stream("stream --rank --target z", &input).fails(1, &["lacks the column `z`"]);
}
