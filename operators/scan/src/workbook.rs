//! One sheet of an Excel workbook.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use anyhow::{Context, Result};
use calamine::{DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Xlsx};

use crate::grid::Grid;

const DAY_MILLISECONDS: f64 = 86_400_000.0;

fn spell(time: &ExcelDateTime) -> String {
    let clock = |milliseconds: u64| {
        let seconds = milliseconds / 1000;
        format!("{:02}:{:02}:{:02}.{:03}", seconds / 3600, seconds / 60 % 60, seconds % 60, milliseconds % 1000)
    };
    // Rounding first keeps 23:59:59.9999 from staying on the day before.
    let milliseconds = (time.as_f64() * DAY_MILLISECONDS).round();
    if !(0.0..3e6).contains(&time.as_f64()) {
        return time.as_f64().to_string();
    } else if time.is_duration() || time.as_f64() < 1.0 {
        return clock(milliseconds as u64);
    }
    let (year, month, day, hour, ..) = time.to_ymd_hms_milli();
    let of_day = (milliseconds % DAY_MILLISECONDS) as u64;
    let date = format!("{year:04}-{month:02}-{day:02}");
    match (of_day, hour) {
        (0, 23..) => format!("{date} 24:00:00"),
        (0, _) => date,
        _ => format!("{date} {}", clock(of_day)),
    }
}

fn read_sheet(workbook: &mut Xlsx<BufReader<File>>, name: &str) -> Result<Grid> {
    let (mut grid, mut cells) = (Grid::default(), workbook.worksheet_cells_reader(name)?);
    while let Some(cell) = cells.next_cell()? {
        let (row, column) = (cell.get_position().0 as usize, cell.get_position().1 as usize);
        match cell.get_value() {
            DataRef::Empty => {}
            DataRef::Int(number) => grid.number(row, column, number)?,
            DataRef::Float(number) => grid.number(row, column, number)?,
            DataRef::Bool(truth) => grid.text(row, column, &truth.to_string())?,
            DataRef::DateTime(time) => grid.text(row, column, &spell(time))?,
            DataRef::Error(error) => grid.text(row, column, &error.to_string())?,
            DataRef::SharedString(text) => grid.text(row, column, text)?,
            DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
                grid.text(row, column, text)?
            }
        }
    }
    Ok(grid)
}

/// The sheet called `wanted`, or else the first with a fair share of the numbers; its name; and those of the others.
pub(crate) fn read(path: &Path, wanted: Option<&str>) -> Result<(Grid, String, Vec<String>)> {
    let mut workbook: Xlsx<_> = calamine::open_workbook(path).context("it is not an .xlsx workbook, or is damaged")?;
    let sheets = workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    let shown = sheets.filter(|sheet| sheet.visible == SheetVisible::Visible || Some(sheet.name.as_str()) == wanted);
    let mut names: Vec<String> = shown.map(|sheet| sheet.name.clone()).collect();
    if let Some(wanted) = wanted {
        anyhow::ensure!(
            names.iter().any(|name| name == wanted),
            sensift_schemas::unknown("sheet", wanted, names.iter().map(String::as_str))
        );
        return Ok((read_sheet(&mut workbook, wanted)?, wanted.into(), Vec::new()));
    }
    let mut best: Option<(usize, Grid)> = None;
    for (index, name) in names.iter().enumerate() {
        let grid = read_sheet(&mut workbook, name)?;
        if best.as_ref().is_none_or(|(_, best)| grid.numbers > 4 * best.numbers) {
            best = Some((index, grid));
        }
    }
    let (index, grid) = best.context("it has no sheet")?;
    Ok((grid, names.remove(index), names))
}
