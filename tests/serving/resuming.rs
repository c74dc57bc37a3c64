//! Checkpoints.

use super::{timed_log, with_lagged_run};

const STREAM: &str = "stream out --checkpoint state --checkpoint-every 1000000";

#[test]
#[cfg(unix)]
fn ctrl_c_saves_the_state_and_the_rest_follows_whether_or_not_earlier_rows_come_again() {
    // Three rows share each time, and the stream stops between two of them.
    let workspace = with_lagged_run(&timed_log(300, 1).with("time", (0..300).map(|row| f64::from(row / 3))), "");
    let input = workspace.read("log.csv");
    let (lines, whole): (Vec<&str>, _) =
        (input.split_inclusive('\n').collect(), workspace.stream("stream out", &input).succeeds());
    for (stop, again) in [(101, 1), (101, 61), (100, 100)] {
        let mut first = workspace.start(STREAM);
        first.send(&lines[..stop].concat());
        let written = first.receive(stop);
        assert_eq!(first.interrupt().status, Some(130));
        let rest = workspace.stream(STREAM, lines[0].to_owned() + &lines[again..].concat()).stdout;
        assert!(written + rest.split_once('\n').unwrap().1 == whole, "{stop} {again}");
        std::fs::remove_file(workspace.path("state")).unwrap();
    }
}

#[test]
fn with_no_time_rows_are_counted() {
    let workspace = with_lagged_run(&timed_log(300, 1), "time: none, ignore: time");
    let input = workspace.read("log.csv");
    let start = workspace.stream(STREAM, input.split_inclusive('\n').take(120).collect::<String>()).succeeds();
    let rest = workspace.stream(STREAM, &input).stdout;
    assert_eq!(start + rest.split_once('\n').unwrap().1, workspace.stream("stream out", &input).succeeds());
}

#[test]
fn a_file_that_is_not_this_streams_checkpoint_is_refused_untouched() {
    let workspace = with_lagged_run(&timed_log(300, 1), "");
    let input = workspace.read("log.csv");
    workspace.stream("stream out --checkpoint log.csv", &input).fails(2, &["not a checkpoint"]);
    assert_eq!(workspace.read("log.csv"), input);
    workspace.stream("stream out --checkpoint log.csv/state", &input).fails(2, &["log.csv/state"]);

    workspace.stream(STREAM, &input).succeeds();
    let mut state = std::fs::read(workspace.path("state")).unwrap();
    workspace.stream(&format!("{STREAM} --model last_value"), &input).fails(2, &["another model"]);
    workspace.stream(&format!("{STREAM} --time none"), &input).fails(1, &["known by row, time"]);
    assert_eq!(std::fs::read(workspace.path("state")).unwrap(), state);
    state.pop();
    workspace.write("state", state).stream(STREAM, &input).fails(2, &["damaged"]);
}
