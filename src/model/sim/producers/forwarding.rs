//! Producers with `after`: the sends that a listener makes as it ends a service, one after another.

use std::rc::Rc;

use super::Producers;
use crate::model::broker::ids::{ConnectionId, ProducerId, SessionId};
use crate::model::client::Outcome;
use crate::model::sim::end_to_end::Successor;
use crate::model::sim::server::{SendState, Sends, Server};
use crate::model::sim::shared::Shared;
use crate::model::sim::timeline::{EndedService, Event, FollowUp};
use crate::scenario::{After, Trigger};

/// How many sends that nothing waits for an instance can have under way, as its socket's buffer fills.
const MAX_UNCONFIRMED: u64 = 64;

/// The connections of a producer with `after`, each of which carries one send at a time.
#[derive(Default)]
pub(super) struct ConnectionPool {
    spare: Vec<ConnectionId>,
    in_use: u64,
}

impl<'a> Producers<'a> {
    #[inline(never)]
    pub fn begin_sends(
        &mut self,
        mut service: EndedService,
        server: &mut Server,
        cx: &mut Shared<'a>,
    ) {
        let has_failed = service.outcome == Outcome::Failed;
        let mut producers = self.triggered(&service, Trigger::Success, cx);
        // What a failure would undo is not sent in the first place.
        producers.retain(|&id| !(has_failed && self.after(id).in_transaction));
        let retries =
            if has_failed { self.triggered(&service, Trigger::Failure, cx) } else { Vec::new() };
        cx.broker.messages.extras_mut(service.message).was_caught = !retries.is_empty();
        if !retries.is_empty() {
            service.outcome = Outcome::Succeeded;
        }
        producers.extend(retries);
        producers.retain(|&id| service.is_connected || !self.after(id).in_transaction);
        let sends = Sends {
            service,
            due: cx.time.now,
            producers: producers.into(),
            made: 0,
            is_repeat: false,
            connection: None,
            blocked_by: None,
        };
        cx.listener_sends.insert(service.session, sends);
        self.continue_sends(service.session, server, cx);
    }

    fn after(&self, id: ProducerId) -> &'a After {
        self.all[id].settings.after().expect("a consumer drives it")
    }

    fn triggered(
        &self,
        service: &EndedService,
        ending: Trigger,
        cx: &Shared<'a>,
    ) -> Vec<ProducerId> {
        let chains = cx.plan.workload.chains();
        let lineage = cx.broker.messages.lineage(service.message).expect("chains are tracked");
        let is_triggered = |&id: &ProducerId| {
            chains.is_triggered(
                cx.plan.design,
                id.index(),
                ending,
                (&lineage.row, &lineage.retries),
            ) && service.draws.triggers(cx.plan.producer_keys[id], self.after(id).share)
                && self.all[id].stream.may_send(cx.time.now)
        };
        let senders = chains.senders(service.consumer as usize).iter();
        senders.copied().map(ProducerId::from).filter(is_triggered).collect()
    }

    /// Makes a listener's next send, or has it return if it has made them all.
    #[inline(never)]
    pub fn continue_sends(&mut self, session: SessionId, server: &mut Server, cx: &mut Shared<'a>) {
        let Some(sends) = cx.listener_sends.get_mut(&session).filter(|_| !cx.guard.has_failed())
        else {
            return;
        };
        while let Some(&id) = sends.producers.front()
            && (sends.made == self.all[id].settings.burst
                || !self.all[id].stream.may_send(sends.due))
        {
            sends.producers.pop_front();
            sends.made = 0;
        }
        let Some(&id) = sends.producers.front() else {
            let outcome = sends.service.outcome;
            cx.listener_sends.remove(&session);
            return cx.time.post(FollowUp::EndService(session, outcome));
        };
        if !cx.is_down {
            let connection = self.pack_next(session, id, server, cx);
            self.send_for(session, connection, server, cx);
        } else if !cx.settings.reconnect.is_failover {
            fail_service(session, server, cx);
        }
    }

    /// Makes the next message of `id`, and puts it on a connection.
    fn pack_next(
        &mut self,
        session: SessionId,
        id: ProducerId,
        server: &mut Server,
        cx: &mut Shared<'a>,
    ) -> ConnectionId {
        let sends = cx.listener_sends.get_mut(&session).expect("it is sending");
        let Sends { service, due, made: nth, .. } = *sends;
        sends.made += 1;
        let in_hand = cx.broker.messages[service.message];
        let extras = cx.broker.messages.extras(service.message).expect("it has a lineage");
        if nth == 0 {
            sends.is_repeat = extras.caused.contains(&(id.0 as u16));
        }
        let cause = Rc::clone(extras.lineage.as_ref().expect("chains are tracked"));

        let producer = &mut self.all[id];
        producer.stream.derive(due, &cause.row, in_hand.priority);
        let made = producer.stream.message();
        let sent = cx.recorder.service.sent(due, id.index(), &made.values);
        let successor = Successor { nth, made, sent };
        let lineage =
            Rc::new(successor.lineage(cx.plan, &cause, (service.consumer, due - in_hand.sent)));
        let (settings, pool) = (producer.settings, &mut producer.pool);
        pool.in_use += 1;
        let connection =
            pool.spare.pop().unwrap_or_else(|| server.connect(id, settings, &cx.settings));

        let rules = self.route(id, due, cx);
        self.pack(connection, due, false, server, cx);
        let link = &mut server.producer_links[connection];
        link.arrive(rules, false);
        for &copy in &link.copies {
            cx.broker.messages.extras_mut(copy).lineage = Some(Rc::clone(&lineage));
            if let Some(ttl) = settings.ttl {
                cx.broker.messages[copy].expires = cx.time.now + ttl;
            }
        }
        connection
    }

    /// A send in a transaction travels with the commit, which pays for the way.
    fn send_for(
        &mut self,
        session: SessionId,
        id: ConnectionId,
        server: &mut Server,
        cx: &mut Shared<'a>,
    ) {
        let is_awaited = self.holds_listener(id, server, cx);
        let link = &mut server.producer_links[id];
        let producer = link.producer;
        if is_awaited {
            link.listener = Some(session);
            cx.listener_sends.get_mut(&session).expect("it is sending").connection = Some(id);
        }
        if link.is_in_transaction || cx.settings.network_delay.is_zero() {
            server.read(id, cx);
            cx.time.post(FollowUp::SendDue(producer));
        } else {
            link.state = SendState::Travelling;
            cx.time.schedule(cx.time.now + cx.settings.network_delay, Event::SendArrives(id));
        }
        if !is_awaited {
            self.note_sent(session, producer, cx);
        }
    }

    /// Whether the listener waits for the send on a connection: it is synchronous, or meets a limit.
    fn holds_listener(&self, id: ConnectionId, server: &Server, cx: &Shared<'a>) -> bool {
        let link = &server.producer_links[id];
        let has_to_wait = |&copy| {
            let (broker, needs_store) = (&cx.broker, cx.broker.needs_store(copy));
            link.is_synchronous(broker.messages[copy].persistent)
                || cx.shortage(broker.destination_of(copy), needs_store).is_some()
        };
        let most = MAX_UNCONFIRMED * cx.plan.senders_of(link.producer);
        link.is_in_transaction
            || self.all[link.producer].pool.in_use > most
            || link.copies.iter().any(has_to_wait)
    }

    /// Takes back the connections whose sends have ended, and has their listeners go on.
    #[inline(never)]
    pub(super) fn collect_sends(
        &mut self,
        id: ProducerId,
        server: &mut Server,
        cx: &mut Shared<'a>,
    ) {
        for connection in std::mem::take(&mut server.idle_connections[id]) {
            let pool = &mut self.all[id].pool;
            pool.in_use -= 1;
            pool.spare.push(connection);
            let link = &mut server.producer_links[connection];
            match (link.listener.take(), link.refused.take()) {
                (None, _) => {}
                (Some(session), None) => self.note_sent(session, id, cx),
                (Some(session), Some(_)) => fail_service(session, server, cx),
            }
        }
    }

    fn note_sent(&self, session: SessionId, id: ProducerId, cx: &mut Shared<'a>) {
        let sends = cx.listener_sends.get_mut(&session).expect("it is sending");
        (sends.connection, sends.blocked_by) = (None, None);
        if sends.is_repeat {
            cx.recorder.repeated(id.index(), 1);
        } else if !self.after(id).in_transaction {
            let caused = &mut cx.broker.messages.extras_mut(sends.service.message).caused;
            caused.retain(|other| u32::from(*other) != id.0);
            caused.push(id.0 as u16);
        }
        cx.time.post(FollowUp::ContinueSends(session));
    }
}

/// A send throws.
fn fail_service(session: SessionId, server: &mut Server, cx: &mut Shared<'_>) {
    cx.listener_sends.remove(&session);
    server.roll_back(session, cx);
    cx.time.post(FollowUp::EndService(session, Outcome::Failed));
}
