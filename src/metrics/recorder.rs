//! Turns what happens to messages in one replication into a [`DesignResult`].
//!
//! Producers, consumers and destinations are known by their position in the [`Roster`].

use super::chains::ChainRecorder;
use super::drains::Drains;
use super::gauge::Gauge;
use super::service::{Groups, Loss, Sent, ServiceRecorder};
use super::tally::{ConsumerTally, DestinationTally, ProducerTally, per_second};
use super::{
    BrokerResult, BucketLatency, Cohort, DesignResult, Detail, Latencies, MessageCounts, Roster,
    Series, Trends,
};
use crate::engine::{SimTime, Span};

/// Points in every time series, however long the run.
pub(crate) const BUCKETS: u32 = 200;

/// The outcome of an enqueued message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fate {
    Consumed,
    Expired,
    DeadLettered,
    Dropped,
    LostInRestart,
}

impl Fate {
    pub fn loss(self) -> Option<Loss> {
        match self {
            Self::Consumed => None,
            Self::Expired => Some(Loss::Expired),
            Self::DeadLettered => Some(Loss::DeadLettered),
            Self::Dropped => Some(Loss::Dropped),
            Self::LostInRestart => Some(Loss::Restart),
        }
    }
}

pub(crate) struct Recorder<'a> {
    roster: &'a Roster,
    warmup: SimTime,
    /// Latencies and losses are of the messages that were sent before this.
    measured_until: SimTime,
    end: SimTime,
    /// The caller adds `unrouted`, `unmatched`, `rejected`, `redelivered` and their like itself.
    pub counts: MessageCounts,
    /// The caller tells it of messages that are done or lost.
    pub service: ServiceRecorder<'a>,
    pub chains: ChainRecorder,
    buckets_per_ms: f64,
    depth: Gauge,
    /// Unfinished messages that some consumer wants.
    wanted: Gauge,
    in_flight: u64,
    unfinished: Latencies,
    producers: Vec<ProducerTally>,
    consumers: Vec<ConsumerTally>,
    destinations: Vec<DestinationTally>,
    /// `None` in a trial.
    series: Option<Series>,
    trends: Trends,
    offered: u64,
    /// How the number of unsent messages changes with each bucket, and after the last.
    unsent_changes: Vec<i64>,
    bucket: Bucket,
    drains: Drains,
}

#[derive(Default)]
struct Bucket {
    number: usize,
    start: SimTime,
    offered: u64,
    consumed: u64,
}

impl<'a> Recorder<'a> {
    pub fn new(roster: &'a Roster, warmup: Span, measured_until: SimTime, duration: Span) -> Self {
        fn tallies<T: Default>(count: usize) -> Vec<T> {
            std::iter::repeat_with(T::default).take(count).collect()
        }
        let buckets_per_ms = f64::from(BUCKETS) / duration.as_millis_f64();
        let warmup = SimTime::START + warmup;
        let end = SimTime::START + duration;
        let mut consumers: Vec<ConsumerTally> = tallies(roster.consumers.len());
        for tally in &mut consumers {
            tally.over_time = vec![BucketLatency::default(); BUCKETS as usize];
        }
        Self {
            roster,
            warmup,
            measured_until,
            end,
            service: ServiceRecorder::new(roster, warmup..measured_until, end),
            buckets_per_ms,
            chains: ChainRecorder::default(),
            counts: MessageCounts::default(),
            depth: Gauge::default(),
            wanted: Gauge::default(),
            in_flight: 0,
            unfinished: Latencies::default(),
            producers: tallies(roster.producers.len()),
            consumers,
            destinations: tallies(roster.destinations.len()),
            series: Some(Series::default()),
            offered: 0,
            trends: Trends {
                bucket_ms: duration.as_millis_f64() / f64::from(BUCKETS),
                warmup_buckets: (warmup.since_start().as_millis_f64() * buckets_per_ms) as usize,
                unsent: vec![0.0; BUCKETS as usize],
                permanent_zombies: vec![0.0; BUCKETS as usize],
                dead_letter_bytes: vec![0.0; BUCKETS as usize],
                ..Trends::default()
            },
            unsent_changes: vec![0; BUCKETS as usize + 1],
            bucket: Bucket::default(),
            drains: Drains::default(),
        }
    }

    /// For a trial. Its destinations then have no `growth_per_s`.
    pub fn omit_series(&mut self) {
        self.series = None;
    }

    /// The times at which [`Self::end_bucket`] is due. The last is the end of the run.
    pub fn bucket_ends(&self) -> impl Iterator<Item = SimTime> + use<> {
        let nanos = u128::from(self.end.since_start().as_nanos());
        (1..=u128::from(BUCKETS)).map(move |n| {
            SimTime::START + Span::from_nanos((nanos * n / u128::from(BUCKETS)) as u64)
        })
    }

    #[inline]
    pub fn produced(&mut self, producer: usize) {
        self.producers[producer].produced += 1;
    }

    /// A send is undone before anybody has seen it.
    pub fn withdrawn(&mut self, producer: usize) {
        self.producers[producer].produced -= 1;
    }

    /// A producer with `after` sends so many messages once more.
    pub fn repeated(&mut self, producer: usize, sends: u64) {
        *self.producers[producer].repeated.get_or_insert(0) += sends;
    }

    pub fn is_measured(&self, sent: SimTime) -> bool {
        sent >= self.warmup && sent < self.measured_until
    }

    /// A message that was meant to be sent at `sent` is sent now.
    #[inline(always)]
    pub fn left_producer(&mut self, sent: SimTime) {
        if sent < self.bucket.start {
            self.count_as_unsent(sent, self.bucket.number);
        }
    }

    /// Counts a message as unsent in each bucket from that of `sent`, and before the one at `until`.
    #[cold]
    fn count_as_unsent(&mut self, sent: SimTime, until: usize) {
        let first = self.bucket_of(sent);
        self.unsent_changes[first] += 1;
        self.unsent_changes[until.max(first)] -= 1;
    }

    /// A message that was meant to be sent at `sent` takes `bytes` of the memory or store for good.
    pub fn dead_letter_stored(&mut self, sent: SimTime, bytes: u32) {
        let bucket = self.bucket_of(sent);
        self.trends.dead_letter_bytes[bucket] += f64::from(bytes);
    }

    #[inline(always)]
    fn bucket_of(&self, time: SimTime) -> usize {
        let bucket = (time.since_start().as_millis_f64() * self.buckets_per_ms) as u32;
        bucket.min(BUCKETS - 1) as usize
    }

    pub fn blocked(&mut self, producer: usize, time: Span) {
        self.producers[producer].blocked += time;
    }

    /// A message entered a queue, or a topic made a copy.
    #[inline(always)]
    pub fn enqueued(&mut self, now: SimTime, destination: usize, is_reply: bool) {
        self.bucket.offered += u64::from(!is_reply);
        self.depth.rise(now);
        let tally = &mut self.destinations[destination];
        tally.enqueued += 1;
        tally.depth.rise(now);
    }

    /// A message left the broker.
    #[inline(always)]
    pub fn dequeued(&mut self, now: SimTime, destination: usize) {
        self.depth.fall(now);
        self.destinations[destination].depth.fall(now);
    }

    /// These distinct consumers want a message that was just enqueued.
    #[inline(always)]
    pub fn wanted(&mut self, now: SimTime, consumers: &[u32]) {
        if consumers.is_empty() {
            return;
        }
        self.wanted.rise(now);
        let share = match consumers.len() {
            _ if now < self.warmup => 0.0,
            1 => 1.0,
            several => 1.0 / several as f64,
        };
        for &consumer in consumers {
            let tally = &mut self.consumers[consumer as usize];
            tally.wanted.rise(now);
            tally.offered_after_warmup += share;
        }
    }

    /// A message reached its outcome; `consumers` are those that wanted it.
    #[inline(always)]
    pub fn concluded(&mut self, now: SimTime, destination: usize, consumers: &[u32], fate: Fate) {
        match fate {
            Fate::Consumed => self.destinations[destination].consumed += 1,
            Fate::Expired => self.counts.expired += 1.0,
            Fate::DeadLettered => self.counts.dead_lettered += 1.0,
            Fate::Dropped => self.counts.dropped += 1.0,
            Fate::LostInRestart => {
                self.counts.dropped += 1.0;
                self.counts.lost_in_restart += 1.0;
            }
        }
        if consumers.is_empty() {
            return;
        }
        self.wanted.fall(now);
        for &consumer in consumers {
            self.consumers[consumer as usize].wanted.fall(now);
        }
        if self.drains.any_is_open() {
            self.check_drains(now);
        }
    }

    /// A consumer finished a message that was meant to be sent at `sent`.
    #[inline(always)]
    pub fn processed(&mut self, now: SimTime, sent: SimTime, producer: usize, consumer: usize) {
        self.bucket.consumed += 1;
        self.record_over_time(consumer, sent, now - sent);
        let tally = &mut self.consumers[consumer];
        tally.consumed += 1;
        tally.consumed_after_warmup += u64::from(now >= self.warmup);
        if sent >= self.warmup && sent < self.measured_until {
            tally.latencies.record(now - sent);
            // A sole producer's histogram is the sum of the consumers'.
            if self.producers.len() > 1 {
                self.producers[producer].latencies.record(now - sent);
            }
        }
    }

    #[inline(always)]
    fn record_over_time(&mut self, consumer: usize, sent: SimTime, latency: Span) {
        let bucket = self.bucket_of(sent);
        self.consumers[consumer].over_time[bucket].record(latency.as_millis_f64());
    }

    /// The part of a period of work that counts towards utilisation.
    #[inline(always)]
    pub fn counted(&self, from: SimTime, until: SimTime) -> Span {
        until.min(self.end) - from.max(self.warmup)
    }

    /// An instance was occupied for this much [counted](Self::counted) time.
    pub fn occupied(&mut self, consumer: usize, time: Span) {
        self.consumers[consumer].busy += time;
    }

    /// One of a consumer's sessions starts running, or stops.
    pub fn session(&mut self, now: SimTime, consumer: usize, starts: bool) {
        let sessions = &mut self.consumers[consumer].sessions;
        if starts { sessions.rise(now) } else { sessions.fall(now) }
    }

    pub fn depth_of(&self, destination: usize) -> u64 {
        self.destinations[destination].depth.level()
    }

    pub fn spooled(&mut self, destination: usize, messages: u64) {
        self.destinations[destination].spooled += messages;
    }

    /// At the end: a message that is consumed, and that its consumer has yet to acknowledge.
    pub fn unacknowledged(&mut self, destination: usize) {
        self.in_flight += 1;
        self.destinations[destination].in_flight += 1;
    }

    pub fn replied(&mut self, now: SimTime, sent: SimTime, producer: usize) {
        if sent >= self.measured_until {
            return;
        }
        let tally = &mut self.producers[producer];
        tally.replied += 1;
        if sent >= self.warmup {
            tally.round_trips.record(now - sent);
        }
    }

    pub fn timed_out(&mut self, request: Sent) {
        self.producers[request.producer].timed_out += u64::from(request.at < self.measured_until);
    }

    /// How many messages usually await one consumer, or all: the mean so far, or one for each instance.
    pub fn usual_backlog(&self, now: SimTime, consumer: Option<usize>) -> u64 {
        let instances = match consumer {
            Some(consumer) => self.roster.consumers[consumer].1,
            None => self.roster.consumers.iter().map(|(_, instances)| instances).sum(),
        };
        instances.max(self.backlog(consumer).mean_so_far(now).ceil() as u64)
    }

    /// Starts the clock of a drain, and returns its number for [`Self::watch_drain`].
    pub fn begin_drain(&mut self, now: SimTime, after: String) -> usize {
        self.drains.begin(now, after)
    }

    /// The backlog is now all there. The drain ends when that has fallen to `usual`.
    pub fn watch_drain(&mut self, now: SimTime, drain: usize, consumer: Option<usize>, usual: u64) {
        self.drains.watch(drain, consumer, self.backlog(consumer).level(), usual);
        self.check_drains(now);
    }

    fn backlog(&self, consumer: Option<usize>) -> &Gauge {
        consumer.map_or(&self.wanted, |consumer| &self.consumers[consumer].wanted)
    }

    fn check_drains(&mut self, now: SimTime) {
        let mut drains = std::mem::take(&mut self.drains);
        drains.check(now, |consumer| self.backlog(consumer).level());
        self.drains = drains;
    }

    pub fn end_warmup(&mut self) {
        let now = self.warmup;
        self.depth.end_warmup(now);
        for tally in &mut self.consumers {
            tally.sessions.end_warmup(now);
            tally.wanted.end_warmup(now);
        }
        self.destinations.iter_mut().for_each(|tally| tally.depth.end_warmup(now));
    }

    pub fn end_bucket(&mut self, now: SimTime, cpu_utilization: f64, threads: u64) {
        let next = Bucket { number: self.bucket.number + 1, start: now, ..Bucket::default() };
        let bucket = std::mem::replace(&mut self.bucket, next);
        self.offered += bucket.offered;
        let length = now - bucket.start;
        let (mean, peak) = self.depth.end_bucket(now, length);
        for tally in &mut self.consumers {
            tally.wanted.end_bucket(now, length);
        }
        let Some(series) = &mut self.series else { return };
        for tally in &mut self.destinations {
            tally.depth.end_bucket(now, length);
        }
        series.depth_mean.push(mean);
        series.depth_peak.push(peak as f64);
        series.offered_per_s.push(per_second(bucket.offered as f64, length));
        series.consumed_per_s.push(per_second(bucket.consumed as f64, length));
        series.cpu_utilization.push(cpu_utilization);
        series.threads.push(threads as f64);
    }

    /// At the end: a produced message that never reached the broker.
    pub fn unsent(&mut self, sent: Sent, groups: impl Groups) {
        self.producers[sent.producer].unsent += 1;
        self.count_as_unsent(sent.at, BUCKETS as usize);
        if sent.at >= self.measured_until {
            return;
        }
        self.producers[sent.producer].unfinished.record(self.end - sent.at);
        self.unfinished.record(self.end - sent.at);
        if groups.len() > 0 {
            self.leave_unfinished(sent, groups);
        }
    }

    fn leave_unfinished(&mut self, sent: Sent, groups: impl Groups) {
        let age = self.end - sent.at;
        let mut last = None;
        for consumer in groups.clone().map(|group| self.roster.groups[group].consumer) {
            if last.replace(consumer) != Some(consumer) {
                self.consumers[consumer].unfinished.record(age);
                self.record_over_time(consumer, sent.at, age);
            }
        }
        self.service.unfinished(sent, groups);
    }

    /// At the end: an enqueued message that has no outcome yet.
    pub fn remaining(&mut self, left: Leftover<'_>, groups: impl Groups) {
        let age = self.end - left.sent;
        self.counts.remaining += 1.0;
        self.in_flight += u64::from(left.in_flight);
        self.unfinished.record(age);
        if let Some(producer) = left.producer
            && left.sent < self.measured_until
        {
            if !left.zombie {
                self.producers[producer].unfinished.record(age);
            }
            self.leave_unfinished(Sent { at: left.sent, producer, cohort: left.cohort }, groups);
        }
        if left.zombie && left.expires == SimTime::NEVER {
            let bucket = self.bucket_of(left.sent);
            self.trends.permanent_zombies[bucket] += 1.0;
            self.destinations[left.destination].permanent_zombies += 1;
        }
        let tally = &mut self.destinations[left.destination];
        tally.in_flight += u64::from(left.in_flight);
        tally.zombies += u64::from(left.zombie);
        tally.oldest = tally.oldest.max(age);
        for &consumer in left.consumers {
            let tally = &mut self.consumers[consumer as usize];
            tally.in_flight += u64::from(left.in_flight);
            tally.remaining += 1;
            tally.oldest = tally.oldest.max(age);
        }
    }

    pub fn finish(mut self, broker: BrokerResult) -> DesignResult {
        let warmup = self.warmup;
        let end = self.end;
        let mut level = 0;
        for (unsent, change) in self.trends.unsent.iter_mut().zip(self.unsent_changes) {
            level += change;
            *unsent = level as f32;
        }
        let mut result = DesignResult {
            name: self.roster.design.clone(),
            messages: self.counts,
            oldest_ms: self.unfinished.max().as_millis_f64(),
            depth: self.depth.finish(warmup, end, self.in_flight).0,
            broker,
            drains: self.drains.all,
            detail: Detail {
                series: self.series.unwrap_or_default(),
                trends: self.trends,
                offered: self.offered as f64,
                unfinished: self.unfinished,
                ..Detail::default()
            },
            ..DesignResult::default()
        };
        for (name, tally) in self.roster.destinations.iter().zip(self.destinations) {
            tally.add_to(&mut result, name, warmup, end);
        }
        for ((name, instances), tally) in self.roster.consumers.iter().zip(self.consumers) {
            tally.add_to(&mut result, name, *instances, warmup, end);
        }
        if let [sole] = &mut self.producers[..] {
            sole.latencies = result.detail.latencies.clone();
        }
        for ((name, replies), tally) in self.roster.producers.iter().zip(self.producers) {
            tally.add_to(&mut result, name, *replies);
        }
        result.latency_ms = result.detail.latencies.summary();
        self.service.add_to(&mut result);
        self.chains.add_to(&mut result, self.roster);
        result.take_service_from_detail();
        result
    }
}

/// A message that is still unfinished when the run ends.
pub(crate) struct Leftover<'a> {
    pub sent: SimTime,
    pub expires: SimTime,
    pub cohort: Cohort,
    /// `None` for a reply.
    pub producer: Option<usize>,
    pub destination: usize,
    /// The distinct consumers that want it.
    pub consumers: &'a [u32],
    pub in_flight: bool,
    pub zombie: bool,
}
