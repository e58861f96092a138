//! Problems of a consumer: too much work, work held in the wrong prefetch buffer, and retries.

use super::describe::{Describe, Description, Keys, consumer_key};
use crate::format::{count, counted, millis, percent, rate};
use crate::study::diagnose::{
    ConsumerOverloaded, Demand, Overload, PrefetchHogging, Redelivery, TARGET_UTILIZATION, Unshared,
};

impl Describe for ConsumerOverloaded {
    const TITLE: &'static str = "Consumer overloaded";

    fn describe(&self, _: Keys) -> Description {
        let name = &self.consumer;
        let about = Description { consumer: Some(name.clone()), ..Description::default() };
        match self.overload {
            Overload::TooFewInstances {
                ref demand,
                offered_per_s,
                capacity_per_s,
                instances,
                needed,
                recommended,
                unshared,
            } => Description {
                summary: format!(
                    "{}, and with {} it manages {}. It needs at least {} instances to keep up.",
                    offer(name, demand, &rate(offered_per_s)),
                    counted(instances as usize, "instance"),
                    rate(capacity_per_s),
                    count(needed)
                ),
                remedies: [format!(
                    "Set `{} = {recommended}`, which keeps them under {} busy.",
                    consumer_key(name, "count"),
                    percent(TARGET_UTILIZATION)
                )]
                .into_iter()
                .chain(unshared.map(|it| share_the_work(it).to_owned()))
                .collect(),
                figures: vec![
                    ("offered_per_s", offered_per_s),
                    ("capacity_per_s", capacity_per_s),
                    ("instances_needed", needed),
                ],
                ..about
            },
            Overload::OneInstance { mean_utilization, is_exclusive } => Description {
                summary: format!(
                    "One instance of `{name}` is always busy and falls behind, while on average \
                     they are {} busy. More instances would not help.",
                    percent(mean_utilization)
                ),
                remedies: vec![String::from(if is_exclusive {
                    "An exclusive consumer is served alone: drop `exclusive`, and keep order with \
                     JMSXGroupID."
                } else {
                    "A message group stays with one instance: spread the traffic over more values \
                     of JMSXGroupID."
                })],
                ..about
            },
        }
    }
}

fn offer(consumer: &str, demand: &Demand, rate: &str) -> String {
    match demand {
        Demand::Produced => format!("The producers have {rate} for `{consumer}`"),
        Demand::Arrived { group, until: None } => format!("`{group}` was offered {rate}"),
        Demand::Arrived { group, until: Some(until) } => {
            let until = millis(until.since_start().as_millis_f64());
            format!("`{group}` was offered {rate} until {until}")
        }
    }
}

fn share_the_work(obstacle: Unshared) -> &'static str {
    match obstacle {
        Unshared::Subscription => {
            "Set `shared = true` as well, or on a topic each instance gets every message."
        }
        Unshared::Exclusive => "Drop `exclusive` as well, or only one instance is served.",
    }
}

impl Describe for PrefetchHogging {
    const TITLE: &'static str = "Prefetch hogging";

    fn describe(&self, keys: Keys) -> Description {
        let Self { destination, holder, idle, .. } = self;
        let idle = if idle == holder { "another".into() } else { format!("one of `{idle}`") };
        Description {
            summary: format!(
                "An instance of `{holder}` held up to {} messages from `{destination}` in its \
                 prefetch buffer while {idle} sat idle, for {} of the run.",
                count(self.most_held),
                percent(self.share_of_run)
            ),
            remedies: vec![format!(
                "Lower `{}`{}: 1 for slow work, about 10 for work of a few milliseconds.",
                consumer_key(holder, "prefetch"),
                keys.own_name("queue_prefetch")
            )],
            destination: Some(destination.clone()),
            consumer: Some(holder.clone()),
            figures: vec![("most_held", self.most_held), ("share_of_run", self.share_of_run)],
        }
    }
}

impl Describe for Redelivery {
    const TITLE: &'static str = "Messages redelivered";

    fn describe(&self, keys: Keys) -> Description {
        let name = &self.consumer;
        let mut remedies = vec![format!(
            "If the failures are permanent, lower {} or {}.",
            keys.broker("max_redeliveries"),
            keys.broker("redelivery_delay")
        )];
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
