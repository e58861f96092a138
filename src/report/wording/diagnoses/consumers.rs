//! Work that waits in a consumer: in the wrong prefetch buffer, in a batch, or for a retry.

use super::describe::{Describe, Description, Keys, consumer_key};
use crate::engine::Span;
use crate::format::{count, millis, percent};
use crate::study::diagnose::{BatchWait, PrefetchHogging, Redelivery};

impl Describe for PrefetchHogging {
    const TITLE: &'static str = "Prefetch hogging";

    fn describe(&self, keys: Keys) -> Description {
        let Self { destination, holder, idle, .. } = self;
        let idle = if idle == holder { "another".into() } else { format!("one of `{idle}`") };
        let stunted = self.stunted.map(|(ran, most)| {
            format!(
                " A container grows only while no invoker is idle, so it ran {} of its {}.",
                count(ran),
                count(most)
            )
        });
        Description {
            summary: format!(
                "An instance of `{holder}` held up to {} messages from `{destination}` in its \
                 prefetch buffer while {idle} sat idle, for {} of the run.{}",
                count(self.most_held),
                percent(self.share_of_run),
                stunted.unwrap_or_default()
            ),
            remedies: vec![match keys.broker_has("consumer_window") {
                true => format!(
                    "Lower {}: \"0B\" for slow work, about ten messages' worth for work of a few milliseconds.",
                    keys.broker("consumer_window")
                ),
                false => format!(
                    "Lower `{}`{}: 1 for slow work, about 10 for work of a few milliseconds.",
                    consumer_key(holder, "prefetch"),
                    keys.own_name("queue_prefetch")
                ),
            }],
            destination: Some(destination.clone()),
            consumer: Some(holder.clone()),
            figures: vec![("most_held", self.most_held), ("share_of_run", self.share_of_run)],
        }
    }
}

impl Describe for BatchWait {
    const TITLE: &'static str = "Batches fill slowly";

    fn describe(&self, _: Keys) -> Description {
        let key = |key| consumer_key(&self.consumer, key);
        let mut remedies = vec![format!("Lower `{}`.", key("batch"))];
        if self.receive_timeout == Span::FOREVER {
            remedies.push(format!(
                "Set `{}`: without one, a batch that does not fill is never acknowledged.",
                key("receive_timeout")
            ));
        } else if self.receive_timeout.as_millis_f64() > self.gap_ms / 2.0 {
            remedies.push(format!(
                "End a batch at a pause: set `{}` well under the {} between an instance's messages.",
                key("receive_timeout"),
                millis(self.gap_ms)
            ));
        }
        if self.has_several_instances {
            remedies.push(format!("Fewer instances fill theirs sooner: lower `{}`.", key("count")));
        }
        Description {
            summary: format!(
                "`{}` acknowledges batches of {}, and a processed message waited about {} for more \
                 to arrive.",
                self.consumer,
                count(self.batch.into()),
                millis(self.wait_ms)
            ),
            remedies,
            destination: None,
            consumer: Some(self.consumer.clone()),
            figures: vec![("wait_ms", self.wait_ms)],
        }
    }
}

impl Describe for Redelivery {
    const TITLE: &'static str = "Messages redelivered";

    fn describe(&self, keys: Keys) -> Description {
        let name = &self.consumer;
        let mut remedies = vec![
            format!(
                "If the failures are permanent, lower {} or {}.",
                keys.consumer(name, "max_redeliveries"),
                keys.consumer(name, "redelivery_delay")
            ),
            format!(
                "Let the broker hold a failed message while later ones go ahead: `{} = \"broker\"`{}.",
                consumer_key(name, "redelivery"),
                keys.own_name("redelivery=broker")
            ),
        ];
        if self.prefetches {
            remedies.push(format!(
                "Lower `{}`, so that other instances take what would wait behind a retry.",
                consumer_key(name, "prefetch")
            ));
        }
        Description {
            summary: format!(
                "`{name}` spent {} of its time waiting to retry failed messages, and took no \
                 others meanwhile.",
                percent(self.share_of_time)
            ),
            remedies,
            destination: None,
            consumer: Some(name.clone()),
            figures: vec![("share_of_time", self.share_of_time)],
        }
    }
}
