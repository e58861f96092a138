//! Holds each broker's queue to its slow reference, action by action.

mod brokers;
mod cursors;
mod reference;

use brokers::{Artemis, Classic, Mq};
use proptest::prelude::*;
use reference::{Consumer, FILTERS, Outcome, Reference, Rules, Setup};

use crate::engine::{SimTime, Span};
use crate::model::broker::ids::{DestinationId, FilterId, MessageId, SessionId, SubscriptionId};
use crate::model::broker::{
    Broker, Channel, Delivery, Flow, MatchSet, Message, Options, Queue, Stage, Task, queue_model,
};
use crate::scenario::{DestinationSettings, Kind, ScenarioFile, WhenFull};
use crate::testing::seeded;

const QUEUE: DestinationId = DestinationId(0);

#[derive(Clone, Copy, Debug)]
enum Action {
    /// Its `expires` is its time to live.
    Send(reference::Message),
    Toggle(usize),
    Acknowledge(usize),
    Credit(usize, u8),
    Pass,
    Sweep,
}

/// The broker under test, with one queue.
struct Subject {
    broker: Broker,
    settings: DestinationSettings,
    held: Vec<Vec<MessageId>>,
    evaluations: u64,
}

impl Subject {
    fn new(profile: &str, setup: &Setup) -> Self {
        let text = format!(
            "duration = '1s'\nbroker.profile = '{profile}'\n\
             producer = [{{ name = 'p', rate = '1/s' }}]\nconsumer = [{{ name = 'c' }}]"
        );
        let scenario = ScenarioFile::from_toml(&text, "test.toml").unwrap().check().unwrap();
        let mut broker_settings = scenario.designs[0].broker.clone();
        broker_settings.total_memory = Some(setup.total_memory);
        let settings = DestinationSettings {
            page_size: Some(setup.page_size),
            sweep_size: Some(setup.sweep_size),
            max_groups: Some(setup.max_groups),
            prioritized: setup.prioritized,
            page_bytes: Some(setup.page_bytes),
            memory_limit: Some(setup.spool_at),
            when_full: WhenFull::Spool,
            spool_at: 1.0,
            ..broker_settings.destination
        };
        let mut broker = Broker::new(&broker_settings, queue_model(broker_settings.matching));
        broker.add_destination(Kind::Queue, &settings);
        let Channel::Queue(queue) = &mut broker.destinations[QUEUE].channel else { unreachable!() };
        let filters: Vec<_> =
            (0..FILTERS).map(|_| queue.subscriptions_mut().add_filter()).collect();
        for &Consumer { filter, prefetch, window_bytes, exclusive, priority } in &setup.consumers {
            let (session, prefetch, selective) = (SessionId(0), prefetch as u32, filter != 0);
            let exclusive = exclusive && broker.model.make_exclusive(queue);
            queue.subscriptions_mut().add(
                filters[filter],
                Options {
                    session,
                    prefetch,
                    window_bytes,
                    wire_extra: 0,
                    exclusive,
                    priority,
                    selective,
                },
            );
        }
        Self { broker, settings, held: vec![Vec::new(); setup.consumers.len()], evaluations: 0 }
    }

    fn queue(&mut self) -> &mut Queue {
        let Channel::Queue(queue) = &mut self.broker.destinations[QUEUE].channel else {
            unreachable!()
        };
        queue
    }

    fn take_outcome(&mut self) -> Outcome {
        let mut outcome =
            Outcome { evaluations: std::mem::take(&mut self.evaluations), ..Outcome::default() };
        loop {
            match self.broker.destinations[QUEUE].next_task() {
                Task::Deliver(effort, Delivery { subscription, message }) => {
                    outcome.evaluations += effort.evaluations;
                    outcome
                        .taken
                        .push((subscription.index(), self.broker.messages[message].number));
                    self.held[subscription].push(message);
                }
                Task::Search(effort) => outcome.evaluations += effort.evaluations,
                Task::Pass | Task::Idle => break,
            }
        }
        for (message, _) in std::mem::take(&mut self.broker.losses) {
            outcome.expired.push(self.broker.messages[message].number);
            self.broker.release(message);
        }
        outcome
    }

    /// Returns whether the pass was made `at_once`.
    fn send(&mut self, sent: reference::Message, now: SimTime, at_once: bool) -> bool {
        let messages = &mut self.broker.messages;
        let filters = (0..FILTERS).filter(|&filter| sent.matches[filter]).map(FilterId::from);
        let match_set = messages.match_sets.insert(MatchSet::new(QUEUE, filters));
        let message = messages.insert(Message {
            sent: now,
            cohort: crate::metrics::Cohort::PLAIN,
            expires: sent.expires,
            number: sent.number,
            bytes: sent.bytes,
            match_set,
            extras: None,
            producer: 0,
            priority: sent.priority,
            persistent: sent.persistent,
            is_reply: false,
            in_memory: false,
            is_paged: false,
            stage: Stage::Unsent,
        });
        messages.extras_mut(message).group = sent.group;
        let passed = self.broker.send(QUEUE, message, at_once, now);
        passed
            .flatten()
            .into_iter()
            .for_each(|it| self.broker.destinations[QUEUE].leave_in_outbox(it));
        passed.is_some()
    }

    /// Returns whether the pass was made `at_once`.
    fn acknowledge(&mut self, subscription: SubscriptionId, now: SimTime, at_once: bool) -> bool {
        self.broker.release(self.held[subscription].remove(0));
        let refill = || self.broker.acknowledge_and_refill(QUEUE, subscription, now);
        let Some((message, evaluations)) = at_once.then(refill).flatten() else {
            self.broker.acknowledge(QUEUE, subscription, now);
            return false;
        };
        self.broker.destinations[QUEUE].leave_in_outbox(Delivery { subscription, message });
        self.evaluations += evaluations;
        self.idle_pass();
        true
    }

    fn idle_pass(&mut self) {
        let (model, passes) = (self.broker.model, self.queue().passes_owed().min(1));
        self.queue().pay_idle_passes(passes);
        self.evaluations += self.queue().evaluations_per_idle_pass(model);
    }

    fn close(&mut self, subscription: SubscriptionId, now: SimTime) {
        self.broker.unsubscribe(QUEUE, subscription, now);
        let held = self.held[subscription].drain(..);
        let held: Vec<_> = held.map(|message| Delivery { subscription, message }).collect();
        self.broker.give_back(&held, now);
    }
}

fn agree<R: Rules>(setup: Setup, actions: Vec<Action>) -> Result<(), TestCaseError> {
    let count = setup.consumers.len();
    let (mut subject, mut reference) = (Subject::new(R::PROFILE, &setup), Reference::new(setup));
    // With a ring, it is the queue that is exclusive.
    let is_one_group = R::HAS_RING && reference.setup.consumers.iter().any(|it| it.exclusive);
    reference.is_one_group = is_one_group;
    reference.setup.consumers.iter_mut().for_each(|it| it.exclusive &= !is_one_group);
    for (number, action) in (0..).zip((0..count).map(Action::Toggle).chain(actions)) {
        let (now, at_once) = (SimTime::START + Span::from_nanos(number.into()), number % 3 > 0);
        reference.now = now;
        let mut has_passed = false;
        match action {
            Action::Send(message) => {
                let expires = now + message.expires.since_start();
                let message = reference::Message { number, expires, ..message };
                let group = if is_one_group { Some(0) } else { message.group };
                let group = if R::HAS_GROUP_OWNERS { group } else { None };
                R::send(&mut reference, reference::Message { group, ..message });
                has_passed = subject.send(message, now, at_once);
            }
            Action::Toggle(nth) if reference.subscribed.contains(&(nth % count)) => {
                reference.close::<R>(nth % count);
                subject.close((nth % count).into(), now);
            }
            Action::Toggle(nth) => {
                reference.open::<R>(nth % count);
                subject.broker.subscribe(QUEUE, (nth % count).into(), now);
            }
            Action::Acknowledge(nth) if reference.held[nth % count].is_empty() => {}
            Action::Acknowledge(nth) => {
                reference.acknowledge(nth % count);
                has_passed = subject.acknowledge((nth % count).into(), now, at_once);
            }
            Action::Credit(nth, bytes) => {
                reference.add_credit(nth % count, bytes.into());
                subject.broker.control(
                    QUEUE,
                    (nth % count).into(),
                    Flow::Credit(bytes.into()),
                    now,
                );
            }
            Action::Pass => {
                match subject.queue().needs_dispatch() {
                    true => subject.broker.pass(QUEUE, now),
                    false => subject.idle_pass(),
                }
                has_passed = true;
            }
            Action::Sweep if reference.is_empty() => {}
            Action::Sweep => {
                R::sweep(&mut reference);
                reference.passes_owed += 1;
                subject.broker.sweep(QUEUE, &subject.settings, now);
            }
        }
        if has_passed {
            R::pass(&mut reference);
        }
        let outcome = subject.take_outcome();
        if !outcome.expired.is_empty() {
            // The memory that they leave may let more be paged in.
            subject.queue().owe_pass();
            reference.passes_owed += 1;
        }
        if !R::REPEATS_PASSES {
            reference.passes_owed = subject.queue().passes_owed();
        }
        prop_assert_eq!(
            (outcome, subject.queue().passes_owed(), subject.broker.memory.used_by(QUEUE)),
            (reference.take_outcome(), reference.passes_owed, reference.memory_used()),
            "step {}",
            number
        );
    }
    Ok(())
}

fn setups() -> impl Strategy<Value = Setup> {
    let bytes = |most: u64| prop_oneof![1..most, Just(1 << 30), Just(1 << 30)];
    let consumer = (
        0..FILTERS,
        1..5_usize,
        bytes(8).prop_map(|it| it as i64),
        prop::bool::weighted(0.08),
        prop_oneof![3 => Just(0), 1 => 0..3_u8],
    )
        .prop_map(|(filter, prefetch, window_bytes, exclusive, priority)| Consumer {
            filter,
            prefetch,
            window_bytes,
            exclusive,
            priority,
        });
    let sizes = (prop_oneof![1..12_u32, Just(1000)], 1..25_u32, 1..8_u32);
    let memory = (bytes(60), bytes(60), bytes(80));
    (sizes, memory, any::<bool>(), prop::collection::vec(consumer, 1..7)).prop_map(
        |(
            (page_size, sweep_size, max_groups),
            (spool_at, page_bytes, total_memory),
            prioritized,
            consumers,
        )| Setup {
            page_size,
            sweep_size,
            max_groups,
            prioritized,
            spool_at,
            page_bytes,
            total_memory,
            consumers,
        },
    )
}

fn actions() -> impl Strategy<Value = Vec<Action>> {
    (prop_oneof![Just(1e-9), Just(0.6)], any::<bool>()).prop_flat_map(|(grouped, overlaps)| {
        let (group, ttl) =
            (prop::option::weighted(grouped, 0..6_u64), prop::option::of(1..200_u64));
        let send = (any::<[bool; 4]>(), 3..6_u8, group, ttl, 1..4_u32).prop_map(
            move |([persistent, a, b, c], priority, group, ttl, bytes)| {
                Action::Send(reference::Message {
                    number: 0,
                    matches: if overlaps {
                        [true, a, b, c]
                    } else {
                        [a && b, a && !b, !a && b, !a && !b]
                    },
                    priority,
                    group,
                    expires: SimTime::START + ttl.map_or(Span::FOREVER, Span::from_nanos),
                    bytes,
                    persistent,
                    on_disk: false,
                    is_paged: false,
                    is_new: false,
                })
            },
        );
        let action = prop_oneof![
            30 => send,
            3 => (0..6_usize).prop_map(Action::Toggle),
            45 => (0..6_usize).prop_map(Action::Acknowledge),
            15 => (0..6_usize, 1..6_u8).prop_map(|(nth, bytes)| Action::Credit(nth, bytes)),
            25 => Just(Action::Pass),
            2 => Just(Action::Sweep),
        ];
        prop::collection::vec(action, 0..2500)
    })
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn classic_equals_its_reference(setup in setups(), actions in actions()) {
        agree::<Classic>(setup, actions)?;
    }

    #[test]
    fn artemis_equals_its_reference(setup in setups(), actions in actions()) {
        agree::<Artemis>(setup, actions)?;
    }

    #[test]
    fn mq_equals_its_reference(setup in setups(), actions in actions()) {
        agree::<Mq>(setup, actions)?;
    }
}
