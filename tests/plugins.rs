//! Other programs, Python's models and the plug-in in Rust. Shell scripts stand in for programs that misbehave.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::support::{Frame, Log, Outcome, Workspace, repository, signal};

const RUN: &str = "run pipeline.yaml --out out --allow-external";

/// A workspace whose pipeline passes a log through `step.sh`.
fn with_script(script: &str, options: &str) -> Workspace {
    let workspace = Workspace::with_log(&Log::driven(20_000, 1));
    let yaml = format!(
        "nodes:
  log: {{ op: read, with: {{ path: log.csv, target: y }} }}
  step: {{ op: external, from: log, with: {{ command: [sh, step.sh], {options} }} }}
  after: {{ op: impute, from: step }}
outputs: {{ data: after }}"
    );
    workspace.write("step.sh", script).write("pipeline.yaml", yaml);
    workspace
}

/// A script that ignores its input and answers with `log`.
fn answering(workspace: &Workspace, log: &Log) {
    let column = |values: &Vec<f64>| sensift_runtime::numbers(values.clone());
    let batch =
        arrow::array::RecordBatch::try_from_iter(log.0.iter().map(|(name, values)| (name, column(values)))).unwrap();
    let mut writer = arrow::ipc::writer::StreamWriter::try_new(Vec::new(), &batch.schema()).unwrap();
    writer.write(&batch).unwrap();
    workspace
        .write("answer.arrows", writer.into_inner().unwrap())
        .write("step.sh", "echo my note >&2; cat answer.arrows");
}

fn eventually(holds: impl Fn() -> bool) -> bool {
    let began = Instant::now();
    while !holds() && began.elapsed() < Duration::from_secs(60) {
        std::thread::sleep(Duration::from_millis(20));
    }
    holds()
}

/// Whether the process whose id is in the file `pid` is gone, or only waits to be reaped.
fn has_ended(workspace: &Workspace) -> bool {
    let script = "kill -0 $0 2>/dev/null && ! grep -qs ') Z' /proc/$0/stat";
    !Command::new("sh").args(["-c", script, workspace.read("pid").trim()]).status().unwrap().success()
}

/// It hangs in a process of its own.
const HANGS: &str = "echo thinking >&2; sleep 600 & echo $! > new; mv new pid; wait";

#[test]
fn nothing_starts_without_the_flag_and_check_and_graph_start_nothing() {
    let workspace = with_script("touch started; cat", "");
    // A damaged row would fail the run with status 1, if it were read.
    workspace.write("log.csv", Log::driven(20_000, 1).csv() + "1,2,3,4,5,6,7,8,9\n1,2,3,4,5,6\n");
    workspace.sensift("run pipeline.yaml --out out").fails(2, &["node `step`: sh step.sh", "--allow-external"]);
    assert!(
        workspace.sensift("check pipeline.yaml").succeeds().contains("--allow-external:\n  node `step`: sh step.sh")
    );
    workspace.sensift("graph pipeline.yaml").succeeds();
    assert!(!workspace.path("started").exists() && !workspace.path("out").exists());
    workspace
        .sensift("select log.csv --target y --model xgboost")
        .fails(2, &["python3 (for xgboost", "--allow-external"]);
}

#[test]
fn arguments_reach_the_program_as_written_in_the_pipelines_folder() {
    let workspace = with_script("", "");
    let yaml = workspace
        .read("pipeline.yaml")
        .replace("log.csv", "../log.csv")
        .replace("step.sh", "step.sh, '$(touch x); *', 5");
    workspace.write("sub/p.yaml", yaml).write("sub/step.sh", "printf '%s|' \"$@\" > arguments; cat");
    workspace.sensift("run sub/p.yaml --out out --allow-external").succeeds();
    assert_eq!(workspace.read("sub/arguments"), "$(touch x); *|5|");
    assert_eq!(workspace.table("data").numbers("c"), Log::driven(20_000, 1).column("c"));
    workspace.sensift("run out/pipeline.yaml --out again --allow-external").succeeds();
}

#[test]
fn an_edit_to_anything_that_the_program_reads_is_never_hidden_by_the_cache() {
    let workspace = with_script("", "");
    for value in [1.0, 2.0] {
        answering(&workspace, &Log::default().with("new", vec![value; 20_000]).with("a", vec![-value; 20_000]));
        assert!(workspace.sensift(RUN).succeeds().contains("New sensors from `sh step.sh`: `new`."));
        let data = workspace.table("data");
        assert_eq!(
            (data.numbers("new")[7], data.numbers("a")[7], data.has("b"), data.has("y")),
            (value, -value, false, true)
        );
    }
    assert_eq!(workspace.read("out/run.json").matches("\"cached\": true").count(), 1);
}

#[test]
fn a_program_that_fails_is_named_with_its_stderr() {
    for (script, mentions) in [
        ("echo no licence >&2; exit 3", ["node `step`", "exit status: 3", "| no licence"]),
        ("cat; echo too late >&2; exit 4", ["node `step`", "exit status: 4", "| too late"]),
        ("head -c 100000; kill -9 $$", ["`sh` failed", "SIGKILL", "nothing to stderr"]),
        ("head -c 100000", ["`sh`", "broken Arrow IPC stream", "nothing to stderr"]),
        ("echo hello; cat", ["\"hello\\n", "messages belong on stderr", "node `step`"]),
        ("true", ["wrote nothing to stdout", "Arrow IPC", "node `step`"]),
        (
            "yes chatter | head -c 50000000 >&2; echo last words >&2; exit 1",
            ["The end of its stderr", "| chatter", "| last words"],
        ),
    ] {
        assert!(with_script(script, "").sensift(RUN).fails(1, &mentions).len() < 10_000);
    }
    let workspace = with_script("yes chatter | head -c 50000000 >&2; cat", "");
    workspace.sensift(RUN).succeeds();
    workspace.write("pipeline.yaml", workspace.read("pipeline.yaml").replace("[sh,", "[no-such-program,"));
    workspace.sensift(RUN).fails(1, &["cannot start `no-such-program`"]);
}

#[test]
fn an_answer_of_the_wrong_shape_is_refused() {
    let workspace = with_script("", "");
    for (log, mention) in [
        (Log::driven(19_999, 1), "returned 19999 rows for the 20000"),
        (Log::driven(20_001, 1), "more than the 20000 rows"),
        (Log::driven(20_000, 1).with("row", (0..20_000).rev().map(f64::from)), "changed the order of the rows"),
    ] {
        answering(&workspace, &log);
        workspace.sensift(RUN).fails(1, &[mention, "| my note"]);
    }
}

#[test]
fn a_program_that_hangs_is_killed_with_its_children() {
    let workspace = with_script(HANGS, "timeout: 2");
    workspace.sensift(RUN).fails(1, &["did not finish within 2 s", "`timeout`", "| thinking"]);
    assert!(eventually(|| has_ended(&workspace)));
}

#[test]
fn ctrl_c_leaves_no_program_behind() {
    let workspace = with_script(HANGS, "");
    let run = workspace.command(&RUN.split(' ').collect::<Vec<_>>()).stderr(Stdio::piped()).spawn().unwrap();
    assert!(eventually(|| workspace.path("pid").exists()) && !has_ended(&workspace));
    signal(&run, "INT");
    assert_eq!(run.wait_with_output().unwrap().status.code(), Some(130));
    assert!(eventually(|| has_ended(&workspace)));
}

/// A pipeline that fits `model` to the target `y` of `log.csv`.
fn training(model: &str) -> String {
    format!(
        "nodes:
  log: {{ op: read, with: {{ path: log.csv, target: y }} }}
  parts: {{ op: split, from: log }}
  model: {{ op: train, from: parts, with: {{ model: {model} }} }}
  fitted: {{ op: predict, from: {{ data: parts, model: model }} }}
  scores: {{ op: evaluate, from: fitted }}
outputs: {{ predictions: fitted, metrics: scores }}"
    )
}

#[test]
#[ignore = "needs the packages of benches/requirements.txt"]
fn scikit_learn_agrees_with_the_models_that_are_built_in() {
    let log = Log::driven(1000, 2);
    let classes = log.clone().with("y", log.column("y").iter().map(|y| (y / 3.0).round().clamp(-1.0, 1.0)));
    for (log, ours, theirs, column, tolerance) in [
        (&log, "linear", "LinearRegression", "predicted", 1e-9),
        (&log, "linear", "LinearRegression, scale: true", "upper", 1e-9),
        (&classes, "{ logistic: { c: 1 } }", "LogisticRegression, scale: true", "probability_1", 0.01),
    ] {
        let workspace = Workspace::with_log(log);
        let models = format!("[{ours}, {{ python: {{ name: theirs, estimator: sklearn.linear_model.{theirs} }} }}]");
        let task = if column.starts_with("probability") { "target: y, task: classify" } else { "target: y" };
        workspace.write("pipeline.yaml", training(&models).replace("target: y", task)).sensift(RUN).succeeds();
        let rows = workspace.table("predictions").only(&[("selector", "all")]);
        let [ours, theirs] =
            [false, true].map(|side| rows.keep("model", |name| (name == "theirs") == side).numbers(column));
        assert!(ours.len() == 1000 && ours.iter().zip(&theirs).all(|(a, b)| (a - b).abs() < tolerance), "{models}");
    }
}

#[test]
#[ignore = "needs the packages of benches/requirements.txt"]
fn an_estimator_that_misbehaves_gets_a_clear_error() {
    let workspace = Workspace::with_log(&Log::driven(300, 3));
    workspace.write("pipeline.yaml", training("{ python: { estimator: mine.Mine, timeout: 10 } }"));
    for (fit, predict, mentions) in [
        ("raise ValueError('no good')", "0", ["cannot fit `mine.Mine`", "ValueError: no good"]),
        ("os.abort()", "0", ["cannot fit `mine.Mine`", "SIGABRT"]),
        ("print('chatter')", "x[:3, 0]", ["cannot predict with `mine.Mine`", "array of shape (3,)"]),
        ("pass", "x[:, 0] * float('nan')", ["cannot predict with `mine.Mine`", "NaN or infinite"]),
        (
            "open('pid', 'w').write(str(os.getpid())); time.sleep(600)",
            "0",
            ["cannot fit", "did not finish within 10 s"],
        ),
    ] {
        let class = format!(
            "import os, time\nclass Mine:\n def fit(self, x, y): {fit}\n def predict(self, x): return {predict}"
        );
        workspace.write("mine.py", class).sensift(&format!("{RUN} --threads 1")).fails(1, &mentions);
    }
    assert!(has_ended(&workspace));
    workspace.write("pipeline.yaml", training("{ python: { estimator: absent.Model } }"));
    workspace.sensift(RUN).fails(1, &["No module named 'absent'"]);
}

#[test]
#[ignore = "needs the packages of benches/requirements.txt"]
fn what_the_manual_shows_runs_with_the_real_packages() {
    let (page, workspace) = (std::fs::read_to_string(repository().join("docs/plugins.md")).unwrap(), Workspace::new());
    for (language, text) in page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')) {
        match language {
            "sh" => {
                text.lines().for_each(|line| drop(workspace.sensift(line.trim_start_matches("sensift ")).succeeds()))
            }
            "rust" => assert!(std::fs::read_to_string(repository().join("examples/plugin.rs")).unwrap().contains(text)),
            _ => drop(workspace.write(text.lines().next().unwrap().trim_start_matches("# "), text)),
        }
    }
    let table = |file: &str| Frame::read(&workspace.path(file));
    let [current, voltage, power] = ["I3", "I5", "power"].map(|column| table("power/data.parquet").numbers(column)[9]);
    assert_eq!(power, current * voltage);
    let forest = table("forest/metrics.parquet");
    assert!(forest.test_score("forest", "all", "rmse") < forest.test_score("mean", "none", "rmse"));
    let metrics = table("runs/compare-models/metrics.parquet");
    for model in ["xgboost", "xgboost_hist", "catboost", "hist_gradient_boosting", "svr"] {
        assert!(
            metrics.test_score(model, "sift", "rmse") < metrics.test_score("last_value", "none", "rmse"),
            "{model}"
        );
    }
}

fn log_file(workspace: &Workspace) -> std::fs::File {
    std::fs::File::open(workspace.path("log.csv")).unwrap()
}

/// The column `predicted` of a stream's output.
fn streamed(csv: &str) -> Vec<f64> {
    let position = csv.lines().next().unwrap().split(',').position(|name| name == "predicted").unwrap();
    csv.lines().skip(1).map(|line| line.split(',').nth(position).unwrap().parse().unwrap()).collect()
}

#[test]
#[ignore = "needs the packages of benches/requirements.txt"]
fn a_saved_python_model_is_unpickled_only_with_the_flag_and_then_replays() {
    let workspace = Workspace::with_log(&Log::driven(300, 5));
    let class = "
class Mine:
    def fit(self, x, y): self.slope = x[:, 0] @ y / (x[:, 0] @ x[:, 0])
    def predict(self, x): return self.slope * x[:, 0]
    def __setstate__(self, state): self.__dict__ = state; open('unpickled', 'w').close()";
    workspace.write("mine.py", class).write("pipeline.yaml", training("{ python: { estimator: mine.Mine } }"));
    workspace.sensift(RUN).succeeds();
    std::fs::remove_file(workspace.path("unpickled")).unwrap();
    for line in ["predict out log.csv --out new.parquet", "stream out"] {
        workspace.sensift(line).fails(2, &["python3 (to unpickle mine.Mine)", "--allow-external"]);
    }
    assert!(!workspace.path("unpickled").exists());
    let expected = workspace.table("predictions").only(&[("model", "Mine")]).numbers("predicted");
    workspace.sensift("predict out log.csv --out new.parquet --allow-external").succeeds();
    assert_eq!(Frame::read(&workspace.path("new.parquet")).numbers("predicted"), expected);
    let stream =
        workspace.command(&["stream", "out", "--allow-external"]).stdin(log_file(&workspace)).output().unwrap();
    assert_eq!(streamed(&String::from_utf8(stream.stdout).unwrap()), expected);
}

#[test]
#[ignore = "needs the packages of benches/requirements.txt"]
fn lightgbms_python_package_repeats_the_predictions_by_the_manuals_formula() {
    let log = Log::driven(3000, 6);
    let curved = log.column("y").iter().zip(log.column("c")).map(|(y, c)| y + c.abs());
    let workspace = Workspace::with_log(&log.clone().with("y", curved));
    workspace.run(&training("{ lightgbm: { base: linear } }")).succeeds();
    let script = "
import json, lightgbm, pandas
model = json.load(open('out/model.learned.json'))['models'][0]
link, booster = model['fit']['boosted']['link']['residual'], lightgbm.Booster(model_file='out/model.lightgbm.all.txt')
x = pandas.read_csv('log.csv', float_precision='round_trip')[[input['column'] for input in model['inputs']]].to_numpy()
start = link['base']['intercept'] + sum(t['slope'] * (x[:, t['input']] - t['centre']) for t in link['base']['terms'])
print('predicted', *(start + link['scale'] * booster.predict(x[:, :booster.num_feature()])), sep='\\n')";
    let output = Command::new("python3").args(["-c", script]).current_dir(workspace.path("")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let ours = workspace.table("predictions").only(&[("model", "lightgbm")]).numbers("predicted");
    let theirs = streamed(&String::from_utf8(output.stdout).unwrap());
    assert!(theirs.len() == 3000 && ours.iter().zip(theirs).all(|(ours, theirs)| (ours - theirs).abs() < 1e-9));
}

/// Runs the example, which `cargo test` builds.
fn plugged(workspace: &Workspace, line: &str) -> Outcome {
    let folder = std::path::Path::new(env!("CARGO_BIN_EXE_sensift")).with_file_name("examples");
    let (mut command, stock) = (Command::new(folder.join("plugin")), workspace.command(&[]));
    command.envs(stock.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let output =
        command.args(line.split(' ')).current_dir(workspace.path("")).stdin(log_file(workspace)).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Outcome { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

#[test]
fn a_plug_in_of_under_sixty_lines_gets_help_the_schema_and_every_command() {
    assert!(std::fs::read_to_string(repository().join("examples/plugin.rs")).unwrap().lines().count() < 60);
    let log = Log::driven(1000, 4);
    let log = log.clone().with("y", log.column("a").iter().map(|a| a.abs()));
    let workspace = Workspace::with_log(&log);
    for line in ["operators --all", "operators --schema"] {
        let text = plugged(&workspace, line).succeeds();
        assert!(text.contains("distance from its mean") && text.contains("Always predicts the median"), "{line}");
    }
    plugged(&workspace, "select log.csv --target y --model medain").fails(2, &["did you mean `median`?"]);

    let yaml = training("[linear, median]").replace("from: parts", "from: far").replace("data: parts", "data: far");
    workspace.write("pipeline.yaml", yaml.replace("  model:", "  far: { op: distance, from: parts }\n  model:"));
    workspace.sensift("check pipeline.yaml").fails(2, &["distance", "median"]);
    plugged(&workspace, "run pipeline.yaml --out out").succeeds();
    // Only the new feature lets a line follow the size of `a`.
    assert!(workspace.table("metrics").test_score("linear", "all", "r2") > 0.95);
    let mut training_rows = log.column("y")[..720].to_vec();
    training_rows.sort_by(f64::total_cmp);
    let median = workspace.table("predictions").only(&[("model", "median")]).numbers("predicted")[999];
    assert!((median - (training_rows[359] + training_rows[360]) / 2.0).abs() < 1e-12);

    for model in ["linear", "median"] {
        let expected = workspace.table("predictions").only(&[("model", model)]).numbers("predicted");
        plugged(&workspace, &format!("predict out log.csv --out new.parquet --model {model}")).succeeds();
        assert_eq!(Frame::read(&workspace.path("new.parquet")).numbers("predicted"), expected);
        assert_eq!(streamed(&plugged(&workspace, &format!("stream out --model {model}")).stdout), expected);
    }
    workspace
        .sensift("predict out log.csv --out stock.csv --model median")
        .fails(2, &["`median` is a plug-in's model"]);
}
