//! A small safe wrapper around LightGBM's C API: bin once, take subsets, and boost a round at a time.
//!
//! LightGBM is built without OpenMP, so each call runs on the calling thread and counts against its budget.

#![deny(clippy::undocumented_unsafe_blocks)]

use std::ffi::{CStr, CString, c_char, c_int};
use std::ops::Range;
use std::ptr::null_mut;

use anyhow::{Result, bail, ensure};
use lightgbm3_sys as sys;

/// Added to every call. The log level is kept for each thread, and the rest makes fits repeat to the bit.
const FIXED_PARAMETERS: &str =
    "verbosity=-1 num_threads=1 deterministic=true force_col_wise=true metric=none feature_pre_filter=false";

fn check(status: c_int) -> Result<()> {
    if status != 0 {
        // SAFETY: the pointer is to this thread's own NUL-terminated buffer, and the text is copied at once.
        bail!("LightGBM failed: {}", unsafe { CStr::from_ptr(sys::LGBM_GetLastError()) }.to_string_lossy().trim());
    }
    Ok(())
}

fn with_fixed(parameters: &str) -> Result<CString> {
    Ok(CString::new(format!("{FIXED_PARAMETERS} {parameters}"))?)
}

/// Binned rows.
pub struct Dataset {
    handle: sys::DatasetHandle,
    rows: usize,
    columns: usize,
    parameters: CString,
}

// SAFETY: a dataset is tied to no thread, and everything that takes `&self` only reads it.
unsafe impl Send for Dataset {}
// SAFETY: as above.
unsafe impl Sync for Dataset {}

impl Dataset {
    /// Learns bins from `columns`, which have equal lengths. `parameters` are `key=value` pairs between spaces.
    pub fn new(columns: &[&[f64]], parameters: &str) -> Result<Self> {
        let parameters = with_fixed(parameters)?;
        let rows = columns.first().map_or(0, |column| column.len());
        ensure!(rows > 0 && columns.iter().all(|column| column.len() == rows), "a dataset needs columns of one length");
        let (matrix, mut handle) = (columns.concat(), null_mut());
        let (kind, height, width) = (sys::C_API_DTYPE_FLOAT64 as c_int, rows.try_into()?, columns.len().try_into()?);
        // SAFETY: `matrix` holds height x width doubles by column.
        check(unsafe {
            sys::LGBM_DatasetCreateFromMat(
                matrix.as_ptr().cast(),
                kind,
                height,
                width,
                0,
                parameters.as_ptr(),
                null_mut(),
                &mut handle,
            )
        })?;
        Ok(Self { handle, rows, columns: columns.len(), parameters })
    }

    /// A copy of some rows, in rising order, with a label for each.
    pub fn labelled(&self, rows: impl IntoIterator<Item = usize>, labels: &[f32]) -> Result<Self> {
        let rows: Vec<i32> = rows.into_iter().map(i32::try_from).collect::<Result<_, _>>()?;
        let is_inside = rows.is_sorted() && rows.last().is_some_and(|&last| (last as usize) < self.rows);
        ensure!(
            is_inside && rows.len() == labels.len(),
            "a subset needs rising rows of the dataset, with a label each"
        );
        let (count, mut handle) = (rows.len().try_into()?, null_mut());
        // SAFETY: `rows` holds `count` positions, all inside the live dataset.
        check(unsafe {
            sys::LGBM_DatasetGetSubset(self.handle, rows.as_ptr(), count, self.parameters.as_ptr(), &mut handle)
        })?;
        let subset = Self { handle, rows: rows.len(), columns: self.columns, parameters: self.parameters.clone() };
        let kind = sys::C_API_DTYPE_FLOAT32 as c_int;
        // SAFETY: `labels` holds `count` floats, which LightGBM copies.
        check(unsafe { sys::LGBM_DatasetSetField(handle, c"label".as_ptr(), labels.as_ptr().cast(), count, kind) })?;
        Ok(subset)
    }
}

impl Drop for Dataset {
    fn drop(&mut self) {
        // SAFETY: the handle is live, and a booster that points to it has been freed first.
        unsafe { sys::LGBM_DatasetFree(self.handle) };
    }
}

/// A model in training. It owns its dataset, since LightGBM keeps a pointer to it.
pub struct Booster {
    handle: sys::BoosterHandle,
    training: Dataset,
}

// SAFETY: a booster is tied to no thread. It is not `Sync`, so no two threads use it at once.
unsafe impl Send for Booster {}

impl Booster {
    /// The dataset comes from [`Dataset::labelled`].
    pub fn new(training: Dataset, parameters: &str) -> Result<Self> {
        let (parameters, mut handle) = (with_fixed(parameters)?, null_mut());
        // SAFETY: the dataset is live, and moves into the booster.
        check(unsafe { sys::LGBM_BoosterCreate(training.handle, parameters.as_ptr(), &mut handle) })?;
        Ok(Self { handle, training })
    }

    /// Adds a round of trees, unless no fork is worth making, and returns how many rounds it now has.
    pub fn boost(&mut self) -> Result<usize> {
        extern "C" fn discard(_: *const c_char) {}
        // Boosting takes no parameters, so on a thread that LightGBM has not seen it would print warnings on stdout.
        // SAFETY: the callback does nothing, and lives for ever.
        check(unsafe { sys::LGBM_RegisterLogCallback(Some(discard)) })?;
        let (mut is_finished, mut rounds) = (0, 0);
        // SAFETY: the handle is live.
        check(unsafe { sys::LGBM_BoosterUpdateOneIter(self.handle, &mut is_finished) })?;
        // SAFETY: the handle is live.
        check(unsafe { sys::LGBM_BoosterGetCurrentIteration(self.handle, &mut rounds) })?;
        Ok(rounds.try_into()?)
    }

    /// Changes parameters for the rounds to come.
    pub fn set(&mut self, parameters: &str) -> Result<()> {
        let parameters = CString::new(format!("verbosity=-1 {parameters}"))?;
        // SAFETY: the handle is live, and the text ends in NUL.
        check(unsafe { sys::LGBM_BoosterResetParameter(self.handle, parameters.as_ptr()) })
    }

    /// For each column, the sum of the gains of the forks on it.
    pub fn gains(&self) -> Result<Vec<f64>> {
        let (mut gains, kind) = (vec![0.0; self.training.columns], sys::C_API_FEATURE_IMPORTANCE_GAIN as c_int);
        // SAFETY: LightGBM writes one number for each column of the dataset.
        check(unsafe { sys::LGBM_BoosterFeatureImportance(self.handle, 0, kind, gains.as_mut_ptr()) })?;
        Ok(gains)
    }

    /// Those of `rounds` that it has, in LightGBM's text format. The range is not empty.
    pub fn text(&self, rounds: Range<usize>) -> Result<String> {
        let (first, count) = (rounds.start.try_into()?, rounds.len().try_into()?);
        let mut buffer = vec![0_u8; (1 << 14) + (rounds.len() << 13)];
        loop {
            let (room, mut needed, start) = (buffer.len().try_into()?, 0, buffer.as_mut_ptr().cast());
            // SAFETY: LightGBM writes only if `room` bytes are enough.
            check(unsafe {
                sys::LGBM_BoosterSaveModelToString(self.handle, first, count, 0, room, &mut needed, start)
            })?;
            if needed <= room {
                return Ok(CStr::from_bytes_until_nul(&buffer)?.to_str()?.to_owned());
            }
            buffer.resize(needed.try_into()?, 0);
        }
    }
}

impl Drop for Booster {
    fn drop(&mut self) {
        // SAFETY: the handle is live, and its dataset is dropped only after this.
        unsafe { sys::LGBM_BoosterFree(self.handle) };
    }
}

#[cfg(test)]
mod tests {
    use sensift_kernels::forest::Forest;

    use super::*;

    #[test]
    fn our_predictions_and_shap_values_are_lightgbms_own_with_missing_values_deep_trees_and_classes() {
        let series = |value: &dyn Fn(f64) -> f64| (0..4000).map(|row| value(row.into())).collect::<Vec<f64>>();
        // The first input has blanks throughout, and the second only in the rows to predict.
        let mut columns = vec![
            series(&|t| if t % 7.0 == 0.0 { f64::NAN } else { t.sin() }),
            series(&|t| if t > 3000.0 && t % 5.0 == 0.0 { f64::NAN } else { (0.37 * t).cos() }),
        ];
        columns.extend((2..24).map(|input| series(&|t| (t * f64::from(input).sqrt()).sin())));
        let (training, inputs): (Vec<&[f64]>, Vec<&[f64]>) =
            columns.iter().map(|column| (&column[..3000], &column[3700..])).unzip();
        let target = series(&|t| t.sin() * (0.37 * t).cos() + t % 7.0 / 4.0 + (t * t).sin());
        for (objective, classes, outputs) in [("l2", 0.0, 1), ("binary", 2.0, 1), ("multiclass num_class=3", 3.0, 3)] {
            let labels: Vec<f32> = target[..3000]
                .iter()
                .map(|&y| if classes > 0.0 { y.floor().clamp(0.0, classes - 1.0) } else { y } as f32)
                .collect();
            let dataset = Dataset::new(&training, "").unwrap().labelled(0..3000, &labels).unwrap();
            let mut booster =
                Booster::new(dataset, &format!("objective={objective} num_leaves=500 min_data_in_leaf=2")).unwrap();
            (1..=4).for_each(|round| assert_eq!(booster.boost().unwrap(), round));

            let forest = Forest::try_from(booster.text(0..4).unwrap()).unwrap();
            let scores = their_predictions(&booster, &inputs, sys::C_API_PREDICT_RAW_SCORE, outputs);
            let contributions = their_predictions(&booster, &inputs, sys::C_API_PREDICT_CONTRIB, outputs * 25);
            for (output, ours) in forest.predict(&inputs, 300).iter().enumerate() {
                assert!((0..300).all(|row| (ours[row] - scores[row * outputs + output]).abs() < 1e-9), "{objective}");
                for (input, ours) in forest.explainer(output).shap_values(&inputs, 300).iter().enumerate() {
                    let theirs = |row: usize| contributions[(row * outputs + output) * 25 + input];
                    assert!((0..300).all(|row| (ours[row] - theirs(row)).abs() < 1e-7), "{objective}, input {input}");
                }
            }
        }
    }

    /// LightGBM's own predictions of a `kind`, with `width` numbers a row.
    fn their_predictions(booster: &Booster, inputs: &[&[f64]], kind: u32, width: usize) -> Vec<f64> {
        let (matrix, rows, double) = (inputs.concat(), inputs[0].len(), sys::C_API_DTYPE_FLOAT64 as c_int);
        let (mut output, mut written) = (vec![0.0; rows * width], 0);
        // SAFETY: the matrix is rows x inputs by column, and the output has the width that the kind needs.
        let status = unsafe {
            sys::LGBM_BoosterPredictForMat(
                booster.handle,
                matrix.as_ptr().cast(),
                double,
                rows as i32,
                inputs.len() as i32,
                0,
                kind as c_int,
                0,
                -1,
                c"".as_ptr(),
                &mut written,
                output.as_mut_ptr(),
            )
        };
        assert_eq!((status, written as usize), (0, output.len()));
        output
    }

    #[test]
    fn rows_outside_the_dataset_and_too_few_labels_are_refused() {
        let dataset = Dataset::new(&[&[1.0, 2.0, 3.0]], "").unwrap();
        assert!(dataset.labelled([0, 3], &[0.0, 0.0]).is_err());
        assert!(dataset.labelled([0, 1], &[0.0]).is_err());
    }
}
