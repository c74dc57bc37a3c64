//! Classifiers on standardised inputs, given as a slice for each input, with none missing.

mod logistic;
mod neighbours;
mod support_vectors;
mod tree;

pub use logistic::logistic_weights;
pub use neighbours::Neighbours;
pub use support_vectors::SupportVectors;
pub use tree::DecisionTree;
