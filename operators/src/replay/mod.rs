//! A saved run's model on new raw data. `predict` and `stream` differ only in how they come by their [`Rows`].

mod answers;
mod choice;
mod features;
mod predictor;
mod rows;
mod source;
mod stages;
mod status;
mod tables;
mod texts;
mod training;

pub use answers::Tally;
pub use choice::Choice;
pub use features::{Features, Prepared, SavedUnit};
pub use predictor::Predictor;
pub use rows::{Rows, Start, Stretch};
pub use source::Source;
pub(crate) use source::{Keys, lacking};
pub(crate) use tables::readings;
pub use texts::lightgbm_texts;
pub(crate) use training::{SavedModels, Training};
