//! Counts the messages and bytes that a design will send, and holds them against its bounds.

use super::endpoint::Protocol;
use super::plan::{Amount, Bounds, Plan, is_closed_loop, over_limit};
use crate::scenario::{Kind, Producer, Service};
use crate::traffic::census::{Census, MessageSample};
use crate::traffic::follower::{Follower, GENERATION, Traced};
use crate::traffic::workload::{self, Message};
use crate::{Error, Result};

/// How many messages of a closed loop stand for all of them.
const LOOP_SAMPLE: u64 = 10_000;
/// Room in a frame for the headers that the driver and the broker add.
const HEADER_ALLOWANCE_BYTES: usize = 1024;
/// STOMP cannot delete a temporary queue, so all stay until the run ends.
const MAX_TEMPORARY_QUEUES: u64 = 10_000;

/// The messages that one producer with `after` sends on average, and what they come to.
#[derive(Clone, Copy, Default)]
struct Expected {
    sent: f64,
    messages: f64,
    bytes: f64,
}

impl Plan<'_> {
    /// Goes through the messages once, to count them and to try the selectors on them.
    pub(super) fn count_messages(&mut self, bounds: &Bounds) -> Result<()> {
        let keeps_queues = self.protocol == Protocol::Stomp && self.has_temporary_queues();
        let mut temporary_queues = 0;
        let mut largest_bytes = 0;
        let mut chained = vec![Expected::default(); self.design.producers.len()];
        let mut follower = Follower::new(self.design, self.workload, self.seed.named("bounds"));
        let mut unfollowed = Vec::new();
        for (index, producer) in self.design.producers.iter().enumerate() {
            let is_endless = is_closed_loop(producer) && producer.messages.is_none();
            self.has_closed_loop |= is_endless;
            let loop_turns = if is_endless { LOOP_SAMPLE } else { u64::MAX };
            let mut sample = MessageSample::of_run(self.workload, index, self.seed, loop_turns)?;
            while let Some(sampled) = sample.draw()? {
                let amount = self.count_message(producer, sampled.message, bounds)?;
                largest_bytes = largest_bytes.max(amount.bytes);
                if is_endless && sampled.is_loop_turn {
                    continue;
                }
                self.messages += amount.messages;
                self.bytes += amount.bytes;
                temporary_queues += u64::from(keeps_queues && producer.reply.is_some());
                self.check_amounts(bounds, temporary_queues)?;
                if self.design.has_chains() {
                    unfollowed.push(Traced::new(index, sampled.message));
                }
                if unfollowed.len() == GENERATION {
                    let first = std::mem::take(&mut unfollowed);
                    self.count_chains(&mut follower, first, &mut chained, bounds)?;
                }
            }
        }
        self.count_chains(&mut follower, unfollowed, &mut chained, bounds)?;
        for (producer, expected) in self.design.producers.iter().zip(chained) {
            let share = producer.messages.map_or(1.0, |most| most as f64 / expected.sent).min(1.0);
            self.messages =
                self.messages.saturating_add((expected.messages * share).round() as u64);
            self.bytes = self.bytes.saturating_add((expected.bytes * share).round() as u64);
        }
        self.check_amounts(bounds, temporary_queues)?;
        if self.has_closed_loop {
            self.messages = if keeps_queues {
                bounds.messages.min(self.messages + 2 * MAX_TEMPORARY_QUEUES)
            } else {
                bounds.messages
            };
            self.bytes = bounds.bytes.min(self.messages.saturating_mul(largest_bytes));
            self.ceiling.messages = self.messages;
        }
        Ok(())
    }

    /// Adds to `chained`, by producer, all that follows from the `first` messages of some chains.
    fn count_chains(
        &mut self,
        follower: &mut Follower,
        first: Vec<Traced>,
        chained: &mut [Expected],
        bounds: &Bounds,
    ) -> Result<()> {
        if first.is_empty() {
            return Ok(());
        }
        let design = self.design;
        let mut census = Census::new(self.workload, self.topology);
        let mut outcome = Ok(());
        // A loop that only `stop` or `messages` ends is counted as far as it was followed.
        _ = follower.follow(&mut census, first, &mut |traced, _| {
            let producer = &design.producers[traced.producer];
            if producer.after().is_none() || outcome.is_err() {
                return;
            }
            let expected = &mut chained[traced.producer];
            let message = Message {
                number: expected.sent as u64,
                values: traced.row.clone(),
                size: traced.size,
                priority: traced.priority,
                persistent: false,
            };
            outcome = self.count_message(producer, &message, bounds).map(|amount| {
                expected.sent += traced.weight;
                expected.messages += traced.weight * amount.messages as f64;
                expected.bytes += traced.weight * amount.bytes as f64;
            });
        });
        outcome
    }

    fn count_message(
        &mut self,
        producer: &Producer,
        message: &Message,
        bounds: &Bounds,
    ) -> Result<Amount> {
        if message.size as usize + HEADER_ALLOWANCE_BYTES > bounds.frame_bytes {
            return Err(Error::bad_input(format!(
                "producer `{}` has a message of {} bytes, too large for a frame of {}",
                producer.name, message.size, bounds.frame_bytes
            ))
            .help("lower `size`, or raise --max-frame"));
        }
        if self.protocol == Protocol::Stomp {
            self.headers.try_on(&message.values);
        }
        let routes = self.census.routes(&message.values).to_vec();
        let mut copies = 0;
        for route in &routes {
            let mut subscribers = 0;
            for group in &route.receivers {
                let consumer = &self.design.consumers[group.consumer];
                subscribers += consumer.max_subscriptions();
                if let Service::From(property) = &consumer.service
                    && self.carried_time(property, &message.values).is_none()
                {
                    return Err(workload::no_service_time(
                        &consumer.name,
                        property,
                        &producer.name,
                        message.number,
                    ));
                }
            }
            copies += if route.kind == Kind::Topic { subscribers.max(1) } else { 1 };
        }
        let replies = if producer.reply.is_some() { copies } else { 0 };
        Ok(Amount {
            messages: copies.max(1) + replies,
            bytes: (routes.len() as u64 + replies) * u64::from(message.size),
        })
    }

    fn check_amounts(&self, bounds: &Bounds, temporary_queues: u64) -> Result<()> {
        if self.messages > bounds.messages {
            let limit = format!("{} messages, replies and topic copies", bounds.messages);
            return Err(over_limit(&limit, ", or raise --max-messages"));
        }
        if self.bytes > bounds.bytes {
            return Err(over_limit(&format!("{} bytes", bounds.bytes), ", or raise --max-bytes"));
        }
        if temporary_queues > MAX_TEMPORARY_QUEUES {
            let limit =
                format!("{MAX_TEMPORARY_QUEUES} temporary queues, which STOMP cannot delete");
            return Err(over_limit(&limit, ""));
        }
        Ok(())
    }
}
