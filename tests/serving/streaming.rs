//! What `stream` makes of awkward input.

use std::process::Stdio;

use serde_json::{Value as Json, json};

use super::{assert_agrees, frame, timed_log, with_lagged_run};

#[test]
fn a_bad_line_is_reported_and_costs_only_itself() {
    let workspace = with_lagged_run(&timed_log(300, 1), "");
    let clean = workspace.read("log.csv");
    let mut lines: Vec<Vec<u8>> = clean.lines().map(Vec::from).collect();
    let bad: [&[u8]; 5] = [b"50,oops,1,1,1,1,1", b"50,1,1", b"\xff\xfe\x1b[2J", b"47,1,1,1,1,1,1", &[b'7'; 3 << 20]];
    lines.splice(51..51, bad.into_iter().chain([&b""[..], b"# a comment", b",,,,,,"]).map(Vec::from));
    for lengths in [[usize::MAX], [999]] {
        let outcome = workspace.stream_in_pieces("stream out", lines.join(&b"\r\n"[..]), &lengths);
        assert_eq!((outcome.status, &outcome.stdout), (Some(0), &workspace.stream("stream out", &clean).succeeds()));
        let remarks: Vec<&str> = outcome.stderr.lines().collect();
        let expected = [
            "52: column `a`: `oops`",
            "53: it has 3 cells",
            "54: it has 1 cells",
            "55: it is earlier",
            "56: it is longer",
        ];
        assert!(
            remarks.len() == 5 && remarks.iter().zip(expected).all(|(said, words)| said.contains(words)),
            "{remarks:?}"
        );
    }
    let nothing = workspace.stream("stream out", "time,a,b,y\n1,x,x,x\n");
    assert!(nothing.status == Some(1) && nothing.stderr.contains("no line could be read"));
}

#[test]
fn json_lines_in_give_json_lines_out() {
    let log = timed_log(300, 1);
    let workspace = with_lagged_run(&log, "");
    let object = |row: usize| {
        let [time, a, b, y] = ["time", "a", "b", "y"].map(|name| log.column(name)[row]);
        json!({ "y": y, "b": b.to_string(), "extra": { "deep": [1] }, "a": a, "time": time }).to_string() + "\n"
    };
    let input = (0..300).map(object).collect::<String>() + "{\"time\": 300, \"a\": NaN, \"y\": 1}\n{\"time\": 3\n";
    let outcome = workspace.stream("stream out", &input);
    let answers: Vec<Json> = outcome.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let expected = workspace.own_predictions("linear", "all");
    assert_eq!(
        answers[2..300].iter().map(|it| it["predicted"].as_f64().unwrap()).collect::<Vec<_>>(),
        expected.numbers("predicted")
    );
    assert_eq!(
        (&answers[0]["predicted"], &answers[300]["status"], answers.len()),
        (&Json::Null, &json!("imputed"), 301)
    );
    assert!(outcome.stderr.contains("line 302: it is not one JSON object"), "{}", outcome.stderr);
    assert_agrees(&expected, &frame(&workspace.stream("stream out --format csv", &input).stdout), &["row"]);
    assert!(workspace.stream("stream out", "{\"time\":1,\"a\":1,\"y\":1}").stderr.contains("lacks the column `b`"));
}

#[test]
fn titles_separators_and_a_new_header_change_nothing() {
    let workspace = with_lagged_run(&timed_log(300, 1), "");
    let expected = workspace.stream("stream out", "time,a,b,y\n1,0.5,1,2\n2,1.5,2,1\n3,1,0.25,0\n4,2,1,1").succeeds();
    for input in [
        "\u{feff}time;a;b;y;\r\n1;0,5;1;2;\r\n2;1,5;2;1;\r\n3;1;0,25;0;\r\n4;2;1;1;\r\n",
        "Logger 7, a pump\n# time a b y\n1  0.5  1 2\n2 1.5 2 1\n3\t1 0.25 0\n4 2 1 1\n",
        "7231,NORTH,-5.0,36.1,-79.9\ntime,a,b,y\n1,0.5,1,2\n2,1.5,2,1\n3,1,0.25,0\n4,2,1,1\n",
        "time,a,b,y\n1,0.5,1,2\n2,1.5,2,1\ny,b,note,a,time\n0,0.25,\"x, y\",1,3\n1,1,,2,4\n",
    ] {
        assert_eq!(workspace.stream_in_pieces("stream out", input, &[5]).stdout, expected, "{input}");
    }
    assert_eq!(
        workspace.stream("stream out --names y,b,a,time", "2,1,0.5,1\n1,2,1.5,2\n0,0.25,1,3\n1,1,2,4\n").succeeds(),
        expected
    );
    assert!(workspace.stream("stream out", "2,1,0.5,1\n1,2,1.5,2\n").stderr.contains("it has `column_1`"));
    let changed = workspace.stream("stream out", "time,a,b,y\n1,0.5,1,2\ntime,a,c,y\n2,1,1,1\n");
    assert!(
        changed.status == Some(1)
            && changed.stdout.lines().count() == 2
            && changed.stderr.contains("lacks the column `b`")
    );
}

#[test]
fn a_clock_that_starts_again_starts_a_segment() {
    let workspace = with_lagged_run(&timed_log(300, 1), "");
    let input = [500, 501, 502, 0, 1, 2].map(|time| format!("{time},0.{time},1,1\n")).concat();
    let outcome = workspace.stream("stream out", format!("time,a,b,y\n{input}"));
    assert_eq!(frame(&outcome.stdout).text("status"), ["warming up", "warming up", "ok"].repeat(2));
    assert!(outcome.stderr.contains("starts again on line 5"));
}

#[test]
fn past_the_most_units_the_one_silent_for_longest_is_forgotten() {
    let workspace =
        with_lagged_run(&timed_log(600, 1).with("unit", (0..600).map(|row| f64::from(row / 300))), "unit: unit");
    let units = ["p", "p", "q", "q", "p", "=r", "p", "q"];
    let input: String = units.iter().zip(0..).map(|(unit, time)| format!("{unit},{time},0.{time},1,1\n")).collect();
    let outcome = workspace.stream("stream out --max-units 2", format!("unit,time,a,b,y\n{input}"));
    let found = frame(&outcome.stdout);
    assert_eq!(found.only(&[("status", "ok")]).numbers("row"), [4.0, 6.0]);
    assert!(found.text("unit")[5] == "'=r" && outcome.stderr.contains("--max-units"));
}

#[test]
fn it_ends_quietly_when_nothing_reads_it() {
    let workspace = with_lagged_run(&timed_log(20_000, 1), "");
    let mut command = workspace.command(&["stream", "out"]);
    let input = std::fs::File::open(workspace.path("log.csv")).unwrap();
    let mut child = command.stdin(input).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout = None;
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]));
}
