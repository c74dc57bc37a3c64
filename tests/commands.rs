//! The command line, and the pipelines that ship.

use crate::support::{Log, Workspace, repository};

#[test]
fn every_shipped_pipeline_runs_with_no_download() {
    for file in repository().join("pipelines").read_dir().unwrap() {
        let (path, workspace) = (file.unwrap().path(), Workspace::new());
        let yaml = std::fs::read_to_string(&path).unwrap();
        let smaller = [("  rows: ", "--set=rows=1500"), ("  seeds: ", "--set=seeds=0")]
            .into_iter()
            .filter(|(param, _)| yaml.contains(param));
        let arguments: Vec<&str> = ["run", path.to_str().unwrap(), "--out", "out"]
            .into_iter()
            .chain(smaller.map(|(_, setting)| setting))
            .collect();
        let summary = workspace.call(&arguments).succeeds();
        assert!(summary.contains("simulated") && summary.contains("Scores on the test rows"), "{summary}");
        assert!(workspace.table("metrics").len() > 0);
    }
}

#[test]
fn wrong_usage_exits_with_2_and_suggests_a_name() {
    let workspace = Workspace::with_log(&Log::driven(50, 1).with("pressure", [1.0; 50]));
    workspace.sensift("select log.csv --target presure").fails(2, &["did you mean `pressure`?"]);
    workspace.sensift("select log.csv --target y --method eventracker").fails(2, &["did you mean `eventtracker`?"]);
    workspace.sensift("select log.csv --target y --require z").fails(2, &["no sensor `z`"]);
    workspace.sensift("select absent.csv --target y").fails(2, &["absent.csv"]);
    workspace.sensift("select log.csv").fails(2, &["--target"]);
    workspace.sensift("operators lagg").fails(2, &["did you mean `lag`?"]);
    assert!(!workspace.path("runs").exists());
}

#[test]
fn several_methods_share_one_run() {
    let workspace = Workspace::with_log(&Log::driven(500, 1));
    workspace
        .sensift("select log.csv --target y --method eventtracker,eventtracker_published --ignore e --out out")
        .succeeds();
    assert_eq!(workspace.table("ranking").len(), 8);
    assert_eq!(
        workspace.table("selection").only(&[("chosen", "true")]).text("selector"),
        ["eventtracker", "eventtracker_published"]
    );
}

#[test]
fn any_text_is_a_column_name() {
    let mut log = Log::driven(500, 1);
    (log.0[0].0, log.0[5].0) = ("\u{1b}[2J温度: #1".into(), "${y} [°C]".into());
    let summary = Workspace::with_log(&log).call(&["select", "log.csv", "--target", "${y} [°C]"]).succeeds();
    assert!(summary.contains("[2J温度: #1, b.") && !summary.contains('\u{1b}'), "{summary}");
}

#[test]
fn graphs_show_every_edge() {
    let workspace = Workspace::new();
    workspace.write(
        "p.yaml",
        "nodes:\n  parts: { op: split, from: log }\n  log: { op: simulate }\noutputs: { rows: parts }",
    );
    let mermaid = "flowchart TD\n  n0[\"log: simulate<br>(client)\"]\n  n1[\"parts: split<br>(client)\"]\n  n0 -->|data| n1\n  out0[\"rows.parquet\"]\n  n1 -->|data| out0\n";
    assert_eq!(workspace.sensift("graph p.yaml").succeeds(), mermaid);
    assert!(workspace.sensift("graph p.yaml --format dot").succeeds().contains("n0 -> n1 [label=\"data\"];"));
}

#[test]
fn graphs_show_what_runs_where_on_a_cluster() {
    let workspace = Workspace::with_log(&Log::driven(100, 1));
    let nodes = "log: { op: read, with: { path: log.csv, target: y } }, ranks: { op: sift, from: log }, \
        model: { op: train, from: log }, slow: { op: sql, from: log, with: { query: SELECT * FROM data } }, \
        lags: { op: lag, from: slow }";
    let graph = workspace
        .write("p.yaml", format!("nodes: {{ {nodes} }}\noutputs: {{ ranks: ranks }}"))
        .sensift("graph p.yaml")
        .succeeds();
    for label in ["read<br>(executors)", "sift<br>(executors)", "train<br>(client, on a sample)", "lag<br>(client)"] {
        assert!(graph.contains(label), "{graph}");
    }
}
