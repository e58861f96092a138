//! A consumer that falls behind: for want of instances, or because it is slow or hung.

use super::describe::{Describe, Description, Keys, cache_consumer, consumer_key, instances_key};
use crate::format::{count, counted, millis, number, percent, rate};
use crate::study::diagnose::{
    BrokerWaits, ConsumerOverloaded, ConsumerSlowed, Demand, Overload, TARGET_UTILIZATION, Unshared,
};

impl Describe for ConsumerOverloaded {
    const TITLE: &'static str = "Consumer overloaded";

    fn describe(&self, _: Keys) -> Description {
        let (name, is_container) = (&self.consumer, self.container.is_some());
        let noun = if is_container { "invoker" } else { "instance" };
        let destinations = number(self.destinations);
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
                ref waits,
            } => {
                let (on_each_of, on_each) = match self.destinations > 1.0 {
                    true => (format!(" on each of {destinations} destinations"), " on each"),
                    false => (String::new(), ""),
                };
                let mut summary = format!(
                    "{}, and with {}{on_each_of} it manages {}. It needs at least {} {noun}s{on_each} \
                     to keep up.",
                    offer(name, demand, &rate(offered_per_s)),
                    counted(instances as usize, noun),
                    rate(capacity_per_s),
                    count(needed)
                );
                let mut remedies = vec![more_instances(self, recommended)];
                remedies.extend(unshared.map(|it| share_the_work(it).to_owned()));
                if let Some(waits) = waits {
                    summary += &format!(
                        " Of the {} that a message takes, about {} is spent waiting for the broker.",
                        millis(waits.total_ms),
                        millis((waits.commit + waits.subscribe).as_millis_f64())
                    );
                    remedies.splice(0..0, wait_less(self, waits));
                }
                let figures = vec![
                    ("offered_per_s", offered_per_s),
                    ("capacity_per_s", capacity_per_s),
                    ("instances_needed", needed),
                ];
                Description { summary, remedies, figures, ..about }
            }
            Overload::OneDestination { mean_utilization } => Description {
                summary: format!(
                    "`{name}` has separate {noun}s for each of {destinations} destinations. Some are \
                     always busy and fall behind, while on average they are {} busy.",
                    percent(mean_utilization)
                ),
                remedies: vec![
                    format!("Raise `{}`.", instances_key(name, is_container)),
                    format!("Let the {noun}s share one queue: `layout = \"per-consumer\"`."),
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

/// `sessions` are those on one destination.
fn more_instances(found: &ConsumerOverloaded, sessions: f64) -> String {
    let value = match found.container {
        Some(it) => format!("\"{}-{}\"", it.min, (sessions / f64::from(found.count)).ceil()),
        None => sessions.to_string(),
    };
    format!(
        "Set `{} = {value}`, which keeps them under {} busy{}.",
        instances_key(&found.consumer, found.container.is_some()),
        percent(TARGET_UTILIZATION),
        if found.destinations > 1.0 { ", going by the traffic of each destination" } else { "" }
    )
}

fn wait_less(found: &ConsumerOverloaded, waits: &BrokerWaits) -> Vec<String> {
    let (name, mut remedies) = (&found.consumer, Vec::new());
    if !waits.subscribe.is_zero() {
        remedies.push(format!("Subscribe once, not for each message: {}.", cache_consumer(name)));
    }
    if !waits.commit.is_zero() {
        let ack = consumer_key(name, "ack");
        let mut remedy = format!("Acknowledge without waiting for a commit: `{ack} = \"client\"`.");
        if found.container.is_none() {
            remedy += &format!(" Or commit less often: raise `{}`.", consumer_key(name, "batch"));
        }
        remedies.push(remedy);
    }
    remedies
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

impl Describe for ConsumerSlowed {
    const TITLE: &'static str = "Consumer slow or hung";

    fn describe(&self, _: Keys) -> Description {
        let name = &self.consumer;
        let (state, key) = match (self.was_hung, self.was_slow) {
            (true, true) => ("slow or hung", "hung"),
            (true, false) => ("hung", "hung"),
            (false, _) => ("slow", "slow"),
        };
        let remedy = format!(
            "Shorten `{}`, say with a timeout on what the listener waits for.{}",
            consumer_key(name, key),
            if self.was_hung { " More instances would hang as well." } else { "" }
        );
        Description {
            summary: format!(
                "`{name}` was {state}, and by {} had fallen {} messages behind.",
                millis(self.until.since_start().as_millis_f64()),
                count(self.shortfall)
            ),
            remedies: vec![remedy],
            destination: None,
            consumer: Some(name.clone()),
            figures: vec![("shortfall", self.shortfall)],
        }
    }
}
