//! Consumer instances: each works through its prefetch buffer one message at a time.

use std::collections::VecDeque;
use std::ops::Range;

use smallvec::SmallVec;

use super::network::Incoming;
use super::{Event, LAP, Simulation};
use crate::broker::evidence::{Flow, Incident, Load};
use crate::broker::ids::{ClientId, DestinationId, MessageId, SeatId, TeamId, ThreadId};
use crate::broker::moves::Delivery;
use crate::broker::plan::ServiceTime;
use crate::engine::{SimTime, Span};
use crate::metrics::Fate;
use crate::scenario::{Ack, Consumer};
use crate::workload::{GroupDraws, MessageDraws, no_service_time};

/// The instances of one group of a consumer.
pub(super) struct Team<'a> {
    pub consumer: usize,
    pub settings: &'a Consumer,
    pub clients: Range<usize>,
    pub service: &'a ServiceTime,
    pub ack: Ack,
    pub draws: GroupDraws,
    pub can_fail: bool,
    pub load: Load,
    pub finished: u64,
    /// Messages that it wanted, and that ended without anybody working on them.
    pub lost: u64,
    /// When an instance was last seen without work, and the counts at that time.
    pub last_rest: (SimTime, Flow),
}

pub(super) struct Client {
    /// `None` for a requester, which takes replies as they come.
    pub team: Option<TeamId>,
    pub open: bool,
    pub job: Option<Job>,
    pub buffer: VecDeque<Delivery>,
    /// After the warm-up.
    pub busy: Span,
    pub seats: SmallVec<[(DestinationId, SeatId); 2]>,
    /// The broker's end of its connection.
    pub sender: ThreadId,
    pub outgoing: VecDeque<Delivery>,
    pub listener: ThreadId,
    pub incoming: VecDeque<Incoming>,
}

/// The message that an instance is working on.
#[derive(Clone, Copy)]
pub(super) struct Job {
    delivery: Delivery,
    team: TeamId,
    redeliveries: u32,
    /// It failed, and the instance sits out the redelivery delay.
    waiting: bool,
    until: SimTime,
}

impl Client {
    pub fn new(team: Option<TeamId>, sender: ThreadId, listener: ThreadId) -> Self {
        Self {
            team,
            open: false,
            job: None,
            buffer: VecDeque::new(),
            busy: Span::ZERO,
            seats: SmallVec::new(),
            sender,
            outgoing: VecDeque::new(),
            listener,
            incoming: VecDeque::new(),
        }
    }

    pub fn is_idle(&self) -> bool {
        self.open && self.job.is_none()
    }
}

impl Simulation<'_> {
    pub(super) fn open_client(&mut self, id: ClientId) {
        self.clients[id].open = true;
        for (destination, seat) in self.clients[id].seats.clone() {
            self.subscribe(destination, seat);
        }
    }

    /// The message in service is finished; the rest go back.
    pub(super) fn close_client(&mut self, id: ClientId, team: TeamId) {
        let client = &mut self.clients[id];
        client.open = false;
        let interrupted = client.job.take_if(|job| job.waiting);
        let unprocessed: Vec<_> =
            interrupted.iter().map(|job| job.delivery).chain(client.buffer.drain(..)).collect();
        if let Some(job) = interrupted {
            let unspent = self.recorder.counted(self.now, job.until);
            let load = &mut self.teams[team].load;
            load.redelivery_waits = load.redelivery_waits - unspent;
            client.busy = client.busy - unspent;
        }
        for (destination, seat) in client.seats.clone() {
            self.unsubscribe(destination, seat);
        }
        self.give_back(&unprocessed);
    }

    #[inline(always)]
    pub(super) fn receive_delivery(&mut self, id: ClientId, delivery: Delivery) {
        let client = &mut self.clients[id];
        match client.team {
            None => self.receive_reply(id, delivery),
            Some(_) if !client.open => self.bounce(delivery),
            Some(_) if client.job.is_some() || !client.buffer.is_empty() => {
                client.buffer.push_back(delivery)
            }
            Some(team) => self.start_job(id, team, delivery),
        }
    }

    /// Returns a delivery that found its consumer closed.
    pub(super) fn bounce(&mut self, delivery: Delivery) {
        let destination = self.messages.audience(delivery.message).destination;
        self.give_back(&[delivery]);
        self.settle(destination);
    }

    #[inline(always)]
    pub(super) fn on_client_due(&mut self, id: ClientId) {
        let client = &mut self.clients[id];
        // Closing cuts a redelivery delay short, and leaves its event behind.
        let Some(job) = client.job.as_ref().filter(|job| job.until == self.now) else { return };
        let (team, delivery) = (job.team, job.delivery);
        if !(self.teams[team].can_fail && self.deal_with_failure(id)) {
            self.finish_job(id, team, delivery);
        }
        if !self.clients[id].buffer.is_empty() {
            self.start_next_job(id, team);
        }
    }

    /// Returns whether the job that is due had failed, or fails now.
    #[inline(never)]
    fn deal_with_failure(&mut self, id: ClientId) -> bool {
        match self.clients[id].job {
            Some(job) if job.waiting => self.redeliver(id, job),
            Some(job) if self.fails(job) => self.fail_job(id, job),
            _ => return false,
        }
        true
    }

    #[inline(never)]
    fn start_next_job(&mut self, id: ClientId, team: TeamId) {
        while self.clients[id].job.is_none()
            && let Some(delivery) = self.clients[id].buffer.pop_front()
        {
            self.start_job(id, team, delivery);
        }
    }

    #[inline(always)]
    fn start_job(&mut self, id: ClientId, team: TeamId, delivery: Delivery) {
        if self.messages[delivery.message].has_expired(self.now) {
            return self.skip_expired(id, delivery);
        }
        let ack = self.teams[team].ack;
        self.work_on(id, team, delivery, 0);
        if ack == Ack::OnReceive {
            self.tell_broker(id, Incoming::Ack(delivery));
        }
    }

    #[cold]
    fn skip_expired(&mut self, id: ClientId, delivery: Delivery) {
        self.lose(delivery.message, Fate::Expired);
        self.tell_broker(id, Incoming::Ack(delivery));
    }

    /// For the rarer callers, so that the common path stays short.
    #[inline(never)]
    fn tell_broker(&mut self, id: ClientId, incoming: Incoming) {
        self.send_to_broker(id, incoming);
    }

    #[inline(always)]
    fn work_on(&mut self, id: ClientId, team: TeamId, delivery: Delivery, redeliveries: u32) {
        let until = self.now + self.service_time(team, delivery.message);
        self.occupy(id, Job { delivery, team, redeliveries, waiting: false, until });
    }

    /// Returns the time that counts towards utilisation.
    #[inline(always)]
    fn occupy(&mut self, id: ClientId, job: Job) -> Span {
        let counted = self.recorder.counted(self.now, job.until);
        let client = &mut self.clients[id];
        client.busy += counted;
        client.job = Some(job);
        self.events.schedule(job.until, Event::ClientDue(id));
        counted
    }

    #[inline(always)]
    fn finish_job(&mut self, id: ClientId, team: TeamId, delivery: Delivery) {
        let (message, consumer) = (&self.messages[delivery.message], self.teams[team].consumer);
        let has_extras = message.extras.is_some();
        self.recorder.processed(self.now, message.sent, message.producer().index(), consumer);
        if has_extras {
            self.answer_request(id, delivery.message);
        }
        self.end_job(id, team, delivery, Fate::Consumed);
    }

    #[inline(never)]
    fn answer_request(&mut self, id: ClientId, message: MessageId) {
        if let Some(request) = self.messages.extras(message).and_then(|extras| extras.request) {
            let (producer, bytes) =
                (self.messages[message].producer(), self.messages[message].bytes);
            self.tell_broker(id, Incoming::Reply { producer, request, bytes });
        }
    }

    #[inline(always)]
    fn end_job(&mut self, id: ClientId, team: TeamId, delivery: Delivery, fate: Fate) {
        let team = &mut self.teams[team];
        team.finished += 1;
        let ack = team.ack;
        self.clients[id].job = None;
        self.conclude(delivery.message, fate);
        if ack == Ack::After {
            self.send_to_broker(id, Incoming::Ack(delivery));
        }
    }

    /// As ActiveMQ's client does, the instance keeps the message and does nothing else until the delay is over.
    #[cold]
    fn fail_job(&mut self, id: ClientId, job: Job) {
        let team = job.team;
        let settings = self.settings(self.messages.audience(job.delivery.message).destination);
        if self.teams[team].ack == Ack::OnReceive {
            self.end_job(id, team, job.delivery, Fate::Dropped);
        } else if settings.max_redeliveries.is_some_and(|most| job.redeliveries >= most) {
            self.end_job(id, team, job.delivery, Fate::DeadLettered);
        } else if !self.clients[id].open {
            self.clients[id].job = None;
            self.bounce(job.delivery);
        } else {
            let until = self.now + settings.delay_before_redelivery(job.redeliveries);
            let counted = self.occupy(id, Job { waiting: true, until, ..job });
            self.teams[team].load.redelivery_waits += counted;
            self.note(Incident::Redelivered);
        }
    }

    #[cold]
    fn review_redeliveries(&mut self, team: TeamId, message: MessageId) {
        let settings = self.settings(self.messages.audience(message).destination);
        let most = settings.max_redeliveries.map_or(f64::INFINITY, f64::from);
        let round = settings.delay_before_redelivery(LAP) + self.service_time(team, message);
        let consumer = self.teams[team].settings;
        let time_left = self.end.min(consumer.stop) - self.now;
        self.foresee(
            (time_left.as_secs_f64() / round.as_secs_f64()).min(most),
            &format!("at this pace, the redeliveries of one message to `{}`", consumer.name),
            "lower `max_redeliveries`, lengthen `redelivery_delay`",
        );
    }

    #[cold]
    fn redeliver(&mut self, id: ClientId, job: Job) {
        let team = job.team;
        self.count_against_limits();
        if self.messages[job.delivery.message].has_expired(self.now) {
            return self.end_job(id, team, job.delivery, Fate::Expired);
        }
        if job.redeliveries == LAP {
            self.review_redeliveries(team, job.delivery.message);
        }
        self.recorder.counts.redelivered += 1.0;
        self.work_on(id, team, job.delivery, job.redeliveries.saturating_add(1));
    }

    fn fails(&self, job: Job) -> bool {
        let team = job.team;
        let (message, Team { consumer, settings, .. }) = (job.delivery.message, &self.teams[team]);
        let by_chance = || self.draws(team, message).fails(job.redeliveries, settings.failure_rate);
        (settings.failure_rate > 0.0 && by_chance())
            || settings.failing.iter().any(|span| span.contains(&self.now))
            || self
                .messages
                .extras(message)
                .is_some_and(|extras| extras.poisons.contains(&(*consumer as u32)))
    }

    #[inline(always)]
    fn service_time(&mut self, team: TeamId, message: MessageId) -> Span {
        match self.teams[team].service {
            ServiceTime::Drawn(sampler) => self.draws(team, message).service_time(sampler),
            &ServiceTime::Carried(nth) => {
                let carried =
                    self.messages.extras(message).and_then(|extras| extras.service_times[nth]);
                carried.unwrap_or_else(|| self.lack_service_time(team, message, nth))
            }
        }
    }

    #[inline(always)]
    fn draws(&self, team: TeamId, message: MessageId) -> MessageDraws {
        let message = &self.messages[message];
        self.teams[team].draws.of(self.producers[message.producer()].key, message.number.into())
    }

    #[cold]
    fn lack_service_time(&mut self, team: TeamId, message: MessageId, nth: usize) -> Span {
        let message = self.messages[message];
        let (consumer, producer) =
            (&self.teams[team].settings.name, &self.producers[message.producer()].settings.name);
        let property = self.plan.workload.schema().name(self.plan.service_slots[nth]);
        self.fail(no_service_time(consumer, property, producer, message.number.into()));
        Span::ZERO
    }
}
