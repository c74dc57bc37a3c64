//! Parquet, Arrow and folders of files.

use std::sync::Arc;

use arrow::array::{ArrayRef, Float32Array, Float64Array, Int32Array, StringArray};
use arrow::compute::cast;
use arrow::datatypes::DataType::*;
use parquet::basic::Compression;

use super::files::{arrow_file, arrow_stream, batch, parquet};
use super::{convert, frame};
use crate::support::Workspace;

#[test]
fn every_codec_and_numeric_type_is_read_as_numbers() {
    let source: ArrayRef = Arc::new(Float64Array::from(vec![Some(3.0), None, Some(100.0), Some(1.0)]));
    let types = [
        Int8,
        Int16,
        Int32,
        Int64,
        UInt8,
        UInt16,
        UInt32,
        UInt64,
        Float16,
        Float32,
        Decimal128(9, 2),
        Decimal256(50, 3),
    ];
    let names = types.each_ref().map(ToString::to_string);
    let table = batch(names.iter().zip(&types).map(|(name, to)| (name.as_str(), cast(&source, to).unwrap())).collect());
    let codecs = ["uncompressed", "snappy", "gzip(6)", "brotli(1)", "lz4", "lz4_raw", "zstd(1)"];
    let files = codecs.map(|codec| parquet(&table, codec.parse().unwrap()));
    for file in files.into_iter().chain([arrow_file(&table), arrow_stream(&table)]) {
        let (found, _) = convert("log.bin", file, "");
        names.iter().for_each(|name| assert_eq!(found.text(name), ["3.0", "", "100.0", "1.0"], "{name}"));
    }
}

#[test]
fn stored_text_is_judged_and_a_single_precision_sentinel_is_matched() {
    let text = |cells: [&str; 2]| Arc::new(StringArray::from(cells.to_vec())) as ArrayRef;
    let table = batch(vec![
        ("when", text(["13.01.2024 10:00", "13.01.2024 11:00"])),
        ("id", text(["007", "008"])),
        ("x", text(["1.5", "n/a"])),
        ("y", Arc::new(Float32Array::from(vec![-999.9, 2.0]))),
    ]);
    assert_eq!(
        convert("log.parquet", parquet(&table, Compression::SNAPPY), "--missing -999.9").0,
        frame(&[
            ("when", &["2024-01-13T10:00:00", "2024-01-13T11:00:00"]),
            ("id", &["007", "008"]),
            ("x", &["1.5", ""]),
            ("y", &["", "2.0"])
        ])
    );
}

fn hive() -> Workspace {
    let workspace = Workspace::new();
    let first = batch(vec![
        ("x", Arc::new(Int32Array::from(vec![2, 1]))),
        ("y", Arc::new(Float32Array::from(vec![0.5, 0.25]))),
    ]);
    workspace.write("logs/site=New%20York/year=2023/part-0.parquet", parquet(&first, Compression::SNAPPY));
    workspace.write("logs/site=Oslo/year=2024/part-0.csv", "y,x\n7,8.5\n");
    workspace
}

#[test]
fn partitions_are_columns_and_files_may_differ_in_order_and_type() {
    let workspace = hive();
    workspace.sensift("convert logs out/log.parquet --unit site").succeeds();
    let expected = frame(&[
        ("site", &["New York", "New York", "Oslo"]),
        ("year", &["2023.0", "2023.0", "2024.0"]),
        ("x", &["2.0", "1.0", "8.5"]),
        ("y", &["0.5", "0.25", "7.0"]),
    ]);
    assert_eq!(workspace.table("log"), expected);
    let report = workspace.sensift("inspect logs").succeeds();
    assert!(report.lines().any(|line| line.split_whitespace().take(2).eq(["year", "other"])), "{report}");
}

#[test]
fn pruned_partitions_and_columns_are_never_read() {
    let workspace = hive();
    workspace
        .write("logs/site=Rome/year=2024/part-0.parquet", "damaged")
        .write("logs/site=Oslo/year=2025/a.csv", "y,x\n1,2\n3,oops\n5,6\n");
    workspace.sensift("convert logs out/log.parquet --partitions site=Oslo --sensors y").succeeds();
    assert_eq!(workspace.table("log"), frame(&[("y", &["7.0", "1.0", "3.0", "5.0"])]));
    std::fs::remove_dir_all(workspace.path("out")).unwrap();
    workspace
        .run("nodes: { log: { op: read, with: { path: logs, partitions: { year: 2023 } } } }\noutputs: { log: log }")
        .succeeds();
    assert_eq!(workspace.table("log").numbers("x"), [2.0, 1.0]);
    workspace.sensift("inspect logs --partitions site=Bern").fails(2, &["`New York`, `Oslo`, `Rome`"]);
    workspace.sensift("inspect logs --partitions sit=Oslo").fails(2, &["did you mean `site`"]);
}

#[test]
fn a_long_file_keeps_every_row_with_its_unit() {
    let unit = |row: i32| row / 7;
    let table = batch(vec![
        ("unit", Arc::new(Int32Array::from_iter_values((0..140_000).map(unit)))),
        ("x", Arc::new(Int32Array::from_iter_values((0..140_000).map(|row| row % 1001)))),
    ]);
    let workspace = Workspace::new();
    workspace.write("log.parquet", parquet(&table, Compression::SNAPPY));
    workspace
        .run("nodes: { log: { op: read, with: { path: log.parquet, unit: unit } } }\noutputs: { log: log }")
        .succeeds();
    let saved = workspace.table("log");
    assert!(saved.numbers("unit").into_iter().eq((0..140_000).map(|row| f64::from(unit(row)))));
    assert!(saved.numbers("x").into_iter().eq((0..140_000).map(|row| f64::from(row % 1001))));
}

#[test]
fn a_stray_word_after_repeated_readings_is_named_by_its_own_row() {
    let table = batch(vec![("x", Arc::new(StringArray::from(vec!["1", "1", "1", "2", "2", "oops", "3"])))]);
    let workspace = Workspace::new();
    workspace.write("log.parquet", parquet(&table, Compression::SNAPPY));
    workspace.sensift("convert log.parquet out.parquet").fails(1, &["row 6", "`oops`"]);
}
