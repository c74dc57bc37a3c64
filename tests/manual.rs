//! The manual and the generated files must match the program.

use crate::support::{Frame, Log, Workspace, repository};

#[test]
fn the_json_schema_and_the_operator_reference_are_current() {
    for (command, file) in
        [("operators --schema", "schemas/pipeline.schema.json"), ("operators --all", "docs/operators.md")]
    {
        let committed = std::fs::read_to_string(repository().join(file)).unwrap_or_default();
        assert!(Workspace::new().sensift(command).succeeds() == committed, "run `scripts/sensift {command} > {file}`");
    }
}

#[test]
fn every_option_is_explained() {
    for entry in sensift_operators::registry().entries() {
        let schema = entry.options_schema();
        let options = schema["properties"].as_object().into_iter().flat_map(|options| options.values());
        assert!(options.chain([&schema]).all(|option| option["description"].is_string()), "{}", entry.about.name);
    }
}

#[test]
fn the_manuals_example_pipeline_runs() {
    let workspace = Workspace::new();
    workspace.run(&blocks("docs/pipelines.md", "yaml")[0]).succeeds();
    assert_eq!(workspace.table("comparison").text("selector"), ["sift", "tree_shap"]);
}

/// The page's blocks of code in `language`.
fn blocks(page: &str, language: &str) -> Vec<String> {
    let text = std::fs::read_to_string(repository().join(page)).unwrap();
    let all = text.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    all.filter(|(its, _)| *its == language).map(|(_, code)| code.to_owned()).collect()
}

/// Runs each command that `page` shows, and returns what each printed. Of one that needs a server, only the flags are checked.
fn follow(page: &str, workspace: &Workspace) -> Vec<String> {
    let program = std::path::Path::new(env!("CARGO_BIN_EXE_sensift"));
    let path = format!("{}:{}", program.parent().unwrap().display(), std::env::var("PATH").unwrap());
    let lines = blocks(page, "sh").concat().replace("scripts/sensift", "sensift").replace("tail -n +1 -f", "cat");
    let run = |line: &str| {
        let line = line.split(" #").next().unwrap().split(" | jq").next().unwrap();
        let needs_server = ["s3://", "mqtt://", "cluster"].iter().any(|word| line.contains(word));
        let mut shell = std::process::Command::new("bash");
        shell.args(["-c", &format!("{line}{}", if needs_server { " --help" } else { "" })]).env("PATH", &path);
        let output =
            shell.env("SENSIFT_CACHE_DIR", workspace.path(".cache")).current_dir(workspace.path("")).output().unwrap();
        assert!(output.status.success(), "{page}: {line}\n{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    lines.lines().filter(|line| !line.starts_with("scripts/") && !line.starts_with("cargo ")).map(run).collect()
}

#[test]
fn the_tutorial_finds_the_planted_sensors_and_streams_what_it_predicts() {
    let workspace = Workspace::new();
    workspace.write("demo.yaml", &blocks("docs/tutorial.md", "yaml")[0]);
    let printed = follow("docs/tutorial.md", &workspace);
    let mut chosen = Frame::read(&workspace.path("runs/I4/selection.parquet")).chosen();
    chosen.sort();
    assert_eq!(chosen, ["I0", "I3", "I5"]);
    let streamed = printed.iter().find(|text| text.starts_with("row,")).unwrap();
    assert!(streamed.lines().count() == 100 && streamed.lines().eq(workspace.read("predicted.csv").lines().take(100)));
}

#[test]
fn every_other_command_that_the_manual_shows_runs() {
    let log = Log::driven(600, 2);
    let log = log.clone().with("pressure", log.column("y").to_vec()).with("CO", log.column("c").to_vec());
    let workspace = Workspace::with_log(&log);
    log.write(&workspace.path("today.csv"));
    log.with("unit", (0..600).map(|row| f64::from(row / 100))).write(&workspace.path("archive/part.parquet"));
    let pipeline = "pipelines/microsensor.yaml";
    workspace.write(pipeline, std::fs::read(repository().join(pipeline)).unwrap());
    for page in ["input-files", "saved-runs", "streaming", "scaling"].map(|name| format!("docs/{name}.md")) {
        assert!(follow(&page, &workspace).len() >= 2, "{page}");
    }
    assert!(follow("README.md", &workspace).len() >= 5 && follow("docs/report.md", &workspace).len() >= 5);
}

#[test]
fn the_manuals_reshaping_pipeline_runs() {
    let hours = || (0..24).map(|hour| (format!("2024-03-01 {hour:02}:00"), hour));
    let readings: String =
        hours().map(|(time, hour)| format!("{time},north,no2,{hour}\n{time},south,no2,1\n")).collect();
    let weather: String = hours().map(|(time, hour)| format!("{time},{hour},2\n")).collect();
    let workspace = Workspace::new();
    workspace.write("readings.csv", format!("time,site,kind,value\n{readings}"));
    workspace.write("weather.dat", format!("time,wind,rain\n{weather}"));
    workspace.run(&blocks("docs/input-files.md", "yaml")[0]).succeeds();
    let table = workspace.table("table");
    assert_eq!(table.numbers("washout"), table.numbers("north_no2").iter().map(|hour| 2.0 * hour).collect::<Vec<_>>());
}
