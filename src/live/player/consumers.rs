//! Consumer instances: each has a connection, and waits out the service time of one message at a time.

use std::collections::VecDeque;

use super::subscriptions::Seat;
use super::{Delivery, Player, Timer};
use crate::Result;
use crate::engine::{SimTime, Span};
use crate::live::stomp::LinkId;
use crate::metrics::Fate;
use crate::scenario::{Ack, Consumer, Kind, Service};
use crate::workload::{GroupDraws, MessageDraws, Sampler, no_service_time};

pub(super) struct Instance<'a> {
    pub consumer: usize,
    pub settings: &'a Consumer,
    pub link: LinkId,
    pub buffer: VecDeque<Delivery>,
    pub job: Option<Job>,
    draws: GroupDraws,
    sampler: Option<Sampler>,
    seats: Vec<usize>,
}

pub(super) struct Job {
    pub delivery: Delivery,
    redeliveries: u32,
    phase: Phase,
    since: SimTime,
    until: SimTime,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Succeeding,
    Failing,
    /// It failed, and the instance sits out the redelivery delay.
    Waiting,
    /// It was failing as the instance closed, so the broker has it again.
    Returned,
}

impl Player<'_> {
    pub(super) fn add_instances(&mut self) -> Result<()> {
        let script = self.script;
        let mut firsts = Vec::new();
        for (consumer, settings) in script.design.consumers.iter().enumerate() {
            firsts.push(self.instances.len());
            for group in settings
                .groups
                .iter()
                .flat_map(|group| std::iter::repeat_n(group, settings.count as usize))
            {
                self.audience.follow(Span::ZERO)?;
                let client_id = settings.durable.then(|| script.names.id(self.instances.len()));
                self.instances.push(Instance {
                    consumer,
                    settings,
                    link: self.client.open(client_id.as_deref())?,
                    buffer: VecDeque::new(),
                    job: None,
                    draws: GroupDraws::new(script.seed, &group.name),
                    sampler: match &settings.service {
                        Service::Drawn(distribution) => Some(Sampler::new(distribution)),
                        Service::From(_) => None,
                    },
                    seats: Vec::new(),
                });
            }
        }
        for (index, destination) in script.topology.destinations.iter().enumerate() {
            let readers = destination.readers.iter().enumerate().map(|(nth, reader)| {
                let count = script.design.consumers[reader.consumer].count as usize;
                let first = firsts[reader.consumer] + reader.group * count;
                (first..first + count).map(|instance| self.add_seat(instance, index, nth)).collect()
            });
            let readers = readers.collect();
            self.subscriptions.by_reader.push(readers);
        }
        Ok(())
    }

    fn add_seat(&mut self, instance: usize, destination: usize, reader: usize) -> usize {
        let index = self.subscriptions.seats.len();
        self.instances[instance].seats.push(index);
        self.subscriptions.seats.push(Seat {
            instance,
            destination,
            reader,
            is_durable: self.instances[instance].settings.durable
                && self.script.kind(destination) == Kind::Topic,
            subscription: None,
            was_opened: false,
            collects: false,
            copies: Vec::new(),
        });
        index
    }

    /// Those that are there from the start open now.
    pub(super) fn book_consumers(&mut self) {
        let end = self.script.end();
        for (consumer, settings) in self.script.design.consumers.iter().enumerate() {
            for span in settings.spans_open().into_iter().filter(|span| span.start < end) {
                match span.start {
                    SimTime::START => self.open_consumer(consumer),
                    start => self.schedule(start, Timer::Open { consumer }),
                }
                if span.end < end {
                    self.schedule(span.end, Timer::Close { consumer });
                }
            }
        }
    }

    fn instances_of(&self, consumer: usize) -> std::ops::Range<usize> {
        let before = |limit: usize| self.instances.partition_point(|one| one.consumer < limit);
        before(consumer)..before(consumer + 1)
    }

    pub(super) fn open_consumer(&mut self, consumer: usize) {
        for instance in self.instances_of(consumer) {
            self.instances[instance]
                .seats
                .clone()
                .into_iter()
                .for_each(|seat| self.open_seat_in_turn(seat));
        }
    }

    pub(super) fn close_consumer(&mut self, consumer: usize, at: SimTime) {
        self.instances_of(consumer).for_each(|instance| self.close_instance(instance, at));
    }

    /// The message in service is finished; the rest go back.
    fn close_instance(&mut self, id: usize, at: SimTime) {
        let mut returned: Vec<_> =
            self.instances[id].buffer.drain(..).map(|delivery| delivery.entry).collect();
        if let Some(mut job) = self.instances[id].job.take() {
            let is_kept = job.phase == Phase::Succeeding
                || (job.phase == Phase::Failing && self.fate_of_failure(id, &job).is_some());
            if is_kept {
                // Closing a STOMP subscription gives back all that is unacknowledged.
                self.acknowledge(&job.delivery);
            } else if job.phase != Phase::Returned {
                returned.push(job.delivery.entry);
                job.until = if job.phase == Phase::Waiting { at } else { job.until };
                job.phase = Phase::Returned;
                self.schedule(job.until, Timer::Job { instance: id });
            }
            self.instances[id].job = Some(job);
        }
        self.instances[id].seats.clone().into_iter().for_each(|seat| self.close_seat(seat));
        returned.into_iter().for_each(|entry| self.ledger.entries[entry].is_held = false);
    }

    pub(super) fn receive(&mut self, seat: usize, delivery: Delivery) -> Result<()> {
        let Seat { instance, destination, reader, .. } = self.subscriptions.seats[seat];
        let row = &self.ledger.message_of(delivery.entry).values;
        let is_wanted = self.script.readers_wanting(destination, row).contains(&(reader as u32));
        self.ledger.misdelivered += u64::from(!is_wanted);
        let entry = &mut self.ledger.entries[delivery.entry];
        if entry.released.is_some() {
            // A second delivery is not worked on again.
            self.client.send(delivery.link, &delivery.acknowledgement());
            return Ok(());
        }
        entry.is_held = true;
        let received = delivery.received;
        self.instances[instance].buffer.push_back(delivery);
        self.start_jobs(instance, received)
    }

    /// Times run on from `free_since`, not from now, so the driver's lateness does not add up.
    pub(super) fn start_jobs(&mut self, id: usize, free_since: SimTime) -> Result<()> {
        while self.began.is_some()
            && self.instances[id].job.is_none()
            && let Some(delivery) = self.instances[id].buffer.pop_front()
        {
            let at = free_since.max(delivery.received);
            if self.instances[id].settings.ack == Ack::OnReceive {
                self.acknowledge(&delivery);
            }
            self.attempt(id, delivery, 0, at)?;
        }
        Ok(())
    }

    fn attempt(
        &mut self,
        id: usize,
        delivery: Delivery,
        redeliveries: u32,
        at: SimTime,
    ) -> Result<()> {
        if self.ledger.parcel_of(delivery.entry).expires <= at {
            self.end_job(&delivery, at, Fate::Expired);
            return Ok(());
        }
        self.ledger.redelivered += u64::from(redeliveries > 0);
        let until = at + self.service_time(id, delivery.entry)?;
        let (Instance { consumer, settings, .. }, row) =
            (&self.instances[id], &self.ledger.message_of(delivery.entry).values);
        let fails = self.draws(id, delivery.entry).fails(redeliveries, settings.failure_rate)
            || settings.failing.iter().any(|span| span.contains(&until))
            || self.script.poisons[*consumer].as_ref().is_some_and(|poison| poison.matches(row));
        let phase = if fails { Phase::Failing } else { Phase::Succeeding };
        self.occupy(id, Job { delivery, redeliveries, phase, since: at, until });
        Ok(())
    }

    fn occupy(&mut self, id: usize, job: Job) {
        self.schedule(job.until, Timer::Job { instance: id });
        self.instances[id].job = Some(job);
    }

    pub(super) fn on_job_due(&mut self, id: usize, at: SimTime) -> Result<()> {
        // Closing cuts a redelivery delay short, and leaves its timer behind.
        let Some(job) = self.instances[id].job.take_if(|job| job.until == at) else {
            return Ok(());
        };
        self.enter_work(id, &job);
        match (job.phase, self.fate_of_failure(id, &job)) {
            (Phase::Succeeding, _) => {
                self.ledger.entries[job.delivery.entry].processed_by =
                    Some(self.instances[id].consumer);
                self.reply_to(&job.delivery);
                self.end_job(&job.delivery, at, Fate::Consumed);
            }
            (Phase::Failing, Some(fate)) => self.end_job(&job.delivery, at, fate),
            (Phase::Failing, None) => {
                let destination = self.ledger.parcel_of(job.delivery.entry).destination;
                let delay = self.script.topology.destinations[destination]
                    .settings
                    .delay_before_redelivery(job.redeliveries);
                // A message that fails for ever in no time must not stop the clock.
                let until = at + delay.max(Span::from_micros(100));
                self.occupy(id, Job { phase: Phase::Waiting, since: at, until, ..job });
            }
            (Phase::Waiting, _) => {
                self.attempt(id, job.delivery, job.redeliveries.saturating_add(1), at)?
            }
            (Phase::Returned, _) => {}
        }
        self.start_jobs(id, at)
    }

    pub(super) fn enter_work(&mut self, id: usize, job: &Job) {
        self.ledger.work.push((self.instances[id].consumer, job.since, job.until));
    }

    /// `None` if the message would be tried again.
    fn fate_of_failure(&self, id: usize, job: &Job) -> Option<Fate> {
        let destination = self.ledger.parcel_of(job.delivery.entry).destination;
        let most = self.script.topology.destinations[destination].settings.max_redeliveries;
        match self.instances[id].settings.ack {
            Ack::OnReceive => Some(Fate::Dropped),
            Ack::After => {
                most.is_some_and(|most| job.redeliveries >= most).then_some(Fate::DeadLettered)
            }
        }
    }

    fn end_job(&mut self, delivery: &Delivery, at: SimTime, fate: Fate) {
        self.acknowledge(delivery);
        self.conclude(delivery.entry, at, fate);
    }

    fn draws(&self, id: usize, entry: usize) -> MessageDraws {
        let message = self.ledger.message_of(entry);
        self.instances[id].draws.of(self.producers[message.producer].key, message.number)
    }

    fn service_time(&self, id: usize, entry: usize) -> Result<Span> {
        let (instance, message) = (&self.instances[id], self.ledger.message_of(entry));
        match (&instance.settings.service, &instance.sampler) {
            (Service::From(property), _) => {
                self.script.carried_time(property, &message.values).ok_or_else(|| {
                    let producer = &self.script.design.producers[message.producer].name;
                    no_service_time(&instance.settings.name, property, producer, message.number)
                })
            }
            (_, sampler) => Ok(sampler
                .as_ref()
                .map_or(Span::ZERO, |sampler| self.draws(id, entry).service_time(sampler))),
        }
    }
}
