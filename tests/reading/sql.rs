//! `sql`.

use sensift_runtime::{Pipeline, Settings, Table, execute};
use sensift_schemas::Role;

use super::with_csv;
use crate::support::{Frame, Outcome, Workspace};

const LOG: &str =
    "id,time,Volt,amp,mode,y\nb,1,5,2,it's,50\na,1,1,,on,10\na,2,2,3,on,20\na,3,3,4,off,30\nb,2,6,1,on,60\n";

fn pipeline(query: &str, after: &str) -> String {
    format!(
        "params: {{ mode: on, least: 2 }}\nnodes:\n  log: {{ op: read, with: {{ path: log.csv, unit: id, target: y }} }}\n  \
         it:\n    op: sql\n    from: log\n    with:\n      query: |\n        {query}\n{after}\noutputs: {{ it: {} }}",
        if after.is_empty() { "it" } else { "next" }
    )
}

fn table(query: &str, after: &str) -> Table {
    let workspace = with_csv(LOG);
    let plan = Pipeline::from_text(workspace.path("pipeline.yaml"), &pipeline(query, after))
        .plan(&sensift_operators::registry());
    execute(&plan.unwrap_or_else(|problems| panic!("{problems}")), &Settings::default(), &())
        .unwrap()
        .outputs
        .remove(0)
        .2
}

fn roles(table: &Table) -> Vec<(&str, Role, String)> {
    table.schema().columns.iter().map(|column| (column.name.as_str(), column.role, column.sensors.join("+"))).collect()
}

fn run(workspace: &Workspace, query: &str) -> Outcome {
    workspace.run(&pipeline(query, ""))
}

#[test]
fn columns_keep_their_roles_and_computed_ones_know_their_sensors() {
    let query = "WITH w AS (SELECT *, Volt * amp AS watt FROM data) SELECT id, time, Volt AS v, amp, y, \
                 avg(watt) OVER (PARTITION BY id ORDER BY time) AS energy, y - amp AS leak FROM w";
    let found = table(query, "");
    let expected = [
        ("id", Role::Unit, ""),
        ("time", Role::Time, ""),
        ("v", Role::Sensor, "v"),
        ("amp", Role::Sensor, "amp"),
        ("y", Role::Target, ""),
        ("energy", Role::Feature, "amp+v"),
        ("leak", Role::Other, ""),
    ];
    assert_eq!(roles(&found), expected.map(|(name, role, sensors)| (name, role, sensors.to_owned())));
    assert_eq!(Frame::of(&found, true).text("energy"), ["NaN", "6.0", "9.0", "10.0", "8.0"]);
    assert_eq!(roles(&table("SELECT Volt * amp AS watt FROM data", "")), [("watt", Role::Sensor, "watt".into())]);
}

#[test]
fn rows_keep_their_order_numbers_and_units_through_filters_and_joins() {
    let lag = "  next: { op: lag, from: it, with: { columns: Volt } }";
    for query in [
        "SELECT * FROM data WHERE amp IS NOT NULL ORDER BY Volt DESC",
        "SELECT d.Volt, m.top FROM (SELECT id, max(amp) AS top FROM data GROUP BY id) m JOIN data d ON d.id = m.id WHERE d.Volt > 1",
        "SELECT Volt FROM data WHERE Volt > (SELECT min(Volt) FROM data)",
    ] {
        let found = Frame::of(&table(query, lag), true);
        assert_eq!(found.text("row"), ["2", "3", "0", "4"], "{query}");
        assert_eq!(found.text("Volt[t-1]"), ["NaN", "2.0", "NaN", "5.0"], "{query}");
    }
}

#[test]
fn merged_rows_are_put_in_order_again() {
    let found = table("SELECT id, avg(amp) AS amp, max(y) AS y FROM data GROUP BY id ORDER BY id DESC", "");
    assert_eq!(Frame::of(&found, true).numbers("amp"), [3.5, 1.5]);
    assert_eq!(
        roles(&found).iter().map(|(_, role, _)| *role).collect::<Vec<_>>(),
        [Role::Unit, Role::Sensor, Role::Target]
    );
}

#[test]
fn params_arrive_as_values_and_never_as_sql() {
    let workspace = with_csv(LOG);
    run(&workspace, "SELECT Volt FROM data WHERE mode = '${mode}' AND Volt >= ${least}").succeeds();
    assert_eq!(workspace.table("it").numbers("Volt"), [2.0, 6.0]);
    workspace.sensift("run out/pipeline.yaml --out again").succeeds();
    assert_eq!(Frame::read(&workspace.path("again/it.parquet")), workspace.table("it"));
    for (mode, rows) in [("it's", 1), ("x' OR 'a' = 'a", 0)] {
        workspace.call(&["run", "pipeline.yaml", "--out", "out", "--set", &format!("mode={mode}")]).succeeds();
        assert_eq!(workspace.table("it").len(), rows, "{mode}");
    }
    run(&workspace, "SELECT Volt FROM data WHERE mode LIKE '%${mode}%'").fails(2, &["does not use `mode` as a value"]);
}

#[test]
fn a_query_cannot_write_or_open_files_and_its_mistakes_show_before_the_run() {
    let workspace = with_csv(LOG);
    for query in [
        "COPY data TO 'copy.csv'",
        "CREATE EXTERNAL TABLE t STORED AS CSV LOCATION 'log.csv'",
        "INSERT INTO data SELECT * FROM data",
        "SET datafusion.execution.batch_size = 1",
    ] {
        run(&workspace, query).fails(2, &["only a SELECT"]);
    }
    run(&workspace, "SELECT * FROM 'log.csv'").fails(2, &["there is no table"]);
    run(&workspace, "SELECT * INTO copy FROM data").fails(2, &[]);
    run(&workspace, "SELECT 1; SELECT 2").fails(2, &["single"]);
    run(&workspace, "SELECT volt FROM data").fails(2, &["volt", "Volt"]);
    assert!(!workspace.path("copy.csv").exists());
}
