//! The state of one run that the driver and its client share. Nothing here does I/O.

mod clock;
mod consumers;
mod replies;

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

pub(super) use self::clock::{Clock, Timer, span};
use self::consumers::{Instance, Subscription};
use super::log::{Log, Transfer};
use super::plan::Plan;
use crate::engine::SimTime;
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
    /// For each destination and each of its readers, the subscriptions of its instances.
    by_reader: Vec<Vec<Vec<usize>>>,
    /// The entries of the replies to each request that has a temporary queue.
    temporary_replies: FxHashMap<usize, Vec<usize>>,
    turns: Turns,
}

impl<'a> Run<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        let mut run = Self {
            plan,
            clock: Clock::default(),
            log: Log::default(),
            instances: Vec::new(),
            subscriptions: Vec::new(),
            by_reader: Vec::new(),
            temporary_replies: FxHashMap::default(),
            turns: Turns::default(),
        };
        run.add_instances();
        run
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
        let destinations = self.log.outstanding().map(|transfer| transfer.destination);
        destinations.filter(|&destination| self.plan.kind(destination) == Kind::Queue).collect()
    }

    /// Whether the broker may have removed it without telling anyone.
    pub fn may_vanish(&self, transfer: &Transfer) -> bool {
        transfer.expires <= self.now() || self.plan.may_drop(transfer.destination)
    }
}
