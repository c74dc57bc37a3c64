//! Shows Ballista's warnings, such as that of a lost executor, on a server's standard error.

use std::io::Write;
use std::sync::Mutex;

use log::{LevelFilter, Log, Metadata, Record};

/// Holds the last line, since an executor would say twice a second that its scheduler is gone.
struct Warnings(Mutex<String>);

pub(crate) fn show_warnings() {
    static WARNINGS: Warnings = Warnings(Mutex::new(String::new()));
    if log::set_logger(&WARNINGS).is_ok() {
        log::set_max_level(LevelFilter::Warn);
    }
}

impl Log for Warnings {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.target().starts_with("ballista")
    }

    fn log(&self, record: &Record) {
        let line = record.args().to_string();
        if self.enabled(record.metadata())
            && let Ok(mut last) = self.0.lock()
            && *last != line
        {
            let _ = writeln!(std::io::stderr(), "{line}");
            *last = line;
        }
    }

    fn flush(&self) {}
}
