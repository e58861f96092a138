//! Phrases that several problems use.

use super::setting_key::vendor_name;
use super::{DesignRun, SettingKey};
use crate::engine::Span;
use crate::format;
use crate::scenario::Consumer;
use crate::selector::Value;

/// A longer list would bury the rest of its sentence.
const MAX_LISTED: usize = 4;

/// `a, b and c`, or `a, b, c and 5 more`.
pub(crate) fn listed(items: Vec<String>) -> String {
    format::listed(items, MAX_LISTED)
}

/// `12.3 ms`.
pub(crate) fn time(span: Span) -> String {
    format::millis(span.as_millis_f64())
}

/// A value of JMSXGroupID, where it is known.
pub(crate) fn message_group(value: Option<&Value>) -> String {
    match value {
        Some(Value::Text(text)) => format!("the message group `{text}`"),
        Some(other) => format!("the message group `{other}`"),
        None => "one message group".into(),
    }
}

/// The key that sizes a consumer's buffer on the design's make of broker.
pub(crate) struct BufferSetting {
    pub key: SettingKey,
    /// The key, with what the broker calls it.
    pub named: String,
    pub counts_bytes: bool,
}

impl BufferSetting {
    pub fn of(consumer: &Consumer, run: &DesignRun<'_>) -> Self {
        if run.vendor_has("consumer_window") {
            let key = SettingKey::broker("consumer_window");
            return Self { named: key.named(run.vendor), key, counts_bytes: true };
        }
        let key = SettingKey::consumer(consumer, "prefetch");
        let named = format!("{key}{}", vendor_name(run.vendor, "prefetch"));
        Self { key, named, counts_bytes: false }
    }
}
