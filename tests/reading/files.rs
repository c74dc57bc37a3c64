//! Writes the formats that are not plain text.

use std::io::{Cursor, Write};

use arrow::array::{ArrayRef, RecordBatch};
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

pub fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

pub fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

pub fn batch(columns: Vec<(&str, ArrayRef)>) -> RecordBatch {
    RecordBatch::try_from_iter(columns).unwrap()
}

pub fn parquet(batch: &RecordBatch, codec: Compression) -> Vec<u8> {
    let properties = WriterProperties::builder().set_compression(codec).build();
    let mut writer = parquet::arrow::ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties)).unwrap();
    writer.write(batch).unwrap();
    writer.into_inner().unwrap()
}

pub fn arrow_file(batch: &RecordBatch) -> Vec<u8> {
    let mut writer = arrow::ipc::writer::FileWriter::try_new(Vec::new(), &batch.schema()).unwrap();
    writer.write(batch).unwrap();
    writer.into_inner().unwrap()
}

pub fn arrow_stream(batch: &RecordBatch) -> Vec<u8> {
    let mut writer = arrow::ipc::writer::StreamWriter::try_new(Vec::new(), &batch.schema()).unwrap();
    writer.write(batch).unwrap();
    writer.into_inner().unwrap()
}

/// From rows of cells set apart by `|`. A number after `@` is formatted as a date.
pub fn sheet_xml(rows: &str) -> String {
    let cell = |row: usize, (column, text): (char, &str)| match text.strip_prefix('@') {
        _ if text.is_empty() => String::new(),
        Some(serial) => format!("<c r='{column}{row}' s='1'><v>{serial}</v></c>"),
        None if text.parse::<f64>().is_ok() => format!("<c r='{column}{row}'><v>{text}</v></c>"),
        None => format!("<c r='{column}{row}' t='inlineStr'><is><t>{text}</t></is></c>"),
    };
    let row = |(row, line): (usize, &str)| {
        format!("<row r='{row}'>{}</row>", ('A'..).zip(line.split('|')).map(|it| cell(row, it)).collect::<String>())
    };
    format!("<worksheet><sheetData>{}</sheetData></worksheet>", (1..).zip(rows.lines()).map(row).collect::<String>())
}

/// Each sheet is its name and its XML.
pub fn workbook(sheets: &[(&str, &[u8])]) -> Vec<u8> {
    const KINDS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let each = |entry: &dyn Fn(&str) -> String| sheets.iter().map(|(name, _)| entry(name)).collect::<String>();
    let listed = each(&|name| format!("<sheet name='{name}' sheetId='1' r:id='{name}'/>"));
    let linked =
        each(&|name| format!("<Relationship Id='{name}' Type='{KINDS}/worksheet' Target='worksheets/{name}.xml'/>"));
    let main = format!("<Relationship Id='main' Type='{KINDS}/officeDocument' Target='xl/workbook.xml'/>");
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let mut add = |path: &str, contents: &[u8]| {
        zip.start_file(path, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(contents).unwrap();
    };
    add("_rels/.rels", format!("<Relationships>{main}</Relationships>").as_bytes());
    add("xl/workbook.xml", format!("<workbook xmlns:r='{KINDS}'><sheets>{listed}</sheets></workbook>").as_bytes());
    add("xl/_rels/workbook.xml.rels", format!("<Relationships>{linked}</Relationships>").as_bytes());
    add("xl/styles.xml", b"<styleSheet><cellXfs><xf numFmtId='0'/><xf numFmtId='22'/></cellXfs></styleSheet>");
    sheets.iter().for_each(|(name, xml)| add(&format!("xl/worksheets/{name}.xml"), xml));
    zip.finish().unwrap().into_inner()
}
