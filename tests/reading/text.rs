//! Text files, workbooks and JSON as people save them.

use super::files::{gzip, sheet_xml, utf16, workbook};
use super::{convert, frame, lines, refuses};
use crate::support::{Frame, Noise, Workspace};

const CLEAN: &str =
    "when,Temp (°C),flow\n2024-01-31 10:00:00,20.5,1200.25\n2024-01-31 10:01:00,-1.25,3\n2024-01-31 10:02:00,7,4.5\n";

fn expected() -> Frame {
    frame(&[
        ("when", &["2024-01-31T10:00:00", "2024-01-31T10:01:00", "2024-01-31T10:02:00"]),
        ("Temp (°C)", &["20.5", "-1.25", "7.0"]),
        ("flow", &["1200.25", "3.0", "4.5"]),
    ])
}

#[test]
fn every_way_of_saving_a_table_gives_the_same_table() {
    let (header, rows) = CLEAN.split_once('\n').unwrap();
    let european = CLEAN.replace(',', ";").replace('.', ",");
    let each_row = |change: &dyn Fn(usize, &str) -> String| -> String {
        rows.lines().enumerate().map(|(row, line)| change(row, line) + "\n").collect()
    };
    for text in [
        CLEAN.replace('\n', "\r"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', " | "),
        CLEAN.replace(',', "   "),
        CLEAN.replace(',', "   ").replace('.', ","),
        CLEAN.replace('\n', ",,\r\n") + ",,,,\r\n,,,,\r\n",
        CLEAN.replace("1200.25", "\"1,200.25\""),
        european.clone(),
        european.replace("1200", "1.200"),
        european.replace(';', "\t"),
        format!("sep=;\n{european}"),
        format!("Pump log, week 5\n\nOperator:,Kim\nRate,100\n\n{CLEAN}"),
        format!("# logger 2.1, \"fast mode\n#{CLEAN}# stopped\n"),
        format!("{header}\n-,°C,l/min\n,Avg,Smp\n{rows}"),
        format!("Report for line 3, March\n\n# made by logger v2\n{}", CLEAN.replace(',', "  ").replace('.', ",")),
        format!(",Inlet,\n{CLEAN}"),
        format!("{CLEAN}\nTotal,26.25,1207.75\nExported by Kim\n"),
        format!("{CLEAN}\0\0\0\0\u{1a}"),
        each_row(&|_, line| format!("{header}\n{line}")),
        format!("{header}\n{}", each_row(&|row, line| format!("\"{}\",{line}", row + 1))),
        format!(",{header}\n{}", each_row(&|row, line| format!("{row},{line}"))),
    ] {
        assert_eq!(convert("log.csv", &text, "").0, expected(), "{text}");
    }
    let windows: Vec<u8> = CLEAN.chars().map(|letter| letter as u8).collect();
    for bytes in [utf16(CLEAN), gzip(CLEAN), windows] {
        assert_eq!(convert("log.dat", bytes, "").0, expected());
    }
}

#[test]
fn a_workbook_and_json_give_the_same_table_too() {
    // 45322 is 31 January 2024, and 10:00 is 0.41666 of a day.
    let data = "Pump log\n\n|when|Temp (°C)|flow\n|@45322.416666666664|20.5|1200.25\n|@45322.41736111111|-1.25|3\n|@45322.41805555556|7|4,5";
    let book =
        workbook(&[("notes", sheet_xml("About|this\nversion|two").as_bytes()), ("data", sheet_xml(data).as_bytes())]);
    let (table, printed) = convert("log.xlsx", &book, "");
    assert_eq!(table, expected());
    assert!(printed.contains("Read sheet `data`, and not `notes`"), "{printed}");
    assert_eq!(convert("log.xlsx", &book, "--sheet notes").0.text("this"), ["two"]);
    refuses(&book, "--sheet dta", 2, &["did you mean `data`"]);
    refuses(workbook(&[("a", sheet_xml("x|y\n1|2\n3|oops\n5|6").as_bytes())]), "", 1, &["row 3, column `y`"]);

    let objects = [
        r#"{"when":"2024-01-31T10:00:00","Temp (°C)":20.5,"flow":1200.25}"#,
        r#"{"flow":3,"when":"2024-01-31T10:01:00","Temp (\u00b0C)":-1.25}"#,
        r#"{"when":"2024-01-31T10:02:00","Temp (°C)":7,"flow":"4.5"}"#,
    ];
    assert_eq!(convert("log.jsonl", objects.join("\n") + "\n{\"when\":\"20", "").0, expected());
    assert_eq!(convert("log.json", format!("[{}]", objects.join(",\n")), "").0, expected());
    let nested = convert("log.jsonl", "{\"a\":{\"x\":2},\"b\":NaN}\n{\"a\":{\"x\":1},\"b\":5,\"c\":[7]}\n", "").0;
    assert_eq!(nested, frame(&[("a.x", &["2.0", "1.0"]), ("b", &["", "5.0"]), ("c.0", &["", "7.0"])]));
}

#[test]
fn a_file_with_no_header_loses_no_row_and_channels_may_be_named_by_numbers() {
    for text in ["\n\n  3.5  2\n  1.5  4\n", "3,5;2\n1,5;4\n", "# rig 7\n3.5,2\n1.5,4\n"] {
        assert_eq!(
            convert("log.txt", text, "").0,
            frame(&[("column_1", &["3.5", "1.5"]), ("column_2", &["2.0", "4.0"])])
        );
    }
    assert_eq!(convert("log.csv", "t,400,410\n1,0.5,0.6\n2,0.7,0.8\n", "").0.text("410"), ["0.6", "0.8"]);
    assert_eq!(convert("log.csv", "0,1,2\n0.9,0.5,0.6\n0.1,0.7,0.8\n", "").0.text("2"), ["0.6", "0.8"]);
    assert_eq!(convert("log.csv", "acc,,gyro,\nx,y,x,y\n1,2,3,4\n", "").0.text("gyro y"), ["4.0"]);
}

#[test]
fn titles_and_settings_above_a_file_with_no_header_are_skipped() {
    let two = frame(&[("column_1", &["3.5", "1.5"]), ("column_2", &["2.0", "4.0"])]);
    for text in [
        "Plant export\n3.5,2\n1.5,4\n",
        "Serial;12345\nOperator;Kim\nStart;2024-03-14\n\n3,5;2\n1,5;4\n",
        "Report for line 3, March 2024\n\n3,5  2\n1,5  4\n",
        "Device: X200\nRate: 10 Hz\n\n3.5 2\n1.5 4\n",
        "Export of the plant\n3.5 2\n1.5 4\n",
    ] {
        let (table, printed) = convert("log.txt", text, "");
        assert_eq!(table, two, "{text}");
        assert!(printed.contains("above the table") && printed.contains("Found no header"), "{printed}");
    }
    let text = "Plant export\n3.5 2\n1.5 4\n";
    for text in [text, "# site north\n3.5 2\n1.5 4\n", "Line 3, March\n\n3.5,2\n1.5,4\n"] {
        assert!(convert("log.txt", text, "").1.contains("Took the names from line 1; if it is a title"), "{text}");
    }
    assert_eq!(convert("log.txt", text, "--header-line 0").0, two);
    // These are not titles.
    refuses("Temp\n20,5\n21,3\n", "", 2, &["line 2 has 2 cells, but the header on line 1 has 1"]);
    assert_eq!(convert("log.csv", "t,400,410\n\n1,0.5,0.6\n2,0.7,0.8\n", "").0.text("410"), ["0.6", "0.8"]);
    refuses("ERR,2\n\n1,2\n\n4,5\n\n4,5\n", "--header-line 0", 1, &["line 1, column `column_1`"]);
}

#[test]
fn a_comma_in_a_title_does_not_make_commas_the_separator() {
    let text = "Report for line 3, March\n\ntag  flow\nok  6,75\nA7  8,25\n";
    assert_eq!(convert("log.txt", text, "").0.text("flow"), ["6.75", "8.25"]);
    let text = "stamp, flow\n2024-01-31 10:00:00,5\n2024-01-31 10:01:00,7\n";
    assert_eq!(convert("log.txt", text, "").0.text("flow"), ["5.0", "7.0"]);
}

#[test]
fn a_spreadsheets_errors_are_missing_and_announced() {
    let expected = frame(&[("a", &["", "3.0", "1.0"]), ("b", &["1.0", "", "2.0"])]);
    let (table, printed) = convert("log.csv", "a,b\n#DIV/0!,1\n3,#WERT!\n1,2\n", "");
    assert_eq!(table, expected);
    assert!(printed.contains("Spreadsheet errors such as `#DIV/0!` count as missing"), "{printed}");
    assert!(!convert("log.csv", "#NAME,b\n#N/A,1\n3,2\n", "").1.contains("Spreadsheet"));
    // A column too narrow to show its number still has one.
    refuses("a,b\n1,2\n3,####\n5,6\n", "", 1, &["`####` is not a number"]);
}

#[test]
fn each_guess_can_be_overridden() {
    let text = "a:b\n9:9\nx:y\nu:v\n'1.500':2\n'3.250':1\n";
    let flags = "--separator : --quote ' --header-line 3 --data-line 5 --decimal comma";
    assert_eq!(convert("log.csv", text, flags).0, frame(&[("x", &["1500.0", "3250.0"]), ("y", &["2.0", "1.0"])]));
    assert_eq!(convert("log.csv", "a,a\n2,1\n", "--names p,q").0.text("q"), ["1.0"]);
    assert_eq!(convert("log.csv", "t,1,2\n5,3,4\n", "--header-line 0 --text column_1").0.text("column_1"), ["t", "5"]);
    assert!(convert("log.csv", b"\xe4,b\n2,1\n", "--encoding windows-1251").0.has("д"));
}

#[test]
fn a_stray_word_is_named_wherever_it_stands() {
    let with_word = |is_word: &dyn Fn(usize) -> bool| {
        "a,b\n".to_owned()
            + &lines(0..30_000, |row| if is_word(row) { format!("{row},ERR") } else { format!("{row},{row}.5") })
    };
    refuses(with_word(&|row| row == 0), "", 1, &["log.csv, line 2, column `b`", "`ERR`", "--missing"]);
    refuses(with_word(&|row| row == 29_999), "", 1, &["line 30001, column `b`"]);
    refuses(with_word(&|row| row < 5000), "", 1, &["line 2, column `b`"]);
    refuses(with_word(&|row| row % 4 > 0), "", 1, &["line 3, column `b`"]);
    refuses("a,b,c\nERR,ERR,1\n1,2,3\n4,5,6\n", "", 1, &["line 2, column `a`"]);
    refuses("1,ERR,3\n1,2,3\n4,5,6\n", "", 1, &["line 1, column `column_2`"]);
    assert_eq!(
        convert("log.csv", with_word(&|row| row < 5000), "--missing ERR").0.text("b")[4999..5001],
        ["", "5000.5"]
    );
}

#[test]
fn a_column_that_starts_empty_is_read_as_what_it_later_holds() {
    let text = "t,x,note\n".to_owned() + &lines(0..20_000, |row| format!("{row},,")) + "20000,1.5,valve shut\n";
    let (table, _) = convert("log.csv", text, "");
    assert_eq!([&table.text("x")[20_000], &table.text("note")[20_000]], ["1.5", "valve shut"]);
}

#[test]
fn what_is_ambiguous_or_out_of_line_is_refused_with_its_cause() {
    refuses("a,b\n1,\"1,234\"\n2,\"5,678\"\n", "", 1, &["line 2, column `b`", "decimals or thousands", "--decimal"]);
    refuses("a,b\n7,1,5\n3,2,5\n", "", 2, &["line 2 has 3 cells, but the header on line 1 has 2"]);
    refuses("a b c\n1 2 3\n4 6\n7 8 9\n", "", 1, &["line 3 has 2 cells"]);
    refuses(&utf16(CLEAN)[2..], "--separator ,", 2, &["--encoding"]);
    refuses(lines(0..2, |_| "1,".repeat(10_001)), "", 2, &["limit of 10000"]);
    refuses("a,b\n1,".to_owned() + &"2".repeat(17 << 20), "", 2, &["line 2 is longer than the limit of 16 MiB"]);
}

#[test]
fn a_last_row_cut_short_keeps_only_its_whole_cells() {
    let (table, printed) = convert("log.csv", "t,a,b\n1,10.5,7\n2,11.5,8\n3,1", "");
    assert_eq!(
        table,
        frame(&[("t", &["1.0", "2.0", "3.0"]), ("a", &["10.5", "11.5", ""]), ("b", &["7.0", "8.0", ""])])
    );
    assert!(printed.contains("line 4, is cut short"), "{printed}");
}

#[test]
fn quoted_line_breaks_survive_the_cuts_between_chunks() {
    let mut noise = Noise(3);
    let notes: Vec<String> = (0..90_000).map(|_| "a,\"\r\nb".repeat(1 + (noise.uniform() * 12.0) as usize)).collect();
    let text = "t,note\r\n".to_owned()
        + &lines(0..notes.len(), |row| format!("{row},\"{}\"\r", notes[row].replace('"', "\"\"")));
    assert!(text.len() > 4 << 20 && convert("log.csv", &text, "").0.text("note") == notes);
    let line = text.matches('\n').count() + 1;
    refuses(text + "x,y\r\n1,z\r\n", "", 1, &[&format!("line {line}, column `t`")]);
}

#[test]
fn names_keep_their_case_dots_brackets_commas_and_letters() {
    let mut noise = Noise(1);
    let row = |_| [noise.normal(), noise.normal(), noise.normal()];
    let rows: Vec<[f64; 3]> = (0..300).map(row).collect();
    let text = "\"Druck, außen [bar]\",a.B,温度\n".to_owned()
        + &lines(0..300, |at| format!("{},{},{}", rows[at][0], rows[at][1], rows[at][0] + 0.1 * rows[at][2]));
    let workspace = Workspace::new();
    workspace.write("log.csv", text);
    workspace
        .call(&["select", "log.csv", "--target", "温度", "--sensors", "Druck, außen [bar],a.B", "--out", "out"])
        .succeeds();
    assert_eq!(workspace.table("ranking").text("sensor"), ["Druck, außen [bar]", "a.B"]);
    workspace.sensift("select log.csv --target a.b").fails(2, &["did you mean `a.B`"]);
}
