pub mod detect_events;
pub mod incidence;
pub mod moments;
pub mod mutual_information;
