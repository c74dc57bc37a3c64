//! Selectors and models side by side: `for_each`, the model-based selectors, the verdict and `compare`.

use crate::support::{Log, Noise, Workspace};

#[test]
fn for_each_repeats_what_follows_over_several_axes_and_shares_what_precedes() {
    let workspace = Workspace::with_log(&Log::driven(400, 1));
    let yaml = "
params: { sizes: [1, 2] }
nodes:
  log: { op: read, with: { path: log.csv, target: y } }
  weights: { op: '${selector}', from: log, for_each: { selector: [sift, mrmr] } }
  subset: { op: top_k, from: weights, with: { k: '${k}' }, for_each: { k: '${sizes}' } }
outputs: { ranking: weights, selection: subset }";
    workspace.run(yaml).succeeds();
    let selection = workspace.table("selection");
    assert_eq!(
        (selection.text("selector").join(" "), selection.text("k").join(" ")),
        ("sift sift mrmr mrmr".into(), "1 2 1 2".into())
    );
    assert_eq!(selection.text("sensors"), ["[a]", "[a, b]", "[a]", "[a, b]"]);
    let manifest = workspace.read("out/run.json");
    assert!(manifest.contains("subset[selector=mrmr, k=2]") && manifest.matches("\"op\": \"read\"").count() == 1);
    workspace.sensift("run out/pipeline.yaml --out again").succeeds();
    assert!(
        workspace.sensift("compare out again").succeeds().contains("inputs are the same.\n\nThe results are the same.")
    );
}

#[test]
fn a_seed_axis_seeds_its_nodes_and_a_runaway_axis_is_refused() {
    let workspace = Workspace::new();
    workspace
        .run("nodes: { log: { op: simulate, with: { rows: 5 }, for_each: { seed: [3, 4] } } }\noutputs: { log: log }")
        .succeeds();
    let repeated = workspace.table("log").only(&[("seed", "4")]);
    workspace.run("seed: 4\nnodes: { log: { op: simulate, with: { rows: 5 } } }\noutputs: { log: log }").succeeds();
    assert_eq!(repeated.text("I0"), workspace.table("log").text("I0"));
    let many: Vec<u32> = (0..200).collect();
    workspace
        .run(&format!("nodes: {{ log: {{ op: simulate, for_each: {{ a: {many:?}, b: {many:?} }} }} }}"))
        .fails(2, &["limit of 10000 nodes"]);
    workspace
        .run("nodes: { log: { op: '${op}', for_each: { op: [simulate, simulat] } } }")
        .fails(2, &["1 mistake", "did you mean `simulate`?"]);
}

#[test]
fn model_based_weights_are_those_of_the_true_function_with_its_linear_part() {
    // y = 2a - b + noise, where a and b are normal with variance 1.96.
    let workspace = Workspace::with_log(&Log::driven(30_000, 2));
    let mean_size = (1.96 * 2.0 / std::f64::consts::PI).sqrt();
    for (op, expected) in
        [("tree_shap", [2.0 * mean_size, mean_size]), ("sobol", [0.8, 0.2]), ("permutation", [8.0 * 1.96, 2.0 * 1.96])]
    {
        let ranking = workspace.through("target: y", &[(op, "")]);
        let weights = ranking.numbers("weight");
        assert_eq!(ranking.text("sensor")[..2], ["a", "b"]);
        assert!(
            (0..2).all(|at| (weights[at] / expected[at] - 1.0).abs() < 0.1) && weights[2] < 0.02 * weights[1],
            "{op} {weights:?}"
        );
    }
}

#[test]
fn every_selector_finds_curved_drivers_of_a_quantity_and_of_classes() {
    let log = Log::driven(4000, 3);
    let curved: Vec<f64> = log.column("c").iter().zip(log.column("e")).map(|(c, e)| c.abs() - 0.7 * e.abs()).collect();
    for (task, y) in
        [("regress", curved.clone()), ("classify", curved.iter().map(|y| y.floor().clamp(-1.0, 1.0)).collect())]
    {
        let workspace = Workspace::with_log(&log.clone().with("y", y));
        workspace
            .sensift(&format!(
                "rank log.csv --target y --task {task} --method sift,tree_shap,sobol,permutation,mrmr --out out"
            ))
            .succeeds();
        let top = workspace.table("ranking").keep("rank", |rank| rank == "1" || rank == "2");
        assert_eq!(top.text("sensor").join(" "), ["c e"; 5].join(" "), "{task}");
    }
}

#[test]
fn the_verdict_tells_real_gaps_from_none_and_names_stand_ins() {
    let log = Log::driven(3000, 4);
    let twin: Vec<f64> =
        log.column("a").iter().zip(Noise(9).series(3000, 0.0)).map(|(a, noise)| a + 0.002 * noise).collect();
    let workspace = Workspace::with_log(&log.with("twin", twin));
    let summary = workspace.sensift("select log.csv --target y --method sift,mrmr --repeats 2 --out out").succeeds();
    assert!(summary.contains("over 2 repeats") && summary.contains("could stand in for"), "{summary}");
    let comparison = workspace.table("comparison");
    assert_eq!(comparison.text("selector").join(" "), "sift mrmr all none");
    assert_eq!(comparison.text("worse_than_best").join(" "), "false false false true");
    // The RMSE of 600 normal errors of 0.5 has a standard error of 0.5 / sqrt(1200).
    let [error, low, high] = ["error", "low", "high"].map(|column| comparison.numbers(column)[0]);
    assert!(low < error && error < high && (0.035..0.08).contains(&(high - low)), "{low} {high}");
    let shares = workspace.table("stability").only(&[("selector", "sift")]);
    let share = |sensor| shares.only(&[("sensor", sensor)]).numbers("share")[0];
    assert_eq!(
        (share("b"), share("a") + share("twin"), share("d"), shares.numbers("resamples")[0]),
        (1.0, 1.0, 0.0, 10.0)
    );
    assert!(workspace.table("stand_ins").text("sensor").iter().all(|sensor| sensor != "b"));
}

#[test]
fn a_perturbation_has_the_stated_size_and_shape() {
    let log = Log::default()
        .with("t", [1.0, 2.0, 3.0, 4.0])
        .with("x", [-1.0, 0.0, 0.0, 1.0])
        .with("y", [3.0, -1.0, -1.0, 3.0]);
    // z^2 is 2, 0, 0, 2, which standardises to 1, -1, -1, 1, and y has deviation 2.
    let table = Workspace::with_log(&log)
        .through("target: y, task: regress", &[("perturb", "intensity: 0.25, sines: 0, cubes: 0")]);
    assert!(
        table.numbers("y").iter().zip([3.5, -1.5, -1.5, 3.5]).all(|(found, expected)| (found - expected).abs() < 1e-12),
        "{table:?}"
    );
}

#[test]
fn compare_shows_what_differed_and_nothing_else() {
    let workspace = Workspace::with_log(&Log::driven(500, 5));
    workspace.sensift("select log.csv --target y --out two").succeeds();
    workspace.sensift("select log.csv --target y --max-sensors 1 --out one").succeeds();
    let text = workspace.sensift("compare two one").succeeds();
    let lines: Vec<String> = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    assert!(
        ["nodes.subset.with.max_sensors - 1", "selection: chosen a, b a"]
            .iter()
            .all(|line| lines.contains(&line.to_string())),
        "{text}"
    );
    assert!(
        text.contains("test rmse of lightgbm on chosen") && !text.contains("of mean") && !text.contains("nodes.log"),
        "{text}"
    );
    workspace.sensift("compare two .").fails(2, &["not a run folder"]);
}
