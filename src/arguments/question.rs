//! The flags of `select` and `rank`.

use std::num::NonZeroUsize;

use clap::Args;

use super::Running;
use crate::reading::Reading;

/// What `select` and `rank` share.
#[derive(Args)]
pub struct Question {
    /// For one reading a row: the columns that tell series apart. The target is then a series
    #[arg(long, value_name = "COL,..", value_delimiter = ',')]
    pub pivot: Vec<String>,
    /// The selectors that rank the sensors, or `all`
    #[arg(long, value_name = "NAME,..", value_delimiter = ',', default_value = "sift")]
    pub method: Vec<String>,
    /// Whether the target is a quantity or a class [default: classify text, true or false, or two values]
    #[arg(long, value_parser = ["regress", "classify"])]
    pub task: Option<String>,
    /// Columns that set the operating conditions; each sensor is then scaled within each regime
    #[arg(long, value_name = "COL,..", value_delimiter = ',')]
    pub regimes: Vec<String>,
    /// Forecast this many rows ahead
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub horizon: usize,
    /// How many past values of the target the model may use [default: 0, or 3 with a horizon]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(..=1000))]
    pub target_lags: Option<u16>,
    /// The longest delay, in rows, at which a sensor may act [default: 32]
    #[arg(long, value_name = "N")]
    pub max_delay: Option<usize>,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
pub struct Rank {
    /// The column to predict
    #[arg(long, value_name = "COL")]
    pub target: Option<String>,
    #[command(flatten)]
    pub question: Question,
    #[command(flatten)]
    pub running: Running,
}

#[derive(Args)]
pub struct Select {
    /// The column to predict
    #[arg(long, value_name = "COL")]
    pub target: String,
    /// Sensors to keep whatever their rank
    #[arg(long, value_name = "COL,..", value_delimiter = ',')]
    pub require: Vec<String>,
    /// The most sensors to keep
    #[arg(long, value_name = "N")]
    pub max_sensors: Option<NonZeroUsize>,
    /// The model, as `sensift operators train` lists them [default: lightgbm]
    #[arg(long, value_name = "NAME")]
    pub model: Option<String>,
    /// The share of rows that the prediction intervals are to cover [default: 0.9]
    #[arg(long, value_name = "SHARE")]
    pub interval: Option<f64>,
    /// For data that drifts: fit to only the latest N rows of each unit
    #[arg(long, value_name = "N")]
    pub window: Option<usize>,
    /// After scoring, fit the saved model again with the held-out rows included
    #[arg(long)]
    pub refit: bool,
    /// Repeat with this many seeds, and report the mean and the spread
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..=100))]
    pub repeats: u64,
    /// Rank this many resamples of the training rows, to see how often each sensor is chosen [default: 10 with several methods, else 0]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(..=200))]
    pub resamples: Option<u64>,
    #[command(flatten)]
    pub question: Question,
    #[command(flatten)]
    pub running: Running,
}
