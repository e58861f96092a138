//! Which figures of a result a client of the broker can see.

use indexmap::IndexSet;
use serde_json::Value as Json;

use crate::format;
use crate::live::Performance;

pub(super) const LIMITS: [&str; 2] = [
    "STOMP cannot set page size, memory and store limits, the sweep, priority order, pending limits or threads. \
     The broker ran with its own, and the prediction with the scenario's.",
    "STOMP cannot see the broker's threads, processor time, selector evaluations, context switches, memory, store \
     or dead-letter queue, nor how long a producer was blocked. These, diagnoses and times to drain are left out.",
];

/// Paths into a design's result. `*` is any name.
const NEVER_SEEN: [&str; 14] = [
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
    "producers.*.blocked_ms",
    "drains",
    "diagnoses",
];

/// These depend on when the broker let go of each message.
const OF_DEPTH: [&str; 3] = ["depth.*", "consumers.*.depth.*", "destinations.*.depth.*"];

pub(super) struct Sight {
    vanished: u64,
}

impl Sight {
    pub fn of(performance: &Performance) -> Self {
        Self { vanished: performance.vanished }
    }

    pub fn has_depth(&self) -> bool {
        self.vanished == 0
    }

    pub fn note(&self, design: &str) -> Option<String> {
        (!self.has_depth()).then(|| {
            format!(
                "In {design} the broker removed {} unseen, so depth is left out. A message counts as expired \
                 once its time is up, where the prediction counts it only when the broker notices.",
                format::counted(self.vanished as usize, "message")
            )
        })
    }

    pub fn sees(&self, path: &[impl AsRef<str>]) -> bool {
        self.hidden_by(path).is_none()
    }

    fn hidden_by(&self, path: &[impl AsRef<str>]) -> Option<&'static str> {
        let matches = |pattern: &&str| {
            pattern.split('.').count() == path.len()
                && pattern
                    .split('.')
                    .zip(path)
                    .all(|(wanted, key)| wanted == "*" || wanted == key.as_ref())
        };
        NEVER_SEEN
            .into_iter()
            .chain(OF_DEPTH.into_iter().filter(|_| !self.has_depth()))
            .find(matches)
    }

    /// Makes what was not seen `null` in a design's JSON, and returns the patterns that say what.
    pub fn blank(&self, design: &mut Json) -> IndexSet<&'static str> {
        let mut blanked = IndexSet::new();
        self.blank_below(design, &mut Vec::new(), &mut blanked);
        blanked
    }

    fn blank_below(
        &self,
        json: &mut Json,
        path: &mut Vec<String>,
        blanked: &mut IndexSet<&'static str>,
    ) {
        if let Some(pattern) = self.hidden_by(path) {
            *json = Json::Null;
            blanked.insert(pattern);
        }
        for (key, value) in json.as_object_mut().into_iter().flatten() {
            path.push(key.clone());
            self.blank_below(value, path, blanked);
            path.pop();
        }
    }
}
