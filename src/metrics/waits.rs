//! Where a consumer's messages spent their time, over the run and in each incident.

use std::ops::{AddAssign, Index, IndexMut};

use serde::{Deserialize, Serialize};

use super::average::averaged;

averaged! {
    /// Shares of the time that a consumer's messages spent, finished or not. They sum to 1.
    #[derive(Clone, Debug, Default, Serialize, Deserialize)]
    #[non_exhaustive]
    pub struct Waits {
        /// Not on a destination yet: the producer was blocked, or has a `batch` or a `delay`.
        pub producer: f64,
        /// The broker's processor, its disk and the network.
        pub broker: f64,
        /// Out of every selector's sight, while an instance was idle.
        pub window: f64,
        /// All its instances were at work.
        pub busy: f64,
        /// In one buffer, or short of credit, while an instance was idle.
        pub prefetch: f64,
        /// For a slot of its resource, or behind instances while that had none free.
        #[serde(default)]
        pub resource: f64,
        /// No instance was connected, or the broker was down.
        pub offline: f64,
        /// In its own redelivery delay, or behind an instance that sat one out.
        pub redelivery: f64,
        /// With the listener, or processed and waiting for the end of its batch.
        pub service: f64,
    }
}

/// A stretch in which one consumer's messages took far longer than they usually do.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "`docs/results.md` describes each")]
pub struct IncidentResult {
    pub consumer: String,
    pub from_ms: f64,
    pub until_ms: f64,
    /// False if it was still going on when the run ended.
    pub ended: bool,
    /// The longest latency, or the greatest age of a message that was lost or is unfinished.
    pub worst_latency_ms: f64,
    pub peak_backlog: f64,
    pub waits: Waits,
    pub series: IncidentSeries,
}

/// An incident with some time before and after. The points are closer where the backlog changes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct IncidentSeries {
    /// In order.
    pub at_ms: Vec<f64>,
    /// The consumer's unfinished messages.
    pub backlog: Vec<f64>,
    /// The age of the oldest of them, or else the longest latency since the point before.
    pub age_ms: Vec<f64>,
}

/// What a message is waiting for. Each belongs to one share of [`Waits`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Cause {
    Service,
    /// Service while the consumer is `slow` or `hung`.
    SlowService,
    /// Service while its resource is `slow`.
    SlowResource,
    /// For a slot, or behind instances while none is free.
    Resource,
    /// The listener's own sends.
    Forwarding,
    /// A limit blocks those.
    ForwardingBlocked,
    /// Behind an instance that is so blocked.
    BehindBlocked,
    /// The broker is down, or its clients have yet to find it again.
    Restart,
    /// The same, for a message that is still with its producer.
    Unreachable,
    /// Processed, in a batch that is still open.
    Batch,
    /// A limit blocks its producer.
    Blocked,
    /// Its producer's `batch` or `delay`.
    Held,
    /// On its way to a destination, or behind earlier sends.
    Sending,
    /// On its way from a destination to a session.
    Dispatch,
    Commit,
    Window,
    Offline,
    /// In a redelivery delay of its own.
    Retry,
    /// Behind an instance that sits one out, or that is `failing`.
    Redelivery,
    /// In one buffer, while another instance that wants it is idle.
    Hogged,
    /// Only one instance may take it: the owner of its group, or an exclusive consumer.
    Pinned,
    /// An idle instance has no credit left. This is the idle instances' part of that time.
    Credit,
    /// The busy instances' part of it.
    CreditWhileBusy,
    Busy,
    /// Busy, and `slow` or `hung`.
    Slowed,
    /// Busy with the backlog that each of these left.
    AfterWindow,
    AfterOffline,
    AfterRedelivery,
    AfterSlowed,
    AfterResource,
    AfterRestart,
}

impl Cause {
    #[rustfmt::skip]
    pub const ALL: [Self; 31] = [
        Self::SlowResource, Self::Resource, Self::Forwarding, Self::ForwardingBlocked,
        Self::BehindBlocked, Self::Restart, Self::Unreachable, Self::AfterResource, Self::AfterRestart,
        Self::Service, Self::SlowService, Self::Batch, Self::Blocked, Self::Held, Self::Sending,
        Self::Dispatch, Self::Commit, Self::Window, Self::Offline, Self::Retry, Self::Redelivery,
        Self::Hogged, Self::Pinned, Self::Credit, Self::CreditWhileBusy, Self::Busy, Self::Slowed,
        Self::AfterWindow, Self::AfterOffline, Self::AfterRedelivery, Self::AfterSlowed,
    ];

    /// What has to change for this wait to go.
    pub fn root(self) -> Self {
        match self {
            Self::AfterWindow => Self::Window,
            Self::AfterOffline => Self::Offline,
            Self::AfterRedelivery => Self::Redelivery,
            Self::AfterSlowed | Self::SlowService => Self::Slowed,
            Self::CreditWhileBusy => Self::Busy,
            Self::AfterResource | Self::SlowResource => Self::Resource,
            Self::AfterRestart | Self::Unreachable => Self::Restart,
            Self::ForwardingBlocked | Self::BehindBlocked => Self::Blocked,
            Self::Forwarding => Self::Service,
            other => other,
        }
    }
}

/// Nanoseconds by cause, added up over messages.
#[derive(Clone, Debug, Default)]
pub(crate) struct Spent([f64; Cause::ALL.len()]);

impl Spent {
    pub fn total(&self) -> f64 {
        self.0.iter().sum()
    }

    /// With the time of each cause under its [root](Cause::root).
    pub fn by_root(&self) -> Self {
        let mut roots = Self::default();
        Cause::ALL.into_iter().for_each(|cause| roots[cause.root()] += self[cause]);
        roots
    }

    /// `None` if no time was spent.
    pub fn shares(&self) -> Option<Waits> {
        use Cause::*;
        let mut waits = Waits::default();
        let total = Some(self.total()).filter(|&it| it > 0.0)?;
        for cause in Cause::ALL {
            *match cause {
                Service | SlowService | SlowResource | Batch => &mut waits.service,
                Forwarding | ForwardingBlocked => &mut waits.service,
                Resource => &mut waits.resource,
                Blocked | Held => &mut waits.producer,
                Sending | Dispatch | Commit => &mut waits.broker,
                Window => &mut waits.window,
                Offline | Restart | Unreachable => &mut waits.offline,
                AfterResource | AfterRestart | BehindBlocked => &mut waits.busy,
                Retry | Redelivery => &mut waits.redelivery,
                Hogged | Pinned | Credit | CreditWhileBusy => &mut waits.prefetch,
                Busy | Slowed | AfterWindow | AfterOffline | AfterRedelivery | AfterSlowed => {
                    &mut waits.busy
                }
            } += self[cause] / total;
        }
        Some(waits)
    }
}

impl Index<Cause> for Spent {
    type Output = f64;
    #[inline(always)]
    fn index(&self, cause: Cause) -> &f64 {
        &self.0[cause as usize]
    }
}

impl IndexMut<Cause> for Spent {
    #[inline(always)]
    fn index_mut(&mut self, cause: Cause) -> &mut f64 {
        &mut self.0[cause as usize]
    }
}

impl AddAssign<&Spent> for Spent {
    fn add_assign(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(mine, other)| *mine += other);
    }
}

impl<'a> std::iter::Sum<&'a Spent> for Spent {
    fn sum<I: Iterator<Item = &'a Spent>>(parts: I) -> Self {
        let mut sum = Self::default();
        parts.for_each(|part| sum += part);
        sum
    }
}
