//! A small safe wrapper around LightGBM's C API: bin once, take subsets, and boost a round at a time.
//!
//! LightGBM is built without OpenMP, so each call runs on the calling thread and counts against its budget.

#![deny(clippy::undocumented_unsafe_blocks)]

use std::ffi::{CStr, CString, c_int};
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
        Self::create(columns, with_fixed(parameters)?, null_mut())
    }

    /// Other rows, in the bins of these.
    pub fn bin(&self, columns: &[&[f64]]) -> Result<Self> {
        ensure!(columns.len() == self.columns, "expected {} columns, not {}", self.columns, columns.len());
        Self::create(columns, self.parameters.clone(), self.handle)
    }

    fn create(columns: &[&[f64]], parameters: CString, reference: sys::DatasetHandle) -> Result<Self> {
        let rows = columns.first().map_or(0, |column| column.len());
        ensure!(rows > 0 && columns.iter().all(|column| column.len() == rows), "a dataset needs columns of one length");
        let (matrix, mut handle) = (columns.concat(), null_mut());
        let (kind, height, width) = (sys::C_API_DTYPE_FLOAT64 as c_int, rows.try_into()?, columns.len().try_into()?);
        // SAFETY: `matrix` holds height x width doubles by column, and `reference` is null or a live dataset as wide.
        check(unsafe {
            sys::LGBM_DatasetCreateFromMat(
                matrix.as_ptr().cast(),
                kind,
                height,
                width,
                0,
                parameters.as_ptr(),
                reference,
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

/// A model in training. It owns its datasets, since LightGBM keeps pointers to them.
pub struct Booster {
    handle: sys::BoosterHandle,
    _training: Dataset,
    validation: Option<Dataset>,
}

// SAFETY: a booster is tied to no thread. It is not `Sync`, so no two threads use it at once.
unsafe impl Send for Booster {}

impl Booster {
    /// Both datasets come from [`Dataset::labelled`].
    pub fn new(training: Dataset, validation: Option<Dataset>, parameters: &str) -> Result<Self> {
        let (parameters, mut handle) = (with_fixed(parameters)?, null_mut());
        // SAFETY: the dataset is live, and moves into the booster.
        check(unsafe { sys::LGBM_BoosterCreate(training.handle, parameters.as_ptr(), &mut handle) })?;
        let booster = Self { handle, _training: training, validation };
        if let Some(validation) = &booster.validation {
            // SAFETY: both handles are live, and LightGBM refuses a dataset with other bins.
            check(unsafe { sys::LGBM_BoosterAddValidData(handle, validation.handle) })?;
        }
        Ok(booster)
    }

    /// Adds a round of trees, and returns whether any fork was still worth making.
    pub fn boost(&mut self) -> Result<bool> {
        let mut is_finished = 0;
        // SAFETY: the handle is live.
        check(unsafe { sys::LGBM_BoosterUpdateOneIter(self.handle, &mut is_finished) })?;
        Ok(is_finished == 0)
    }

    /// The present predictions for the validation rows, class after class if there are several.
    pub fn validation_predictions(&self, predictions: &mut Vec<f64>) -> Result<()> {
        const VALIDATION: c_int = 1;
        ensure!(self.validation.is_some(), "the booster has no validation rows");
        let mut len = 0;
        // SAFETY: the handle is live, and has validation rows.
        check(unsafe { sys::LGBM_BoosterGetNumPredict(self.handle, VALIDATION, &mut len) })?;
        predictions.resize(len.try_into()?, 0.0);
        // SAFETY: the buffer has the length that LightGBM has just asked for.
        check(unsafe { sys::LGBM_BoosterGetPredict(self.handle, VALIDATION, &mut len, predictions.as_mut_ptr()) })
    }

    /// The first `rounds` rounds, at least one, in LightGBM's text format.
    pub fn text(&self, rounds: usize) -> Result<String> {
        let (rounds, mut buffer) = (rounds.max(1).try_into()?, vec![0_u8; 1 << 20]);
        loop {
            let (room, mut needed) = (buffer.len().try_into()?, 0);
            // SAFETY: LightGBM writes only if `room` bytes are enough.
            check(unsafe {
                sys::LGBM_BoosterSaveModelToString(
                    self.handle,
                    0,
                    rounds,
                    0,
                    room,
                    &mut needed,
                    buffer.as_mut_ptr().cast(),
                )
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
        // SAFETY: the handle is live, and its datasets are dropped only after this.
        unsafe { sys::LGBM_BoosterFree(self.handle) };
    }
}

#[cfg(test)]
mod tests {
    use sensift_kernels::forest::Forest;

    use super::*;

    #[test]
    fn our_predictor_gives_lightgbms_own_predictions_with_missing_values_and_deep_trees() {
        let series = |value: &dyn Fn(f64) -> f64| (0..4000).map(|row| value(row.into())).collect::<Vec<f64>>();
        // The first input has blanks throughout, and the second only in the validation rows.
        let a = series(&|t| if t % 7.0 == 0.0 { f64::NAN } else { t.sin() });
        let b = series(&|t| if t > 3000.0 && t % 5.0 == 0.0 { f64::NAN } else { (0.37 * t).cos() });
        let labels: Vec<f32> =
            series(&|t| t.sin() * (0.37 * t).cos() + t % 7.0).iter().map(|&label| label as f32).collect();
        let training = Dataset::new(&[&a[..3000], &b[..3000]], "").unwrap();
        let validation = training.bin(&[&a[3000..], &b[3000..]]).unwrap().labelled(0..1000, &labels[3000..]).unwrap();
        let training = training.labelled(0..3000, &labels[..3000]).unwrap();
        let mut booster = Booster::new(training, Some(validation), "num_leaves=300 min_data_in_leaf=2").unwrap();
        (0..20).for_each(|_| assert!(booster.boost().unwrap()));

        let mut theirs = Vec::new();
        booster.validation_predictions(&mut theirs).unwrap();
        let ours = Forest::try_from(booster.text(20).unwrap()).unwrap().predict(&[&a[3000..], &b[3000..]], 1000);
        assert_eq!(theirs.len(), 1000);
        assert!(ours[0].iter().zip(&theirs).all(|(ours, theirs)| (ours - theirs).abs() < 1e-9));
    }

    #[test]
    fn rows_outside_the_dataset_and_too_few_labels_are_refused() {
        let dataset = Dataset::new(&[&[1.0, 2.0, 3.0]], "").unwrap();
        assert!(dataset.labelled([0, 3], &[0.0, 0.0]).is_err());
        assert!(dataset.labelled([0, 1], &[0.0]).is_err());
    }
}
