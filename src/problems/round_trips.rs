//! Instances idle while the broker waits to hear that they have room.

use super::shared::changes::{round_number, round_size, times_the_instances};
use super::shared::phrases::{BufferSetting, time};
use super::shared::saturation::saturated_part;
use super::shared::{DesignRun, NotableWait, Remedy, SettingKey};
use super::{Description, Problem};
use crate::engine::Span;
use crate::format::count;
use crate::metrics::Cause;
use crate::scenario::{Ack, Change, Consumer, Kind};

/// Service is taken to last at least this long, so that an instant one asks for no endless buffer.
const MIN_SERVICE_S: f64 = 1e-4;
/// A window in bytes gets this much for each message, which leaves room for large ones.
const WINDOW_BYTES_PER_MESSAGE: f64 = 4096.0;

pub(super) struct RoundTrips<'a> {
    wait: &'a NotableWait,
    consumer: &'a Consumer,
    /// `None` where the limit is a window in bytes.
    prefetch: Option<u32>,
    service: Span,
}

impl<'a> Problem<'a> for RoundTrips<'a> {
    fn title() -> &'static str {
        "Prefetch too small"
    }

    fn detect(run: &'a DesignRun<'a>) -> Vec<Self> {
        let mut found = Vec::new();
        for wait in run.waits(Cause::Credit) {
            if saturated_part(run, wait).is_some() {
                continue;
            }
            let consumer = run.consumer(wait.consumer);
            let kind = if run.reads_topic(wait.consumer) { Kind::Topic } else { Kind::Queue };
            let prefetch = run.design.prefetch(consumer, kind);
            let counts_messages =
                prefetch < u32::MAX && run.design.broker.consumer_window != Some(0);
            found.push(Self {
                wait,
                consumer,
                prefetch: counts_messages.then_some(prefetch),
                service: run.account(wait.consumer).service,
            });
        }
        found
    }

    fn wait(&self) -> Option<&NotableWait> {
        Some(self.wait)
    }

    fn describe(&self, run: &DesignRun<'_>) -> Description {
        let name = &self.consumer.name;
        let buffer = match self.prefetch {
            Some(prefetch) => format!("a prefetch of {}", count(prefetch.into())),
            None => "its `consumer_window`".into(),
        };
        Description {
            summary: format!(
                "With {buffer}, `{name}` runs out of messages and sits idle until the broker hears \
                 that it has room. That round trip takes {}, and a message {}.",
                time(run.round_trip()),
                time(self.service)
            ),
            destination: None,
            consumer: Some(name.clone()),
            figures: vec![("round_trip_ms", run.round_trip().as_millis_f64())],
        }
    }

    fn remedies(&self, run: &DesignRun<'_>) -> Vec<Remedy> {
        let BufferSetting { key, named, counts_bytes } = BufferSetting::of(self.consumer, run);
        let read_ahead = if counts_bytes || has_prefetch(run) {
            Remedy::about(&key, format!("Raise {named} to hold the messages of a round trip."))
        } else {
            Remedy::advice(
                "This broker's client reads nothing ahead, so run more instances, or run them \
                 nearer to the broker.",
            )
        };
        let more_instances = vec![times_the_instances(self.consumer, 4.0)];
        let mut remedies = vec![read_ahead.trying(self.larger_buffer(run)).trying(more_instances)];
        // Acknowledgements that are put off fill the prefetch with messages that are done.
        if self.consumer.ack == Ack::Optimized {
            let ack = SettingKey::consumer(self.consumer, "ack");
            let text = format!("Acknowledge each message at once: {}.", ack.with_text("after"));
            remedies.push(Remedy::about(&ack, text).trying(vec![ack.to("after")]).tried_first());
        }
        remedies
    }
}

impl RoundTrips<'_> {
    /// A buffer for two round trips, and several times the present one. Empty if the client has none.
    fn larger_buffer(&self, run: &DesignRun<'_>) -> Vec<Change> {
        let in_a_round_trip =
            run.round_trip().as_secs_f64() / self.service.as_secs_f64().max(MIN_SERVICE_S);
        let present = f64::from(self.prefetch.unwrap_or(1));
        let messages = round_number((2.0 * in_a_round_trip + 2.0).max(4.0 * present));
        if self.prefetch.is_none()
            && let Some(window) = run.design.broker.consumer_window
        {
            let bytes = (messages as f64 * WINDOW_BYTES_PER_MESSAGE).max(window as f64 * 8.0);
            vec![SettingKey::broker("consumer_window").to(round_size(bytes))]
        } else if has_prefetch(run) || self.consumer.prefetch.is_some() {
            vec![SettingKey::consumer(self.consumer, "prefetch").to(messages)]
        } else {
            Vec::new()
        }
    }
}

fn has_prefetch(run: &DesignRun<'_>) -> bool {
    !run.design.broker.lacks.has("prefetch")
}
