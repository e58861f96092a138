//! A listener sends outside its transaction, so each further try of a message sends again.

use super::shared::{DesignRun, Remedy, SettingKey};
use super::{Description, Problem};
use crate::format::count;
use crate::scenario::{Ack, Metric, Producer};

pub(super) struct RepeatedSends<'a> {
    producer: &'a Producer,
    /// The name of the consumer that it follows.
    consumer: &'a str,
    repeated: f64,
    produced: f64,
}

impl<'a> Problem<'a> for RepeatedSends<'a> {
    fn title() -> &'static str {
        "Sends repeated"
    }

    fn detect(run: &'a DesignRun<'a>) -> Vec<Self> {
        let mut found = Vec::new();
        for (producer, figures) in run.design.producers.iter().zip(run.result.producers.values()) {
            if let (Some(after), Some(repeated)) = (producer.after(), figures.repeated)
                && repeated > 0.0
            {
                found.push(Self { producer, consumer: &after.consumer, repeated, produced: figures.produced });
            }
        }
        found
    }

    fn describe(&self, _: &DesignRun<'_>) -> Description {
        Description {
            summary: format!(
                "`{}` sends outside a transaction, so it sent again when `{}` got a message once \
                 more: {} of its {} messages. The next stage cannot tell those from new ones.",
                self.producer.name,
                self.consumer,
                count(self.repeated),
                count(self.produced)
            ),
            destination: None,
            consumer: Some(self.consumer.to_owned()),
            figures: vec![("repeated", self.repeated)],
        }
    }

    fn remedies(&self, run: &DesignRun<'_>) -> Vec<Remedy> {
        let key = SettingKey::producer(self.producer, "in_transaction");
        let mut changes = vec![key.to(true)];
        let mut consumers = run.design.consumers.iter();
        if let Some(consumer) = consumers.find(|it| it.name == self.consumer && it.ack != Ack::Transacted) {
            changes.push(SettingKey::consumer(consumer, "ack").to("transacted"));
        }
        let text = format!(
            "Send on the listener's own transacted session (`@SendTo`): {}. Or make the next stage \
             idempotent.",
            key.with_value("true")
        );
        vec![Remedy::about(&key, text).trying(changes)]
    }

    fn metric(&self, _: &DesignRun<'_>) -> Option<Metric> {
        Some(Metric::of_producer(&self.producer.name, &["repeated"]))
    }
}
