//! From where the messages of one pool are, to what they are waiting for.

use std::ops::Range;

use smallvec::SmallVec;

use super::Pool;
use super::cadence::Sample;
use super::history::History;
use super::nanos;
use super::overload_period::{Throughput, Watch};
use crate::engine::SimTime;
use crate::metrics::Cause;
use crate::model::client::Activity;
use crate::model::sim::consumers::{Instance, Step};
use crate::scenario::Consumer;

/// What is known of a pool beyond its running counts.
pub(super) struct PoolAccount<'a> {
    settings: &'a Consumer,
    pub sessions: Range<usize>,
    pub readers: SmallVec<[u32; 2]>,
    /// Whether each session gets a copy of its own, so that none can help another.
    pub has_copies: bool,
    /// Its messages in a redelivery delay that the broker serves.
    pub delayed: u32,
    pub lost: u64,
    pub watch: Watch,
    /// Its backlog at the sample before.
    last_backlog: u32,
    carried_backlog: CarriedBacklog,
}

/// Where a pool's messages are at one instant.
#[derive(Default)]
pub(super) struct Holdings {
    pub sessions: Sessions,
    /// With the broker, by [`Obstacle`](crate::model::broker::Obstacle).
    pub queued: [u32; 4],
    /// Of what is in its buffers: whether another pool could start on it, and whether only its holder may.
    pub has_idle_rival: bool,
    pub is_pinned: bool,
    pub hindered: Hindered,
}

/// What holds a consumer up from outside.
#[derive(Clone, Copy, Default)]
pub(super) struct Hindered {
    pub broker_is_down: bool,
    pub resource_is_full: bool,
    pub resource_is_slow: bool,
}

/// The sum over the sessions of a pool.
#[derive(Clone, Copy, Default)]
pub(super) struct Sessions {
    open: u32,
    idle: u32,
    /// In a redelivery delay.
    sitting_out: u32,
    /// The rest count messages.
    serving: u32,
    /// These three are among those `serving`.
    awaiting_slot: u32,
    sending: u32,
    blocked: u32,
    buffered: u32,
    behind_retry: u32,
    batched: u32,
    committing: u32,
}

/// The part of a backlog that built up while the instances could not work as usual.
#[derive(Clone, Copy, Default)]
struct CarriedBacklog {
    messages: u32,
    /// What the time that they then wait is charged to.
    cause: Option<Cause>,
    /// Whether that is still going on.
    is_growing: bool,
}

/// Charges one sample to a consumer.
struct Charges<'a> {
    history: &'a mut History,
    sample: Sample,
}

impl Charges<'_> {
    #[inline(always)]
    fn add(&mut self, cause: Cause, messages: impl Into<f64>) {
        let messages = messages.into();
        if messages > 0.0 {
            self.history.charge(cause, messages, self.sample);
        }
    }
}

impl Sessions {
    #[inline(always)]
    pub fn add(&mut self, instance: &Instance, is_blocked: impl Fn() -> bool) {
        match instance.listener.step {
            Step::Idle | Step::Working { .. } => {}
            Step::AwaitingSlot { .. } => self.awaiting_slot += 1,
            Step::Sending(_) if is_blocked() => self.blocked += 1,
            Step::Sending(_) => self.sending += 1,
        }
        let session = &instance.session;
        let activity = session.activity();
        let buffered = session.buffered().map_or(0, |(count, _)| count as u32);
        let batch = session.open_batch() as u32;
        self.open += u32::from(session.is_open());
        self.idle += u32::from(session.is_idle());
        self.serving += u32::from(activity == Activity::Processing);
        if activity == Activity::SittingOut {
            self.sitting_out += 1;
            self.behind_retry += buffered;
        } else {
            self.buffered += buffered;
        }
        if activity == Activity::Committing {
            self.committing += batch;
        } else {
            self.batched += batch;
        }
    }

    fn messages(&self) -> u32 {
        self.serving + self.buffered + self.behind_retry + self.batched + self.committing
    }
}

impl<'a> PoolAccount<'a> {
    pub fn new(settings: &'a Consumer, sessions: Range<usize>) -> Self {
        Self {
            settings,
            sessions,
            readers: SmallVec::new(),
            has_copies: false,
            delayed: 0,
            lost: 0,
            watch: Watch::default(),
            last_backlog: 0,
            carried_backlog: CarriedBacklog::default(),
        }
    }

    /// The first sample is compared with a pool that had these counts.
    pub fn start_from(&mut self, backlog: u32, finished: u64, last_sent: SimTime) {
        self.last_backlog = backlog;
        let arrived = finished + self.lost + u64::from(backlog);
        self.watch.keeps_up(Throughput { finished, arrived, last_sent });
    }

    pub fn note_empty(&mut self, now: SimTime, history: &mut History) {
        self.carried_backlog = CarriedBacklog::default();
        self.watch.end(true, &mut history.details.overload_period, now);
    }

    fn throughput(&self, pool: &Pool) -> Throughput {
        let arrived = pool.finished + self.lost + u64::from(pool.backlog);
        Throughput { finished: pool.finished, arrived, last_sent: pool.last_sent }
    }

    /// Charges each of the pool's messages to one cause.
    pub fn charge(
        &mut self,
        pool: &Pool,
        holdings: &Holdings,
        sample: Sample,
        history: &mut History,
    ) {
        let sessions = &holdings.sessions;
        let [awaiting_worker, unseen, _, short] = holdings.queued;
        let with_broker = holdings.queued.iter().sum::<u32>() + self.delayed;
        let waiting = with_broker + sessions.buffered + sessions.behind_retry;
        let trouble = self.trouble(holdings, sample.at);
        let hindrance = self.hindrance(trouble, holdings, unseen, waiting);
        self.carried_backlog.update(hindrance, self.last_backlog, pool.backlog, waiting);
        self.last_backlog = pool.backlog;

        history.details.sat_out += nanos(sample.weight) * f64::from(sessions.sitting_out);
        let mut charges = Charges { history, sample };
        let working =
            sessions.serving - sessions.awaiting_slot - sessions.sending - sessions.blocked;
        let service = match trouble {
            Some(Cause::Slowed) => Cause::SlowService,
            _ if holdings.hindered.resource_is_slow => Cause::SlowResource,
            _ => Cause::Service,
        };
        charges.add(service, working);
        charges.add(Cause::Resource, sessions.awaiting_slot);
        charges.add(Cause::Forwarding, sessions.sending);
        charges.add(Cause::ForwardingBlocked, sessions.blocked);
        charges.add(Cause::Batch, sessions.batched);
        charges.add(Cause::Commit, sessions.committing);
        // The message that failed is at the head of its session's buffer.
        charges.add(Cause::Retry, sessions.sitting_out + self.delayed);
        let on_the_wire = pool.backlog - with_broker - sessions.messages();
        let about_to_go = if sessions.idle > 0 { awaiting_worker } else { 0 };
        charges.add(Cause::Dispatch, on_the_wire + about_to_go);
        let behind_work = self.charge_waiting(holdings, &mut charges);
        self.charge_behind_work(behind_work, trouble, &mut charges);

        let flow = self.throughput(pool);
        let worst = &mut history.details.overload_period;
        if hindrance.is_none() && (behind_work > 0.0 || short > 0) {
            self.watch.go_on(flow, worst, sample.at);
        } else if hindrance.is_some() || awaiting_worker == 0 {
            self.watch.end(hindrance.is_none(), worst, sample.at);
            self.watch.keeps_up(flow);
        }
    }

    /// Charges the messages that wait with the broker or in a buffer. Returns how many of them could
    /// go to nobody, as every instance is at work.
    fn charge_waiting(&self, holdings: &Holdings, charges: &mut Charges<'_>) -> f64 {
        let Sessions { open, idle, sitting_out, buffered, behind_retry, .. } = holdings.sessions;
        let [_, unseen, pinned, short] = holdings.queued;
        let queued = f64::from(holdings.queued.iter().sum::<u32>());
        let mut behind_retries = f64::from(behind_retry - sitting_out);
        let mut behind_work = 0.0;
        let mut for_one_instance = 0;
        if open == 0 {
            let is_down = holdings.hindered.broker_is_down;
            charges.add(if is_down { Cause::Restart } else { Cause::Offline }, queued);
        } else if idle == 0 {
            let sat_out = queued * f64::from(sitting_out) / f64::from(open);
            behind_retries += sat_out;
            behind_work = queued - sat_out;
        } else {
            let idle_part = f64::from(short) * f64::from(idle) / f64::from(open);
            charges.add(Cause::Window, unseen);
            charges.add(Cause::Credit, idle_part);
            charges.add(Cause::CreditWhileBusy, f64::from(short) - idle_part);
            for_one_instance = pinned;
        }
        let another_is_idle = (idle > 0 && !self.has_copies) || holdings.has_idle_rival;
        match (another_is_idle, holdings.is_pinned) {
            (true, true) => for_one_instance += buffered,
            (true, false) => charges.add(Cause::Hogged, buffered),
            (false, _) => behind_work += f64::from(buffered),
        }
        charges.add(Cause::Pinned, for_one_instance);
        charges.add(Cause::Redelivery, behind_retries);
        behind_work
    }

    fn charge_behind_work(&self, messages: f64, trouble: Option<Cause>, charges: &mut Charges<'_>) {
        match (trouble, self.carried_backlog) {
            (Some(cause), _) => charges.add(cause, messages),
            (None, CarriedBacklog { messages: carried, cause: Some(cause), .. }) => {
                charges.add(cause, messages.min(carried.into()));
                charges.add(Cause::Busy, messages - f64::from(carried));
            }
            _ => charges.add(Cause::Busy, messages),
        }
    }

    /// What keeps its instances from getting on as usual. No further instance would help against it.
    fn trouble(&self, holdings: &Holdings, now: SimTime) -> Option<Cause> {
        if self.settings.is_slow(now) || self.settings.is_hung(now) {
            Some(Cause::Slowed)
        } else if self.settings.is_failing(now) {
            Some(Cause::Redelivery)
        } else if holdings.sessions.blocked > 0 {
            Some(Cause::BehindBlocked)
        } else if holdings.hindered.resource_is_full {
            Some(Cause::Resource)
        } else {
            holdings.hindered.resource_is_slow.then_some(Cause::AfterResource)
        }
    }

    /// What a backlog that builds up now is owed to, unless it is the work alone.
    fn hindrance(
        &self,
        trouble: Option<Cause>,
        holdings: &Holdings,
        unseen: u32,
        waiting: u32,
    ) -> Option<Cause> {
        let sessions = &holdings.sessions;
        // A retry now and then, among many instances or in a long backlog, is not what makes that grow.
        let is_retrying =
            4 * sessions.sitting_out >= sessions.open || 2 * self.delayed > waiting.max(20);
        match trouble {
            _ if holdings.hindered.broker_is_down => Some(Cause::AfterRestart),
            _ if sessions.open == 0 => Some(Cause::AfterOffline),
            Some(Cause::BehindBlocked) => trouble,
            Some(Cause::Resource | Cause::AfterResource) => Some(Cause::AfterResource),
            Some(Cause::Slowed) => Some(Cause::AfterSlowed),
            _ if is_retrying || trouble.is_some() => Some(Cause::AfterRedelivery),
            _ => (sessions.idle > 0 && unseen > 0).then_some(Cause::AfterWindow),
        }
    }
}

impl CarriedBacklog {
    /// The backlog has gone from `before` to `after`, of which `waiting` are with no listener.
    fn update(&mut self, hindrance: Option<Cause>, before: u32, after: u32, waiting: u32) {
        if self.is_growing || hindrance.is_some() {
            self.messages = (self.messages + after).saturating_sub(before);
        }
        self.messages = self.messages.min(waiting);
        self.is_growing = hindrance.is_some() && waiting > 0;
        self.cause = if self.messages > 0 { hindrance.or(self.cause) } else { None };
    }
}
