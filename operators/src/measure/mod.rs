pub mod adf;
pub mod detect_events;
pub mod granger;
pub mod incidence;
pub mod lagged;
pub mod moments;
pub mod mutual_information;
pub mod var;
