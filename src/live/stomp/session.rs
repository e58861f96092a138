//! A consumer instance over STOMP. The protocol has no sessions, so [`Session`] supplies the rules.

use rustc_hash::FxHashMap;

use super::client::{Delivery, send_frame};
use super::connections::Connections;
use crate::Result;
use crate::engine::{SimTime, Span};
use crate::live::client::ConnectionId;
use crate::live::log::Work;
use crate::live::run::{Run, Timer};
use crate::metrics::Fate;
use crate::model::client::{Action, ClientRules, Host, Opening, Outcome, Session, SessionOptions};

/// A message that fails for ever in no time must not stop the clock.
const SHORTEST_DELAY: Span = Span::from_micros(100);

/// The session's handle on a [`Delivery`].
type Tag = u64;

pub(super) struct StompSession {
    instance: usize,
    pub connection: ConnectionId,
    session: Session<Tag>,
    /// What the session holds, less what the broker has taken back.
    deliveries: FxHashMap<Tag, Delivery>,
    last_tag: Tag,
    /// What arrived before the clock started.
    early: Vec<Tag>,
    pending: Option<Pending>,
}

/// The service or the redelivery delay that is under way.
#[derive(Clone, Copy)]
struct Pending {
    until: SimTime,
    /// `None` for a delay.
    outcome: Option<Outcome>,
    /// An index into the log's `work`.
    work: usize,
}

/// Answers the session's questions, and collects its actions.
struct Step<'a> {
    run: &'a Run<'a>,
    instance: usize,
    deliveries: &'a FxHashMap<Tag, Delivery>,
    at: SimTime,
    actions: Vec<Action<Tag>>,
}

impl<'a> Step<'a> {
    fn new(
        run: &'a Run<'a>,
        instance: usize,
        deliveries: &'a FxHashMap<Tag, Delivery>,
        at: SimTime,
    ) -> Self {
        Self { run, instance, deliveries, at, actions: Vec::new() }
    }
}

impl Host<Tag> for Step<'_> {
    fn now(&self) -> SimTime {
        self.at
    }

    fn has_expired(&self, tag: Tag) -> bool {
        let delivery = &self.deliveries[&tag];
        self.run.log.transfer_of(delivery.entry).expires <= self.at.max(delivery.received)
    }

    fn redelivery_delay(&self, tag: Tag, redeliveries: u32) -> Option<Span> {
        let policy = self.run.redelivery_policy(self.instance, self.deliveries.get(&tag)?.entry);
        let delay = policy.delay_before(redeliveries)?;
        Some(delay.max(SHORTEST_DELAY))
    }

    fn act(&mut self, action: Action<Tag>) {
        self.actions.push(action);
    }
}

impl StompSession {
    pub fn new(run: &Run, instance: usize, connection: ConnectionId) -> Self {
        Self {
            instance,
            connection,
            session: Session::new(SessionOptions::new(
                run.instances[instance].settings,
                1,
                Span::ZERO,
                ClientRules::default(),
            )),
            deliveries: FxHashMap::default(),
            last_tag: 0,
            early: Vec::new(),
            pending: None,
        }
    }

    pub fn open(&mut self) {
        self.session.open(Opening::Subscribed, SimTime::START);
    }

    pub fn deliveries(&self) -> impl Iterator<Item = &Delivery> {
        self.deliveries.values()
    }

    pub fn deliver(
        &mut self,
        run: &mut Run,
        out: &mut Connections,
        delivery: Delivery,
    ) -> Result<()> {
        run.log.entries[delivery.entry].is_held = true;
        self.last_tag += 1;
        self.early.push(self.last_tag);
        self.deliveries.insert(self.last_tag, delivery);
        if run.clock.has_started() { self.start(run, out) } else { Ok(()) }
    }

    /// Hands the session what has arrived.
    pub fn start(&mut self, run: &mut Run, out: &mut Connections) -> Result<()> {
        for tag in std::mem::take(&mut self.early) {
            self.step(run, out, SimTime::START, |session, host| session.deliver(tag, host))?;
        }
        Ok(())
    }

    pub fn wake(&mut self, run: &mut Run, out: &mut Connections, at: SimTime) -> Result<()> {
        // A delay that was cancelled leaves its timer behind.
        let Some(ended) = self.pending.take_if(|pending| pending.until == at) else {
            return Ok(());
        };
        self.step(run, out, at, |session, host| match ended.outcome {
            Some(outcome) => session.processed(outcome, host),
            None => session.wait_ended(host),
        })
    }

    /// Closing a STOMP subscription gives back all that is unacknowledged. So the message in service
    /// is acknowledged now, unless it is going to fail and be tried again. Returns the entries that go back.
    pub fn close(
        &mut self,
        run: &mut Run,
        out: &mut Connections,
        at: SimTime,
    ) -> Result<Vec<usize>> {
        let mut step = Step::new(run, self.instance, &self.deliveries, at);
        self.session.close_now(&mut step);
        let mut returned = match step.actions.last() {
            Some(Action::Return(tags)) => tags.clone(),
            _ => Vec::new(),
        };
        let succeeds =
            self.pending.is_some_and(|pending| pending.outcome == Some(Outcome::Succeeded));
        let mut actions = std::mem::take(&mut step.actions);
        if let Some((tag, redeliveries)) = self.session.in_service() {
            if succeeds || self.session.fate_on_failure(tag, redeliveries, &step).is_some() {
                actions.push(Action::Acknowledge(tag));
            } else {
                returned.push(tag);
            }
        }
        for action in actions {
            self.apply(run, out, at, action)?;
        }
        let mut entries = Vec::new();
        for tag in returned {
            if let Some(delivery) = self.deliveries.remove(&tag) {
                entries.push(delivery.entry);
            }
        }
        Ok(entries)
    }

    /// Gives the session one input, and then lets it work through its buffer.
    fn step(
        &mut self,
        run: &mut Run,
        out: &mut Connections,
        at: SimTime,
        input: impl FnOnce(&mut Session<Tag>, &mut Step),
    ) -> Result<()> {
        let mut input = Some(input);
        while input.is_some() || self.session.can_receive() {
            let mut step = Step::new(run, self.instance, &self.deliveries, at);
            match input.take() {
                Some(input) => input(&mut self.session, &mut step),
                None => self.session.receive(&mut step),
            }
            let actions = step.actions;
            for action in &actions {
                self.apply(run, out, at, action.clone())?;
            }
            for action in actions {
                if let Action::Finish(tag, _) | Action::Expire(tag) = action {
                    self.deliveries.remove(&tag);
                }
            }
        }
        Ok(())
    }

    /// Times run on from `at`, not from now, so the driver's lateness does not add up.
    fn apply(
        &mut self,
        run: &mut Run,
        out: &mut Connections,
        at: SimTime,
        action: Action<Tag>,
    ) -> Result<()> {
        match action {
            Action::Process { message, redeliveries } => {
                let Delivery { entry, received, .. } = self.deliveries[&message];
                let from = at.max(received);
                let (until, outcome) = run.attempt(self.instance, entry, redeliveries, from)?;
                run.log.redelivered += u64::from(redeliveries > 0);
                self.occupy(run, from, until, Some(outcome));
            }
            Action::Wait(_, delay) => self.occupy(run, at, at + delay, None),
            Action::CancelWait(_) => {
                if let Some(pending) = self.pending.take() {
                    run.log.work[pending.work].period.end = at;
                }
            }
            Action::Finish(tag, fate) => self.finish(run, out, at, tag, fate),
            Action::Expire(tag) => self.finish(run, out, at, tag, Fate::Expired),
            Action::Acknowledge(tag) => {
                if let Some(delivery) = self.deliveries.get(&tag)
                    && run.log.entries[delivery.entry].released.is_none()
                {
                    run.log.entries[delivery.entry].released = Some(run.now());
                    delivery.acknowledge(out);
                }
            }
            // The broker took it back when the subscription closed.
            Action::Return(_)
            | Action::Unsubscribe
            | Action::CountDelivery(_)
            | Action::Undo(_) => {}
            Action::Commit
            | Action::ExtendPrefetch(..)
            | Action::Redeliver(..)
            | Action::Subscribe
            | Action::Abandon { .. }
            | Action::Skip(_)
            | Action::Stop
            | Action::Start
            | Action::Received
            | Action::ReceiveEnded { .. } => unreachable!("STOMP refuses such a consumer"),
        }
        Ok(())
    }

    fn occupy(&mut self, run: &mut Run, from: SimTime, until: SimTime, outcome: Option<Outcome>) {
        self.pending = Some(Pending { until, outcome, work: run.log.work.len() });
        run.log
            .work
            .push(Work { consumer: run.instances[self.instance].consumer, period: from..until });
        run.clock.schedule(until, Timer::Wake { instance: self.instance });
    }

    fn finish(&self, run: &mut Run, out: &mut Connections, at: SimTime, tag: Tag, fate: Fate) {
        let Some(delivery) = self.deliveries.get(&tag) else { return };
        if fate == Fate::Consumed {
            run.log.entries[delivery.entry].processed_by =
                Some(run.instances[self.instance].consumer);
            if let Some(reply) = run.add_reply(delivery.entry) {
                out.send(self.connection, &send_frame(run, reply, delivery.reply_to.as_deref()));
            }
        }
        run.log.conclude(delivery.entry, at.max(delivery.received), fate);
    }
}
