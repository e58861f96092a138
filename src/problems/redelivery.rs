//! Messages wait for a retry: their own, or one that an instance sits out.

use super::shared::changes::{round_duration, small_buffer};
use super::shared::phrases::{BufferSetting, time};
use super::shared::{DesignRun, Downside, NotableWait, Remedy, SettingKey};
use super::{Description, Problem};
use crate::engine::{SimTime, Span};
use crate::format::percent;
use crate::metrics::Cause;
use crate::scenario::{self, Consumer, RedeliveryPolicy, TroubleKind};

pub(super) struct Redelivery<'a> {
    wait: &'a NotableWait,
    consumer: &'a Consumer,
    policy: RedeliveryPolicy,
    longest_delay: Span,
    /// The share of its instances' time that they spent waiting to retry.
    share_of_time: f64,
    /// Whether prefetched messages, which another instance could take, can wait behind a retry.
    prefetches: bool,
}

impl<'a> Problem<'a> for Redelivery<'a> {
    fn title() -> &'static str {
        "Messages redelivered"
    }

    fn detect(run: &'a DesignRun<'a>) -> Vec<Self> {
        let mut waits = run.waits(Cause::Redelivery);
        for own_delay in run.waits(Cause::Retry) {
            if !run.has_wait(own_delay.consumer, Cause::Redelivery) {
                waits.push(own_delay);
            }
        }
        let mut found = Vec::new();
        for wait in waits {
            let Some(destination) = run.destinations_read_by(wait.consumer).next() else {
                continue;
            };
            let consumer = run.consumer(wait.consumer);
            let details = &run.account(wait.consumer).details;
            let instances = run.result.consumers[wait.consumer].instances;
            found.push(Self {
                wait,
                consumer,
                policy: consumer.redelivery_policy(&destination.settings),
                longest_delay: details.longest_delay,
                share_of_time: details.sat_out / (instances * run.measured().as_nanos() as f64),
                prefetches: run.design.prefetch(consumer, destination.kind) > 1
                    && consumer.max_subscriptions() > 1,
            });
        }
        found
    }

    fn wait(&self) -> Option<&NotableWait> {
        Some(self.wait)
    }

    fn describe(&self, _: &DesignRun<'_>) -> Description {
        let name = &self.consumer.name;
        let mut summary = if self.is_by_client() && self.share_of_time > 0.0 {
            format!(
                "`{name}` spent {} of its time waiting to retry failed messages, and took no \
                 others meanwhile.",
                percent(self.share_of_time)
            )
        } else if !self.consumer.can_fail() {
            format!("Messages for `{name}` had to be delivered again, after a failure elsewhere.")
        } else {
            format!("Messages failed at `{name}`, and had to be delivered again.")
        };
        if let Some(until) = self.failed_until() {
            summary += &format!(
                " Every delivery failed until {}, which no number of instances helps.",
                time(until.since_start())
            );
        }
        if self.backs_off() {
            summary +=
                &format!(" The back-off grew to {} between tries.", time(self.longest_delay));
        }
        Description {
            summary,
            destination: None,
            consumer: Some(name.clone()),
            figures: vec![
                ("share_of_time", self.share_of_time),
                ("longest_delay_ms", self.longest_delay.as_millis_f64()),
            ],
        }
    }

    fn remedies(&self, run: &DesignRun<'_>) -> Vec<Remedy> {
        let mut remedies = Vec::new();
        if self.backs_off() {
            remedies.push(self.cap_back_off().tried_first());
        }
        remedies.push(self.give_up_sooner(run));
        if self.is_by_client() {
            remedies.push(self.redeliver_by_broker(run).tried_first());
        }
        if self.prefetches {
            let BufferSetting { key, named, .. } = BufferSetting::of(self.consumer, run);
            let text = format!(
                "Lower {named}, so that other instances take what would wait behind a retry."
            );
            remedies.push(Remedy::about(&key, text).trying(small_buffer(self.consumer, 1, run)));
        }
        remedies
    }
}

impl Redelivery<'_> {
    fn is_by_client(&self) -> bool {
        self.policy.by == scenario::Redelivery::Client
    }

    fn backs_off(&self) -> bool {
        self.policy.backoff.factor > 1.0 && self.longest_delay > self.policy.delay * 2
    }

    /// The end of the last `failing` span that ends during the wait's incident.
    fn failed_until(&self) -> Option<SimTime> {
        let incident = self.wait.incident.as_ref()?;
        let failing = self.consumer.troubles.of(TroubleKind::Failing);
        let last = failing.iter().rfind(|span| incident.during.contains(&span.during.end))?;
        Some(last.during.end)
    }

    fn cap_back_off(&self) -> Remedy {
        let max = SettingKey::consumer(self.consumer, "redelivery_backoff").child("max");
        let mut changes = vec![max.to(round_duration(self.policy.delay.as_millis_f64() * 2.0))];
        // Shorter waits use up the tries sooner, which only a poison message should.
        if self.policy.max.is_some() && self.consumer.fails.is_none() {
            changes.push(SettingKey::consumer(self.consumer, "max_redeliveries").to("unlimited"));
        }
        let text = format!(
            "Cap the back-off, so that it tries again soon after the failures end: lower {max}."
        );
        Remedy::about(&max, text).trying(changes)
    }

    fn give_up_sooner(&self, run: &DesignRun<'_>) -> Remedy {
        let tries = SettingKey::consumer(self.consumer, "max_redeliveries");
        let delay = SettingKey::consumer(self.consumer, "redelivery_delay");
        let text = format!(
            "If the failures are permanent, lower {} or {}.",
            tries.named(run.vendor),
            delay.named(run.vendor)
        );
        let shorter = delay.to(round_duration(self.policy.delay.as_millis_f64() / 100.0));
        Remedy::about(&tries, text)
            .and_about(&delay)
            .trying_if(self.policy.delay > Span::from_millis(1), vec![shorter])
    }

    fn redeliver_by_broker(&self, run: &DesignRun<'_>) -> Remedy {
        let redelivery = SettingKey::consumer(self.consumer, "redelivery");
        let text = format!(
            "Let the broker hold a failed message while later ones go ahead: {}.",
            redelivery.named_with_text("broker", run.vendor)
        );
        Remedy::about(&redelivery, text)
            .trying(vec![redelivery.to("broker")])
            .with_downside(Downside::FailedAreOvertaken)
    }
}
