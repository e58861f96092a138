//! What is known beforehand to happen at a set time: consumers coming and going, sweeps, the end of
//! the warm-up, and the disturbances whose drain is timed.

use std::collections::BTreeMap;
use std::ops::Range;

use super::consumers::Consumers;
use super::server::Server;
use super::shared::Shared;
use super::timeline::{Event, FollowUp};
use crate::engine::{SimTime, Span};
use crate::model::broker::ids::DestinationId;
use crate::scenario::{Consumer, Producer, RateStep, Source, Sweep};

#[derive(Default)]
pub(super) struct Timetable(Vec<Action>);

enum Action {
    EndWarmup,
    /// Both name consumer groups.
    Open(Range<usize>),
    Close(Range<usize>),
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
            for span in consumer.spans_open() {
                if span.start == SimTime::START {
                    consumers.open_groups(groups.clone(), server, cx);
                } else {
                    this.book(span.start, Action::Open(groups.clone()), cx);
                }
                this.book(span.end, Action::Close(groups.clone()), cx);
            }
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
            Action::Open(ref groups) => consumers.open_groups(groups.clone(), server, cx),
            Action::Close(ref groups) => consumers.close_groups(groups.clone(), server, cx),
            Action::Sweep { .. } => self.sweep(index, 0, server, cx),
            Action::Disturbance { ref name, consumer, until } => {
                let name = name.clone();
                let usual = cx.recorder.usual_backlog(now, consumer);
                self.book(until.max(now), Action::TimeDrain { name, consumer, usual }, cx);
            }
            Action::TimeDrain { ref name, consumer, usual } => {
                cx.recorder.time_drain(now, name.clone(), consumer, usual)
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
