//! When each instance opens and closes, and what becomes of one whose connection fails.

use std::ops::Range;

use super::application::{ConnectionLoss, ConsumerGroup};
use super::{Consumers, Instance, Step};
use crate::engine::SimTime;
use crate::model::broker::Channel;
use crate::model::broker::ids::SessionId;
use crate::model::client::{Opening, Outcome};
use crate::model::sim::server::Server;
use crate::model::sim::shared::Shared;
use crate::model::sim::timeline::{Event, FollowUp};
use crate::scenario::{Cache, TroubleKind};

impl<'a> Consumers<'a> {
    /// Opens the instances that are to run now, and then closes those that are not. All close before
    /// any pass, so that none is handed what another gives back.
    pub fn keep_to_timetable(
        &mut self,
        groups: Range<usize>,
        server: &mut Server,
        cx: &mut Shared<'a>,
    ) {
        if !cx.is_down {
            groups.clone().for_each(|group| self.open_due(group, server, cx));
        }
        for group in groups {
            let ConsumerGroup { settings, ref sessions, .. } = self.groups[group];
            let has_crashed = settings.troubles.at(TroubleKind::Crashed, cx.time.now).is_some();
            for id in sessions.clone().map(SessionId::from) {
                if has_crashed {
                    self.disconnect(id, ConnectionLoss::Crash, server, cx);
                } else if !self.instances[id].is_away && !self.is_to_run(id, cx.time.now) {
                    self.close(id, server, cx);
                    self.mark_away(id, cx);
                }
            }
        }
    }

    /// The broker stops.
    pub fn disconnect_all(&mut self, server: &mut Server, cx: &mut Shared<'a>) {
        for id in (0..self.instances.len()).map(SessionId::from) {
            self.disconnect(id, ConnectionLoss::Restart, server, cx);
        }
    }

    fn is_to_run(&self, id: SessionId, now: SimTime) -> bool {
        let ConsumerGroup { settings, ref sessions, .. } = self.groups[self.instances[id].group];
        let invokers = settings.container().map_or(1, |container| container.max);
        let instance = (id.index() - sessions.start) as u32 / invokers % settings.count;
        settings.runs_at(instance, now)
    }

    /// Those that compete for the same messages subscribe one after another, so the first can take a
    /// whole backlog. At the start of the run all are there before the first message.
    fn open_due(&mut self, group: usize, server: &mut Server, cx: &mut Shared<'a>) {
        let now = cx.time.now;
        let ConsumerGroup { settings, ref sessions, .. } = self.groups[group];
        let at_once = settings.container().map_or(1, |container| container.min);
        let mut rivals = (0..u64::from(settings.count) * u64::from(at_once)).cycle();
        for id in sessions.clone().map(SessionId::from) {
            if !self.instances[id].is_away || !self.is_to_run(id, now) {
                continue;
            }
            self.instances[id].is_away = false;
            match self.instances[id].invoker {
                Some((container, 0)) => self.containers[container as usize].start(),
                Some((_, nth)) if nth >= at_once => continue,
                _ => {}
            }
            let turn = now + cx.settings.subscribe_gap * rivals.next().unwrap_or(0);
            if now == SimTime::START {
                self.open(id, Opening::Subscribed, server, cx);
            } else if turn == now {
                self.connect(id, server, cx);
            } else {
                self.instances[id].opens_at = Some(turn);
                cx.time.set_timer(turn, Event::Connect(id));
            }
        }
    }

    /// A container connects and subscribes by itself. Any other consumer is subscribed at once.
    pub fn connect(&mut self, id: SessionId, server: &mut Server, cx: &mut Shared<'a>) {
        self.instances[id].opens_at = None;
        let is_invoker = self.instances[id].invoker.is_some();
        self.open(
            id,
            if is_invoker { Opening::Unconnected } else { Opening::Subscribed },
            server,
            cx,
        );
    }

    /// Tells a topic whether an invoker is one that its container does not run: `None` means any beyond
    /// the minimum. What is published meanwhile is not missed.
    pub fn mark_dormant(&self, id: SessionId, is_dormant: Option<bool>, cx: &mut Shared<'a>) {
        let Instance { group, invoker, ref subscriptions, .. } = self.instances[id];
        let settings = self.groups[group].settings;
        if let (Some(container), Some((_, nth)), false) =
            (settings.container(), invoker, settings.shared)
            && let [(destination, subscription)] = subscriptions[..]
            && let Channel::Topic(topic) = &mut cx.broker.destinations[destination].channel
        {
            topic.set_dormant(subscription, is_dormant.unwrap_or(nth >= container.min));
        }
    }

    pub fn retire_invoker(&mut self, id: SessionId, server: &mut Server, cx: &mut Shared<'a>) {
        self.close(id, server, cx);
        self.mark_dormant(id, Some(true), cx);
    }

    /// A container grows by one invoker.
    pub fn add_invoker(&mut self, id: SessionId, server: &mut Server, cx: &mut Shared<'a>) {
        let container = self.groups[self.instances[id].group].settings.container();
        let has_connection = container.is_some_and(|container| container.cache != Cache::None);
        self.open(
            id,
            if has_connection { Opening::Connected } else { Opening::Unconnected },
            server,
            cx,
        );
    }

    fn open(&mut self, id: SessionId, opening: Opening, server: &mut Server, cx: &mut Shared<'a>) {
        let (session, mut host) = self.drive(id, server, cx);
        if host.listener.lost.is_some() {
            host.listener.connects_afterwards = true;
            return;
        }
        session.end_closing(&mut host);
        let Instance { session, group, subscriptions, .. } = &mut self.instances[id];
        cx.recorder.session(cx.time.now, self.groups[*group].consumer, true);
        session.open(opening, cx.time.now);
        if opening == Opening::Subscribed {
            server.session_links[id].wants_subscription = true;
            for &(destination, subscription) in subscriptions.iter() {
                cx.broker.subscribe(destination, subscription, cx.time.now);
                cx.time.post(FollowUp::WakeWorker(destination));
            }
        }
        if session.can_receive() {
            cx.time.post(FollowUp::Receive(id));
        }
    }

    fn close(&mut self, id: SessionId, server: &mut Server, cx: &mut Shared<'a>) {
        if self.stop_running(id, cx) {
            let (session, mut host) = self.drive(id, server, cx);
            session.close(&mut host);
        }
    }

    /// Returns whether the session is open.
    fn stop_running(&mut self, id: SessionId, cx: &mut Shared<'a>) -> bool {
        let Instance { session, group, opens_at, listener, .. } = &mut self.instances[id];
        listener.connects_afterwards = false;
        if let Some(at) = opens_at.take() {
            cx.time.cancel(at, Event::Connect(id));
        }
        if session.is_open() {
            cx.recorder.session(cx.time.now, self.groups[*group].consumer, false);
        }
        session.is_open()
    }

    fn mark_away(&mut self, id: SessionId, cx: &mut Shared<'a>) {
        self.instances[id].is_away = true;
        self.mark_dormant(id, None, cx);
    }

    /// A crash cuts the work off. When the broker stops the listener works on, but its sends fail.
    fn disconnect(
        &mut self,
        id: SessionId,
        loss: ConnectionLoss,
        server: &mut Server,
        cx: &mut Shared<'a>,
    ) {
        self.stop_running(id, cx);
        self.mark_away(id, cx);
        server.withdraw_sends(id, cx);
        let (session, mut host) = self.drive(id, server, cx);
        host.listener.lost = Some(loss);
        session.disconnect(&mut host);
        let outcome = match (host.listener.step, loss) {
            (_, ConnectionLoss::Crash) | (Step::Idle, _) => Outcome::Failed,
            (Step::Sending(outcome), _) => outcome,
            (Step::AwaitingSlot { .. } | Step::Working { .. }, _) => return,
        };
        host.cut_off();
        self.end_service(id, outcome, server, cx);
    }
}
