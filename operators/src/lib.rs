//! The operators, one a file, in a folder for each family. `models` holds what `pg_cis` and `train` fit.

mod choose;
mod columns;
mod completeness;
mod excerpts;
mod extend;
mod gaps;
mod learn;
pub mod live;
mod measure;
mod models;
mod prepare;
mod rank;
pub mod replay;
mod segments;
mod shape;
mod sources;
mod span;
mod staging;
mod timeline;
mod workers;

use sensift_runtime::Registry;

pub use extend::program::{Permit, allow_programs};
pub use models::{Estimator, Examples, Fit, Input, InputKind, Interval, Model, Models, Predicts, register_model};
pub use staging::write_whole;

/// The jobs behind the commands `inspect` and `convert`. Each wraps `read`, and is a pipeline's only node.
pub fn file_jobs() -> Registry {
    Registry::default().with::<sources::read::inspect::Inspect>().with::<sources::read::convert::Convert>()
}

/// Every operator that ships with sensift.
pub fn registry() -> Registry {
    Registry::default()
        .with::<sources::read::Read>()
        .with::<sources::cmapss::Cmapss>()
        .with::<sources::simulate::Simulate>()
        .with::<shape::split::SplitRows>()
        .with::<shape::subsample::Subsample>()
        .with::<shape::pivot::Pivot>()
        .with::<shape::resample::Resample>()
        .with::<shape::align::Align>()
        .with::<shape::sql::Sql>()
        .with::<prepare::impute::Impute>()
        .with::<prepare::drop_constant::DropConstant>()
        .with::<prepare::lag::Lag>()
        .with::<prepare::difference::Difference>()
        .with::<prepare::regimes::Regimes>()
        .with::<prepare::scale::Scale>()
        .with::<prepare::rolling::Rolling>()
        .with::<prepare::trend::Trend>()
        .with::<prepare::wear::Wear>()
        .with::<prepare::stationarize::Stationarize>()
        .with::<prepare::rul::Rul>()
        .with::<prepare::label::Label>()
        .with::<prepare::perturb::Perturb>()
        .with::<measure::detect_events::DetectEvents>()
        .with::<measure::incidence::CountIncidence>()
        .with::<measure::mutual_information::MeasureInformation>()
        .with::<measure::adf::DickeyFuller>()
        .with::<measure::granger::GrangerTests>()
        .with::<measure::var::VectorAutoregression>()
        .with::<rank::sift::Sift>()
        .with::<rank::eventtracker::EventTracker>()
        .with::<rank::eventtracker_published::EventTrackerPublished>()
        .with::<rank::response_relation::ResponseRelation>()
        .with::<rank::tree_shap::TreeShap>()
        .with::<rank::sobol::Sobol>()
        .with::<rank::permutation::Permutation>()
        .with::<rank::mrmr::Mrmr>()
        .with::<rank::fixed::Fixed>()
        .with::<choose::pg_cis::PgCis>()
        .with::<choose::top_k::TopK>()
        .with::<choose::keep::Keep>()
        .with::<choose::stability::MeasureStability>()
        .with::<choose::stand_ins::StandIns>()
        .with::<learn::train::Train>()
        .with::<learn::predict::Predict>()
        .with::<learn::evaluate::Evaluate>()
        .with::<learn::verdict::Verdict>()
        .with::<extend::external::External>()
}
