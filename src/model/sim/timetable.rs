//! What is known beforehand to happen at a set time: consumers coming and going, restarts, sweeps, the end of
//! the warm-up, and the disturbances whose drain is timed.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::consumers::Consumers;
use super::restart;
use super::server::Server;
use super::shared::Shared;
use super::timeline::{Event, FollowUp};
use crate::engine::{SimTime, Span};
use crate::metrics::RESTART;
use crate::model::broker::ids::DestinationId;
use crate::scenario::{Consumer, Outage, Producer, RateStep, Source, Sweep, Trouble};

/// After a restart, the backlog is all there once the producers have caught up. That is asked so often.
const CATCH_UP_CHECK: Span = Span::from_millis(20);

#[derive(Default)]
pub(super) struct Timetable(Vec<Action>);

enum Action {
    EndWarmup,
    /// Some instance of these consumer groups opens, closes or crashes.
    ChangeInstances(Range<usize>),
    StopBroker {
        reconnected: SimTime,
    },
    Reconnect {
        usual: u64,
    },
    AwaitCatchUp {
        drain: usize,
        usual: u64,
    },
    Sweep {
        period: Span,
        destinations: Vec<DestinationId>,
    },
    /// Notes the usual backlog, and books the timing of the drain for `until`.
    Disturbance {
        name: String,
        consumer: Option<usize>,
        until: SimTime,
    },
    TimeDrain {
        name: String,
        consumer: Option<usize>,
        usual: u64,
    },
}

/// When a producer that has a rate will have sent its `messages`, on average.
fn last_message(producer: &Producer) -> SimTime {
    match (&producer.source, producer.messages) {
        (Source::Schedule(schedule), Some(messages)) => {
            schedule.time_to_send(messages as f64, producer.start)
        }
        _ => SimTime::NEVER,
    }
}

/// The times after the start of the run at which some instance of `consumer` comes or goes.
fn changes_of(consumer: &Consumer, end: SimTime) -> BTreeSet<SimTime> {
    let mut times = BTreeSet::from([consumer.start, consumer.stop]);
    let deployed = (0..consumer.count).map_while(|nth| Some(consumer.rolling?.away(nth)));
    for away in consumer.outages().into_iter().chain(deployed.take_while(|away| away.start < end)) {
        times.extend([away.start, away.end]);
    }
    times.remove(&SimTime::START);
    times
}

impl Timetable {
    /// Consumers that are there from the start open now.
    pub fn new<'a>(
        consumers: &mut Consumers<'a>,
        server: &mut Server,
        cx: &mut Shared<'a>,
    ) -> Self {
        let plan = cx.plan;
        let mut this = Self::default();
        this.book(SimTime::START + plan.warmup, Action::EndWarmup, cx);
        for producer in &plan.design.producers {
            this.book_bursts(producer, cx);
        }
        for (index, consumer) in plan.design.consumers.iter().enumerate() {
            let groups = plan.groups_of(index);
            this.book_outages(index, consumer, cx);
            consumers.keep_to_timetable(groups.clone(), server, cx);
            for at in changes_of(consumer, cx.time.end) {
                this.book(at, Action::ChangeInstances(groups.clone()), cx);
            }
        }
        for resource in &plan.design.resources {
            for Trouble { during, .. } in resource.troubles.all() {
                let name = format!("the slowdown of {}", resource.name);
                this.book(
                    during.start,
                    Action::Disturbance { name, consumer: None, until: during.end },
                    cx,
                );
            }
        }
        for Outage { stopped, reconnected, .. } in plan.design.broker.outages() {
            this.book(stopped, Action::StopBroker { reconnected }, cx);
        }
        this.book_sweeps(cx);
        this
    }

    fn book_bursts(&mut self, producer: &Producer, cx: &mut Shared<'_>) {
        if producer.backlog > 0 {
            let name = format!("the starting backlog of {}", producer.name);
            let usual = cx.recorder.usual_backlog(SimTime::START, None);
            self.book(SimTime::START, Action::TimeDrain { name, consumer: None, usual }, cx);
        }
        let mut book = |from, until| {
            let name = format!("the burst of {}", producer.name);
            self.book(from, Action::Disturbance { name, consumer: None, until }, cx)
        };
        let mut rise = producer.start;
        if let Source::Schedule(schedule) = &producer.source {
            let mut has_risen = true;
            let is_active =
                |pair: &&[RateStep]| (producer.start..producer.stop).contains(&pair[1].at);
            for pair in schedule.steps().windows(2).filter(is_active) {
                let rises = pair[1].per_second > pair[0].per_second;
                if rises {
                    rise = pair[1].at;
                } else if has_risen && pair[1].per_second < pair[0].per_second {
                    book(rise, pair[1].at);
                }
                has_risen = rises || (has_risen && pair[1].per_second == pair[0].per_second);
            }
        }
        book(rise, producer.stop.min(last_message(producer)));
    }

    fn book_outages(&mut self, index: usize, consumer: &Consumer, cx: &mut Shared<'_>) {
        let mut book = |what: &str, during: &Range<SimTime>| {
            let name = format!("the {what} of {}", consumer.name);
            let action = Action::Disturbance { name, consumer: Some(index), until: during.end };
            self.book(during.start, action, cx);
        };
        if consumer.start > SimTime::START {
            book("late start", &(SimTime::START..consumer.start));
        }
        if let Some(deployment) = consumer.deployment() {
            book("deployment", &deployment);
        }
        for trouble in consumer.troubles.all() {
            book(trouble.kind.noun(), &trouble.during);
        }
    }

    /// One appointment for each period, rather than one for each of ten thousand queues.
    fn book_sweeps(&mut self, cx: &mut Shared<'_>) {
        let expires = |producer: &Producer| {
            producer.ttl.is_some() || producer.reply.is_some_and(|reply| reply.ttl.is_some())
        };
        let any_expire = cx.plan.design.producers.iter().any(expires);
        let mut by_period = BTreeMap::<Span, Vec<DestinationId>>::new();
        for id in (0..cx.broker.destinations.len()).map(DestinationId::from) {
            let settings = cx.plan.settings(id);
            if let Some(period) = settings.expiry_period.filter(|period| !period.is_zero())
                && (any_expire || settings.sweep == Sweep::Browse)
            {
                by_period.entry(period).or_default().push(id);
            }
        }
        for (period, destinations) in by_period {
            let sweeps = (cx.plan.duration.as_nanos() / period.as_nanos()) as f64;
            let cause = "sweeping for expired messages";
            let remedy = "lengthen `expiry_period`, lower `duration`";
            cx.guard.foresee(sweeps * destinations.len() as f64, cause, remedy);
            self.book(SimTime::START + period, Action::Sweep { period, destinations }, cx);
        }
    }

    /// What would happen just as the run ends does not.
    fn book(&mut self, at: SimTime, action: Action, cx: &mut Shared<'_>) {
        if at < cx.time.end {
            cx.time.schedule(at, Event::Action(self.0.len() as u32));
            self.0.push(action);
        }
    }

    #[inline(never)]
    pub fn on_due<'a>(
        &mut self,
        index: u32,
        consumers: &mut Consumers<'a>,
        server: &mut Server,
        cx: &mut Shared<'a>,
    ) {
        let now = cx.time.now;
        match self.0[index as usize] {
            Action::EndWarmup if cx.plan.warmup.is_zero() => {}
            Action::EndWarmup => {
                cx.waits.end_warmup(now);
                cx.recorder.end_warmup();
                cx.processor.end_warmup();
            }
            Action::ChangeInstances(ref groups) => {
                consumers.keep_to_timetable(groups.clone(), server, cx)
            }
            Action::StopBroker { reconnected } => {
                let usual = cx.recorder.usual_backlog(now, None);
                restart::stop(consumers, server, cx);
                self.book(reconnected, Action::Reconnect { usual }, cx);
            }
            Action::Reconnect { usual } => {
                restart::resume(consumers, server, cx);
                let drain = cx.recorder.begin_drain(now, RESTART.to_owned());
                self.book(now, Action::AwaitCatchUp { drain, usual }, cx);
            }
            Action::AwaitCatchUp { drain, usual }
                if restart::have_producers_caught_up(server, cx) =>
            {
                cx.recorder.watch_drain(now, drain, None, usual);
            }
            Action::AwaitCatchUp { .. } => {
                cx.time.set_timer(now + CATCH_UP_CHECK, Event::Action(index))
            }
            Action::Sweep { .. } => self.sweep(index, 0, server, cx),
            Action::Disturbance { ref name, consumer, until } => {
                let name = name.clone();
                let usual = cx.recorder.usual_backlog(now, consumer);
                self.book(until.max(now), Action::TimeDrain { name, consumer, usual }, cx);
            }
            Action::TimeDrain { ref name, consumer, usual } => {
                let drain = cx.recorder.begin_drain(now, name.clone());
                cx.recorder.watch_drain(now, drain, consumer, usual);
            }
        }
    }

    /// Sweeps an appointment's destinations `from` this one on, and books the next sweep.
    pub fn sweep(&self, action: u32, from: usize, server: &mut Server, cx: &mut Shared<'_>) {
        let Action::Sweep { period, ref destinations } = self.0[action as usize] else {
            return;
        };
        for (nth, &id) in destinations.iter().enumerate().skip(from) {
            cx.count_against_limits();
            cx.broker.sweep(id, cx.plan.settings(id), cx.time.now);
            server.wake_worker(id, cx);
            if cx.time.defer(FollowUp::Sweep { action, from: nth + 1 }) {
                return;
            }
        }
        cx.retry_those_awaiting_room();
        if cx.time.now + period < cx.time.end {
            cx.time.schedule(cx.time.now + period, Event::Action(action));
        }
    }
}
