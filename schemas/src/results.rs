//! The result tables. Their column names are part of the public interface.

use crate::record::record;

/// The selector of the model on every sensor.
pub const ALL_SENSORS: &str = "all";
/// The selector of a baseline, which uses no sensor.
pub const NO_SENSORS: &str = "none";

record! {
    /// A sensor's place in one selector's order.
    Ranking as "ranking" {
        selector: String,
        sensor: String,
        /// 1 is best.
        rank: usize,
        /// 0 or more.
        weight: f64,
        /// How many rows before the target the sensor acts.
        delay: usize,
        /// The better-ranked sensor that this one nearly repeats on the training rows.
        copy_of: Option<String>,
        /// Pearson's, with `copy_of`.
        correlation: Option<f64>,
        /// How many rows the steps span at which the sensor was strongest.
        span: Option<usize>,
        /// The sensor's tie to the target, before other sensors are considered.
        strength: Option<f64>,
        /// How much the sensor shares with other sensors, from 0 to 1.
        redundancy: Option<f64>,
        /// The standard deviation of the weight over repeats.
        spread: Option<f64>,
        /// The weight's 95% bootstrap interval.
        low: Option<f64>,
        high: Option<f64>,
    }
}

record! {
    /// One candidate subset of a selector.
    Selection as "selection" {
        selector: String,
        tau: Option<f64>,
        sensors: Vec<String>,
        validation_error: Option<f64>,
        chosen: bool,
        /// Every ranked sensor that acts late, in this subset or not, since the model on all sensors needs them too.
        delayed_sensors: Vec<String>,
        /// The delay in rows of each of `delayed_sensors`.
        delays: Vec<usize>,
    }
}

/// The metric that is 1 if a model's errors are significantly below those of every baseline, and 0 if not.
pub const BEATS_BASELINES: &str = "beats_baselines";

/// The metric that is the share of rows whose actual value lies within their prediction interval.
pub const COVERAGE: &str = "coverage";
/// The metric that is the share of rows that the intervals are meant to cover.
pub const INTERVAL_LEVEL: &str = "interval_level";
/// The metric that is the intervals' mean width.
pub const INTERVAL_WIDTH: &str = "interval_width";

record! {
    Metric as "metrics" {
        model: String,
        selector: String,
        split: String,
        metric: String,
        value: f64,
    }
}

record! {
    /// How closely a sensor's triggers follow the target's events.
    Incidence as "incidence" {
        sensor: String,
        /// Steps at which trigger and event were both on or both off.
        agreements: usize,
        disagreements: usize,
        /// Mean absolute z of the running sum, over the largest among the sensors.
        strength: f64,
    }
}

record! {
    /// What two sensors share. Each pair stands once.
    MutualInformation as "mutual_information" {
        sensor: String,
        other: String,
        nats: f64,
    }
}

record! {
    /// The augmented Dickey-Fuller test of one sensor in one unit, after `order` differences.
    Stationarity as "stationarity" {
        sensor: String,
        /// A row of the unit, which is swapped for the unit's name before the table is passed on.
        unit: usize,
        order: usize,
        statistic: Option<f64>,
        p_value: Option<f64>,
        lags: Option<usize>,
        rows: Option<usize>,
        /// Whether this is the order that the sensor is differenced to.
        chosen: bool,
        /// Why there is no test.
        skipped: Option<String>,
    }
}

record! {
    /// Whether the last `lag` values of `cause` help to predict `effect`.
    Granger as "granger" {
        cause: String,
        effect: String,
        lag: usize,
        f: Option<f64>,
        p_value: Option<f64>,
        /// The residual degrees of freedom.
        df: Option<usize>,
        kept: bool,
        /// Why there is no test.
        skipped: Option<String>,
    }
}

record! {
    /// One term of a vector autoregression.
    Coefficient as "coefficients" {
        cause: String,
        effect: String,
        lag: usize,
        coefficient: f64,
    }
}

record! {
    /// How far `effect` moves, `step` rows after `cause` is raised by 1.
    ImpulseResponse as "impulse_responses" {
        cause: String,
        effect: String,
        step: usize,
        response: f64,
    }
}

record! {
    /// One cell of a confusion matrix.
    ConfusionCell as "confusion" {
        model: String,
        selector: String,
        split: String,
        actual: String,
        predicted: String,
        count: usize,
    }
}

record! {
    /// One model on one selector's sensors, against the others on the same test rows.
    Comparison as "comparison" {
        model: String,
        selector: String,
        tau: Option<f64>,
        sensors: Vec<String>,
        /// `rmse` or `error_rate`.
        metric: String,
        /// The mean over repeats.
        error: f64,
        /// The standard deviation over repeats.
        spread: Option<f64>,
        /// The 95% block-bootstrap interval.
        low: f64,
        high: f64,
        /// Of the difference from the best, which has none.
        p_value: Option<f64>,
        worse_than_best: bool,
        repeats: usize,
        ranking_seconds: Option<f64>,
        model_seconds: f64,
    }
}

record! {
    /// How often a sensor makes a selector's subset when the training rows are resampled.
    Stability as "stability" {
        selector: String,
        sensor: String,
        share: f64,
        /// Whether it is in the subset chosen from all training rows.
        chosen: bool,
        resamples: usize,
    }
}

record! {
    /// A sensor that was tried in the place of a chosen one.
    StandIn as "stand_ins" {
        selector: String,
        sensor: String,
        stand_in: String,
        /// The size of the correlation that their mutual information implies.
        correlation: f64,
        validation_error: f64,
        /// Whether the subset is then not significantly worse.
        as_good: bool,
    }
}

/// The column of rankings and predictions with the seconds of computing that they took, over all threads. It is internal,
/// so that the saved table is the same on every run.
pub const SECONDS: &str = "seconds";

/// The predictions table, which is too long to pass as records. Each batch holds one model's rows.
pub mod predictions {
    pub const KIND: &str = "predictions";

    pub const MODEL: &str = "model";
    pub const SELECTOR: &str = "selector";
    pub const ROW: &str = "row";
    pub const SPLIT: &str = "split";
    pub const ACTUAL: &str = "actual";
    pub const PREDICTED: &str = "predicted";
    /// The ends of the prediction interval of a quantity. They are null for a model that has none.
    pub const LOWER: &str = "lower";
    pub const UPPER: &str = "upper";
    /// Internal: the share of rows that the model's intervals are meant to cover, or NaN.
    pub const LEVEL: &str = "level";
    pub const ACTUAL_UNCAPPED: &str = "actual_uncapped";
    /// Followed by a class's name.
    pub const PROBABILITY: &str = "probability_";
    /// Internal: the actual class as a code, with the classes' names.
    pub const ACTUAL_CODE: &str = "actual_code";
    pub const UNIT: &str = "unit";
    pub const TIME: &str = "time";
    pub use super::SECONDS;
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Record;

    #[test]
    fn records_with_lists_and_blanks_survive_the_trip_through_arrow() {
        let sensors = vec!["a,b".to_owned(), "温度".to_owned()];
        let records =
            vec![Selection { sensors, tau: Some(0.5), delays: vec![14], ..Default::default() }, Selection::default()];
        let columns = Selection::to_columns(&records);
        let find = |name: &str| columns.iter().find(|column| column.0 == name).map(|column| &column.1);
        assert_eq!(Selection::from_columns(2, find), Ok(records));
        assert_eq!(Metric::from_columns(2, find), Err("model"));
    }
}

record! {
    /// What `inspect` finds in a column.
    ColumnHealth as "health" {
        column: String,
        role: String,
        holds: String,
        lowest: Option<f64>,
        highest: Option<f64>,
        /// The range of a column that holds no numbers, in words.
        extent: Option<String>,
        /// The share of rows with no value.
        missing: f64,
        /// The lengths of the stretches in which the reading does not move, rising.
        stuck: Vec<usize>,
        sentinels: Vec<f64>,
    }
}
