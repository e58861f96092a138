//! What differs from one broker to the next. Nothing outside this module asks which broker it is.

mod artemis;
mod classic;
mod mq;

use crate::scenario::{DestinationSettings, Matching};

/// The model that the `matching` key names.
pub(crate) fn queue_model(matching: Matching) -> &'static dyn QueueModel {
    match matching {
        Matching::Window => &classic::Classic,
        Matching::Cursor => &artemis::Artemis,
        Matching::Scan => &mq::Mq,
    }
}

/// How one make of broker runs a queue.
pub(crate) trait QueueModel: Sync {
    /// How many waiting messages hide the rest of a queue from every selector, if any number does.
    fn page_size(&self, _settings: &DestinationSettings) -> Option<u32> {
        None
    }

    /// The `[broker]` keys that limit how much of a backlog is read back from disk.
    fn read_back_keys(&self) -> [&'static str; 2] {
        ["memory_limit", "total_memory"]
    }

    /// Each of our keys that the broker has a setting for, and its own name for that setting.
    fn setting_names(&self) -> &'static [(&'static str, &'static str)];

    /// What the broker calls the setting that `key` stands for.
    fn setting_name(&self, key: &str) -> Option<&'static str> {
        self.setting_names().iter().find(|(ours, _)| *ours == key).map(|&(_, theirs)| theirs)
    }
}
