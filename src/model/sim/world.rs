//! The event loop: it hands each event and follow-up to the part that deals with it.

use super::consumers::Consumers;
use super::evidence::Evidence;
use super::inspection::Inspector;
use super::plan::Plan;
use super::producers::Producers;
use super::server::{SendState, Server};
use super::shared::Shared;
use super::timeline::{Event, FollowUp};
use super::timetable::Timetable;
use super::waits::Scene;
use super::{deadlock, setup, totals};
use crate::Result;
use crate::engine::{Seed, SimTime};
use crate::metrics::DesignResult;
use crate::model::broker::ids::{ConnectionId, SessionId};
use crate::model::broker::{Delivery, Role};

/// What one replication gives.
#[derive(Clone)]
pub(crate) struct Replication {
    pub result: DesignResult,
    pub evidence: Evidence,
}

/// One bucket can take any time, so a run also asks whether to go on after so many steps.
const STEPS_BETWEEN_CHECKS: u32 = 20_000;

/// Runs `plan` once. Each of the two callbacks may end the run with an error. `on_bucket` is called
/// [`crate::metrics::BUCKETS`] times.
pub(crate) fn simulate(
    plan: &Plan<'_>,
    seed: Seed,
    go_on: &dyn Fn() -> Result<()>,
    on_bucket: &dyn Fn() -> Result<()>,
) -> Result<Replication> {
    let mut world = World::new(plan, seed)?;
    for end in world.shared.recorder.bucket_ends() {
        world.run_bucket(end, go_on)?;
        on_bucket()?;
    }
    world.finish()
}

pub(super) struct World<'a> {
    pub shared: Shared<'a>,
    pub server: Server,
    pub producers: Producers<'a>,
    pub consumers: Consumers<'a>,
    timetable: Timetable,
    inspector: Inspector,
}

impl<'a> World<'a> {
    /// Consumers subscribe before the first message, and all of a backlog is there before the first pass.
    pub fn new(plan: &'a Plan<'a>, seed: Seed) -> Result<Self> {
        let mut shared = Shared::new(plan, seed);
        let mut server = Server::new(&plan.design.broker);
        let cx = &mut shared;
        let mut consumers = Consumers::new(seed, &mut server, cx);
        let classifier = setup::add_destinations(&mut consumers, &mut server, cx);
        if plan.is_detailed {
            cx.waits.add_consumers(&consumers);
        } else {
            cx.recorder.omit_series();
        }
        let producers = Producers::new(seed, classifier, &mut server, cx)?;
        let timetable = Timetable::new(&mut consumers, &mut server, cx);
        let inspector = Inspector::default();
        let mut world = Self { shared, server, producers, consumers, timetable, inspector };
        world.run_follow_ups();
        for producer in world.producers.ids() {
            world.producers.load_backlog(producer, &mut world.server, &mut world.shared);
        }
        world.server.halted = false;
        for destination in 0..world.shared.broker.destinations.len() {
            world.shared.time.post(FollowUp::WakeWorker(destination.into()));
        }
        world.run_follow_ups();
        world.shared.waits.start();
        for pace in &mut world.shared.paces {
            pace.set_timer(SimTime::START, &mut world.shared.time);
        }
        Ok(world)
    }

    /// Runs to the `end` of a bucket, and records it.
    pub fn run_bucket(&mut self, end: SimTime, go_on: &dyn Fn() -> Result<()>) -> Result<()> {
        while self.run_steps(end) {
            go_on()?;
        }
        self.shared.guard.take_error()?;
        self.shared.time.now = end;
        self.inspector.end_bucket(&self.consumers, &mut self.server, &mut self.shared);
        Ok(())
    }

    /// Returns whether there may be more up to `limit`.
    fn run_steps(&mut self, limit: SimTime) -> bool {
        for _ in 0..STEPS_BETWEEN_CHECKS {
            if self.shared.guard.has_failed() || !self.step(limit) {
                return false;
            }
        }
        true
    }

    /// Handles the next event and all that follows from it at that instant. Returns false if there
    /// is no event up to `limit`.
    #[inline(always)]
    pub fn step(&mut self, limit: SimTime) -> bool {
        let Some(event) = self.shared.time.advance(limit) else { return false };
        let Self { shared: cx, server, producers, consumers, timetable, .. } = self;
        match event {
            Event::MessageDue(id) => {
                cx.paces[id].timer_is_set = false;
                while self.producers.send_next(id, limit, &mut self.server, &mut self.shared) {
                    self.follow_up();
                }
            }
            Event::ReceiverDone(id) => self.end_step(Role::Receiver(id)),
            Event::WorkerDone(id) => self.end_step(Role::Worker(id)),
            Event::SenderDone(id) => self.end_step(Role::Sender(id)),
            Event::AckReaderDone(id) => self.end_step(Role::AckReader(id)),
            Event::ReachesSession(id) => {
                let delivery = server.session_links[id].to_session.pop_front();
                self.deliver(id, delivery.expect("each packet has one event"));
            }
            Event::ReachesBroker(id) => server.on_reaching_broker(id, cx),
            Event::Processed(id) => consumers.on_processed(id, server, cx),
            Event::WaitEnded(id) => consumers.on_wait_ended(id, server, cx),
            Event::Committed(id) => consumers.on_committed(id, server, cx),
            Event::CommitWritten(id) => server.publish_committed(id, cx),
            Event::SendArrives(id) => server.on_send_arriving(id, cx),
            Event::Connect(id) => consumers.connect(id, server, cx),
            Event::ScheduledDue(id) => server.release_scheduled(id, cx),
            Event::RedeliveryDue(message) => server.on_redelivery_due(message, cx),
            Event::DiskWritten => server.journal.on_written(cx),
            Event::Confirmed(id) => server.on_confirmed(id, cx),
            Event::RoomFreed => server.on_room_freed(cx),
            Event::RequestsDue(id) => producers.requesters.time_out(id, server, cx),
            Event::Sample(id) => {
                let scene = Scene {
                    consumers,
                    broker: &cx.broker,
                    resources: &cx.resources,
                    listener_sends: &cx.listener_sends,
                    is_down: cx.is_down,
                };
                cx.waits.sample(id, scene, &mut cx.time)
            }
            Event::Action(index) => timetable.on_due(index, consumers, server, cx),
        }
        self.follow_up();
        true
    }

    #[inline(always)]
    fn follow_up(&mut self) {
        if self.shared.time.has_posted() {
            if let Some((id, delivery)) = self.shared.time.take_sole_delivery() {
                self.deliver(id, delivery);
            }
            if self.shared.time.has_posted() {
                self.run_follow_ups();
            }
        }
    }

    #[inline(never)]
    fn run_follow_ups(&mut self) {
        while let Some(follow_up) = self.shared.time.next_follow_up() {
            let Self { shared: cx, server, producers, consumers, timetable, .. } = self;
            match follow_up {
                FollowUp::Deliver(id, delivery) => self.deliver(id, delivery),
                FollowUp::SendToBroker(id, packet) => server.send_to_broker(id, packet, cx),
                FollowUp::EnqueueReply(reply) => {
                    producers.requesters.enqueue_reply(reply, server, cx)
                }
                FollowUp::StepDone(role) => self.end_step(role),
                FollowUp::NextStep(role) => server.next_step(role, cx),
                FollowUp::SendDue(id) => producers.send_due(id, server, cx),
                FollowUp::Read(id) => server.read(id, cx),
                FollowUp::Admit(id) => server.admit(id, cx),
                FollowUp::AdmitBlocked => server.admit_blocked(cx),
                FollowUp::EndSend(id) => server.end_send(id, cx),
                FollowUp::WakeWorker(id) => server.wake_worker(id, cx),
                FollowUp::Dispatch(id) => server.dispatch(id, cx),
                FollowUp::Receive(id) => consumers.receive(id, server, cx),
                FollowUp::SlotFreed(id) => consumers.on_slot_freed(id, server, cx),
                FollowUp::BeginSends(service) => producers.begin_sends(service, server, cx),
                FollowUp::ContinueSends(id) => producers.continue_sends(id, server, cx),
                FollowUp::EndService(id, outcome) => consumers.end_service(id, outcome, server, cx),
                FollowUp::PublishCommitted(id) => server.publish_committed(id, cx),
                FollowUp::AddInvoker(id) => consumers.add_invoker(id, server, cx),
                FollowUp::RetireInvoker(id) => consumers.retire_invoker(id, server, cx),
                FollowUp::ReleaseScheduled(id) => server.release_scheduled(id, cx),
                FollowUp::TimeOutRequests(id) => producers.requesters.time_out(id, server, cx),
                FollowUp::Sweep { action, from } => timetable.sweep(action, from, server, cx),
            }
        }
    }

    /// Inlined, so that it is compiled once for each role.
    #[inline(always)]
    fn end_step(&mut self, role: Role) {
        let Self { shared: cx, server, producers, .. } = self;
        server.complete_step(role, cx);
        if let Role::Receiver(id) = role {
            producers.send_due(server.producer_links[id].producer, server, cx);
        }
        server.next_step(role, cx);
    }

    #[inline(always)]
    fn deliver(&mut self, id: SessionId, delivery: Delivery) {
        let Self { shared: cx, server, producers, consumers, .. } = self;
        if id.index() < consumers.instances.len() {
            consumers.deliver(id, delivery, server, cx);
        } else {
            producers.requesters.deliver(id, delivery, server, cx);
        }
    }

    /// Ends the run. What is on its way to the broker, and held up by nothing, counts as received.
    pub fn finish(mut self) -> Result<Replication> {
        self.server.halted = true;
        self.shared.evidence.deadlock = deadlock::find(&self.consumers, &self.shared);
        self.server.withdraw_all_sends(&mut self.shared);
        if self.shared.is_down {
            self.shared.waits.reconnected(self.shared.time.now);
        }
        self.land_packets();
        let Self { shared: cx, server, producers, consumers, inspector, .. } = &mut self;
        for id in (0..server.producer_links.len()).map(ConnectionId::from) {
            if let SendState::Travelling | SendState::Unread | SendState::Waiting =
                server.producer_links[id].state
            {
                server.admit(id, cx);
            }
        }
        for id in producers.ids() {
            producers.land_recent(id, server, cx);
        }
        totals::record_unentered(server, cx);
        for id in producers.ids() {
            producers.record_unsent(id, cx);
        }
        totals::record_remaining(server, cx);
        cx.follow_cut_chains();
        cx.guard.take_error()?;
        totals::record_contested(consumers, cx);
        totals::record_occupancy(consumers, cx);
        let broker = totals::broker_result(inspector.peak_threads, consumers, server, cx);
        let Shared { plan, recorder, waits, mut evidence, time, resources, .. } = self.shared;
        let mut result = recorder.finish(broker);
        for (resource, slots) in plan.design.resources.iter().zip(&resources) {
            result
                .resources
                .insert(resource.name.clone(), slots.result(plan.duration - plan.warmup));
        }
        (evidence.accounts, evidence.sends) = waits.finish(time.end);
        for link in &self.server.producer_links {
            evidence.sends[link.producer].is_synchronous |= link.has_waited;
        }
        evidence.message_groups.keep_busiest();
        for (consumer, account) in result.consumers.values_mut().zip(&evidence.accounts) {
            consumer.waits = account.spent.shares();
        }
        Ok(Replication { result, evidence })
    }

    /// A message that has been processed is not left over because the broker has yet to hear of it.
    fn land_packets(&mut self) {
        let on_the_wire: Vec<_> = (self.shared.time.drain())
            .filter_map(|event| if let Event::ReachesBroker(id) = event { Some(id) } else { None })
            .collect();
        for id in (0..self.server.session_links.len()).map(SessionId::from) {
            self.read_packets(id);
        }
        for id in on_the_wire {
            self.server.session_links[id].arrive();
            self.read_packets(id);
        }
    }

    fn read_packets(&mut self, id: SessionId) {
        while self.server.session_links[id].unread > 0 {
            self.server.complete_reading(id, &mut self.shared);
            self.run_follow_ups();
        }
    }
}
