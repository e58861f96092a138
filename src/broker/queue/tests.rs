//! Holds the queue to a dispatcher that follows the rules word for word, walking every list.

use proptest::prelude::*;

use super::*;
use crate::broker::audience::Audience;
use crate::broker::ids::ClientId;
use crate::broker::message::Message;
use crate::broker::moves::Outbox;
use crate::broker::roster::Terms;
use crate::engine::Span;
use crate::scenario::ScenarioFile;
use crate::testing::seeded;

const FILTERS: usize = 4;
const QUEUE: DestinationId = DestinationId(0);

#[derive(Clone, Debug)]
struct Setup {
    page_size: u32,
    sweep_size: u32,
    max_groups: u32,
    prioritized: bool,
    consumers: Vec<Consumer>,
}

/// Filter 0 has no selector.
#[derive(Clone, Copy, Debug)]
struct Consumer {
    filter: usize,
    prefetch: usize,
    exclusive: bool,
}

#[derive(Clone, Copy, Debug)]
struct Letter {
    number: u32,
    matches: [bool; FILTERS],
    priority: u8,
    group: Option<u64>,
    expires: SimTime,
}

#[derive(Clone, Copy, Debug)]
enum Action {
    Send { matches: [bool; FILTERS], priority: u8, group: Option<u64>, ttl: Option<u64> },
    Toggle(usize),
    Acknowledge(usize),
    Pass,
    Sweep,
}

/// What a pass or a sweep did.
#[derive(Debug, Default, PartialEq)]
struct Outcome {
    taken: Vec<(usize, u32)>,
    expired: Vec<u32>,
    evaluations: u64,
}

struct Obvious {
    setup: Setup,
    backlog: Vec<Letter>,
    returned: Vec<Letter>,
    window: Vec<Letter>,
    list: Vec<usize>,
    subscribed: Vec<usize>,
    held: Vec<Vec<Letter>>,
    /// Groups and their owners, the one dispatched longest ago first.
    groups: Vec<(u64, usize)>,
}

impl Obvious {
    fn sort(&self, letters: &mut [Letter]) {
        letters.sort_by_key(|letter| if self.setup.prioritized { 9 - letter.priority } else { 0 });
    }

    fn page_in(&mut self, most: u32, now: SimTime, outcome: &mut Outcome) {
        let mut backlog = std::mem::take(&mut self.backlog);
        self.sort(&mut backlog);
        let mut window = std::mem::take(&mut self.window);
        let full = window.len() + most as usize;
        while window.len() < full && !backlog.is_empty() {
            let letter = backlog.remove(0);
            if now > letter.expires {
                outcome.expired.push(letter.number)
            } else {
                window.push(letter)
            }
        }
        self.sort(&mut window);
        (self.backlog, self.window) = (backlog, window);
    }

    fn sort_list(&mut self) {
        let groups = &self.groups;
        self.list.sort_by_key(|&consumer| {
            groups.iter().filter(|&&(_, owner)| owner == consumer).count()
        });
    }

    fn taker(&self, letter: &Letter, outcome: &mut Outcome) -> Option<usize> {
        let consumers = &self.setup.consumers;
        let exclusive = self.subscribed.iter().find(|&&consumer| consumers[consumer].exclusive);
        let owner = self.groups.iter().find(|&&(group, _)| Some(group) == letter.group);
        self.list.iter().copied().find(|consumer| {
            let Consumer { filter, prefetch, .. } = consumers[*consumer];
            if self.held[*consumer].len() >= prefetch
                || exclusive.is_some_and(|only| only != consumer)
            {
                return false;
            }
            outcome.evaluations += u64::from(filter != 0);
            letter.matches[filter] && owner.is_none_or(|(_, owner)| owner == consumer)
        })
    }

    /// Returns whether the letter stays.
    fn offer(&mut self, letter: Letter, now: SimTime, outcome: &mut Outcome) -> bool {
        let Some(taker) = self.taker(&letter, outcome) else { return true };
        if now > letter.expires {
            outcome.expired.push(letter.number);
            return false;
        }
        if let Some(group) = letter.group {
            self.groups.retain(|&(other, _)| other != group);
            self.groups.push((group, taker));
        }
        outcome.taken.push((taker, letter.number));
        self.held[taker].push(letter);
        self.list.retain(|&other| other != taker);
        self.list.push(taker);
        self.sort_list();
        false
    }

    fn scan(&mut self, now: SimTime, outcome: &mut Outcome) {
        let (mut returned, mut window) = (self.returned.clone(), self.window.clone());
        returned.retain(|&letter| self.offer(letter, now, outcome));
        window.retain(|&letter| self.offer(letter, now, outcome));
        (self.returned, self.window) = (returned, window);
        while self.groups.len() > self.setup.max_groups as usize {
            self.groups.remove(0);
            self.sort_list();
        }
    }

    fn paged_in(&self) -> usize {
        self.returned.len() + self.window.len()
    }

    fn pass(&mut self, now: SimTime) -> Outcome {
        let mut outcome = Outcome::default();
        if !self.list.is_empty() && self.paged_in() < self.setup.page_size as usize {
            self.page_in(self.setup.page_size, now, &mut outcome);
        }
        self.scan(now, &mut outcome);
        outcome
    }

    fn sweep(&mut self, now: SimTime) -> Outcome {
        let (mut outcome, size) = (Outcome::default(), self.setup.sweep_size);
        while self.paged_in() + self.held.iter().flatten().count() < size as usize
            && !self.backlog.is_empty()
        {
            self.page_in(size, now, &mut outcome);
            self.scan(now, &mut outcome);
        }
        let mut passed = 0;
        for letters in [&mut self.returned, &mut self.window] {
            letters.retain(|letter| {
                let goes = passed < size && now > letter.expires;
                if goes {
                    outcome.expired.push(letter.number)
                } else {
                    passed += 1
                }
                !goes
            });
        }
        outcome
    }

    fn open(&mut self, consumer: usize) {
        self.subscribed.push(consumer);
        self.list.push(consumer);
        self.sort_list();
    }

    fn close(&mut self, consumer: usize) {
        self.subscribed.retain(|&other| other != consumer);
        self.list.retain(|&other| other != consumer);
        self.groups.retain(|&(_, owner)| owner != consumer);
        self.returned.append(&mut self.held[consumer]);
    }
}

struct Fast {
    queue: Queue,
    messages: Messages,
    memory: Memory,
    held: Vec<Vec<MessageId>>,
}

impl Fast {
    fn new(setup: &Setup) -> Self {
        let Setup { page_size, sweep_size, max_groups, prioritized, .. } = setup;
        let text = format!(
            "duration = '1s'\nproducer = [{{ name = 'p', rate = '1/s' }}]\nconsumer = [{{ name = 'c' }}]\n[broker]\n\
             page_size = {page_size}\nsweep_size = {sweep_size}\nmax_groups = {max_groups}\nprioritized = {prioritized}"
        );
        let scenario = ScenarioFile::from_toml(&text, "test.toml").unwrap().check().unwrap();
        let broker = &scenario.designs[0].broker;
        let (mut queue, mut memory) =
            (Queue::new(QUEUE, &broker.destination, Matching::Window), Memory::new(broker));
        memory.open_account(&broker.destination);
        let filters: Vec<_> = (0..FILTERS).map(|_| queue.roster.add_filter()).collect();
        for &Consumer { filter, prefetch, exclusive } in &setup.consumers {
            let (prefetch, selective) = (prefetch as u32, filter != 0);
            queue.roster.add_seat(
                filters[filter],
                Terms {
                    client: ClientId(0),
                    prefetch,
                    window_bytes: u64::MAX,
                    exclusive,
                    selective,
                },
            );
        }
        Self {
            queue,
            messages: Messages::default(),
            memory,
            held: vec![Vec::new(); setup.consumers.len()],
        }
    }

    fn apply(&mut self, now: SimTime, rule: impl FnOnce(&mut Queue, &mut Context<'_>)) -> Outcome {
        let (mut outbox, mut losses) = (Outbox::default(), Vec::new());
        let (messages, memory) = (&mut self.messages, &mut self.memory);
        rule(
            &mut self.queue,
            &mut Context { now, messages, memory, outbox: &mut outbox, losses: &mut losses },
        );
        let mut outcome = Outcome { evaluations: outbox.effort.evaluations, ..Outcome::default() };
        for (effort, delivery) in outbox.deliveries {
            outcome.evaluations += effort.evaluations;
            outcome.taken.push((delivery.seat.index(), self.messages[delivery.message].number));
            self.held[delivery.seat].push(delivery.message);
        }
        outcome.expired =
            losses.iter().map(|&(message, _)| self.messages[message].number).collect();
        outcome
    }

    /// Returns what the pass did, if it was made `at_once`.
    fn send(&mut self, letter: Letter, now: SimTime, at_once: bool) -> Option<Outcome> {
        let filters = (0..FILTERS).filter(|&filter| letter.matches[filter]).map(FilterId::from);
        let audience = self.messages.audiences.insert(Audience::new(QUEUE, filters));
        let message = self.messages.insert(Message {
            sent: now,
            expires: letter.expires,
            number: letter.number,
            bytes: 1,
            audience,
            extras: None,
            producer: 0,
            priority: letter.priority,
            persistent: false,
            is_reply: false,
            in_memory: false,
            stage: Stage::Unsent,
        });
        self.messages.extras_mut(message).group = letter.group;
        if !(at_once && self.queue.is_calm_for(&self.messages[message], now, &self.memory)) {
            self.apply(now, |queue, cx| queue.send(message, cx));
            return None;
        }
        Some(self.apply(now, |queue, cx| {
            if let Some(seat) = queue.send_and_pass(message, cx) {
                cx.outbox.push(seat, message);
            }
        }))
    }

    /// Returns what the pass did, if it was made `at_once`.
    fn acknowledge(&mut self, seat: SeatId, now: SimTime, at_once: bool) -> Option<Outcome> {
        self.held[seat].remove(0);
        let refill = || self.queue.acknowledge_and_refill(seat, 1, now, &mut self.messages);
        let Some((message, evaluations)) = at_once.then(refill).flatten() else {
            self.queue.acknowledge(seat, 1);
            return None;
        };
        Some(self.apply(now, |queue, cx| {
            cx.outbox.effort.evaluations = evaluations + queue.evaluations_per_idle_pass();
            cx.outbox.push(seat, message);
        }))
    }

    fn close(&mut self, seat: SeatId) {
        self.queue.unsubscribe(seat, &self.messages);
        for message in std::mem::take(&mut self.held[seat]) {
            self.queue.give_back(seat, message, &mut self.messages);
        }
    }
}

fn setups() -> impl Strategy<Value = Setup> {
    let consumer = (0..FILTERS, 1..5_usize, prop::bool::weighted(0.08))
        .prop_map(|(filter, prefetch, exclusive)| Consumer { filter, prefetch, exclusive });
    let page_size = prop_oneof![1..12_u32, Just(1000)];
    (page_size, 1..25_u32, 1..8_u32, any::<bool>(), prop::collection::vec(consumer, 1..7)).prop_map(
        |(page_size, sweep_size, max_groups, prioritized, consumers)| Setup {
            page_size,
            sweep_size,
            max_groups,
            prioritized,
            consumers,
        },
    )
}

fn actions() -> impl Strategy<Value = Vec<Action>> {
    prop_oneof![Just(1e-9), Just(0.6)].prop_flat_map(|grouped| {
        let send = (
            any::<[bool; 3]>(),
            3..6_u8,
            prop::option::weighted(grouped, 0..6_u64),
            prop::option::of(1..200_u64),
        )
            .prop_map(|([a, b, c], priority, group, ttl)| Action::Send {
                matches: [true, a, b, c],
                priority,
                group,
                ttl,
            });
        let action = prop_oneof![
            30 => send,
            3 => (0..6_usize).prop_map(Action::Toggle),
            45 => (0..6_usize).prop_map(Action::Acknowledge),
            25 => Just(Action::Pass),
            2 => Just(Action::Sweep),
        ];
        prop::collection::vec(action, 0..2500)
    })
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn the_fast_dispatcher_equals_the_obvious_one(setup in setups(), actions in actions()) {
        let count = setup.consumers.len();
        let mut fast = Fast::new(&setup);
        let mut obvious = Obvious {
            setup, backlog: vec![], returned: vec![], window: vec![], list: vec![], subscribed: vec![],
            held: vec![vec![]; count], groups: vec![],
        };
        for (number, action) in (0..).zip((0..count).map(Action::Toggle).chain(actions)) {
            let now = SimTime::START + Span::from_nanos(number.into());
            match action {
                Action::Send { matches, priority, group, ttl } => {
                    let expires = ttl.map_or(SimTime::NEVER, |ttl| now + Span::from_nanos(ttl));
                    let letter = Letter { number, matches, priority, group, expires };
                    obvious.backlog.push(letter);
                    if let Some(outcome) = fast.send(letter, now, number % 3 > 0) {
                        prop_assert_eq!(outcome, obvious.pass(now), "step {}", number);
                    }
                }
                Action::Toggle(consumer) if obvious.subscribed.contains(&(consumer % count)) => {
                    obvious.close(consumer % count);
                    fast.close((consumer % count).into());
                }
                Action::Toggle(consumer) => {
                    obvious.open(consumer % count);
                    fast.apply(now, |queue, cx| queue.subscribe((consumer % count).into(), cx));
                }
                Action::Acknowledge(consumer) if obvious.held[consumer % count].is_empty() => {}
                Action::Acknowledge(consumer) => {
                    obvious.held[consumer % count].remove(0);
                    if let Some(outcome) = fast.acknowledge((consumer % count).into(), now, number % 3 > 0) {
                        prop_assert_eq!(outcome, obvious.pass(now), "step {}", number);
                    }
                }
                Action::Pass if fast.queue.is_stirred() => {
                    prop_assert_eq!(fast.apply(now, Queue::pass), obvious.pass(now), "step {}", number);
                }
                Action::Pass => {
                    let idle = Outcome { evaluations: fast.queue.evaluations_per_idle_pass(), ..Outcome::default() };
                    prop_assert_eq!(idle, obvious.pass(now), "step {}", number);
                }
                Action::Sweep => prop_assert_eq!(fast.apply(now, Queue::sweep), obvious.sweep(now), "step {}", number),
            }
        }
    }
}
