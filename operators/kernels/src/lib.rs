//! The numerics: slices in, numbers out. NaN stands for a missing value throughout.

/// Compiles a function for each of these instruction sets, and picks one at run time.
macro_rules! vectorised {
    ($function:item) => {
        #[multiversion::multiversion(targets(
            "x86_64+avx512f+avx512bw+avx512vl+avx512dq+avx512vpopcntdq+popcnt",
            "x86_64+avx2+popcnt",
        ))]
        $function
    };
}

pub mod adf;
pub mod classifiers;
pub mod clustering;
pub mod comparison;
pub mod events;
pub mod extremes;
pub mod fleet;
pub mod forest;
pub mod granger;
pub mod history;
pub mod information;
pub mod lagged;
pub mod least_squares;
pub mod microsensor;
pub mod moments;
pub mod perturbation;
pub mod quantiles;
pub mod sampling;
pub mod scores;
pub mod sift;
pub mod sobol;
pub mod tracker;
pub mod vectors;
pub mod wear;
pub mod windows;
pub mod workers;
