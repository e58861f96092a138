//! Which figures of a result a client of the broker can see.

use indexmap::IndexSet;
use serde_json::Value as Json;

use crate::scenario::Metric;

/// Paths into a design's result. `*` is any name, or any beginning of one.
const NEVER_SEEN: [&str; 21] = [
    "broker.threads",
    "broker.threads_needed",
    "broker.thread_memory_bytes",
    "broker.cpu_utilization",
    "broker.cpu_us_per_message",
    "broker.cpu_ms.*",
    "broker.selector_evaluations",
    "broker.context_switches",
    "broker.peak_memory_bytes",
    "broker.store_bytes",
    "broker.dead_letter_depth",
    "broker.subscriptions",
    "broker.dispatches",
    "destinations.*.spooled",
    "messages.out_of_order",
    "messages.missed",
    "producers.*.blocked_ms",
    "resources.*.load",
    "consumers.*.*_end_to_end",
    "drains",
    "diagnoses",
];

/// Figures that depend on when the broker let go of each message.
const OF_DEPTH: [&str; 3] = ["depth.*", "consumers.*.depth.*", "destinations.*.depth.*"];

pub(crate) struct Visibility {
    /// Messages that the broker removed without any client seeing it.
    pub vanished: u64,
    /// Whether messages were acknowledged or scheduled at times that no client saw.
    pub hides_depth: bool,
}

impl Visibility {
    pub fn has_depth(&self) -> bool {
        self.vanished == 0 && !self.hides_depth
    }

    pub fn sees(&self, metric: &Metric) -> bool {
        self.hidden_by(&metric.keys()).is_none()
    }

    fn hidden_by(&self, path: &[&str]) -> Option<&'static str> {
        let of_depth: &[_] = if self.has_depth() { &[] } else { &OF_DEPTH };
        NEVER_SEEN.iter().chain(of_depth).copied().find(|pattern| matches(pattern, path))
    }

    /// Makes what was not seen `null` in a design's JSON, and returns the patterns that say what.
    pub fn blank(&self, design: &mut Json) -> IndexSet<&'static str> {
        let mut blanked = IndexSet::new();
        self.blank_below(design, &[], &mut blanked);
        blanked
    }

    fn blank_below(&self, json: &mut Json, path: &[&str], blanked: &mut IndexSet<&'static str>) {
        if let Some(pattern) = self.hidden_by(path) {
            *json = Json::Null;
            blanked.insert(pattern);
        }
        for (key, value) in json.as_object_mut().into_iter().flatten() {
            self.blank_below(value, &[path, &[key]].concat(), blanked);
        }
    }
}

fn matches(pattern: &str, path: &[&str]) -> bool {
    pattern.split('.').count() == path.len()
        && pattern.split('.').zip(path).all(|(wanted, key)| matches_key(wanted, key))
}

fn matches_key(pattern: &str, key: &str) -> bool {
    pattern.strip_prefix('*').map_or(pattern == key, |ending| key.ends_with(ending))
}
