//! Runs that earlier releases saved, on a simulated fleet, without their tables and reports. Every release must open
//! them, so they are never made again: a new format adds a folder. `expected/NODE.csv` has some of what the models of
//! that node predicted when it ran.

use super::{Running, assert_agrees, frame};
use crate::support::{Workspace, repository};

#[test]
fn every_saved_format_gives_its_own_predictions() {
    let (workspace, mut checked) = (Workspace::new(), 0);
    let entries = |folder: std::path::PathBuf| folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    for folder in entries(repository().join("tests/fixtures")) {
        let [run, data] = ["run", "data.csv"].map(|name| folder.join(name).display().to_string());
        for file in entries(folder.join("expected")) {
            let (node, expected) =
                (file.file_stem().unwrap().to_str().unwrap(), frame(&workspace.read(file.to_str().unwrap())));
            for model in expected.text("model").chunk_by(|a, b| a == b).map(|rows| rows[0].as_str()) {
                let (mut own, which) = (expected.only(&[("model", model)]), ["--node", node, "--model", model]);
                own.0.retain(|_, cells| !cells[0].is_empty());
                workspace.call(&[&["predict", &run, &data, "--out", "new.csv"], &which[..]].concat()).succeeds();
                assert_agrees(&own, &frame(&workspace.read("new.csv")), &["unit", "time"]);
                let mut stream = Running::start(&mut workspace.command(&[&["stream", &run], &which[..]].concat()));
                stream.send(&workspace.read(&data));
                assert_agrees(&own, &frame(&stream.end().stdout), &["unit", "time"]);
                checked += 1;
            }
        }
    }
    assert!(checked > 0);
}
