//! The report and its figures, CSV and JSON, `init` and completions.

use std::process::Command;

use serde_json::Value as Json;

use crate::support::{Log, Noise, Workspace, repository};

const SELECT: &str = "select log.csv --target y --out out";
const SCRIPT: &str = "<script>alert(1)</script>";

fn report_of(log: &Log, command: &str) -> (Workspace, String) {
    let workspace = Workspace::with_log(log);
    workspace.sensift(command).succeeds();
    let report = workspace.read("out/report.html");
    (workspace, report)
}

#[track_caller]
fn between<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    let (_, rest) = text.split_once(start).unwrap_or_else(|| panic!("`{start}` is missing"));
    rest.split_once(end).unwrap().0
}

/// The CSV behind the link that saves `file`.
fn linked_csv(report: &str, file: &str) -> String {
    let encoded = between(report, &format!("download=\"{file}\" href=\"data:text/csv;charset=utf-8,"), "\"");
    percent_encoding::percent_decode_str(encoded).decode_utf8().unwrap().into()
}

fn figures(workspace: &Workspace) -> Vec<String> {
    let names =
        workspace.path("out").read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    names.filter(|name| name.ends_with(".svg")).map(|name| workspace.read(&format!("out/{name}"))).collect()
}

fn renamed(mut log: Log, names: &[(&str, &str)]) -> Log {
    for (old, new) in names {
        log.0.iter_mut().find(|(name, _)| name == old).unwrap().0 = (*new).into();
    }
    log
}

/// `y` follows the first two of `count` sensors with long names, half of them Chinese.
fn long_names(count: usize) -> Log {
    let name = |sensor: usize| match sensor % 2 {
        0 => format!("Plant_North/Line_4/COMPRESSOR_WWW/Discharge_Bearing_Temperature_Sensor_{sensor} (°C)"),
        _ => format!("一号锅炉主蒸汽出口温度传感器第{sensor}通道测量值（摄氏度）"),
    };
    let (driven, mut noise) = (Log::driven(1500, 1), Noise(2));
    let log = (0..count).fold(Log::default(), |log, sensor| log.with(&name(sensor), noise.series(1500, 0.7)));
    let copy = |log: Log, (name, old): (String, &str)| log.with(&name, driven.column(old).to_vec());
    [(name(0), "a"), (name(1), "b"), ("y".into(), "y")].into_iter().fold(log, copy)
}

#[test]
fn the_report_opens_with_the_answer_and_gives_each_dropped_sensor_its_reason() {
    let log = Log::driven(3000, 1);
    let mut noise = Noise(9);
    let echo: Vec<f64> = log.column("a").iter().map(|value| 0.2 * noise.normal() - value).collect();
    let (workspace, report) = report_of(&log.with("echo", echo).with("flat", [7.0; 3000]), SELECT);
    assert_eq!(between(&report, "<h1>", "</h1>"), "Keep 2 of 6 sensors to predict y");
    let answer = between(&report, "</h1>", "</div>");
    assert!(answer.contains(">a<") && answer.contains(">b<") && answer.contains("below always guessing the mean"));
    // The planted noise is 0.5.
    let (low, high) = between(answer, "95% interval ", ")").split_once(" to ").unwrap();
    assert!((0.4..0.52).contains(&low.parse::<f64>().unwrap()) && (0.48..0.6).contains(&high.parse::<f64>().unwrap()));

    // `a` has variance 1 / 0.51, which puts the correlation at -0.99.
    let dropped = linked_csv(&report, "dropped-sensors.csv");
    for line in ["\nflat,constant or empty,,,,\r", "\necho,near-copy of a (r = -0.9", "\nc,no signal found"] {
        assert!(dropped.contains(line), "{dropped}");
    }
    assert!(report.contains("validate and 600 test"));
    assert_eq!(report.matches("<svg").count(), figures(&workspace).len());
    assert!(figures(&workspace).iter().all(|svg| report.contains(svg.trim_end())));
    let manifest: Json = serde_json::from_str(&workspace.read("out/run.json")).unwrap();
    assert!(report.contains(manifest["inputs"][0]["fingerprint"].as_str().unwrap()));
}

#[test]
fn a_model_that_does_not_beat_the_baselines_is_the_headline() {
    let (_, report) = report_of(&Log::driven(2000, 1).with("y", Noise(77).series(2000, 0.0)), SELECT);
    assert!(between(&report, "<h1>", "</h1>").starts_with("No sensor helps"));
}

#[test]
fn a_spike_of_one_row_survives_thinning() {
    let log = Log::driven(40_000, 1);
    let mut y = log.column("y").to_vec();
    y[37_123] = 1000.0;
    let (workspace, _) = report_of(&log.with("y", y), SELECT);
    let figure = workspace.read("out/figure-actual-against-predicted.svg");
    // The axis of the upper chart reaches only as far as what is drawn.
    assert!(between(&figure, "<g transform=\"translate", "<g transform=\"translate").contains(">1000<"));
    assert!(figure.len() < 40_000, "{}", figure.len());
}

#[test]
fn hostile_names_stay_text_in_the_page_the_figures_and_the_csv() {
    let names = [("a", SCRIPT), ("b", "=1+1"), ("c", "\" onload=\"x\u{1}"), ("y", "@</title><img>")];
    let log = renamed(Log::driven(600, 1), &names);
    let (workspace, report) = report_of(&log, "select log.csv --target @</title><img> --out out");
    let escaped = "&lt;script&gt;alert(1)&lt;/script&gt;";
    assert!(report.contains(escaped) && workspace.read("out/figure-weights.svg").contains(escaped));
    for text in figures(&workspace).iter().chain([&report]) {
        assert!(["<script", "<img", "\" onload", "\u{1}"].iter().all(|markup| !text.contains(markup)));
    }
    workspace.sensift("export out ranking --out tables").succeeds();
    for csv in [workspace.read("tables/ranking.csv"), linked_csv(&report, "kept-sensors.csv")] {
        assert!(csv.contains(",'=1+1,") && csv.contains(&format!(",{SCRIPT},")) && !csv.contains(",="), "{csv}");
    }
}

#[test]
fn export_keeps_numbers_whole_guards_the_header_and_overwrites_nothing() {
    let workspace = Workspace::new();
    workspace.write("log.csv", "=1+1,温度,note\n-0.1234567890123,2.5,-cmd\n,3.5,\"a, b\"\n");
    let yaml = "nodes: { log: { op: read, with: { path: log.csv, time: none, text: note } } }\noutputs: { log: log }";
    workspace.run(yaml).succeeds();
    workspace.sensift("export out").fails(2, &["log.csv exists already"]);
    workspace.sensift("export out --out tables").succeeds();
    let expected = "\u{feff}'=1+1,温度,note\r\n-0.1234567890123,2.5,'-cmd\r\n,3.5,\"a, b\"\r\n";
    assert_eq!(workspace.read("tables/log.csv"), expected);
    workspace.sensift("export out logg").fails(2, &["did you mean `log`?"]);
}

#[test]
fn a_new_run_replaces_its_figures_but_never_the_users_files() {
    let (workspace, _) = report_of(&Log::driven(600, 1), SELECT);
    workspace.sensift("rank log.csv --target y --out out").succeeds();
    assert!(!workspace.path("out/figure-residuals.svg").exists() && workspace.path("out/figure-weights.svg").exists());
    let report = workspace.write("out/figure-residuals.svg", "mine").read("out/report.html");
    workspace.sensift(SELECT).fails(1, &["figure-residuals.svg is not a run's file"]);
    assert_eq!(
        (workspace.read("out/figure-residuals.svg"), workspace.read("out/report.html")),
        ("mine".into(), report)
    );
}

#[test]
fn any_pipeline_gets_a_report_with_no_broken_number() {
    let model = "model: { op: train, from: parts, with: { model: linear } }
  fitted: { op: predict, from: { data: parts, model: model } }
  scores: { op: evaluate, from: fitted }
outputs: { guesses: fitted, scores: scores }";
    let [no_test, one_test] =
        ["0", "0.01"].map(|test| format!("parts: {{ op: split, from: log, with: {{ test: {test} }} }}\n  {model}"));
    let scaled = |factor: f64| {
        let log = Log::driven(100, 1);
        log.clone().with("y", log.column("y").iter().map(|y| y * factor))
    };
    let cases = [
        (Log::driven(1, 1), "\noutputs: { log: log }", "The pipeline ran"),
        (Log::driven(100, 1), "", "The pipeline ran"),
        (Log::driven(100, 1), &no_test, "on the validation rows"),
        (Log::driven(100, 1), &one_test, "on the test rows"),
        (scaled(1e30), &one_test, "on the test rows"),
        (scaled(1e-30), &no_test, "on the validation rows"),
    ];
    for (log, rest, expected) in cases {
        let workspace = Workspace::with_log(&log);
        workspace
            .run(&format!("nodes:\n  log: {{ op: read, with: {{ path: log.csv, target: y, time: none }} }}\n  {rest}"))
            .succeeds();
        let report = workspace.read("out/report.html");
        assert!(report.contains(expected), "{rest}");
        assert!(["NaN", "\"inf", " inf ", "could not be made"].iter().all(|fault| !report.contains(fault)), "{rest}");
    }
}

#[test]
fn the_report_tells_cached_nodes_from_computed_ones() {
    let (workspace, first) = report_of(&Log::driven(600, 1), SELECT);
    workspace.sensift(SELECT).succeeds();
    let again = workspace.read("out/report.html");
    assert!(!first.contains(">cached<") && again.contains(">cached<"));
    assert_eq!(between(&first, "<h1>", "id=\"data\""), between(&again, "<h1>", "id=\"data\""));
}

#[test]
fn json_is_all_that_a_script_gets() {
    let workspace = Workspace::with_log(&Log::driven(2000, 1));
    let summary: Json = serde_json::from_str(&workspace.sensift(&format!("{SELECT} --json")).succeeds()).unwrap();
    let answer = &summary["answers"][0];
    assert_eq!((&answer["sensors"], &answer["verdict"]), (&serde_json::json!(["a", "b"]), &"beats_baselines".into()));
    assert!((answer["score"]["error"].as_f64().unwrap() - 0.5).abs() < 0.06);
    assert_eq!((&summary["folder"], &summary["tables"]["ranking"][0]["sensor"]), (&"out".into(), &"a".into()));
    let health: Json = serde_json::from_str(&workspace.sensift("inspect log.csv --json").succeeds()).unwrap();
    assert_eq!(health["tables"]["health"][5]["column"], "y");
}

/// The names of the files in pipelines/.
fn templates() -> Vec<String> {
    let files = repository().join("pipelines").read_dir().unwrap();
    files.map(|file| file.unwrap().path().file_stem().unwrap().to_str().unwrap().to_owned()).collect()
}

#[test]
fn init_writes_any_shipped_pipeline_and_overwrites_nothing() {
    let workspace = Workspace::new();
    for name in templates() {
        workspace.call(&["init", &name]).succeeds();
        let shipped = std::fs::read_to_string(repository().join(format!("pipelines/{name}.yaml"))).unwrap();
        let written = workspace.read(&format!("{name}.yaml"));
        assert!(shipped.ends_with(&written) && !written.contains("../schemas"));
        workspace.sensift(&format!("check {name}.yaml")).succeeds();
    }
    workspace.write("microsensor.yaml", "mine").sensift("init").fails(2, &["microsensor.yaml exists already"]);
    assert_eq!(workspace.read("microsensor.yaml"), "mine");
    workspace.sensift("init fleet").fails(2, &["fleet-rul"]);
}

#[test]
#[cfg(target_os = "linux")]
fn bash_completes_commands_flags_and_templates() {
    let workspace = Workspace::new();
    workspace.write("completions", workspace.sensift("completions bash").succeeds());
    for (words, expected) in [("sel", "select"), ("select --max-s", "--max-sensors"), ("init fle", "fleet-rul")] {
        let (count, last) = (words.split(' ').count(), words.rsplit(' ').next().unwrap());
        let script = format!(
            "source completions; COMP_WORDS=(sensift {words}); COMP_CWORD={count}; _sensift sensift {last} x; echo $COMPREPLY"
        );
        let output = Command::new("bash").args(["-c", &script]).current_dir(workspace.path("")).output().unwrap();
        assert_eq!(String::from_utf8(output.stdout).unwrap().trim(), expected);
    }
}

/// Opens a file of the workspace, and returns its DOM and what it wrote to the console.
fn in_chromium(workspace: &Workspace, file: &str) -> (String, Vec<String>) {
    let is_root = Command::new("id").arg("-u").output().unwrap().stdout == b"0\n";
    let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                 --disable-component-update --disable-sync --window-size=1280,800 --enable-logging=stderr --dump-dom";
    let profile = tempfile::tempdir().unwrap();
    let output = Command::new("chromium")
        .args(flags.split(' ').chain(is_root.then_some("--no-sandbox")))
        .arg(format!("--user-data-dir={}", profile.path().display()))
        .arg(workspace.path(file))
        .output()
        .expect("chromium is on PATH");
    let log = String::from_utf8_lossy(&output.stderr);
    (
        String::from_utf8(output.stdout).unwrap(),
        log.lines().filter(|line| line.contains(":CONSOLE")).map(String::from).collect(),
    )
}

/// The copy that is measured lacks the page's policy, so that a request would be made and seen rather than blocked.
#[track_caller]
fn assert_well_laid_out(workspace: &Workspace, name: &str) {
    let report = workspace.read("out/report.html").replace("Content-Security-Policy", "none");
    assert!(!report.contains("could not be made"), "{name}");
    let probe = format!("<script>{}</script></body>", include_str!("support/layout.js"));
    let (_, console) = in_chromium(workspace.write("probed.html", report.replace("</body>", &probe)), "probed.html");
    assert!(console.len() == 1 && console[0].contains("faults: []"), "{name}: {console:?}");
}

#[test]
#[ignore = "needs Chromium"]
fn a_browser_shows_long_and_hostile_names_with_no_error_request_or_overlap() {
    for count in [3, 300] {
        let mut log = long_names(count);
        log.0[2].0 = SCRIPT.into();
        let (workspace, _) = report_of(&log, &format!("{SELECT} --method sift,eventtracker --resamples 2"));
        let (page, console) = in_chromium(&workspace, "out/report.html");
        assert!(page.contains("<h1>Keep") && !page.contains("<script") && console.is_empty(), "{console:?}");
        let (figure, _) = in_chromium(&workspace, "out/figure-weights.svg");
        assert!(figure.contains("一号锅炉") && !figure.contains("parsererror"));
        assert_well_laid_out(&workspace, &format!("{count} sensors"));
    }
}

#[test]
#[ignore = "needs Chromium"]
fn a_browser_lays_out_the_report_of_every_shipped_pipeline() {
    for name in templates() {
        let workspace = Workspace::new();
        workspace.call(&["init", &name, "--out", "p.yaml"]).succeeds();
        let fewer_rows = if workspace.read("p.yaml").contains("\n  rows:") { "--set rows=3000" } else { "" };
        workspace.sensift(&format!("run p.yaml --out out {fewer_rows}")).succeeds();
        assert_well_laid_out(&workspace, &name);
    }
}
