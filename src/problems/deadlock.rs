//! Consumers are blocked in their sends, for room that only they themselves could free.

use super::shared::changes::own_queues;
use super::shared::phrases::time;
use super::shared::{DesignRun, Remedy, SettingKey, limit};
use super::{Description, Problem};
use crate::engine::SimTime;
use crate::format::joined;
use crate::model::sim::{self, BlockedSend, Shortage, Stall};
use crate::scenario::Metric;

pub(super) struct Deadlock<'a>(&'a sim::Deadlock);

impl<'a> Problem<'a> for Deadlock<'a> {
    fn title() -> &'static str {
        "Deadlock"
    }

    fn detect(run: &'a DesignRun<'a>) -> Vec<Self> {
        sim::Deadlock::first(run.evidence).map(Self).into_iter().collect()
    }

    fn since(&self) -> SimTime {
        self.0.since
    }

    fn describe(&self, run: &DesignRun<'_>) -> Description {
        let waits = Vec::from_iter(self.0.sends.iter().map(|send| blocked_send(send, run)));
        let those = if waits.len() == 1 { "it" } else { "they" };
        let first = self.0.sends[0];
        Description {
            summary: format!(
                "Nothing has moved there since {}: {}. Only {those} could free that room, by \
                 finishing a message, which takes the send.",
                time(self.0.since.since_start()),
                joined(&waits, "and")
            ),
            destination: Some(run.destination_name(first.destination).to_owned()),
            consumer: Some(run.consumer(first.consumer).name.clone()),
            figures: Vec::new(),
        }
    }

    fn remedies(&self, run: &DesignRun<'_>) -> Vec<Remedy> {
        let mut remedies = Vec::new();
        let separate = own_queues(run);
        if !separate.is_empty() {
            let layout = SettingKey::design("layout");
            let text = format!(
                "Give each stage a queue of its own, so that none sends into what it reads: {}.",
                layout.with_text("per-consumer")
            );
            remedies.push(Remedy::about(&layout, text).trying(separate));
        }
        let BlockedSend { destination, shortage, since, .. } = self.0.sends[0];
        let stall = Stall { since, destination, shortage, holders: Vec::new() };
        remedies.extend(limit::remedies(&stall, run));
        remedies
    }

    fn metric(&self, run: &DesignRun<'_>) -> Option<Metric> {
        Some(Metric::of_consumer(&run.consumer(self.0.sends[0].consumer).name, &["oldest_ms"]))
    }
}

fn blocked_send(send: &BlockedSend, run: &DesignRun<'_>) -> String {
    let limit = match send.shortage {
        Shortage::MemoryLimit => "which is at its memory limit",
        Shortage::MaxDepth => "which is at its `max_depth`",
        Shortage::TotalMemory => "while the memory that all destinations share is full",
        Shortage::StoreLimit => "while the store is full",
    };
    let consumer = &run.consumer(send.consumer).name;
    format!("`{consumer}` is blocked in a send to `{}`, {limit}", run.destination_name(send.destination))
}
