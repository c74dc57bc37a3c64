//! Seeded trials on truncated and damaged input. A panic fails them, and a hang or a runaway allocation ends the suite.

use std::sync::Arc;

use arrow::array::{Float64Array, StringArray, TimestampSecondArray};
use parquet::basic::Compression;
use sensift_runtime::{Pipeline, Settings, execute};

use super::files::{arrow_file, arrow_stream, batch, gzip, parquet, sheet_xml, utf16, workbook};
use super::lines;
use crate::support::{Noise, Workspace, repository};

const SPLINTERS: [&[u8]; 16] = [
    b"\"",
    b"\n",
    b"\r",
    b",",
    b";",
    b" ",
    b"\0",
    b"#",
    b"\xff\xff\xff\x7f",
    b"99999999999",
    b"[[{{",
    b"&a ",
    b"*a",
    b"${",
    b": ",
    b"-",
];

/// More can be asked for with `SENSIFT_TRIALS`.
fn trials() -> usize {
    std::env::var("SENSIFT_TRIALS").map_or(150, |count| count.parse().unwrap())
}

fn damaged(original: &[u8], noise: &mut Noise) -> Vec<u8> {
    let (mut bytes, mut below) = (original.to_vec(), |count: usize| (noise.uniform() * count as f64) as usize);
    for _ in 0..=below(3) {
        let start = below(bytes.len());
        let end = bytes.len().min(start + below(12));
        let (piece, splinter) = (bytes[start..end].to_vec(), SPLINTERS[below(SPLINTERS.len())]);
        match below(6) {
            0 => bytes.truncate(start),
            1 => drop(bytes.drain(start..end)),
            2 => drop(bytes.splice(start..start, piece.repeat(below(40)))),
            3 => drop(bytes.splice(start..start, splinter.to_vec())),
            4 => bytes[start..].iter_mut().zip(splinter).for_each(|(byte, new)| *byte = *new),
            _ => bytes.iter_mut().skip(start).take(1).for_each(|byte| *byte ^= 1 << below(8)),
        }
    }
    bytes
}

/// Reads damaged copies of `original`, each packed by `pack`.
fn survives(file: &str, original: &[u8], pack: impl Fn(Vec<u8>) -> Vec<u8>) {
    let (workspace, registry, mut noise) = (Workspace::new(), sensift_operators::registry(), Noise(11));
    let yaml = format!("nodes: {{ log: {{ op: read, with: {{ path: {file} }} }} }}\noutputs: {{ log: log }}");
    let read = |bytes: Vec<u8>| -> Result<usize, String> {
        let pipeline = Pipeline::from_text(workspace.write(file, pack(bytes)).path("pipeline.yaml"), &yaml);
        let plan = pipeline.plan(&registry).map_err(|problems| problems.problems[0].message.clone())?;
        let finished = execute(&plan, &Settings { threads: 1, ..Settings::default() }, &());
        Ok(finished.map_err(|error| format!("{error:#}"))?.outputs[0].2.len())
    };
    assert_eq!(read(original.to_vec()), Ok(30), "{file}");
    let messages: Vec<String> = (0..trials()).filter_map(|_| read(damaged(original, &mut noise)).err()).collect();
    assert!(!messages.is_empty(), "no damage to {file} was noticed");
    messages.iter().for_each(|message| assert!(message.contains(file), "{file}: {message}"));
}

#[test]
fn damaged_text_is_read_or_refused_by_name() {
    let rows = lines(0..30, |row| format!("13/01/2024;10:{row:02}:00;{row},5;\"é; {row}\""));
    let text = format!("Title\n# note\nDate;Time;x;name\n;;V;\n{rows}");
    survives("log.csv", text.as_bytes(), |bytes| bytes);
    survives("log.txt", text.replace(';', "  ").as_bytes(), |bytes| bytes);
    survives("wide.csv", &utf16(&text), |bytes| bytes);
    survives("log.csv.gz", &gzip(&text), |bytes| bytes);
    let objects =
        lines(0..30, |row| format!("{{\"time\":{},\"a\":{{\"x\":[{row}.5]}},\"b\":\"é\"}}", 1_700_000_000 + row));
    survives("log.jsonl", objects.as_bytes(), |bytes| bytes);
}

#[test]
fn damaged_workbooks_are_read_or_refused_by_name() {
    let sheet = sheet_xml(&("when|x|name\n".to_owned() + &lines(0..30, |row| format!("@453{row:02}.5|{row}|a"))));
    survives("inside.xlsx", sheet.as_bytes(), |sheet| workbook(&[("data", &sheet)]));
    survives("outside.xlsx", &workbook(&[("data", sheet.as_bytes())]), |bytes| bytes);
}

#[test]
fn damaged_parquet_and_arrow_are_read_or_refused_by_name() {
    let table = batch(vec![
        ("when", Arc::new(TimestampSecondArray::from_iter_values(0..30))),
        ("x", Arc::new(Float64Array::from_iter((0..30).map(|row| (row % 7 > 0).then_some(f64::from(row)))))),
        ("name", Arc::new(StringArray::from(vec!["a"; 30]))),
    ]);
    survives("log.parquet", &parquet(&table, Compression::SNAPPY), |bytes| bytes);
    survives("log.arrow", &arrow_file(&table), |bytes| bytes);
    survives("log.ipc", &arrow_stream(&table), |bytes| bytes);
}

#[test]
fn a_damaged_pipeline_is_planned_or_refused_with_a_message() {
    let (registry, mut noise, mut refused) = (sensift_operators::registry(), Noise(12), 0);
    let original = std::fs::read(repository().join("pipelines/microsensor.yaml")).unwrap();
    for _ in 0..3 * trials() {
        let text = String::from_utf8_lossy(&damaged(&original, &mut noise)).into_owned();
        if let Err(problems) = Pipeline::from_text("pipeline.yaml", &text).plan(&registry) {
            assert!(problems.to_string().contains(" x "), "{text}");
            refused += 1;
        }
    }
    assert!(refused > trials());
}

#[test]
fn a_pipeline_pasted_from_a_page_or_typed_with_tabs_runs_the_same() {
    let clean = "nodes:\n  log:\n    op: read\n    with: { path: a\u{a0}b.csv }\noutputs:\n  log: log\n";
    for yaml in [
        format!("```yaml\n{clean}```\n"),
        clean.replace("  ", "\t"),
        clean.replace(' ', "\u{a0}"),
        clean.replace("op: read", "op: Read"),
    ] {
        let workspace = Workspace::new();
        workspace.write("a\u{a0}b.csv", "x\n2\n1\n").run(&yaml).succeeds();
        assert_eq!(workspace.table("log").numbers("x"), [2.0, 1.0], "{yaml}");
    }
    Workspace::new().run(&clean.replace("    op", "\top")).fails(2, &["indent with spaces"]);
}

#[test]
fn a_pipeline_too_large_too_deep_or_too_full_of_aliases_is_refused() {
    let aliases = lines(1..30, |level| format!("  a{level}: &a{level} [*a{0}, *a{0}, *a{0}]", level - 1));
    for (yaml, cause) in [
        ("#".repeat(5 << 20), "limit of 4 MiB"),
        (format!("params: {{ a: {}{} }}", "[".repeat(10_000), "]".repeat(10_000)), "recursion"),
        (format!("params:\n  a0: &a0 [x]\n{aliases}"), "large"),
    ] {
        Workspace::new().run(&yaml).fails(2, &[cause]);
    }
}
