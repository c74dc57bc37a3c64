//! Progress bars on stderr. They draw nothing when it is not a terminal.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use sensift_runtime::Observer;

pub struct Progress {
    display: MultiProgress,
    whole: ProgressBar,
    nodes: Mutex<HashMap<String, ProgressBar>>,
}

fn bar(steps: usize, name: &str, display: &MultiProgress) -> ProgressBar {
    let style = ProgressStyle::with_template("{prefix:>22} {bar:30} {pos}/{len} {elapsed}")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = display.add(ProgressBar::new(steps as u64).with_style(style).with_prefix(name.to_owned()));
    if !display.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(250));
    }
    bar
}

impl Progress {
    pub fn new(nodes: usize) -> Self {
        let display = MultiProgress::new();
        Self { whole: bar(nodes, "nodes", &display), display, nodes: Mutex::default() }
    }

    fn with_bar(&self, node: &str, update: impl FnOnce(&ProgressBar)) {
        let mut nodes = self.nodes.lock().unwrap_or_else(PoisonError::into_inner);
        update(nodes.entry(node.to_owned()).or_insert_with(|| bar(0, node, &self.display)));
    }
}

impl Observer for Progress {
    fn started(&self, node: &str) {
        self.with_bar(node, ProgressBar::tick);
    }

    fn expects(&self, node: &str, steps: usize) {
        self.with_bar(node, |bar| bar.inc_length(steps as u64));
    }

    fn stepped(&self, node: &str) {
        self.with_bar(node, |bar| bar.inc(1));
    }

    fn finished(&self, node: &str) {
        self.with_bar(node, ProgressBar::finish_and_clear);
        self.whole.inc(1);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.whole.finish_and_clear();
    }
}
