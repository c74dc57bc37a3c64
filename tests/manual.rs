//! The manual and the generated files must match the program.

use crate::support::{Workspace, repository};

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
    let page = std::fs::read_to_string(repository().join("docs/pipelines.md")).unwrap();
    let workspace = Workspace::new();
    workspace.run(page.split("```").nth(1).unwrap().trim_start_matches("yaml")).succeeds();
    assert_eq!(workspace.table("comparison").text("selector"), ["sift", "tree_shap"]);
}
