//! The state of one run that the driver and its client share. Nothing here does I/O.

mod chains;
mod clock;
mod consumers;
mod replies;
mod resources;

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

pub(super) use self::chains::Sends;
use self::chains::Streams;
pub(super) use self::clock::{Clock, Timer, span};
use self::consumers::{Instance, Subscription};
use self::resources::Slots;
use super::interruptions::STOP_TOLERANCE;
use super::log::{Log, Receipt, Transfer};
use super::plan::Plan;
use crate::Result;
use crate::engine::SimTime;
use crate::metrics::Fate;
use crate::scenario::Kind;
use crate::selector::Value;
use crate::traffic::topology::Turns;

pub(super) struct Run<'a> {
    pub plan: &'a Plan<'a>,
    pub clock: Clock,
    pub log: Log,
    /// In the order of their consumers.
    pub instances: Vec<Instance<'a>>,
    pub subscriptions: Vec<Subscription>,
    /// For each resource.
    pub slots: Vec<Slots>,
    /// For each producer.
    streams: Vec<Option<Streams<'a>>>,
    /// For each destination and each of its readers, the subscriptions of its instances.
    by_reader: Vec<Vec<Vec<usize>>>,
    /// The entries of the replies to each request that has a temporary queue.
    temporary_replies: FxHashMap<usize, Vec<usize>>,
    turns: Turns,
}

impl<'a> Run<'a> {
    pub fn new(plan: &'a Plan) -> Result<Self> {
        let resources = plan.design.resources.iter();
        let mut run = Self {
            plan,
            clock: Clock::default(),
            log: Log::default(),
            instances: Vec::new(),
            subscriptions: Vec::new(),
            slots: resources.map(|resource| Slots::new(resource.slots)).collect(),
            streams: Streams::of_producers(plan)?,
            by_reader: Vec::new(),
            temporary_replies: FxHashMap::default(),
            turns: Turns::new(plan.topology),
        };
        run.add_instances();
        Ok(run)
    }

    pub fn now(&self) -> SimTime {
        self.clock.now()
    }

    /// The transfer that a message's id names, if it is one of this run.
    pub fn transfer_named(&self, id: &str) -> Option<usize> {
        self.plan.names.number(id).filter(|&transfer| transfer < self.log.transfers.len())
    }

    /// The transfers that one send makes: this one, and the copies that the broker routes elsewhere.
    pub fn sent_with(&self, transfer: usize) -> impl Iterator<Item = usize> {
        let Transfer { message, destination, is_reply, .. } = self.log.transfers[transfer];
        let all = if is_reply {
            transfer..transfer + 1
        } else {
            self.log.messages[message].transfers.clone()
        };
        all.filter(move |&other| {
            // A message's transfers are logged one by one.
            let other = self.log.transfers.get(other);
            other.is_some_and(|other| self.plan.share_entrance(destination, other.destination))
        })
    }

    /// The transfer that has come out of `destination` under this id. Copies share their id.
    pub fn transfer_from(&mut self, destination: usize, id: &str) -> Option<usize> {
        let mut copies = self.sent_with(self.transfer_named(id)?);
        let found = copies.find(|&copy| self.log.transfers[copy].destination == destination);
        drop(copies);
        self.log.misdelivered += u64::from(found.is_none());
        found
    }

    /// The destinations that a message with these `values` enters now, as the broker would route it.
    pub fn routes(&mut self, values: &[Value]) -> Vec<u32> {
        let Plan { topology, design, census, .. } = self.plan;
        let now = self.now();
        let mut routes = Vec::new();
        topology.route(values, &mut routes);
        if topology.takes_turns() {
            self.turns.choose(&mut routes, |route| {
                let readers = &topology.destinations[route as usize].readers;
                let wanting = census.readers_wanting(route as usize, values);
                wanting
                    .iter()
                    .any(|&it| design.consumers[readers[it as usize].consumer].is_open_at(now))
            });
        }
        routes.retain(|&route| {
            let destination = &topology.destinations[route as usize];
            let Some(queue) = &destination.virtual_queue else { return true };
            queue.receives_at(&design.consumers[destination.readers[0].consumer], now)
        });
        routes
    }

    /// The queues on which the broker may still have messages.
    pub fn queues_to_drain(&self) -> BTreeSet<usize> {
        let mut destinations = BTreeSet::from_iter(self.log.outstanding().map(|it| it.destination));
        for (index, transfer) in self.log.transfers.iter().enumerate() {
            // A router may have stored some copies of a send that it refused.
            if transfer.receipt == Receipt::Refused && self.sent_with(index).count() > 1 {
                destinations.insert(transfer.destination);
            }
        }
        destinations.retain(|&destination| self.plan.kind(destination) == Kind::Queue);
        destinations
    }

    /// Whether the broker may have removed it without telling anyone.
    pub fn may_vanish(&self, transfer: &Transfer) -> bool {
        transfer.expires <= self.now()
            || self.plan.may_drop(transfer.destination)
            || (!transfer.persistent && self.stop_after(transfer).is_some())
    }

    /// When the broker first stopped after it may have had `transfer`.
    fn stop_after(&self, transfer: &Transfer) -> Option<SimTime> {
        let mut stops = self.plan.down().map(|span| span.start);
        stops.find(|&stop| transfer.sent <= stop + STOP_TOLERANCE)
    }

    /// The broker has delivered `entry`. Returns false if it had already been dealt with, and no broken
    /// connection can have lost its acknowledgement.
    pub fn reappear(&mut self, entry: usize) -> bool {
        let is_interrupted =
            self.plan.interruptions.first().is_some_and(|&at| at <= self.now() + STOP_TOLERANCE);
        let entry = &mut self.log.entries[entry];
        if is_interrupted || matches!(entry.end, Some((_, Fate::DeadLettered))) {
            entry.is_held &= entry.end.is_none();
            entry.end = None;
            entry.released = None;
            entry.processed_by = None;
        }
        entry.end.is_none()
    }

    /// After the broker has been drained: what it had before a stop, and has not shown since, is lost.
    pub fn conclude_lost_in_restart(&mut self) {
        for id in 0..self.log.entries.len() {
            let entry = &self.log.entries[id];
            let transfer = self.log.transfer_of(id);
            let is_missing = entry.end.is_none() && !entry.was_drained && !entry.is_held;
            if let Some(stop) = self.stop_after(transfer)
                && is_missing
                && stop < transfer.expires
            {
                self.log.entries[id].released = Some(stop);
                self.log.conclude(id, stop, Fate::LostInRestart);
            }
        }
    }
}
